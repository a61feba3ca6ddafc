//! Finds where the lanes of an access point, and checks their bounds and alignment.

use multiversion::multiversion;

use super::area::{Purpose, Store};
use super::mask::{MAX_LANES, Mask, WARP};
use super::memory::{self, LOCAL, overrun};
use super::plan::Input;
use super::spot::Spot;
use super::state::Machine;
use crate::ptx::operation::Access;
use crate::ptx::trap::{Trap, TrapKind};

/// Past this stride, the memory that a run covers could overflow an address.
const MAX_STRIDE: i64 = 1 << 20;
/// How much of a sparse region a launch may touch.
const MAX_SPARSE_BYTES: usize = 16 << 20;

/// An access, before its lanes' addresses are known.
#[derive(Clone, Copy)]
pub struct Reference {
    pub base: Input,
    pub access: Access,
    /// Bytes for each lane, a power of two.
    pub size: usize,
    pub writes: bool,
}

/// Offsets that rise evenly over the span of the active lanes, all inside one area.
#[derive(Clone, Copy)]
pub struct Run {
    pub area: usize,
    pub first: usize,
    pub stride: usize,
}

impl Machine<'_> {
    /// The generic address that a lane accesses.
    #[inline(always)]
    pub(super) fn address(&self, base: Input, access: Access, lane: usize) -> u64 {
        let address = self.batch.registers.get(base, lane).wrapping_add_signed(access.offset);
        memory::generic(access.space, if access.wraps { (address as u32).into() } else { address })
    }

    /// The area that an address is aligned in, the offset there, and how many bytes can be accessed in bulk.
    #[inline(always)]
    fn start_of(&self, address: u64, reference: Reference) -> Option<(usize, usize, usize)> {
        let (area, offset) =
            self.memory.find(address).filter(|_| address & (reference.size as u64 - 1) == 0)?;
        let len = match self.memory.areas.get(area) {
            None => self.plan.layout.local_bytes as usize,
            Some(area) if matches!(area.store, Store::Sparse(_)) => 0,
            Some(area) if area.purpose == Purpose::ReadOnly && reference.writes => 0,
            Some(area) => area.store.bytes().len(),
        };
        (offset < len as u64).then_some((area, offset as usize, len))
    }

    /// The lanes' accesses as a run, if they form one.
    #[inline(always)]
    pub(super) fn run(&mut self, reference: Reference, lanes: &Mask) -> Option<Run> {
        let (registers, span) = (&mut self.batch.registers, lanes.span());
        let stride = match (reference.base, registers.formula(reference.base)) {
            _ if lanes.count() == 1 => 0,
            (Input::Slot(_), None) if reference.access.wraps => return None,
            (Input::Slot(slot), None) => common_step(&registers.column(slot).wide()[span.clone()])?,
            (_, formula) => formula?.stride(registers.shape)?,
        };
        if !(0..MAX_STRIDE).contains(&stride) || stride as usize & (reference.size - 1) != 0 {
            return None;
        }
        let (area, first, len) =
            self.start_of(self.address(reference.base, reference.access, span.start), reference)?;
        (first + (span.len() - 1) * stride as usize + reference.size <= len).then_some(Run {
            area,
            first,
            stride: stride as usize,
        })
    }

    /// Calls `visit` for each area that the lanes access.
    #[inline(always)]
    pub(super) fn visit(
        &mut self,
        reference: Reference,
        lanes: &Mask,
        mut visit: impl FnMut(&mut Self, &Spot) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        let mut offsets = std::mem::take(&mut self.offsets);
        offsets.resize(offsets.len().max(lanes.chunks().end), 0);
        self.work += lanes.span().len() as u64 * (1 + reference.size as u64 / 8);
        match self.locate_together(reference, lanes, &mut offsets) {
            Some((area, low, high)) => {
                let (offsets, size) = (&offsets[..], reference.size);
                visit(self, &Spot { area, lanes, offsets, size, low, high, actor: None, is_whole: true })?;
            }
            None => self.visit_apart(reference, lanes, &mut offsets, &mut visit)?,
        }
        self.offsets = offsets;
        Ok(())
    }

    /// The area, and the least and greatest offset, if all the lanes stay inside one.
    fn locate_together(
        &mut self,
        reference: Reference,
        lanes: &Mask,
        offsets: &mut [u32],
    ) -> Option<(usize, usize, usize)> {
        let (span, size) = (lanes.span(), reference.size);
        let (area, first, len) =
            self.start_of(self.address(reference.base, reference.access, span.start), reference)?;
        let (low, high, odd) = match (reference.base, self.batch.registers.uniform(reference.base)) {
            (Input::Slot(slot), None) if span.len() > 1 => {
                let column = self.batch.registers.column(slot);
                let shift = (first as u64).wrapping_sub(column.get(span.start));
                match column.is_wide {
                    true => shift_wide(column.wide(), shift, first as u32, lanes, offsets),
                    false => shift_narrow(column.narrow(), shift as u32, first as u32, lanes, offsets),
                }
            }
            _ => {
                offsets[span].fill(first as u32);
                (first as u32, first as u32, 0)
            }
        };
        (odd as usize & (size - 1) == 0 && high as usize + size <= len).then_some((
            area,
            low as usize,
            high as usize,
        ))
    }

    #[inline(never)]
    fn visit_apart(
        &mut self,
        reference: Reference,
        lanes: &Mask,
        offsets: &mut [u32],
        visit: &mut dyn FnMut(&mut Self, &Spot) -> Result<(), Trap>,
    ) -> Result<(), Trap> {
        self.work += 16 * lanes.count() as u64;
        let mut places = [(0, 0); MAX_LANES];
        let mut first: Option<Trap> = None;
        for lane in lanes.lanes() {
            let address = self.address(reference.base, reference.access, lane);
            if let Some(trap) = &mut first {
                let nearest = self.memory.nearest(address, &self.plan.layout);
                trap.overrun = trap.overrun.max(overrun(nearest, reference.size));
                continue;
            }
            match self.place(address, reference.size, reference.writes, lane) {
                Ok(place) => places[lane] = place,
                Err(trap) => first = Some(trap),
            }
        }
        first.map_or(Ok(()), Err)?;
        let mut rest = lanes.clone();
        while rest.count() > 0 {
            let (area, first) = places[rest.span().start];
            let own = rest.retain(|lane| places[lane].0 == area);
            own.span()
                .for_each(|lane| offsets[lane] = if own.contains(lane) { places[lane].1 } else { first });
            visit(
                self,
                &Spot {
                    is_whole: own.count() == lanes.count(),
                    ..Spot::new(area, &own, offsets, reference.size)
                },
            )?;
            rest = rest.without(&own);
        }
        Ok(())
    }

    /// The area of one lane's access, and its place among the area's bytes.
    pub(super) fn place(
        &mut self,
        address: u64,
        size: usize,
        writes: bool,
        lane: usize,
    ) -> Result<(usize, u32), Trap> {
        let is_inside = |&(area, offset): &(usize, u64)| {
            let len = if area == LOCAL {
                self.plan.layout.local_bytes
            } else {
                self.memory.areas[area].store.size()
            };
            offset.saturating_add(size as u64) <= len
        };
        let (kind, fault) = match self.memory.find(address).filter(is_inside) {
            _ if address & (size as u64 - 1) != 0 => (TrapKind::Misaligned, "is misaligned"),
            None => (TrapKind::OutOfBounds, "is out of bounds"),
            Some((LOCAL, offset)) => return Ok((LOCAL, offset as u32)),
            Some((area, _)) if writes && self.memory.areas[area].purpose == Purpose::ReadOnly => {
                (TrapKind::Fault, "writes to read-only memory")
            }
            Some((area, offset)) => match &mut self.memory.areas[area].store {
                Store::Sparse(sparse) if sparse.bytes.len() > MAX_SPARSE_BYTES => {
                    (TrapKind::Timeout, "is where the chosen blocks had touched too much memory")
                }
                // An access could cross the end of a page.
                Store::Sparse(_) if offset & (size as u64 - 1) != 0 => {
                    (TrapKind::Misaligned, "is misaligned in its region")
                }
                Store::Sparse(sparse) => return Ok((area, sparse.place(offset) as u32)),
                _ => return Ok((area, offset as u32)),
            },
        };
        Err(self.violation(kind, lane, fault, address, size, writes))
    }
}

