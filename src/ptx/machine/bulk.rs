//! Copies that one thread starts for many pieces of memory.

use super::findings::cells::Class;
use super::findings::stamp::Stamp;
use super::findings::taint::Origin;
use super::mask::{MAX_LANES, Mask};
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::launch::MAX_SHARED_BYTES;
use crate::ptx::operation::{Access, Queue};
use crate::ptx::trap::{Trap, TrapKind};

pub const PIECE: usize = 16;

/// The generic addresses of a piece's two ends.
#[derive(Clone, Copy)]
pub struct Piece {
    pub shared: u64,
    pub global: u64,
    /// How many of its bytes lie inside the tensor. The rest are read as zeros, but an H100 stores them too,
    /// unless none is inside.
    pub bytes: usize,
}

impl Machine<'_> {
    pub(super) fn bulk_copy(
        &mut self,
        action: &Action,
        to: Access,
        from: Access,
        lane: usize,
    ) -> Result<(), Trap> {
        let operand =
            |index: usize| action.inputs.get(index).map(|&input| self.batch.registers.get(input, lane));
        let (size, barrier) = (operand(2).unwrap_or(0), operand(3));
        if !size.is_multiple_of(PIECE as u64) || size > MAX_SHARED_BYTES {
            let complaint =
                format!("copies {size} bytes, which is no multiple of {PIECE} that fits in shared memory");
            return Err(self.trap(TrapKind::Fault, lane, &complaint));
        }
        let (to, from) =
            (self.address(action.inputs[0], to, lane), self.address(action.inputs[1], from, lane));
        let (shared, global) = if barrier.is_some() { (to, from) } else { (from, to) };
        let piece =
            |at| Piece { shared: shared.wrapping_add(at), global: global.wrapping_add(at), bytes: PIECE };
        self.move_pieces(&Vec::from_iter((0..size).step_by(PIECE).map(piece)), barrier, lane)
    }

    /// Copies into shared memory if there is an `mbarrier` to tell of it, and else out of it.
    pub(super) fn move_pieces(
        &mut self,
        pieces: &[Piece],
        barrier: Option<u64>,
        actor: usize,
    ) -> Result<(), Trap> {
        for pieces in pieces.chunks(MAX_LANES) {
            self.clear_payload(pieces.len() * PIECE);
            if barrier.is_some() {
                self.load_pieces(pieces, actor)?
            } else {
                self.store_pieces(pieces, actor)?
            }
        }
        barrier.map_or(Ok(()), |barrier| self.complete_bytes(barrier, (pieces.len() * PIECE) as u64, actor))
    }

    fn load_pieces(&mut self, pieces: &[Piece], actor: usize) -> Result<(), Trap> {
        let mut origin = None;
        for (parts, at, size) in passes(pieces) {
            self.visit_parts(
                &parts,
                |part| pieces[part].global.wrapping_add(at as u64),
                size,
                false,
                actor,
                |machine, spot| {
                    machine.check_read(spot)?;
                    origin = machine.read_payload(spot, PIECE, at).or(origin);
                    Ok(())
                },
            )?;
        }
        self.visit_parts(
            &Mask::first(pieces.len()),
            |part| pieces[part].shared,
            PIECE,
            true,
            actor,
            |machine, spot| {
                machine.require_area(spot, true)?;
                let needs_care = machine.start_transfer(spot, Class::Write, Queue::BulkCopies)?;
                machine.deliver(spot, needs_care, origin)
            },
        )
    }

    fn store_pieces(&mut self, pieces: &[Piece], actor: usize) -> Result<(), Trap> {
        let mut origin: Option<Origin> = None;
        self.visit_parts(
            &Mask::first(pieces.len()),
            |part| pieces[part].shared,
            PIECE,
            false,
            actor,
            |machine, spot| {
                machine.require_area(spot, true)?;
                machine.start_transfer(spot, Class::Read, Queue::BulkCopies)?;
                origin = machine.read_payload(spot, PIECE, 0);
                Ok(())
            },
        )?;
        let inside = Mask::first(pieces.len()).retain(|part| pieces[part].bytes > 0);
        if inside.count() == 0 {
            return Ok(());
        }
        self.visit_parts(
            &inside,
            |part| pieces[part].global,
            PIECE,
            true,
            actor,
            |machine, spot| {
                machine.require_area(spot, false)?;
                let stamp = Stamp::new(machine.order.now(), machine.current);
                let needs_care =
                    machine.launch.is_tracked && machine.track_write(spot, Class::Write, stamp)?;
                machine.deliver(spot, needs_care, origin)
            },
        )
    }

    /// Visits `size` bytes at the generic address of each of some parts, all of which `actor` accesses.
    pub(super) fn visit_parts(
        &mut self,
        parts: &Mask,
        address_of: impl Fn(usize) -> u64,
        size: usize,
        writes: bool,
        actor: usize,
        visit: impl FnOnce(&mut Self, &Spot) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        self.work += 8 * parts.span().end as u64;
        let (area, first) = self.place(address_of(parts.span().start), size, writes, actor)?;
        let mut offsets = vec![first; parts.span().end];
        for part in parts.lanes() {
            match self.place(address_of(part), size, writes, actor)? {
                (own, offset) if own == area => offsets[part] = offset,
                _ => return Err(self.trap(TrapKind::OutOfBounds, actor, "is out of bounds")),
            }
        }
        visit(self, &Spot { actor: Some(actor), ..Spot::new(area, parts, &offsets, size) })
    }
}

/// The accesses that cover the pieces' bytes in the tensor: which pieces, from which byte, and how many bytes.
/// The whole pieces come first.
fn passes(pieces: &[Piece]) -> impl Iterator<Item = (Mask, usize, usize)> {
    let all = Mask::first(pieces.len());
    let whole = all.retain(|part| pieces[part].bytes == PIECE);
    let cut = all.without(&whole);
    let size = 1 << cut.lanes().fold(PIECE, |sizes, part| sizes | pieces[part].bytes).trailing_zeros();
    let rest = (0..PIECE).step_by(size).map(move |at| (cut.retain(|part| pieces[part].bytes > at), at, size));
    std::iter::once((whole, 0, PIECE)).chain(rest).filter(|(parts, ..)| parts.count() > 0)
}
