//! How wrong a result is, and whether its contract allows that.

pub mod contract;
mod kind;
mod measure;

pub use kind::Kind;
pub use measure::{Measure, ulp_exponent};
