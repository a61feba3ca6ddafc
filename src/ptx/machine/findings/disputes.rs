//! Loads from global memory that race with a write. Such a load counts only if its value is used.
//!
//! A compiler that has more threads than elements lets several load each one and drop it, while one of them stores.
//! Whether a value is dropped is known only later, and a load may come before the write that it races with. So a
//! launch with such races is run again, with their values taken as never written.

use std::collections::BTreeMap;
use std::ops::Range;

use super::stamp::Time;
use crate::ptx::machine::mask::WARP;
use crate::ptx::trap::Trap;

/// Past this many, the first race is reported without a second look.
const MAX_CONTESTS: usize = 1 << 20;
/// No cell is larger than the widest access.
const WIDEST_CELL: usize = 32;

/// A write that earlier loads of the same bytes were not ordered before.
pub struct Contest {
    pub size: usize,
    pub batch: u64,
    pub lane: usize,
    pub time: Time,
    /// From when on loads were unordered: those of the writer's batch, and those of its own warp.
    pub since: [Time; 2],
    pub is_across_batches: bool,
}

#[derive(Default)]
pub struct Disputes {
    pub is_second_run: bool,
    /// By area and offset.
    contests: BTreeMap<(usize, usize), Vec<Contest>>,
    count: usize,
    /// The first race of each load, by its instruction.
    pub races: Vec<(usize, Trap)>,
}

impl Disputes {
    /// Returns whether there is room for more.
    pub fn add(&mut self, area: usize, offset: usize, contest: Contest) -> bool {
        self.contests.entry((area, offset)).or_default().push(contest);
        self.count += 1;
        self.count < MAX_CONTESTS
    }

    /// Whether a load races with a write that is still to come.
    pub fn is_contested(&self, area: usize, bytes: Range<usize>, batch: u64, lane: usize, now: Time) -> bool {
        let near = self.contests.range((area, bytes.start.saturating_sub(WIDEST_CELL))..(area, bytes.end));
        near.into_iter().any(|(&(_, offset), contests)| {
            let later = &contests[contests.partition_point(|contest| contest.time < now)..];
            later.first().is_some_and(|contest| {
                let since = contest.since[usize::from(contest.lane / WARP == lane / WARP)];
                let is_unordered = if contest.batch == batch {
                    contest.lane != lane && now >= since
                } else {
                    contest.is_across_batches
                };
                is_unordered && offset + contest.size > bytes.start
            })
        })
    }

    /// In the second run, the race to blame for a value from this load. Unwritten values were found in the first.
    pub fn blame(&self, load: Option<usize>) -> Option<Trap> {
        let own = self.races.iter().find(|race| Some(race.0) == load);
        own.or(self.races.first()).filter(|_| self.is_second_run).map(|race| race.1.clone())
    }
}
