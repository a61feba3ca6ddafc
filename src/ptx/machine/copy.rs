//! Asynchronous copies between global and shared memory.

use super::findings::cells::Class;
use super::findings::stamp::Stamp;
use super::findings::taint::Origin;
use super::locate::Reference;
use super::mask::{MAX_LANES, Mask};
use super::memory::{LOCAL, SHARED};
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::operation::{Access, Queue, Space};
use crate::ptx::trap::{Trap, TrapKind};

/// A bulk copy moves pieces of this many bytes.
pub const PIECE: usize = 16;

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

    pub(super) fn bulk_copy(
        &mut self,
        action: &Action,
        to: Access,
        from: Access,
        lane: usize,
    ) -> Result<(), Trap> {
        let size = self.batch.registers.get(action.inputs[2], lane);
        if size % PIECE as u64 != 0 {
            return Err(self.trap(
                TrapKind::Misaligned,
                lane,
                &format!("copies {size} bytes, which is no multiple of {PIECE}"),
            ));
        }
        let starts = [self.address(action.inputs[0], to, lane), self.address(action.inputs[1], from, lane)];
        for first in (0..size).step_by(PIECE * MAX_LANES) {
            let pieces = (first..size).step_by(PIECE).take(MAX_LANES);
            let [targets, sources] =
                starts.map(|start| Vec::from_iter(pieces.clone().map(|at| start.wrapping_add(at))));
            self.clear_payload(targets.len() * PIECE);
            let (lanes, mut origin) = (Mask::first(targets.len()), None);
            self.visit_pieces(&sources, false, &lanes, lane, |machine, spot| {
                match from.space {
                    Space::Shared => machine.require_area(spot, true).and_then(|()| {
                        machine.start_transfer(spot, Class::Read, Queue::BulkCopies).map(drop)
                    }),
                    _ => machine.check_read(spot),
                }?;
                origin = machine.read_payload(spot, PIECE, 0);
                Ok(())
            })?;
            self.visit_pieces(&targets, true, &lanes, lane, |machine, spot| {
                machine.require_area(spot, to.space == Space::Shared)?;
                let needs_care = match spot.area {
                    SHARED => machine.start_transfer(spot, Class::Write, Queue::BulkCopies)?,
                    _ => {
                        machine.launch.is_tracked
                            && machine.track_write(
                                spot,
                                Class::Write,
                                Stamp::new(machine.order.now(), machine.current),
                            )?
                    }
                };
                machine.deliver(spot, needs_care, origin)
            })?;
        }
        match action.inputs.get(3) {
            Some(&barrier) => self.complete_bytes(self.batch.registers.get(barrier, lane), size, lane),
            None => Ok(()),
        }
    }

    /// Visits the pieces at some generic addresses, one for each of `lanes`, all of which `actor` accesses.
    pub(super) fn visit_pieces(
        &mut self,
        addresses: &[u64],
        writes: bool,
        lanes: &Mask,
        actor: usize,
        visit: impl FnOnce(&mut Self, &Spot) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        self.work += 8 * addresses.len() as u64;
        let (area, _) = self.place(addresses[0], PIECE, writes, actor)?;
        let mut offsets = Vec::with_capacity(addresses.len());
        for &address in addresses {
            match self.place(address, PIECE, writes, actor)? {
                (own, offset) if own == area => offsets.push(offset),
                _ => return Err(self.trap(TrapKind::OutOfBounds, actor, "is out of bounds")),
            }
        }
        visit(self, &Spot { actor: Some(actor), ..Spot::new(area, lanes, &offsets, PIECE) })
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

    fn check_read(&mut self, spot: &Spot) -> Result<(), Trap> {
        self.require_area(spot, false)?;
        match self.launch.is_tracked {
            true => self.check_races(spot, Class::Read, Stamp::new(self.order.now(), self.current)),
            false => Ok(()),
        }
    }

    fn clear_payload(&mut self, len: usize) {
        for bytes in &mut self.payload {
            bytes.clear();
            bytes.resize(len, 0);
        }
    }

    /// Reads each lane's bytes to `at` in its `stride` of the payload. Gives an origin if some were never written.
    fn read_payload(&mut self, spot: &Spot, stride: usize, at: usize) -> Option<Origin> {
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

    fn deliver(&mut self, spot: &Spot, needs_care: bool, origin: Option<Origin>) -> Result<(), Trap> {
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
