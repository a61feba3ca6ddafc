//! How wrong a result is, and whether its contract allows that.

pub mod contract;
mod histogram;
mod kind;
mod measure;

pub use histogram::{HISTOGRAM_EDGES, histogram_bucket};
pub use kind::Kind;
pub use measure::{Measure, ulp_exponent};
