//! The barriers of a block. They count whole warps, and threads that have ended hold none of them up.

use super::mask::{Mask, WARP, set_bits};
use super::meetings::{BARRIERS, Meeting, Tally};
use super::memory::SHARED;
use super::plan::Action;
use super::state::Machine;
use crate::ptx::trap::{Trap, TrapKind};

impl Machine<'_> {
    /// Every thread of the block that has not ended is at a barrier.
    pub(super) fn meet_block(&mut self) {
        if self.launch.is_tracked {
            self.order.meet_block();
            self.memory.areas[SHARED].races().pass_barrier();
        }
    }

    /// Counts lanes in at their barriers. Returns whether they can go on at once.
    pub(super) fn arrive_at_barrier(
        &mut self,
        action: &Action,
        lanes: &Mask,
        waits: bool,
    ) -> Result<bool, Trap> {
        if !self.batch.taints.is_empty() {
            action.inputs.iter().try_for_each(|&input| self.require_written(input, lanes, "a barrier"))?;
        }
        let ayes = action.inputs.get(2).map_or(Mask::EMPTY, |&vote| self.holds(vote, lanes));
        let (registers, block) = (&self.batch.registers, self.batch.registers.shape.block);
        if waits
            && lanes.count() == self.batch.live.count()
            && self.batch.meetings.open.is_empty()
            && registers.uniform(action.inputs[0]).is_some_and(|number| number < BARRIERS as u64)
            && registers.uniform(action.inputs[1]).is_some_and(|count| count == 0 || count == block as u64)
        {
            if !action.outputs.is_empty() {
                self.batch
                    .meetings
                    .tallies
                    .fill(Tally { ayes: ayes.count() as u32, voters: lanes.count() as u32 });
            }
            self.meet_block();
            return Ok(true);
        }
        for (warp, word) in lanes.warps() {
            let lane = warp * WARP + word.trailing_zeros() as usize;
            let [number, expected] =
                [0, 1].map(|index| self.batch.registers.get(action.inputs[index], lane) as usize);
            if number >= BARRIERS || expected % WARP != 0 {
                let complaint =
                    format!("names barrier {number} of {BARRIERS}, for {expected} threads in whole warps");
                return Err(self.trap(TrapKind::Fault, lane, &complaint));
            }
            let open = &mut self.batch.meetings.open;
            let position = open.iter().position(|meeting| meeting.number == number).unwrap_or_else(|| {
                open.push(Meeting { number, ..Meeting::default() });
                open.len() - 1
            });
            let (meeting, own) = (&mut open[position], Mask::of_warp(warp, word));
            meeting.expected = expected;
            meeting.early = meeting.early.union(&own);
            if waits {
                meeting.waiting = meeting.waiting.union(&own);
                meeting.ayes = meeting.ayes.union(&ayes.intersection(&own));
            } else if self.launch.is_tracked {
                let told = self.order.tell(warp, word);
                meeting.told = self.order.union(meeting.told, told);
            }
            self.settle(position);
            self.work += 100;
        }
        self.batch.scheduler.note_signal();
        Ok(!waits)
    }

    /// Completes the barriers that were waiting only for threads that have now ended.
    pub(super) fn settle_barriers(&mut self) {
        (0..self.batch.meetings.open.len()).rev().for_each(|position| self.settle(position));
    }

    fn settle(&mut self, position: usize) {
        let (live, block) = (&self.batch.live, self.batch.registers.shape.block);
        let meeting = &mut self.batch.meetings.open[position];
        meeting.early = meeting.early.map_warps(|warp, early| {
            if live.warp(warp) & !early != 0 {
                return early;
            }
            meeting.warps |= 1 << warp;
            meeting.arrivals += 1;
            0
        });
        let is_for_all = meeting.expected == 0 || meeting.expected == block.next_multiple_of(WARP);
        let has_all = live.warps().all(|(warp, _)| meeting.warps >> warp & 1 == 1);
        if !(is_for_all && has_all || meeting.expected != 0 && meeting.arrivals * WARP >= meeting.expected) {
            return;
        }
        let Meeting { number, expected, early, warps, waiting, ayes, told, .. } =
            self.batch.meetings.open.remove(position);
        let (passing, meetings) = (waiting.without(&early), &mut self.batch.meetings);
        let tally =
            Tally { ayes: ayes.intersection(&passing).count() as u32, voters: passing.count() as u32 };
        set_bits(warps)
            .filter(|&warp| passing.warp(warp) != 0)
            .for_each(|warp| meetings.tallies[warp] = tally);
        meetings.passed = meetings.passed.union(&passing);
        if early.count() > 0 {
            let (waiting, ayes) = (waiting.intersection(&early), ayes.intersection(&early));
            meetings
                .open
                .insert(position, Meeting { number, expected, early, waiting, ayes, ..Meeting::default() });
        }
        if is_for_all && passing.count() == self.batch.live.count() {
            self.meet_block();
        } else if self.launch.is_tracked {
            self.order.meet(&passing, told);
        }
    }
}
