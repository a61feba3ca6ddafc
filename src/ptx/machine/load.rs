//! Loads. Lanes that read in step take one bounds check and one copy.

use bytemuck::cast_slice_mut;

use super::affine::Affine;
use super::findings::cells::Class;
use super::findings::taint::{Origin, Taint};
use super::locate::{Reference, Run};
use super::mask::Mask;
use super::memory::{LOCAL, from_bytes};
use super::plan::Action;
use super::registers::Column;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::operation::{Access, Space};
use crate::ptx::trap::Trap;

impl Machine<'_> {
    pub(super) fn load(&mut self, action: &Action, access: Access, lanes: &Mask) -> Result<(), Trap> {
        let element = access.ty.bytes();
        let reference =
            Reference { base: action.inputs[0], access, size: element * action.outputs.len(), writes: false };
        let run =
            self.run(reference, lanes).filter(|run| run.area != LOCAL || run.stride == 0 && element >= 4);
        let is_watched = |machine: &mut Self, run: Run| match machine.memory.areas.get(run.area) {
            Some(area) => area.can_race() || !area.unwritten.is_empty(),
            None => !machine.batch.unwritten_local.is_clear(run.first, reference.size, lanes),
        };
        if run.is_none_or(|run| self.launch.is_tracked && is_watched(self, run)) {
            self.visit(reference, lanes, |machine, spot| {
                if machine.launch.is_tracked {
                    machine.track_read(
                        action,
                        spot,
                        if action.is_poll { Class::Poll } else { Class::Read },
                    )?;
                    machine.taint_loaded(action, spot, element);
                    if machine.disputes.is_second_run && !action.is_poll {
                        machine.taint_racing(action, spot);
                    }
                }
                if run.is_none() {
                    machine.load_spot(action, spot, element);
                }
                Ok(())
            })?;
        }
        match run {
            Some(run) => self.load_run(action, run, element, lanes),
            None => self.commit_staged(action, lanes),
        }
        Ok(())
    }

    fn load_run(&mut self, action: &Action, run: Run, element: usize, lanes: &Mask) {
        let is_uniform = run.stride == 0 && run.area != LOCAL;
        for (index, &slot) in action.outputs.iter().enumerate() {
            let first = run.first + index * element;
            if is_uniform {
                let bits = from_bytes(&self.memory.areas[run.area].store.bytes()[first..][..element]);
                self.commit_formula(slot, Affine::uniform(bits), lanes);
                continue;
            }
            let column = self.stage.column(index, &self.batch.registers, slot);
            match self.memory.areas.get(run.area) {
                Some(area) => read_run(column, lanes, &area.store.bytes()[first..], element, run.stride),
                None => self.batch.local.read_column(first, lanes, column),
            }
        }
        if !is_uniform {
            self.commit_staged(action, lanes);
        }
    }

    fn load_spot(&mut self, action: &Action, spot: &Spot, element: usize) {
        let span = spot.lanes.span();
        for (index, &slot) in action.outputs.iter().enumerate() {
            let column = self.stage.column(index, &self.batch.registers, slot);
            let offset = |lane: usize| spot.offsets[lane] as usize + index * element;
            let Some(area) = self.memory.areas.get(spot.area) else {
                spot.lanes
                    .lanes()
                    .for_each(|lane| column.set(lane, self.batch.local.read(offset(lane), element, lane)));
                continue;
            };
            let (bytes, offsets) = (area.store.bytes(), &spot.offsets[span.clone()]);
            if !spot.is_whole || 4 * spot.lanes.count() < span.len() {
                spot.lanes
                    .lanes()
                    .for_each(|lane| column.set(lane, from_bytes(&bytes[offset(lane)..][..element])));
                continue;
            }
            let bytes = &bytes[index * element..];
            match element {
                1 => gather(&mut column.narrow_mut()[span.clone()], bytes, offsets, |[byte]| byte.into()),
                2 => gather(&mut column.narrow_mut()[span.clone()], bytes, offsets, |half| {
                    u16::from_le_bytes(half).into()
                }),
                4 => gather(&mut column.narrow_mut()[span.clone()], bytes, offsets, u32::from_le_bytes),
                _ => gather(&mut column.wide_mut()[span.clone()], bytes, offsets, u64::from_le_bytes),
            }
        }
    }

    /// Taints the results in the lanes that read bits which were never written.
    fn taint_loaded(&mut self, action: &Action, spot: &Spot, element: usize) {
        if let Some(area) = self.memory.areas.get_mut(spot.area)
            && !area.unwritten.is_any_at(spot, area.store.bytes().len())
        {
            return;
        }
        for (index, &slot) in action.outputs.iter().enumerate() {
            let offset = |lane: usize| spot.offsets[lane] as usize + index * element;
            let bits = |lane: usize| match self.memory.areas.get_mut(spot.area) {
                Some(area) => from_bytes(&area.masks()[offset(lane)..][..element]),
                None => self.batch.unwritten_local.read(offset(lane), element, lane),
            };
            if let Some(mut taint) =
                Taint::of(spot.lanes, u64::MAX >> (64 - 8 * element), Origin::Start, bits)
            {
                let offset = offset(taint.lanes.span().start);
                let address = self
                    .memory
                    .areas
                    .get(spot.area)
                    .map_or(Space::Local.window() + offset as u64, |area| area.address(offset));
                taint.origin = Origin::Memory(self.current, address);
                self.staged_taints.push((slot, taint));
            }
        }
    }
}

#[inline(always)]
fn gather<T, const SIZE: usize>(
    lanes: &mut [T],
    bytes: &[u8],
    offsets: &[u32],
    widen: impl Fn([u8; SIZE]) -> T,
) {
    for (lane, &offset) in lanes.iter_mut().zip(offsets) {
        let mut element = [0; SIZE];
        element.copy_from_slice(&bytes[offset as usize..offset as usize + SIZE]);
        *lane = widen(element);
    }
}

/// Reads an element for every lane of the span, active or not.
fn read_run(column: &mut Column, lanes: &Mask, bytes: &[u8], element: usize, stride: usize) {
    fn strided<T, const SIZE: usize>(
        lanes: &mut [T],
        bytes: &[u8],
        stride: usize,
        widen: impl Fn([u8; SIZE]) -> T,
    ) {
        let elements = bytes.as_chunks::<SIZE>().0;
        match stride / SIZE {
            1 => lanes.iter_mut().zip(elements).for_each(|(lane, element)| *lane = widen(*element)),
            step => {
                lanes.iter_mut().enumerate().for_each(|(index, lane)| *lane = widen(elements[index * step]))
            }
        }
    }
    let (span, count) = (lanes.span(), lanes.span().len());
    match (element, stride) {
        (8, 8) => cast_slice_mut(&mut column.wide_mut()[span]).copy_from_slice(&bytes[..8 * count]),
        (4, 4) => cast_slice_mut(&mut column.narrow_mut()[span]).copy_from_slice(&bytes[..4 * count]),
        (1, _) => strided(&mut column.narrow_mut()[span], bytes, stride, |[byte]| byte.into()),
        (2, _) => {
            strided(&mut column.narrow_mut()[span], bytes, stride, |half| u16::from_le_bytes(half).into())
        }
        (4, _) => strided(&mut column.narrow_mut()[span], bytes, stride, u32::from_le_bytes),
        _ => strided(&mut column.wide_mut()[span], bytes, stride, u64::from_le_bytes),
    }
}
