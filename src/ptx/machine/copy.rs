//! Asynchronous copies between global and shared memory.

use super::bulk::PIECE;
use super::findings::cells::Class;
use super::findings::stamp::Stamp;
use super::findings::taint::Origin;
use super::locate::Reference;
use super::mask::Mask;
use super::memory::{LOCAL, SHARED};
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::operation::{Access, Queue};
use crate::ptx::trap::{Trap, TrapKind};

impl Machine<'_> {
    pub(super) fn copy(
        &mut self,
        action: &Action,
        to: Access,
        from: Access,
        size: usize,
        lanes: &Mask,
    ) -> Result<(), Trap> {
        self.clear_payload(lanes.span().end * size);
        let (registers, wanted) = (&mut self.batch.registers, action.inputs[2]);
        registers.prepare(wanted);
        let whole = match registers.uniform(wanted) {
            Some(bytes) if bytes >= size as u64 => lanes.clone(),
            _ => lanes.retain(|lane| registers.get(wanted, lane) >= size as u64),
        };
        let partial = lanes.without(&whole).retain(|lane| registers.get(wanted, lane) > 0);
        let mut origin = None;
        let mut read = |machine: &mut Self, reference: Reference, lanes: &Mask, at: usize| {
            machine.visit(reference, lanes, |machine, spot| {
                machine.check_read(spot)?;
                origin = origin.or(machine.read_payload(spot, size, at));
                Ok(())
            })
        };
        let source = Reference { base: action.inputs[1], access: from, size, writes: false };
        if whole.count() > 0 {
            read(self, source, &whole, 0)?;
        }
        for at in (0..size).take_while(|_| partial.count() > 0) {
            let reading = partial.retain(|lane| self.batch.registers.get(wanted, lane) > at as u64);
            if reading.count() > 0 {
                let access = Access { offset: from.offset.wrapping_add(at as i64), ..from };
                read(self, Reference { access, size: 1, ..source }, &reading, at)?;
            }
        }
        let target = Reference { base: action.inputs[0], access: to, size, writes: true };
        self.visit(target, lanes, |machine, spot| {
            machine.require_area(spot, true)?;
            let needs_care = machine.start_transfer(spot, Class::Write, Queue::Copies)?;
            machine.deliver(spot, needs_care, origin)
        })
    }

    /// A variable's own space overrides the one that an instruction names, so this is known only now.
    pub(super) fn require_area(&self, spot: &Spot, is_shared: bool) -> Result<(), Trap> {
        match spot.area != LOCAL && (spot.area == SHARED) == is_shared {
            true => Ok(()),
            false => Err(self.trap(
                TrapKind::Fault,
                spot.actor(spot.lanes.span().start),
                "has an address in the wrong space",
            )),
        }
    }

    pub(super) fn check_read(&mut self, spot: &Spot) -> Result<(), Trap> {
        self.require_area(spot, false)?;
        match self.launch.is_tracked {
            true => self.check_races(spot, Class::Read, Stamp::new(self.order.now(), self.current)),
            false => Ok(()),
        }
    }

    pub(super) fn clear_payload(&mut self, len: usize) {
        for bytes in &mut self.payload {
            bytes.clear();
            bytes.resize(len, 0);
        }
    }

    /// Reads each lane's bytes to `at` in its `stride` of the payload. Gives an origin if some were never written.
    pub(super) fn read_payload(&mut self, spot: &Spot, stride: usize, at: usize) -> Option<Origin> {
        let (area, [bytes, masks]) = (&mut self.memory.areas[spot.area], &mut self.payload);
        let read = |from: &[u8], to: &mut [u8]| {
            spot.lanes
                .lanes()
                .for_each(|lane| copy_small(&from[spot.bytes(lane)], &mut to[lane * stride + at..]));
        };
        read(area.store.bytes(), bytes);
        if !self.launch.is_tracked || !area.unwritten.is_any_at(spot, area.store.bytes().len()) {
            return None;
        }
        read(area.masks(), masks);
        Some(Origin::Memory(self.current, area.address(spot.low)))
    }

    pub(super) fn deliver(
        &mut self,
        spot: &Spot,
        needs_care: bool,
        origin: Option<Origin>,
    ) -> Result<(), Trap> {
        if needs_care || origin.is_some() {
            return self.write_payload(spot, origin);
        }
        let area = &mut self.memory.areas[spot.area];
        let (payload, bytes) = (&self.payload[0], area.store.bytes_mut());
        spot.lanes.lanes().for_each(|lane| {
            copy_small(&payload[lane * spot.size..][..spot.size], &mut bytes[spot.bytes(lane)])
        });
        if self.launch.is_tracked {
            area.unwritten.mark_written(spot, area.store.bytes().len());
        }
        Ok(())
    }
}

/// The usual size is spelled out so that it compiles to one move.
#[inline(always)]
fn copy_small(from: &[u8], to: &mut [u8]) {
    match from.len() {
        PIECE => to[..PIECE].copy_from_slice(&from[..PIECE]),
        len => to[..len].copy_from_slice(from),
    }
}
