//! Decides when threads that wait for each other may go on, and which group runs next.

use super::mask::{Mask, WARP, set_bits};
use super::plan::{Action, Input};
use super::schedule::Group;
use super::state::Machine;
use crate::ptx::operation::{Collective, Operation};
use crate::ptx::trap::{Trap, TrapKind};

const WARP_BARRIER: Operation = Operation::Collective(Collective::WarpBarrier);

pub enum Next {
    Run(Group),
    /// Only another block can give the threads what they wait for.
    Stalled,
    Done,
}

fn is_block_barrier(action: &Action) -> bool {
    matches!(action.operation, Operation::Collective(Collective::BlockBarrier(_)))
}

impl Machine<'_> {
    /// Lanes have come to an instruction that gathers threads. Returns whether they can run it at once.
    #[inline(never)]
    pub(super) fn arrive(&mut self, action: &Action, lanes: &Mask) -> Result<bool, Trap> {
        Ok(match action.operation {
            Operation::Collective(Collective::BlockBarrier(_)) => {
                self.arrive_at_barrier(action, lanes, true)?
            }
            Operation::Collective(Collective::Arrival) => self.arrive_at_barrier(action, lanes, false)?,
            _ if lanes.count() < self.batch.live.count()
                && self.complete(action, lanes, lanes).count() < lanes.count() =>
            {
                false
            }
            WARP_BARRIER => {
                self.meet_warps(action, lanes, lanes);
                true
            }
            _ => true,
        })
    }

    /// The lanes that a lane names as taking part in a warp's instruction.
    fn members(&self, action: &Action, lane: usize) -> u32 {
        match action.operation {
            Operation::Collective(Collective::Present) => 0,
            Operation::Collective(_) => {
                action.inputs.last().map_or(u32::MAX, |&mask| self.batch.registers.get(mask, lane) as u32)
            }
            _ => u32::MAX,
        }
    }

    /// Those of `lanes` whose partners are all `present`, or have ended.
    fn complete(&self, action: &Action, lanes: &Mask, present: &Mask) -> Mask {
        let warps = if let Operation::Matrix(op) = action.operation { op.threads() / WARP } else { 1 };
        lanes.map_warps(|warp, word| {
            let team = warp / warps * warps..(warp / warps + 1) * warps;
            match team.fold(0, |missing, warp| missing | self.batch.live.warp(warp) & !present.warp(warp)) {
                0 => word,
                missing => set_bits(word)
                    .filter(|bit| self.members(action, warp * WARP + bit) & missing == 0)
                    .fold(0, |complete, bit| complete | 1 << bit),
            }
        })
    }

    /// Orders the accesses of `lanes`, which pass a warp's barrier, and of their partners among `present`.
    fn meet_warps(&mut self, action: &Action, lanes: &Mask, present: &Mask) {
        if !self.launch.is_tracked {
            return;
        }
        let guarded = action.guard.map(|(slot, negated)| {
            let holds = self.holds(Input::Slot(slot), lanes);
            if negated { lanes.without(&holds) } else { holds }
        });
        for (warp, mut rest) in guarded.as_ref().unwrap_or(lanes).warps() {
            while rest != 0 {
                let first = rest.trailing_zeros();
                let team =
                    (self.members(action, warp * WARP + first as usize) | 1 << first) & present.warp(warp);
                rest &= !team;
                match (team == self.batch.live.warp(warp), self.batch.registers.shape.block <= WARP) {
                    (true, true) => self.meet_block(),
                    (is_whole, _) => self.order.meet_warp(warp, team, is_whole),
                }
            }
        }
    }

    /// The lanes of a blocked group that may go on.
    fn free_lanes(&mut self, position: usize) -> Mask {
        let (plan, blocked) = (self.plan, self.batch.scheduler.blocked());
        let (action, lanes) = (&plan.actions[blocked[position].next], blocked[position].lanes.clone());
        if action.operation == WARP_BARRIER {
            // A warp's threads may meet at different instructions.
            let others = blocked.iter().filter(|other| plan.actions[other.next].operation == WARP_BARRIER);
            let present = others
                .fold(Mask::EMPTY, |all, other| all.union(&other.lanes))
                .without(&self.batch.meetings.passed);
            let meeting = self.complete(action, &lanes.intersection(&present), &present);
            self.meet_warps(action, &meeting, &present);
            let partners = meeting.map_warps(|warp, word| {
                set_bits(word).fold(word, |all, bit| all | self.members(action, warp * WARP + bit))
                    & present.warp(warp)
            });
            self.batch.meetings.passed = self.batch.meetings.passed.union(&partners);
        } else if !is_block_barrier(action) {
            return self.complete(action, &lanes, &lanes);
        }
        let passed = &mut self.batch.meetings.passed;
        let free = lanes.intersection(passed);
        *passed = passed.without(&free);
        free
    }

    pub(super) fn next_group(&mut self) -> Result<Next, Trap> {
        if let Some(group) = self.batch.scheduler.resume_ready() {
            return Ok(Next::Run(group));
        }
        if !self.plan.is_cooperative {
            return Ok(Next::Done);
        }
        self.settle_barriers();
        let count = self.batch.scheduler.blocked().len();
        self.work += 50 * count as u64;
        for position in (0..count).rev() {
            let free = self.free_lanes(position);
            if free.count() > 0 {
                return Ok(Next::Run(self.batch.scheduler.release(position, free)));
            }
        }
        // Partners that neither run nor spin will never come. A warp's instruction goes on without them.
        let spinning = self.batch.scheduler.spinning_lanes();
        for (position, group) in self.batch.scheduler.blocked().iter().enumerate().rev() {
            let action = &self.plan.actions[group.next];
            let waits_for_warps = is_block_barrier(action)
                || matches!(action.operation, Operation::Matrix(_)) && spinning.count() > 0;
            let free = group
                .lanes
                .map_warps(|warp, word| if spinning.warp(warp) == 0 && !waits_for_warps { word } else { 0 });
            if free.count() > 0 {
                if action.operation == WARP_BARRIER {
                    self.meet_warps(action, &free, &free);
                }
                return Ok(Next::Run(self.batch.scheduler.release(position, free)));
            }
        }
        if spinning.count() > 0 {
            return Ok(self.batch.scheduler.resume_spinning().map_or(Next::Stalled, Next::Run));
        }
        let Some(group) = self.batch.scheduler.blocked().last() else { return Ok(Next::Done) };
        self.current = group.next;
        Err(self.trap(TrapKind::Timeout, group.lanes.span().start, "waits for threads that never arrive"))
    }
}
