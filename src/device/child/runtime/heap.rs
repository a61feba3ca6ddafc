//! A launcher's device memory: the tensors that it is lent, and what it allocates.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::anyhow;

use crate::device::{Buffer, Role, RunError};
use crate::format::Format;
use crate::judge::Kind;

/// The most that a launcher may have allocated at once.
pub const CAPACITY: usize = 2 << 30;

/// The top of every address. No host address has it, and a parameter that is no pointer hardly ever.
const TAG: u64 = 0x7a5c << 48;
const SLOT_BITS: u32 = 36;
const SLOTS: usize = 1 << (48 - SLOT_BITS);

/// Allocations take slots from here up, so that one that lasts keeps its place from call to call.
const FIRST_ALLOCATION: usize = 1 << 10;

/// The bytes of fresh memory: a NaN in every float format.
const UNWRITTEN: u8 = 0xff;

pub struct Allocation {
    pub buffer: Buffer,
    /// For each byte, `0xff` until it is written.
    pub unwritten: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Heap {
    pub slots: BTreeMap<usize, Allocation>,
    /// The slot after the last one given out. Slots go round, so that a use after `cudaFree` finds none.
    next: usize,
}

/// Where the buffer in `slot` starts. There is room on both sides for pointers that stray from it.
pub fn address(slot: usize, buffer: &Buffer) -> u64 {
    TAG | ((slot as u64) << SLOT_BITS) | ((1 << (SLOT_BITS - 1)) + buffer.misalignment as u64)
}

pub fn slot_of(address: u64) -> Option<usize> {
    (address >> 48 == TAG >> 48).then_some((address >> SLOT_BITS) as usize % SLOTS)
}

impl Heap {
    pub fn lend(&mut self, buffers: Vec<Buffer>) {
        for (slot, buffer) in buffers.into_iter().enumerate() {
            let is_unwritten = matches!(buffer.role, Role::Output | Role::Scratch);
            let unwritten = is_unwritten.then(|| vec![UNWRITTEN; buffer.bytes.len()]);
            self.slots.insert(slot, Allocation { buffer, unwritten });
        }
    }

    pub fn take_back(&mut self) -> Vec<Buffer> {
        let allocated = self.slots.split_off(&FIRST_ALLOCATION);
        std::mem::replace(&mut self.slots, allocated).into_values().map(|own| own.buffer).collect()
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<u64, RunError> {
        let allocated = || self.slots.range(FIRST_ALLOCATION..).map(|(_, own)| own.buffer.bytes.len());
        let (count, total) = (allocated().count(), allocated().sum::<usize>());
        let mut round = (self.next.max(FIRST_ALLOCATION)..SLOTS).chain(FIRST_ALLOCATION..SLOTS);
        let slot = round.find(|slot| !self.slots.contains_key(slot)).filter(|_| bytes <= CAPACITY - total);
        let slot = slot.ok_or_else(|| {
            let (most, limit) = (SLOTS - FIRST_ALLOCATION, CAPACITY >> 30);
            anyhow!(
                "cudaMalloc of {bytes} bytes, with {total} in {count} allocations not yet freed, is over the \
                 limit of {limit} GiB in {most}"
            )
        })?;
        let name = format!("the {bytes} bytes from cudaMalloc");
        let mut buffer = Buffer::new(name, Format::U8, &[bytes], Role::Scratch);
        buffer.bytes.fill(UNWRITTEN);
        let start = address(slot, &buffer);
        self.slots.insert(slot, Allocation { buffer, unwritten: Some(vec![UNWRITTEN; bytes]) });
        self.next = slot + 1;
        Ok(start)
    }

    pub fn free(&mut self, start: u64) -> Result<(), RunError> {
        let is_allocated =
            |slot: &usize| self.slots.get(slot).is_some_and(|own| address(*slot, &own.buffer) == start);
        let slot = slot_of(start).filter(|slot| *slot >= FIRST_ALLOCATION && is_allocated(slot));
        let refusal =
            || RunError::misbehaved(Kind::Fault, "cudaFree of what cudaMalloc did not give, or of it twice");
        self.slots.remove(&slot.ok_or_else(refusal)?);
        Ok(())
    }

    pub fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<(), RunError> {
        let (allocation, range) = self.find(start, bytes.len())?;
        bytes.copy_from_slice(&allocation.buffer.bytes[range]);
        Ok(())
    }

    pub fn write(&mut self, start: u64, bytes: &[u8]) -> Result<(), RunError> {
        let is_pointer = |word: &[u8; 8]| {
            slot_of(u64::from_le_bytes(*word)).is_some_and(|slot| self.slots.contains_key(&slot))
        };
        if bytes.len() >= 8 && bytes.as_chunks().0.iter().all(is_pointer) {
            return Err(anyhow!(
                "the launcher copies pointers into device memory, which the stand-in for CUDA's runtime lacks"
            )
            .into());
        }
        let (Allocation { buffer, unwritten }, range) = self.find(start, bytes.len())?;
        if buffer.role == Role::Input && buffer.bytes[range.clone()] != *bytes {
            let message = format!("cudaMemcpy or cudaMemset changed the input `{}`", buffer.name);
            return Err(RunError::misbehaved(Kind::Clobber, message));
        }
        buffer.bytes[range.clone()].copy_from_slice(bytes);
        unwritten.iter_mut().for_each(|mask| mask[range.clone()].fill(0));
        Ok(())
    }

    fn find(&mut self, start: u64, len: usize) -> Result<(&mut Allocation, Range<usize>), RunError> {
        let stray = |what: String| {
            RunError::misbehaved(Kind::OutOfBounds, format!("cudaMemcpy or cudaMemset of {len} bytes {what}"))
        };
        let found = slot_of(start).and_then(|slot| Some((slot, self.slots.get_mut(&slot)?)));
        let (slot, allocation) = found.ok_or_else(|| stray("at an address that is not allocated".into()))?;
        let Buffer { name, bytes, .. } = &allocation.buffer;
        let offset = start.wrapping_sub(address(slot, &allocation.buffer)) as usize;
        let end = offset.checked_add(len).filter(|&end| end <= bytes.len());
        let end = end.ok_or_else(|| {
            stray(format!("at byte {} of `{name}`, which has {}", offset as i64, bytes.len()))
        })?;
        Ok((allocation, offset..end))
    }
}
