//! Loads, stores and atomics. Lanes that access memory in step take one bounds check and one copy.

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::Machine;
use super::affine::Affine;
use super::mask::Mask;
use super::memory::{self, Violation, from_bytes, to_bytes, within};
use super::plan::{Action, Input};
use super::registers::Column;
use crate::format::Format;
use crate::ptx::semantics::{float, integer};
use crate::ptx::{
    Access, Accuracy, AtomicKind, Clamp, FloatKind, FloatOp, IntegerKind, Rounding, Space, Trap, Type,
};

/// Addresses that rise evenly over the span of the active lanes.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    stride: usize,
}

/// Past this stride, the memory that a run covers could overflow an address.
const MAX_STRIDE: i64 = 1 << 20;

impl Machine<'_, '_, '_> {
    /// The generic address that a lane accesses.
    pub(super) fn address(&self, action: &Action, access: Access, lane: usize) -> u64 {
        memory::generic(
            access.space,
            self.registers.get(action.inputs[0], lane).wrapping_add_signed(access.offset),
        )
    }

    /// The lanes' addresses as a run, if they form one and are aligned to `size`.
    fn run(&mut self, action: &Action, access: Access, size: usize, lanes: &Mask) -> Option<Run> {
        let stride = match (action.inputs[0], self.registers.formula(action.inputs[0])) {
            _ if lanes.count() == 1 => 0,
            (Input::Slot(slot), None) => common_step(&self.registers.column(slot).wide()[lanes.span()])?,
            (_, formula) => formula?.stride(self.registers.shape)?,
        };
        let first = self.address(action, access, lanes.span().start);
        let is_aligned = (first | stride as u64) & (size as u64 - 1) == 0;
        (is_aligned && (0..MAX_STRIDE).contains(&stride)).then_some(Run { first, stride: stride as usize })
    }

    /// Runs `access_lane` with each lane's address, and turns a violation into a trap.
    fn each_lane(
        &mut self,
        action: &Action,
        access: Access,
        size: usize,
        lanes: &Mask,
        mut access_lane: impl FnMut(&mut Self, usize, u64) -> Result<(), Violation>,
    ) -> Result<(), Trap> {
        self.work += 8 * lanes.count() as u64;
        self.registers.prepare(action.inputs[0]);
        for lane in lanes.lanes() {
            let address = self.address(action, access, lane);
            let is_aligned = address & (size as u64 - 1) == 0;
            let outcome =
                if is_aligned { access_lane(self, lane, address) } else { Err(Violation::Misaligned) };
            outcome.map_err(|violation| {
                let fault = match violation {
                    Violation::OutOfBounds => "is out of bounds",
                    Violation::Misaligned => "is misaligned",
                    Violation::ReadOnly => "writes to read-only memory",
                };
                let place = self.memory.describe(address);
                self.trap(violation.kind(), lane, &format!("{fault}: {size} bytes at {place}"))
            })?;
        }
        Ok(())
    }

    pub(super) fn load(&mut self, action: &Action, access: Access, lanes: &Mask) -> Result<(), Trap> {
        let (element, count) = (access.ty.bytes(), action.outputs.len());
        if let Some(run) = self.run(action, access, element * count, lanes)
            && self.load_run(action, run, element, lanes).is_some()
        {
            return Ok(());
        }
        if self.look_up(action, access, lanes).is_some() {
            return Ok(());
        }
        self.each_lane(action, access, element * count, lanes, |machine, lane, address| {
            for (index, &slot) in action.outputs.iter().enumerate() {
                let bits =
                    machine.memory.read(address.wrapping_add((index * element) as u64), element, lane)?;
                machine.stage.column(index, &machine.registers, slot).set(lane, bits);
            }
            Ok(())
        })?;
        self.commit_staged(action, lanes);
        Ok(())
    }

    /// Returns `None`, having changed no register, if the lanes must be taken one by one after all.
    fn load_run(&mut self, action: &Action, run: Run, element: usize, lanes: &Mask) -> Option<()> {
        let (span, size) = (lanes.span(), element * action.outputs.len());
        if memory::is_local(run.first) {
            let width = self.memory.lanes();
            let rows =
                self.memory.local_rows(run.first, size).ok().filter(|_| run.stride == 0 && element >= 4)?;
            for (index, (&slot, rows)) in
                action.outputs.iter().zip(rows.chunks(width * element / 4)).enumerate()
            {
                let column = self.stage.column(index, &self.registers, slot);
                if element == 4 {
                    column.narrow_mut()[span.clone()].copy_from_slice(&rows[span.clone()]);
                } else {
                    let halves = rows[span.clone()].iter().zip(&rows[width..][span.clone()]);
                    for (lane, (&low, &high)) in column.wide_mut()[span.clone()].iter_mut().zip(halves) {
                        *lane = u64::from(high) << 32 | u64::from(low);
                    }
                }
            }
        } else if run.stride == 0 {
            self.memory.bytes(run.first, size).ok()?;
            for (index, &slot) in action.outputs.iter().enumerate() {
                let bits = from_bytes(self.memory.bytes(run.first + (index * element) as u64, element).ok()?);
                self.commit_formula(slot, Affine::uniform(bits), lanes);
            }
            return Some(());
        } else {
            let bytes = self.memory.bytes(run.first, (span.len() - 1) * run.stride + size).ok()?;
            for (index, &slot) in action.outputs.iter().enumerate() {
                let column = self.stage.column(index, &self.registers, slot);
                gather(column, lanes, &bytes[index * element..], element, run.stride);
            }
        }
        self.commit_staged(action, lanes);
        Some(())
    }

    /// Loads from a table: the lanes' addresses are in no order, but lie in one region.
    fn look_up(&mut self, action: &Action, access: Access, lanes: &Mask) -> Option<()> {
        let Input::Slot(base) = action.inputs[0] else { return None };
        let (element, first) = (access.ty.bytes(), lanes.span().start);
        self.registers.column(base);
        let (region, first_offset) = self.memory.region(self.address(action, access, first))?;
        let addresses = self.registers.filled(base).wide();
        let to_offset = first_offset.wrapping_sub(addresses[first]);
        let size = element * action.outputs.len();
        for (index, &slot) in action.outputs.iter().enumerate() {
            let column = self.stage.column(index, &self.registers, slot);
            lanes.lanes().try_for_each(|lane| {
                let offset = addresses[lane].wrapping_add(to_offset);
                let bytes = region.get(within(offset, size)).filter(|_| {
                    addresses[lane].wrapping_add_signed(access.offset) & (size as u64 - 1) == 0
                })?;
                column.set(lane, from_bytes(&bytes[index * element..][..element]));
                Some(())
            })?;
        }
        self.work += 2 * lanes.count() as u64;
        self.commit_staged(action, lanes);
        Some(())
    }

    pub(super) fn store(&mut self, action: &Action, access: Access, lanes: &Mask) -> Result<(), Trap> {
        let (element, values) = (access.ty.bytes(), &action.inputs[1..]);
        if lanes.count() > 1
            && let Some(run) = self.run(action, access, element * values.len(), lanes)
            && self.store_run(values, run, element, lanes).is_some()
        {
            return Ok(());
        }
        self.each_lane(action, access, element * values.len(), lanes, |machine, lane, address| {
            for (index, &value) in values.iter().enumerate() {
                let bits = machine.registers.get(value, lane);
                machine.memory.write(address.wrapping_add((index * element) as u64), element, lane, bits)?;
            }
            Ok(())
        })
    }

    fn store_run(&mut self, values: &[Input], run: Run, element: usize, lanes: &Mask) -> Option<()> {
        let (span, size, width) = (lanes.span(), element * values.len(), self.memory.lanes());
        for (index, &value) in values.iter().enumerate() {
            let Input::Slot(slot) = value else { return None };
            let column = self.registers.column(slot);
            if memory::is_local(run.first) {
                let rows = self
                    .memory
                    .local_rows(run.first, size)
                    .ok()
                    .filter(|_| run.stride == 0 && element >= 4)?;
                let rows = &mut rows[index * width * element / 4..];
                if element == 4 {
                    lanes.blend(column.narrow(), rows);
                } else {
                    let column = column.wide();
                    lanes.lanes().for_each(|lane| {
                        (rows[lane], rows[width + lane]) = (column[lane] as u32, (column[lane] >> 32) as u32);
                    });
                }
            } else if run.stride >= size {
                let bytes = self.memory.bytes_mut(run.first, (span.len() - 1) * run.stride + size).ok()?;
                scatter(column, lanes, &mut bytes[index * element..], element, run.stride);
            } else {
                return None;
            }
        }
        Some(())
    }

    pub(super) fn atomic(
        &mut self,
        action: &Action,
        kind: AtomicKind,
        access: Access,
        lanes: &Mask,
    ) -> Result<(), Trap> {
        let size = access.ty.bytes();
        self.each_lane(action, access, size, lanes, |machine, lane, address| {
            let old = machine.memory.read(address, size, lane)?;
            let operand = |index: usize| {
                action.inputs.get(index).map_or(0, |&input| machine.registers.get(input, lane))
            };
            let new = match (kind, access.ty.format) {
                (AtomicKind::CompareAndSwap, _) => {
                    if old == operand(1) {
                        operand(2)
                    } else {
                        old
                    }
                }
                (_, format) if format.is_float() => {
                    // Only the adder in front of global memory flushes.
                    let is_shared = address.wrapping_sub(Space::Shared.window()) < Space::Shared.window();
                    let (kind, rounding, accuracy) =
                        (FloatKind::Add, Rounding::NearestEven, Accuracy::Rounded);
                    let ftz = format == Format::F32 && !is_shared;
                    let add = FloatOp { kind, ty: access.ty, rounding, accuracy, ftz, clamp: Clamp::None };
                    float::arithmetic(add, [old, operand(1), 0, 0])
                }
                _ => reduce(kind, access.ty, old, operand(1)),
            };
            machine.stage.column(0, &machine.registers, action.outputs[0]).set(lane, old);
            machine.memory.write(address, size, lane, new)
        })?;
        self.commit_staged(action, lanes);
        Ok(())
    }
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

