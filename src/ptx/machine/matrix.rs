//! Gives a matrix operation its warps or warpgroups, one by one.

use super::bulk::PIECE;
use super::findings::cells::Class;
use super::findings::taint::{Origin, Taint};
use super::mask::{MAX_WARPS, Mask, WARP};
use super::memory::{SHARED, generic};
use super::plan::{Action, Input};
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::matrix::{self, Op, Threads};
use crate::ptx::operation::{Queue, Space};
use crate::ptx::trap::{Trap, TrapKind};

struct Team<'t, 'a> {
    machine: &'t mut Machine<'a>,
    action: &'t Action,
    lanes: std::ops::Range<usize>,
    /// Each constant among the sources, spelled out.
    constants: Vec<(u64, Vec<u32>)>,
    /// For each result, the lanes in which it is junk. Empty if there are none.
    junk: Vec<[u32; MAX_WARPS]>,
    origin: Option<Origin>,
}

impl Machine<'_> {
    pub(super) fn matrix(&mut self, action: &Action, op: Op, lanes: &Mask) -> Result<(), Trap> {
        let (size, mut constants) = (op.threads(), Vec::new());
        for &input in &action.inputs {
            match input {
                Input::Slot(slot) => _ = self.batch.registers.column(slot),
                Input::Constant(bits) if constants.iter().any(|(known, _)| *known == bits) => {}
                Input::Constant(bits) => constants.push((bits, vec![bits as u32; size])),
            }
        }
        let tainted = action.inputs.iter().find_map(|&input| self.batch.taints.first(input, lanes));
        let origin = tainted.map(|(_, origin)| self.traced(origin));
        let mut team = Team { machine: self, action, lanes: 0..0, constants, junk: Vec::new(), origin };
        for first in (lanes.span().start / size * size..lanes.span().end).step_by(size) {
            let present: u32 =
                (first / WARP..(first + size) / WARP).map(|warp| lanes.warp(warp).count_ones()).sum();
            if present as usize == size {
                team.lanes = first..first + size;
                team.machine.work += op.work();
                matrix::run(op, &mut team)?;
            } else if present > 0 {
                let complaint = format!("takes {size} threads together, but only {present} of them run it");
                return Err(team.machine.trap(TrapKind::Fault, first, &complaint));
            }
        }
        if let Team { junk, origin: Some(origin), .. } = team {
            let taints = action
                .outputs
                .iter()
                .zip(junk)
                .filter_map(|(&slot, words)| Some((slot, Taint::whole(Mask::new(words), origin)?)));
            self.staged_taints.extend(taints);
        }
        Ok(())
    }
}

impl Threads for Team<'_, '_> {
    type Error = Trap;

    #[inline]
    fn source(&self, index: usize) -> &[u32] {
        match self.action.inputs[index] {
            Input::Slot(slot) => &self.machine.batch.registers.filled(slot).narrow()[self.lanes.clone()],
            Input::Constant(bits) => {
                self.constants.iter().find(|(known, _)| *known == bits).map_or(&[], |(_, lanes)| lanes)
            }
        }
    }

    #[inline]
    fn undefined(&self, index: usize) -> u128 {
        self.machine.batch.taints.of(self.action.inputs[index]).map_or(0, |taint| {
            self.lanes
                .clone()
                .step_by(WARP)
                .rev()
                .fold(0, |all, first| all << WARP | u128::from(taint.lanes.word(first)))
        })
    }

    #[inline]
    fn set_result(&mut self, index: usize, lanes: &[u32], undefined: u128) {
        let column = self.machine.batch.registers.column_to_change(self.action.outputs[index]);
        column.narrow_mut()[self.lanes.clone()].copy_from_slice(lanes);
        if undefined != 0 {
            self.junk.resize(self.action.outputs.len(), [0; MAX_WARPS]);
            for (shift, first) in (0..).step_by(WARP).zip(self.lanes.clone().step_by(WARP)) {
                self.junk[index][first / WARP] = (undefined >> shift as u32) as u32;
            }
        }
    }

    fn read_shared(
        &mut self,
        addresses: &[u32],
        chunks: &mut [[u32; 4]],
        is_written: &mut [bool],
    ) -> Result<(), Trap> {
        let (machine, lanes, actor) = (&mut *self.machine, Mask::first(addresses.len()), self.lanes.start);
        let spot = Spot { actor: Some(actor), ..Spot::new(SHARED, &lanes, addresses, PIECE) };
        machine.place(generic(Space::Shared, spot.high as u64), PIECE, false, actor)?;
        machine.start_transfer(&spot, Class::Read, Queue::Products)?;
        let shared = &mut machine.memory.areas[SHARED];
        let bytes = shared.store.bytes();
        chunks
            .iter_mut()
            .enumerate()
            .for_each(|(lane, chunk)| *chunk = bytemuck::pod_read_unaligned(&bytes[spot.bytes(lane)]));
        is_written.fill(true);
        if machine.launch.is_tracked && shared.unwritten.is_any_at(&spot, bytes.len()) {
            for (lane, is_written) in is_written.iter_mut().enumerate() {
                *is_written = shared.masks()[spot.bytes(lane)] == [0; PIECE];
                if !*is_written {
                    self.origin =
                        Some(Origin::Memory(machine.current, shared.address(spot.bytes(lane).start)));
                }
            }
        }
        Ok(())
    }
}
