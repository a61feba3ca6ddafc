//! Stores. Lanes that write in step take one bounds check and one copy.

use bytemuck::cast_slice;

use super::findings::cells::Class;
use super::findings::stamp::Stamp;
use super::locate::{Reference, Run};
use super::mask::Mask;
use super::memory::{LOCAL, to_bytes};
use super::plan::{Action, Input};
use super::registers::Column;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::operation::{Access, MemoryOrder};
use crate::ptx::trap::Trap;

impl Machine<'_> {
    pub(super) fn store(&mut self, action: &Action, access: Access, lanes: &Mask) -> Result<(), Trap> {
        let (element, values) = (access.ty.bytes(), &action.inputs[1..]);
        let reference =
            Reference { base: action.inputs[0], access, size: element * values.len(), writes: true };
        // Where nobody listens, `volatile` marks data and not a signal.
        let is_plain = access.order == MemoryOrder::Plain
            || access.order == MemoryOrder::Volatile && !self.plan.has_polls;
        if !is_plain {
            self.batch.scheduler.note_signal();
        }
        let is_even =
            |run: &Run| if run.area == LOCAL { run.stride == 0 && element >= 4 } else { run.stride > 0 };
        let are_registers = values.iter().all(|value| matches!(value, Input::Slot(_)));
        let run = self.run(reference, lanes).filter(|run| are_registers && is_even(run));
        let origin = values
            .iter()
            .find_map(|&value| self.batch.taints.first(value, lanes))
            .map(|found| self.traced(found.1));
        if let Some(run) = run.filter(|run| !self.launch.is_tracked || run.area == LOCAL && origin.is_none())
        {
            if self.launch.is_tracked {
                self.batch.unwritten_local.clear(run.first, reference.size, lanes);
            }
            self.store_run(values, run, element, lanes);
            return Ok(());
        }
        self.visit(reference, lanes, |machine, spot| {
            let (class, stamp) = (
                if is_plain { Class::Write } else { Class::Update },
                Stamp::new(machine.order.now(), machine.current),
            );
            let needs_care = machine.launch.is_tracked && machine.track_write(spot, class, stamp)?;
            if !is_plain {
                machine.release(spot, access.order);
            }
            if spot.area == LOCAL {
                machine.store_local(values, spot, element);
            } else if needs_care || origin.is_some() {
                machine.fill_payload(values, spot, element);
                return machine.write_payload(spot, origin);
            } else if let Some(run) = run {
                machine.store_run(values, run, element, lanes);
            } else {
                machine.store_spot(values, spot, element);
            }
            if let Some(area) = machine.memory.areas.get_mut(spot.area).filter(|_| machine.launch.is_tracked)
            {
                area.unwritten.mark_written(spot, area.store.bytes().len());
            }
            Ok(())
        })
    }

    fn store_run(&mut self, values: &[Input], run: Run, element: usize, lanes: &Mask) {
        for (index, &value) in values.iter().enumerate() {
            let Input::Slot(slot) = value else { continue };
            let (column, first) = (self.batch.registers.column(slot), run.first + index * element);
            match self.memory.areas.get_mut(run.area) {
                Some(area) => {
                    write_run(column, lanes, &mut area.store.bytes_mut()[first..], element, run.stride)
                }
                None => self.batch.local.write_column(first, lanes, column),
            }
        }
    }

    fn store_spot(&mut self, values: &[Input], spot: &Spot, element: usize) {
        let (registers, span) = (&mut self.batch.registers, spot.lanes.span());
        for (index, &value) in values.iter().enumerate() {
            let bytes = &mut self.memory.areas[spot.area].store.bytes_mut()[index * element..];
            let (Input::Slot(slot), true) = (value, spot.lanes.is_dense() && span.len() > 1) else {
                let write = |lane: usize| {
                    to_bytes(registers.get(value, lane), &mut bytes[spot.offsets[lane] as usize..][..element])
                };
                spot.lanes.lanes().for_each(write);
                continue;
            };
            let (column, offsets) = (registers.column(slot), &spot.offsets[span.clone()]);
            match element {
                1 => scatter(&column.narrow()[span.clone()], bytes, offsets, |lane| [lane as u8]),
                2 => scatter(&column.narrow()[span.clone()], bytes, offsets, |lane| {
                    (lane as u16).to_le_bytes()
                }),
                4 => scatter(&column.narrow()[span.clone()], bytes, offsets, u32::to_le_bytes),
                _ => scatter(&column.wide()[span.clone()], bytes, offsets, u64::to_le_bytes),
            }
        }
    }

    fn store_local(&mut self, values: &[Input], spot: &Spot, element: usize) {
        let batch = &mut self.batch;
        for (index, &value) in values.iter().enumerate() {
            for lane in spot.lanes.lanes() {
                let offset = spot.offsets[lane] as usize + index * element;
                batch.local.write(offset, element, lane, batch.registers.get(value, lane));
                if self.launch.is_tracked {
                    batch.unwritten_local.write(offset, element, lane, batch.taints.bits(value, lane));
                }
            }
        }
    }

    fn fill_payload(&mut self, values: &[Input], spot: &Spot, element: usize) {
        self.payload.iter_mut().for_each(|bytes| bytes.resize(spot.lanes.span().end * spot.size, 0));
        let [bytes, masks] = &mut self.payload;
        for (index, &value) in values.iter().enumerate() {
            for lane in spot.lanes.lanes() {
                let start = lane * spot.size + index * element;
                to_bytes(self.batch.registers.get(value, lane), &mut bytes[start..][..element]);
                to_bytes(self.batch.taints.bits(value, lane), &mut masks[start..][..element]);
            }
        }
    }
}

#[inline(always)]
fn scatter<T: Copy, const SIZE: usize>(
    lanes: &[T],
    bytes: &mut [u8],
    offsets: &[u32],
    narrow: impl Fn(T) -> [u8; SIZE],
) {
    for (&lane, &offset) in lanes.iter().zip(offsets) {
        bytes[offset as usize..offset as usize + SIZE].copy_from_slice(&narrow(lane));
    }
}

fn write_run(column: &Column, lanes: &Mask, bytes: &mut [u8], element: usize, stride: usize) {
    fn strided<T: Copy, const SIZE: usize>(
        lanes: &[T],
        bytes: &mut [u8],
        stride: usize,
        narrow: impl Fn(T) -> [u8; SIZE],
    ) {
        let elements = bytes.as_chunks_mut::<SIZE>().0;
        match stride / SIZE {
            1 => elements.iter_mut().zip(lanes).for_each(|(element, &lane)| *element = narrow(lane)),
            step => lanes.iter().enumerate().for_each(|(index, &lane)| elements[index * step] = narrow(lane)),
        }
    }
    let (span, count) = (lanes.span(), lanes.span().len());
    match (element, stride) {
        _ if !lanes.is_dense() => lanes.lanes().for_each(|lane| {
            to_bytes(column.get(lane), &mut bytes[(lane - span.start) * stride..][..element]);
        }),
        (8, 8) => bytes[..8 * count].copy_from_slice(cast_slice(&column.wide()[span])),
        (4, 4) => bytes[..4 * count].copy_from_slice(cast_slice(&column.narrow()[span])),
        (1, _) => strided(&column.narrow()[span], bytes, stride, |lane| [lane as u8]),
        (2, _) => strided(&column.narrow()[span], bytes, stride, |lane| (lane as u16).to_le_bytes()),
        (4, _) => strided(&column.narrow()[span], bytes, stride, u32::to_le_bytes),
        _ => strided(&column.wide()[span], bytes, stride, u64::to_le_bytes),
    }
}
