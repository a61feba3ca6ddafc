//! Kernels: what claims to compute a function, what it promises, and where it came from.

pub mod bundled;
mod code;
pub mod compile;
mod cubin;
mod declaration;
mod elementwise;
pub mod embedded;
pub mod entry;
mod external;
mod geometry;
pub mod guess;
mod image;
pub mod manifest;
mod origin;
mod param;
pub mod preset;
mod signature;
mod spec;
mod template;

pub use code::{Code, Cuda};
pub use declaration::{Declaration, Place};
pub use elementwise::{Args, Kernel};
pub use external::{ARRAY_LIBRARIES, External, Server};
pub use image::{Image, Images};
pub use origin::{Origin, StoredPath, file_stem};
pub use param::{Param, check_params};
pub use signature::{Contents, Item, Scalar, Signature};
pub use spec::Spec;
pub use template::ctype;
