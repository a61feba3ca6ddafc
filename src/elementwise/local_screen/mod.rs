//! Local screens: the truth along a short run of inputs, as a double-double from a few oracle values.

mod fit;
mod host;

pub use fit::{LOCAL_TERMS, LocalScreen, variable_arguments};
pub use host::{worst_inputs, worst_near};
