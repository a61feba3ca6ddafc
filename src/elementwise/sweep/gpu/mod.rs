//! The host's side of `kernels/sweep`: screening and searching on the GPU, where the inputs are made too.

mod contract;
mod driver;
mod engine;
#[cfg(feature = "internals")]
pub mod header;
mod layout;
pub mod machine;
mod runs;
mod tables;

pub use driver::{open, warm_up};
pub use engine::GpuEngine;
pub use runs::GpuRuns;
