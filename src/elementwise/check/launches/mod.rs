//! Varies how a kernel is launched: the length, each value's place and neighbours, the grid, and where the
//! buffers start. None of them may spoil a result.

mod arrangement;
mod plan;
mod pools;
mod prober;
mod sampled;
mod shrink;
#[cfg(test)]
mod tests;
mod ways;

pub use arrangement::Arrangement;
pub use plan::probe;
pub use prober::Prober;
