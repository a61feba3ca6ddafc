//! How wrong a result is, and whether its contract allows that.

pub mod blame;
pub mod contract;
mod enclosure;
mod histogram;
mod kind;
mod measure;

pub use enclosure::{Enclosure, LEAST, binade, power_of_two};
pub use histogram::{HISTOGRAM_EDGES, histogram_bucket};
pub use kind::Kind;
pub use measure::{Measure, ulp_exponent};
