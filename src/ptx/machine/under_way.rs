//! The asynchronous work of a block: what has not been waited for, and its `mbarrier`s.

use rustc_hash::FxHashMap;

use super::findings::cells::Class;
use super::findings::history::Knowledge;
use super::mask::Mask;
use crate::ptx::operation::Queue;

/// Accesses to shared memory that one instruction started. Only a tracked launch keeps them, since the data
/// itself moves at once.
#[derive(Clone)]
pub struct Transfer {
    pub instruction: usize,
    pub class: Class,
    pub lanes: Mask,
    pub offsets: Vec<u32>,
    pub size: usize,
    /// The thread that started it all, if the lanes are only its parts.
    pub actor: Option<usize>,
    pub queue: Queue,
    /// How many groups its threads have made since.
    pub commits: u32,
}

impl Transfer {
    /// Splits off the part that some threads started.
    pub fn take_part_of(&mut self, threads: &Mask) -> Option<Transfer> {
        let own = match self.actor {
            Some(actor) => threads.contains(actor).then(|| self.lanes.clone())?,
            None => Some(self.lanes.intersection(threads)).filter(|own| own.count() > 0)?,
        };
        self.lanes = self.lanes.without(&own);
        let offsets =
            if self.lanes.count() == 0 { std::mem::take(&mut self.offsets) } else { self.offsets.clone() };
        Some(Transfer { lanes: own, offsets, ..*self })
    }
}

/// An `mbarrier`.
#[derive(Default)]
pub struct Phases {
    /// How many phases are over.
    pub phase: u32,
    /// The arrivals that each phase takes, and those that this one still does.
    pub expected: i64,
    pub awaited: i64,
    pub awaited_bytes: i64,
    /// What those who have arrived knew, and the copies that end with the phase.
    pub told: Knowledge,
    pub attached: Vec<Transfer>,
    /// The same for the phases that are over. Their copies end when a thread first sees that.
    pub told_before: Knowledge,
    pub landed: Vec<Transfer>,
}

impl Phases {
    pub fn end_if_complete(&mut self) {
        if self.awaited == 0 && self.awaited_bytes == 0 {
            (self.phase, self.awaited, self.told_before) =
                (self.phase.wrapping_add(1), self.expected, self.told);
            self.landed.append(&mut self.attached);
        }
    }
}

#[derive(Default)]
pub struct UnderWay {
    pub transfers: Vec<Transfer>,
    /// By their offset in shared memory.
    pub barriers: FxHashMap<u32, Phases>,
}

impl UnderWay {
    /// Takes out the transfers of some threads that `is_wanted` picks.
    pub fn take(&mut self, threads: &Mask, is_wanted: impl Fn(&Transfer) -> bool) -> Vec<Transfer> {
        let wanted = self.transfers.iter_mut().filter(|transfer| is_wanted(transfer));
        let taken = wanted.filter_map(|transfer| transfer.take_part_of(threads)).collect();
        self.transfers.retain(|transfer| transfer.lanes.count() > 0);
        taken
    }
}
