//! The state of a block's numbered barriers.

use super::findings::history::Knowledge;
use super::mask::{MAX_WARPS, Mask};

pub const BARRIERS: usize = 16;

/// How the threads at a barrier or in a warp voted.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ayes: u32,
    pub voters: u32,
}

/// A barrier at which some threads have arrived.
#[derive(Default)]
pub struct Meeting {
    pub number: usize,
    /// How many threads it waits for, or 0 for all.
    pub expected: usize,
    /// The arrived lanes of warps that are not all there yet.
    pub early: Mask,
    /// A bit for each warp that is all there, and how many times that has happened.
    pub warps: u32,
    pub arrivals: usize,
    /// The arrived lanes that wait.
    pub waiting: Mask,
    pub ayes: Mask,
    /// What the others knew when they arrived.
    pub told: Knowledge,
}

#[derive(Default)]
pub struct Meetings {
    pub open: Vec<Meeting>,
    /// The lanes whose barrier is complete, but that have not gone on yet.
    pub passed: Mask,
    /// For each warp, the vote at the last barrier that it passed.
    pub tallies: [Tally; MAX_WARPS],
}
