//! What the CPU's screening and the GPU's have in common.

use super::counts::Counts;
use crate::device::RunError;
use crate::format::Interval;

/// Runs a kernel on whole cells and screens the results.
pub trait Engine {
    fn cells_at_once(&self) -> usize;

    /// The inputs of each launch.
    fn launch_len(&self) -> u64;

    fn screen(&mut self, cells: &[Interval]) -> Result<Counts, Halt>;
}

/// Why an engine gave no counts.
pub enum Halt {
    Interrupted,
    /// A launch failed somewhere among these indices.
    Launch(Interval, RunError),
}
