//! Snapshots: what was last measured and accepted. They never excuse a broken contract.
//!
//! A snapshot is an insta text snapshot whose body is TOML, so `cargo insta review` and the command line
//! share the same files.

mod drift;
mod file;
mod layout;
mod observation;

pub use drift::between;
pub use file::{accept, load};
pub use layout::one_fact_a_line;
pub use observation::{Bar, Fault, Observation, RegionPeak, VERSION, shorten};
