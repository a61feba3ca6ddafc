//! Looking for cases that break a kernel, and making them small.

mod check;
mod climb;
mod shrink;
mod sweep;
mod tried;

pub use check::{Fixed, Options, check, drawn, fixed_cases, fixed_shapes};
pub use shrink::shrink;
pub use sweep::{SweepOptions, sweep};
pub use tried::{Tried, sourced};
