//! What the CPU executor sees a kernel do for each case.

mod decisions;
mod distances;
mod lanes;
mod lookups;

pub use decisions::{Site, Trace, Traced, Tracer};
pub use distances::{Conditions, Distances, UNREACHED};
pub use lanes::{Lanes, writers};
pub use lookups::{Lookup, TableLoads};
