//! Atomics, which the lanes make one after the other.

use super::findings::cells::Class;
use super::findings::stamp::Stamp;
use super::findings::taint::{Origin, Taint};
use super::locate::Reference;
use super::mask::Mask;
use super::memory::{LOCAL, SHARED, from_bytes, to_bytes};
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use crate::format::Format;
use crate::ptx::operation::{
    Access, Accuracy, AtomicKind, Clamp, Extremum, FloatKind, FloatOp, IntegerKind, MemoryOrder, Reach,
    Rounding, Type,
};
use crate::ptx::semantics::{float, integer};
use crate::ptx::trap::{Trap, TrapKind};

impl Machine<'_> {
    pub(super) fn atomic(
        &mut self,
        action: &Action,
        kind: AtomicKind,
        access: Access,
        lanes: &Mask,
    ) -> Result<(), Trap> {
        let reference = Reference { base: action.inputs[0], access, size: access.ty.bytes(), writes: true };
        self.work += 16 * lanes.count() as u64;
        self.visit(reference, lanes, |machine, spot| {
            if spot.area == LOCAL {
                return Err(machine.trap(
                    TrapKind::Fault,
                    spot.lanes.span().start,
                    "is an atomic on local memory",
                ));
            }
            if machine.launch.is_tracked {
                machine.track_update(action, spot, access.order)?;
                machine.taint_update(action, kind, spot)?;
            }
            for lane in spot.lanes.lanes() {
                let (area, registers) = (&mut machine.memory.areas[spot.area], &machine.batch.registers);
                let old = from_bytes(&area.store.bytes()[spot.bytes(lane)]);
                let operand = |index: usize| registers.get(action.inputs[index], lane);
                let new = match kind {
                    AtomicKind::CompareAndSwap if old == operand(1) => operand(2),
                    AtomicKind::CompareAndSwap => old,
                    _ if access.ty.format.is_float() => {
                        combine_floats(kind, access.ty, old, operand(1), spot.area == SHARED)
                    }
                    _ => reduce(kind, access.ty, old, operand(1)),
                };
                machine.stage.column(0, registers, action.outputs[0]).set(lane, old);
                if new != old {
                    if machine.launch.is_tracked && !area.can_race() {
                        return Err(machine.clobber(spot, lane));
                    }
                    to_bytes(new, &mut area.store.bytes_mut()[spot.bytes(lane)]);
                    machine.batch.scheduler.note_signal();
                }
            }
            Ok(())
        })?;
        self.commit_staged(action, lanes);
        Ok(())
    }

    fn track_update(&mut self, action: &Action, spot: &Spot, order: MemoryOrder) -> Result<(), Trap> {
        let stamp = Stamp::new(self.order.now(), self.current);
        if self.is_ordering() {
            for lane in spot.lanes.lanes() {
                let address = self.memory.areas[spot.area].address(spot.offsets[lane] as usize);
                if action.is_poll {
                    self.order.acquire(lane, address);
                }
                self.order.release(lane, address, order, spot.area == SHARED);
            }
        }
        let is_for_block =
            matches!(order, MemoryOrder::Relaxed(Reach::Block) | MemoryOrder::Release(Reach::Block));
        if is_for_block && spot.area != SHARED {
            let (area, block) = (&mut self.memory.areas[spot.area], self.batch.registers.shape.block);
            let len = area.store.bytes().len();
            let outcome = area.races().check_other_blocks(spot, len, block, &mut self.order);
            outcome.map_err(|clash| self.race(spot, Class::Update, clash))?;
        }
        self.check_races(spot, Class::Update, stamp)
    }

    /// An atomic gives junk if its place holds any, and leaves junk if it is given any.
    fn taint_update(&mut self, action: &Action, kind: AtomicKind, spot: &Spot) -> Result<(), Trap> {
        let (area, taints) = (&mut self.memory.areas[spot.area], &self.batch.taints);
        let given = action.inputs[1..].iter().find_map(|&input| taints.first(input, spot.lanes));
        if given.is_none() && !area.unwritten.is_any_at(spot, area.store.bytes().len()) {
            return Ok(());
        }
        let found =
            Origin::Memory(self.current, area.address(spot.offsets[spot.lanes.span().start] as usize));
        let taint = Taint::of(spot.lanes, u64::MAX >> (64 - 8 * spot.size), found, |lane| {
            let masks = &mut area.masks()[spot.bytes(lane)];
            let (old, given) = (
                from_bytes(masks),
                action.inputs[1..].iter().fold(0, |any, &input| any | taints.bits(input, lane)),
            );
            let operand = self.batch.registers.get(action.inputs[1], lane);
            let left = match kind {
                AtomicKind::Exchange => given,
                AtomicKind::And => given | old & operand,
                AtomicKind::Or => given | old & !operand,
                _ => u64::from(old | given != 0).wrapping_neg(),
            };
            to_bytes(left, masks);
            old
        });
        self.staged_taints.extend(taint.map(|taint| (action.outputs[0], taint)));
        let origin = given.map_or(found, |(_, origin)| self.traced(origin));
        spot.lanes.lanes().try_for_each(|lane| self.note_junk(spot, lane, origin))
    }
}

fn combine_floats(kind: AtomicKind, ty: Type, old: u64, operand: u64, is_shared: bool) -> u64 {
    let plain = Extremum { keeps_nan: false, xor_sign: false };
    let kind = match kind {
        AtomicKind::Min => FloatKind::Min(plain),
        AtomicKind::Max => FloatKind::Max(plain),
        _ => FloatKind::Add,
    };
    // Only the adder in front of global memory flushes.
    let ftz = ty.format == Format::F32 && !is_shared;
    let op = FloatOp {
        kind,
        ty,
        rounding: Rounding::NearestEven,
        accuracy: Accuracy::Rounded,
        ftz,
        clamp: Clamp::None,
    };
    float::arithmetic(op, [old, operand, 0, 0])
}

/// Combines two integers as an atomic or a warp's reduction does.
pub fn reduce(kind: AtomicKind, ty: Type, old: u64, operand: u64) -> u64 {
    let kind = match kind {
        AtomicKind::Add => IntegerKind::Add,
        AtomicKind::Min => IntegerKind::Min,
        AtomicKind::Max => IntegerKind::Max,
        AtomicKind::And => IntegerKind::And,
        AtomicKind::Or => IntegerKind::Or,
        AtomicKind::Xor => IntegerKind::Xor,
        AtomicKind::Increment => return if old >= operand { 0 } else { old + 1 },
        AtomicKind::Decrement => return if old == 0 || old > operand { operand } else { old - 1 },
        AtomicKind::Exchange | AtomicKind::CompareAndSwap => return operand,
    };
    integer::evaluate(kind, ty, [old, operand, 0, 0], 0)
}
