//! All that a running launch has.

use super::affine::Extent;
use super::area::Area;
use super::findings::disputes::Disputes;
use super::findings::order::{BlockOrder, Order};
use super::findings::taint::{Origin, Taint, Taints};
use super::local::Local;
use super::mask::{Mask, WARP};
use super::meetings::Meetings;
use super::memory::Memory;
use super::plan::Plan;
use super::registers::{Registers, Stage};
use super::schedule::Scheduler;
use super::under_way::UnderWay;
use crate::ptx::launch::GridLaunch;

/// Whole blocks that run together. It is one block if its threads cooperate.
pub struct Batch<'a> {
    /// The index in the grid of the thread in lane 0.
    pub first_thread: u64,
    pub registers: Registers,
    pub taints: Taints,
    pub local: Local,
    /// The bits of local memory that hold no written value.
    pub unwritten_local: Local,
    pub scheduler: Scheduler<'a>,
    /// The lanes that have not ended. It is kept up only if they cooperate.
    pub live: Mask,
    pub meetings: Meetings,
    pub under_way: UnderWay,
}

impl<'a> Batch<'a> {
    pub fn new(plan: &'a Plan, extent: Extent) -> Batch<'a> {
        let local = |start| Local::new(plan.layout.local_bytes, extent.lanes().next_multiple_of(WARP), start);
        Batch {
            first_thread: 0,
            registers: Registers::new(&plan.is_wide, extent),
            taints: Taints::default(),
            local: local(0),
            unwritten_local: local(u32::MAX),
            scheduler: Scheduler::new(plan),
            live: Mask::EMPTY,
            meetings: Meetings::default(),
            under_way: UnderWay::default(),
        }
    }
}

/// A block that waits for another.
pub struct Parked<'a> {
    pub batch: Batch<'a>,
    pub order: BlockOrder,
    pub shared: Area<'a>,
}

/// A store of bits that were never written, to memory that holds results. A later store may yet mend it.
pub struct Junk {
    pub area: usize,
    pub bytes: std::ops::Range<usize>,
    pub instruction: usize,
    pub thread: u64,
    pub origin: Origin,
}

pub struct Machine<'a> {
    pub plan: &'a Plan,
    pub launch: GridLaunch<'a>,
    pub batch: Batch<'a>,
    pub memory: Memory<'a>,
    pub order: Order,
    pub junk: Vec<Junk>,
    pub disputes: Disputes,
    /// The lanes in which the current load races with an earlier write.
    pub racing_lanes: Vec<usize>,
    pub stage: Stage,
    /// The taints of the current instruction's results, by slot.
    pub staged_taints: Vec<(usize, Taint)>,
    /// Spare room for each lane's offset, and for the bytes and masks that lanes are writing.
    pub offsets: Vec<u32>,
    pub payload: [Vec<u8>; 2],
    /// The instruction being run.
    pub current: usize,
    /// Whether its guard failed for some of the running group.
    pub is_partly_skipped: bool,
    /// Rough nanoseconds so far, and how many the launch may take.
    pub work: u64,
    pub work_limit: u64,
}
