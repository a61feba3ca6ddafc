//! Bulk tensor copies (TMA): which pieces of a tensor make a tile in shared memory.

use super::bulk::{PIECE, Piece};
use super::mask::Mask;
use super::plan::Action;
use super::state::Machine;
use crate::ptx::launch::MAX_SHARED_BYTES;
use crate::ptx::operation::{Access, MAP_BYTES, MAX_RANK, MapField};
use crate::ptx::trap::{Trap, TrapKind};

/// The bytes of each type of element, by its number in PTX. The types after these are changed on their way.
const ELEMENT_BYTES: [u64; 11] = [1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2];
const MAX_TILE_SIDE: u64 = 256;
/// A swizzle permutes the pieces within each line of this many bytes, and a tile starts at such a line.
const LINE: u64 = 128;

struct TensorMap([u8; MAP_BYTES]);

impl TensorMap {
    fn get(&self, field: MapField, dimension: usize) -> u64 {
        let (offset, size) = field.place(dimension);
        super::memory::from_bytes(&self.0[offset..][..size])
    }

    /// The pieces of the tile that starts at `corner`, with their places in the shared memory from `start`.
    fn pieces(&self, start: u64, corner: &[i64]) -> Result<Vec<Piece>, &'static str> {
        let rank = corner.len();
        let sides = Vec::from_iter((0..rank).map(|dimension| self.get(MapField::TileSide, dimension)));
        let (swizzle, element) =
            (self.get(MapField::Swizzle, 0), ELEMENT_BYTES.get(self.get(MapField::Element, 0) as usize));
        let is_plain = (0..rank).all(|dimension| self.get(MapField::Step, dimension) == 1)
            && [MapField::Interleave, MapField::Fill].map(|field| self.get(field, 0)) == [0, 0];
        let Some(&element) = element.filter(|_| is_plain && swizzle <= 3) else {
            return Err(
                "has a tensor map with steps, interleaving, NaN fill or rounding, which the CPU device lacks",
            );
        };
        let width = sides[0] * element;
        let (span, rows) = (if swizzle == 0 { width } else { (PIECE as u64) << swizzle }, sides[1..].iter());
        if self.get(MapField::Rank, 0) + 1 != rank as u64
            || !sides.iter().all(|side| (1..=MAX_TILE_SIDE).contains(side))
            || !width.is_multiple_of(PIECE as u64)
            || width > span
            || rows.clone().product::<u64>() * span > MAX_SHARED_BYTES
        {
            return Err("has a tensor map that is not valid for it");
        }
        let mut pieces = Vec::new();
        for row in 0..rows.product() {
            let (mut rest, mut address, mut is_inside) = (row, self.get(MapField::Address, 0), true);
            for dimension in 1..rank {
                let index = corner[dimension] + (rest % sides[dimension]) as i64;
                rest /= sides[dimension];
                is_inside &= (0..self.get(MapField::Size, dimension) as i64).contains(&index);
                address = address
                    .wrapping_add((index as u64).wrapping_mul(self.get(MapField::Stride, dimension - 1)));
            }
            let end = if is_inside { (self.get(MapField::Size, 0) * element) as i64 } else { 0 };
            for within in (0..width).step_by(PIECE) {
                let (first, shared) =
                    (corner[0] * element as i64 + within as i64, start.wrapping_add(row * span + within));
                pieces.push(Piece {
                    shared: shared ^ (shared / LINE % (1 << swizzle) * PIECE as u64),
                    global: address.wrapping_add_signed(first),
                    bytes: if first < 0 { 0 } else { (end - first).clamp(0, PIECE as i64) as usize },
                });
            }
        }
        Ok(pieces)
    }
}

impl Machine<'_> {
    pub(super) fn copy_tile(
        &mut self,
        action: &Action,
        tile: Access,
        rank: usize,
        lane: usize,
    ) -> Result<(), Trap> {
        let operand = |index: usize| self.batch.registers.get(action.inputs[index], lane);
        let corner: [i64; MAX_RANK] =
            std::array::from_fn(|dimension| (operand(2 + dimension.min(rank - 1)) as i32).into());
        let (start, address) = (self.address(action.inputs[0], tile, lane), operand(1));
        let barrier = (action.inputs.len() > 2 + rank).then(|| operand(2 + rank));
        let map = self.read_map(address, lane)?;
        let pieces = map
            .pieces(start, &corner[..rank])
            .map_err(|complaint| self.trap(TrapKind::Fault, lane, complaint))?;
        if !start.is_multiple_of(LINE) {
            return Err(self.trap(
                TrapKind::Misaligned,
                lane,
                &format!("has a tile that is not aligned to {LINE} bytes"),
            ));
        }
        self.move_pieces(&pieces, barrier, lane)
    }

    fn read_map(&mut self, address: u64, lane: usize) -> Result<TensorMap, Trap> {
        let (mut map, count) = (TensorMap([0; MAP_BYTES]), MAP_BYTES / PIECE);
        let address_of = |part: usize| address.wrapping_add((part * PIECE) as u64);
        self.visit_parts(&Mask::first(count), address_of, PIECE, false, lane, |machine, spot| {
            machine.check_read(spot)?;
            for (part, bytes) in map.0.chunks_mut(PIECE).enumerate() {
                bytes.copy_from_slice(&machine.memory.areas[spot.area].store.bytes()[spot.bytes(part)]);
            }
            Ok(())
        })?;
        Ok(map)
    }
}
