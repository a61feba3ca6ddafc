//! Brings each access of a tracked launch before the findings.

use super::area::Purpose;
use super::findings::cells::Class;
use super::findings::disputes::Contest;
use super::findings::races::Clash;
use super::findings::stamp::Stamp;
use super::findings::taint::{Origin, Taint};
use super::memory::{LOCAL, SHARED};
use super::plan::Action;
use super::spot::Spot;
use super::state::{Junk, Machine};
use crate::ptx::launch::Usage;
use crate::ptx::operation::{MemoryOrder, Operation};
use crate::ptx::trap::{Trap, TrapKind};

/// How many stores of unwritten values are remembered, in case all but the last are mended.
const MAX_JUNK: usize = 1 << 16;

impl Machine<'_> {
    /// Whether what fences and flags pass on needs to be kept.
    pub(super) fn is_ordering(&self) -> bool {
        self.launch.is_tracked && self.plan.has_polls
    }

    pub(super) fn check_races(&mut self, spot: &Spot, class: Class, stamp: Stamp) -> Result<(), Trap> {
        let Some(area) = self.memory.areas.get_mut(spot.area).filter(|area| area.can_race()) else {
            return Ok(());
        };
        if matches!(class, Class::Write | Class::Update) {
            area.keep_first_bytes();
        }
        let len = area.store.bytes().len();
        let outcome = area.races().access(spot, len, class, stamp, &mut self.order);
        let disputed = std::mem::take(&mut area.races().disputed);
        outcome.map_err(|clash| self.race(spot, class, clash))?;
        disputed.into_iter().try_for_each(|clash| self.dispute(spot, class, clash))
    }

    fn dispute(&mut self, spot: &Spot, class: Class, clash: Clash) -> Result<(), Trap> {
        let load = if class == Class::Read { self.current } else { clash.earlier.instruction() };
        if !matches!(self.plan.actions[load].operation, Operation::Load(_)) {
            return Err(self.race(spot, class, clash));
        }
        self.work += 100;
        if self.disputes.is_second_run {
            self.racing_lanes.extend((class == Class::Read).then_some(clash.lane));
            return Ok(());
        }
        if self.disputes.races.iter().all(|race| race.0 != load) {
            self.disputes.races.push((load, self.race(spot, class, clash)));
        }
        let (lane, (offset, size)) = (spot.actor(clash.lane), clash.bytes);
        let contest = Contest {
            size,
            batch: self.batch.first_thread,
            lane,
            time: self.order.now(),
            since: self.order.unordered_since(lane),
            is_across_batches: !self.order.is_own(clash.earlier),
        };
        match class == Class::Read || self.disputes.add(spot.area, offset, contest) {
            true => Ok(()),
            false => Err(self.race(spot, class, clash)),
        }
    }

    /// In a second run, takes what a load gives as never written, in the lanes where it races.
    pub(super) fn taint_racing(&mut self, action: &Action, spot: &Spot) {
        let (racing, batch, now) =
            (std::mem::take(&mut self.racing_lanes), self.batch.first_thread, self.order.now());
        let races = |lane| {
            racing.contains(&lane)
                || self.disputes.is_contested(spot.area, spot.bytes(lane), batch, lane, now)
        };
        let taint = Taint::whole(spot.lanes.retain(races), Origin::Memory(self.current, 0));
        self.staged_taints.extend(action.outputs.iter().filter_map(|&slot| Some((slot, taint.clone()?))));
    }

    /// The finding for a use of a value that was never written. The complaint reads on from the thread.
    pub(super) fn unwritten_use(
        &self,
        origin: Origin,
        instruction: usize,
        thread: u64,
        complaint: &str,
    ) -> Trap {
        let load = if let Origin::Memory(load, _) = origin { Some(load) } else { None };
        self.disputes.blame(load).unwrap_or_else(|| {
            self.finding(
                TrapKind::Uninitialized,
                instruction,
                thread,
                &format!("{complaint}. {}", self.source_of(origin)),
            )
        })
    }

    pub(super) fn track_read(&mut self, action: &Action, spot: &Spot, class: Class) -> Result<(), Trap> {
        if action.is_poll && spot.area != LOCAL {
            let area = &self.memory.areas[spot.area];
            spot.lanes
                .lanes()
                .for_each(|lane| self.order.acquire(lane, area.address(spot.offsets[lane] as usize)));
        }
        self.check_races(spot, class, Stamp::new(self.order.now(), self.current))
    }

    /// Returns whether it matters what the write changes, so that it must go through `write_payload`.
    pub(super) fn track_write(&mut self, spot: &Spot, class: Class, stamp: Stamp) -> Result<bool, Trap> {
        self.check_races(spot, class, stamp)?;
        Ok(self
            .memory
            .areas
            .get_mut(spot.area)
            .is_some_and(|area| !area.can_race() || !area.races().rewrites.is_empty()))
    }

    pub(super) fn release(&mut self, spot: &Spot, order: MemoryOrder) {
        if let Some(area) = self.memory.areas.get(spot.area).filter(|_| self.is_ordering()) {
            for lane in spot.lanes.lanes() {
                self.order.release(
                    lane,
                    area.address(spot.offsets[lane] as usize),
                    order,
                    spot.area == SHARED,
                );
            }
        }
    }

    /// Writes each lane's part of `self.payload` in turn, after `track_write`. With an origin, some of its bits
    /// were never written.
    pub(super) fn write_payload(&mut self, spot: &Spot, origin: Option<Origin>) -> Result<(), Trap> {
        let mut rewrites = 0;
        self.work += 8 * spot.lanes.count() as u64;
        for lane in spot.lanes.lanes() {
            let (area, place) = (&mut self.memory.areas[spot.area], spot.bytes(lane));
            let new = &self.payload[0][lane * spot.size..][..spot.size];
            while self.launch.is_tracked
                && let Some(&clash) = area.races().rewrites.get(rewrites).filter(|clash| clash.lane == lane)
            {
                rewrites += 1;
                let (start, size) = clash.bytes;
                if area.store.bytes()[start..][..size] != new[start - place.start..][..size] {
                    return Err(self.race(spot, Class::Write, clash));
                }
            }
            if self.launch.is_tracked && !area.can_race() && area.store.bytes()[place.clone()] != *new {
                return Err(self.clobber(spot, lane));
            }
            area.store.bytes_mut()[place.clone()].copy_from_slice(new);
            if let Some(origin) = origin {
                let masks = &self.payload[1][lane * spot.size..][..spot.size];
                area.masks()[place].copy_from_slice(masks);
                if masks.iter().any(|&mask| mask != 0) {
                    self.note_junk(spot, lane, origin)?;
                }
            }
        }
        let area = &mut self.memory.areas[spot.area];
        if self.launch.is_tracked && origin.is_none() {
            area.unwritten.mark_written(spot, area.store.bytes().len());
        }
        Ok(())
    }

    /// A lane has left bits in memory that were never written.
    pub(super) fn note_junk(&mut self, spot: &Spot, lane: usize, origin: Origin) -> Result<(), Trap> {
        if !matches!(self.memory.areas[spot.area].purpose, Purpose::Region(Usage::Output | Usage::InOut)) {
            return Ok(());
        }
        if self.junk.len() == MAX_JUNK {
            self.drop_mended_junk();
            if self.junk.len() > MAX_JUNK / 2 {
                return self.check_results();
            }
        }
        let thread = self.batch.first_thread + spot.actor(lane) as u64;
        self.junk.push(Junk {
            area: spot.area,
            bytes: spot.bytes(lane),
            instruction: self.current,
            thread,
            origin,
        });
        Ok(())
    }

    fn drop_mended_junk(&mut self) {
        self.junk.retain(|junk| {
            self.memory.areas[junk.area].masks()[junk.bytes.clone()].iter().any(|&mask| mask != 0)
        });
    }

    /// Fails if a result holds a value that was never written.
    pub(super) fn check_results(&mut self) -> Result<(), Trap> {
        self.drop_mended_junk();
        let Some(junk) = self.junk.first() else { return Ok(()) };
        let place =
            self.memory.describe(self.memory.areas[junk.area].address(junk.bytes.start), &self.plan.layout);
        let complaint = format!("stores a value that was never written, at {place}");
        Err(self.unwritten_use(junk.origin, junk.instruction, junk.thread, &complaint))
    }
}