/// The difference between each address and the next, if there is just one.
#[multiversion(targets("x86_64+avx2"))]
fn common_step(addresses: &[u64]) -> Option<i64> {
    let step = addresses.get(1)?.wrapping_sub(addresses[0]);
    let pairs = addresses.iter().zip(&addresses[1..]);
    (pairs.fold(0, |odd, (this, next)| odd | (next.wrapping_sub(*this) ^ step)) == 0).then_some(step as i64)
}

/// Reads an element for every lane of the span, active or not.
fn gather(column: &mut Column, lanes: &Mask, bytes: &[u8], element: usize, stride: usize) {
    let span = lanes.span();
    match (element, stride) {
        (8, 8) => cast_slice_mut(&mut column.wide_mut()[span]).copy_from_slice(bytes),
        (4, 4) => cast_slice_mut(&mut column.narrow_mut()[span]).copy_from_slice(bytes),
        (2, 2) => {
            let halves = column.narrow_mut()[span].iter_mut().zip(bytes.as_chunks().0);
            halves.for_each(|(lane, half)| *lane = u16::from_le_bytes(*half).into());
        }
        _ => span
            .zip(bytes.chunks(stride))
            .for_each(|(lane, bytes)| column.set(lane, from_bytes(&bytes[..element]))),
    }
}

fn scatter(column: &Column, lanes: &Mask, bytes: &mut [u8], element: usize, stride: usize) {
    let span = lanes.span();
    match (lanes.is_dense(), element, stride) {
        (true, 8, 8) => bytes.copy_from_slice(cast_slice(&column.wide()[span])),
        (true, 4, 4) => bytes.copy_from_slice(cast_slice(&column.narrow()[span])),
        (true, 2, 2) => {
            let halves = bytes.as_chunks_mut().0.iter_mut().zip(&column.narrow()[span]);
            halves.for_each(|(half, lane)| *half = (*lane as u16).to_le_bytes());
        }
        _ => lanes.lanes().for_each(|lane| {
            to_bytes(column.get(lane), &mut bytes[(lane - span.start) * stride..][..element])
        }),
    }
}