/// The difference between each address and the next, if there is just one.
#[multiversion(targets("x86_64+avx2"))]
fn common_step(addresses: &[u64]) -> Option<i64> {
    let step = addresses.get(1)?.wrapping_sub(addresses[0]);
    if addresses[addresses.len() - 1].wrapping_sub(addresses[0])
        != step.wrapping_mul(addresses.len() as u64 - 1)
    {
        return None;
    }
    let pairs = addresses.iter().zip(&addresses[1..]);
    (pairs.fold(0, |odd, (this, next)| odd | (next.wrapping_sub(*this) ^ step)) == 0).then_some(step as i64)
}

/// Fills in offsets. Gives the least, the greatest, and the bits in which any differs from the first.
#[inline(always)]
fn fill_offsets<T: Copy>(
    bases: &[T],
    offset_of: impl Fn(T) -> u32,
    first: u32,
    lanes: &Mask,
    offsets: &mut [u32],
) -> (u32, u32, u32) {
    let chunks = lanes.chunks();
    let (bases, offsets) = (&bases[chunks.clone()], &mut offsets[chunks.clone()]);
    offsets.iter_mut().zip(bases).for_each(|(offset, &base)| *offset = offset_of(base));
    if lanes.count() < chunks.len() {
        for (start, chunk) in chunks.step_by(WARP).zip(offsets.as_chunks_mut::<WARP>().0) {
            let word = lanes.word(start);
            *chunk = std::array::from_fn(|lane| {
                std::hint::select_unpredictable(word & 1 << lane != 0, chunk[lane], first)
            });
        }
    }
    offsets.iter().fold((first, first, 0), |(low, high, odd), &offset| {
        (low.min(offset), high.max(offset), odd | offset ^ first)
    })
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn shift_narrow(bases: &[u32], shift: u32, first: u32, lanes: &Mask, offsets: &mut [u32]) -> (u32, u32, u32) {
    fill_offsets(bases, |base| base.wrapping_add(shift), first, lanes, offsets)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn shift_wide(bases: &[u64], shift: u64, first: u32, lanes: &Mask, offsets: &mut [u32]) -> (u32, u32, u32) {
    fill_offsets(bases, |base| base.wrapping_add(shift).min(u32::MAX.into()) as u32, first, lanes, offsets)
}
