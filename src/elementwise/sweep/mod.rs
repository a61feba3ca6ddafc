//! `sweep`: every input, or a time-boxed search where they are too many.
//!
//! A [screen](crate::elementwise::screen) judges each result beside the kernel. MPFR re-judges the worst and the
//! doubtful, and checks the screen. The devices do the same arithmetic, so the result depends on neither the
//! device nor the sharding.

mod box_terms;
mod confirm;
mod counts;
mod doubts;
mod engine;
mod gpu;
mod host;
mod launcher;
mod merge;
mod near_line;
mod opinion;
mod options;
mod partial;
mod plan;
mod ruler;
mod run;
mod score;
mod screening;
mod search;
mod shard;
mod space;
mod stops;
#[cfg(test)]
mod tests;
mod tile;
mod turn;
mod unscreened;

#[cfg(feature = "internals")]
pub use gpu::header;
pub use launcher::{Launcher, launch_len};
pub use merge::merge;
pub use options::{Options, Watch};
pub use ruler::{SHARE_TOLERANCE, ULP_TOLERANCE};
pub use run::sweep;
pub use shard::Shard;
pub use space::Space;
pub use turn::Turn;
