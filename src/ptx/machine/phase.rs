//! `mbarrier`: a barrier in shared memory, whose phases end when enough threads and bytes have arrived.

use super::findings::cells::Class;
use super::findings::history::Knowledge;
use super::findings::order::BACKGROUND_LANE;
use super::findings::stamp::Stamp;
use super::locate::Reference;
use super::mask::{Mask, WARP};
use super::memory::{SHARED, generic};
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use super::under_way::Phases;
use crate::ptx::operation::{Access, PhaseOp, Queue, Space};
use crate::ptx::trap::{Trap, TrapKind};

const BARRIER_BYTES: usize = 8;
/// The background lanes before this one stand for warpgroups. Barriers share the others.
const FIRST_BARRIER_LANE: usize = 8;

impl Machine<'_> {
    pub(super) fn phase(
        &mut self,
        action: &Action,
        op: PhaseOp,
        access: Access,
        lanes: &Mask,
    ) -> Result<(), Trap> {
        let reference = Reference { base: action.inputs[0], access, size: BARRIER_BYTES, writes: true };
        self.work += 16 * lanes.count() as u64;
        self.visit(reference, lanes, |machine, spot| {
            machine.require_area(spot, true)?;
            if machine.launch.is_tracked {
                let class = if op == PhaseOp::Initialize { Class::Write } else { Class::Poll };
                machine.check_races(spot, class, Stamp::new(machine.order.now(), machine.current))?;
            }
            // The lanes of a warp that do the same to the same barrier are taken together.
            for (warp, mut rest) in spot.lanes.warps() {
                while rest != 0 {
                    let first = warp * WARP + rest.trailing_zeros() as usize;
                    let operand = |index: usize, lane| {
                        action.inputs.get(index).map_or(0, |&input| machine.batch.registers.get(input, lane))
                    };
                    let operands = [operand(1, first), operand(2, first)];
                    let is_alike = |lane: usize| {
                        spot.offsets[lane] == spot.offsets[first]
                            && [operand(1, lane), operand(2, lane)] == operands
                    };
                    let team = Mask::of_warp(warp, rest).retain(is_alike);
                    rest &= !team.warp(warp);
                    let result = machine.operate(op, spot, &team, operands)?;
                    if let Some(&slot) = action.outputs.first() {
                        let column = machine.stage.column(0, &machine.batch.registers, slot);
                        team.lanes().for_each(|lane| column.set(lane, result));
                    }
                }
            }
            Ok(())
        })?;
        self.commit_staged(action, lanes);
        Ok(())
    }

    fn operate(
        &mut self,
        op: PhaseOp,
        spot: &Spot,
        team: &Mask,
        [first, second]: [u64; 2],
    ) -> Result<u64, Trap> {
        let lane = team.span().start;
        let (offset, under_way) = (spot.offsets[lane], &mut self.batch.under_way);
        match op {
            PhaseOp::Initialize => {
                under_way.barriers.insert(
                    offset,
                    Phases { expected: first as i64, awaited: first as i64, ..Phases::default() },
                );
            }
            PhaseOp::Invalidate => _ = under_way.barriers.remove(&offset),
            PhaseOp::AttachCopies => {
                let mut copies = under_way.take(team, |transfer| transfer.queue == Queue::Copies);
                self.phases(offset, lane)?.attached.append(&mut copies);
            }
            PhaseOp::Arrive { leaves } => {
                let (count, before) = (team.count() as i64, self.phases(offset, lane)?.told);
                let told = match self.launch.is_tracked && first > 0 {
                    true => self.order.tell(lane / WARP, team.word(lane)),
                    false => Knowledge::NONE,
                };
                let told = self.order.union(before, told);
                self.batch.scheduler.note_signal();
                let phases = self.phases(offset, lane)?;
                let phase = phases.phase;
                for _ in 0..count {
                    phases.told = told;
                    phases.awaited_bytes = phases.awaited_bytes.wrapping_add((second as i32).into());
                    phases.expected -= if leaves { first as i64 } else { 0 };
                    phases.awaited -= first as i64;
                    phases.end_if_complete();
                }
                return Ok(phase.into());
            }
            PhaseOp::Test if u64::from(self.phases(offset, lane)?.phase) % 2 == first % 2 => {}
            PhaseOp::Test => {
                self.see_phase_end(offset, team)?;
                return Ok(1);
            }
        }
        Ok(0)
    }

    fn see_phase_end(&mut self, offset: u32, team: &Mask) -> Result<(), Trap> {
        let phases = self.phases(offset, team.span().start)?;
        let (landed, mut told) = (std::mem::take(&mut phases.landed), phases.told_before);
        if !landed.is_empty() {
            let finisher = BACKGROUND_LANE
                + FIRST_BARRIER_LANE
                + offset as usize / BARRIER_BYTES % (WARP - FIRST_BARRIER_LANE);
            landed.iter().for_each(|transfer| self.finish_transfer(transfer, Some(finisher)));
            let copied = self.order.tell_background(finisher);
            told = self.order.union(told, copied);
            let so_far = self.phases(offset, team.span().start)?.told;
            let so_far = self.order.union(so_far, copied);
            let phases = self.phases(offset, team.span().start)?;
            (phases.told_before, phases.told) = (told, so_far);
        }
        team.lanes().for_each(|lane| self.order.learn(lane, told));
        Ok(())
    }

    fn phases(&mut self, offset: u32, lane: usize) -> Result<&mut Phases, Trap> {
        if !self.batch.under_way.barriers.contains_key(&offset) {
            let complaint =
                format!("uses an mbarrier that was never initialized, at byte {offset} of shared memory");
            return Err(self.finding(
                TrapKind::Uninitialized,
                self.current,
                self.batch.first_thread + lane as u64,
                &complaint,
            ));
        }
        Ok(self.batch.under_way.barriers.entry(offset).or_default())
    }

    /// Tells the barrier at a shared address of the bulk copy into shared memory that a lane has just made.
    pub(super) fn complete_bytes(&mut self, address: u64, bytes: u64, lane: usize) -> Result<(), Trap> {
        let (area, offset) = self.place(generic(Space::Shared, address), BARRIER_BYTES, true, lane)?;
        if area != SHARED {
            return Err(self.trap(TrapKind::Fault, lane, "has an address in the wrong space"));
        }
        let is_new = |transfer: &super::under_way::Transfer| {
            transfer.queue == Queue::BulkCopies && transfer.class == Class::Write
        };
        let mut copies = self.batch.under_way.take(&Mask::single(lane), is_new);
        self.batch.scheduler.note_signal();
        let phases = self.phases(offset, lane)?;
        phases.attached.append(&mut copies);
        phases.awaited_bytes = phases.awaited_bytes.wrapping_sub(bytes as i64);
        phases.end_if_complete();
        Ok(())
    }
}
