//! How a kernel wants to be launched, as `--args`, `--grid`, `--block`, `--shared-bytes` and `--dim` say.

mod arguments;
mod expression;
mod geometry;
mod limit;
mod records;
mod staging;
mod strides;

pub use arguments::{Arguments, Passing};
pub use expression::SizeFormula;
pub use geometry::{Geometry, Grid};
pub use limit::SizeLimit;
