//! Outcomes and snapshots, as plain data.

mod outcome;
pub mod snapshot;

pub use outcome::*;
