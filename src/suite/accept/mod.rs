//! Turns today's findings into known deviations with limits, so that only a regression fails.

mod cover;
mod recorder;
mod rounds;
pub mod tables;

pub use rounds::{accept_known, record_limits};
pub use tables::append;
