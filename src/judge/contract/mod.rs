//! Contracts, and the one judge that holds a result to them.

mod bounds;
mod caps;
mod default;
mod error_range;
mod exact;
mod launch_limit;
mod profile;
mod promise;
mod rules;
mod scope;
pub mod terms;
#[cfg(test)]
mod tests;

pub use bounds::{Bounds, DEFAULT_MAX_ULP, Limit, RelativelyEqual};
pub use caps::{Cap, CapNode, Caps};
pub use default::default_bounds;
pub use error_range::{Answer, ErrorRange, Truths};
pub use exact::Evidence;
pub use launch_limit::{LaunchFault, LaunchLimit};
pub use profile::{ML_REACH, Profile};
pub use promise::{Contract, Known, Region};
pub use rules::{Judgement, NEAR_MISS, Verdict};
pub use scope::{ARGUMENT_NAMES, Scope};
