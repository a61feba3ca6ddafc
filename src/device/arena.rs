//! Buffers side by side in one piece of memory, with guard zones between them.
//!
//! The GPU and other processes cannot check each access, so their stray stores are found here afterwards.

use std::ops::Range;

use super::{Buffer, Role, RunError};
use crate::judge::Kind;

/// Buffers start at multiples of this, as the driver's own do.
pub const ALIGNMENT: usize = 256;

/// The least bytes before and after each buffer: what a whole block of 1,024 threads stores in f32.
const GUARD_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Arena {
    spans: Vec<Range<usize>>,
    pub size: usize,
}

impl Arena {
    /// What fills a guard zone. As a float it is huge, so a stray load shows too.
    pub const GUARD: u8 = 0xe7;

    /// Room for buffers that each have some bytes and a misalignment.
    pub fn new(buffers: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut arena = Arena { spans: Vec::new(), size: GUARD_BYTES };
        for (bytes, misalignment) in buffers {
            let start = arena.size + misalignment;
            arena.spans.push(start..start + bytes);
            arena.size = (start + bytes).next_multiple_of(ALIGNMENT) + GUARD_BYTES;
        }
        arena
    }

    pub fn of(buffers: &[Buffer]) -> Self {
        Arena::new(buffers.iter().map(|buffer| (buffer.bytes.len(), buffer.misalignment)))
    }

    pub fn start(&self, buffer: usize) -> usize {
        self.spans[buffer].start
    }

    /// The zone before each buffer, and the one after the last.
    pub fn guards(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.spans.iter().map(|span| span.end));
        starts.zip(self.spans.iter().map(|span| span.start).chain([self.size])).map(|(start, end)| start..end)
    }

    /// Writes the buffers and their guards into `memory`.
    pub fn pack(&self, buffers: &[Buffer], memory: &mut [u8]) {
        self.guards().for_each(|zone| memory[zone].fill(Arena::GUARD));
        for (buffer, span) in buffers.iter().zip(&self.spans) {
            memory[span.clone()].copy_from_slice(&buffer.bytes);
        }
    }

    /// Takes the results out of `memory`, if the kernel has changed nothing else.
    pub fn unpack(&self, memory: &[u8], buffers: &mut [Buffer]) -> Result<(), RunError> {
        if self
            .guards()
            .any(|zone| memory[zone].iter().fold(0, |changed, byte| changed | byte ^ Arena::GUARD) != 0)
        {
            return Err(RunError::misbehaved(Kind::OutOfBounds, "a store fell outside the buffers"));
        }
        for (buffer, span) in buffers.iter_mut().zip(&self.spans) {
            let after = &memory[span.clone()];
            if buffer.role != Role::Input {
                buffer.bytes.copy_from_slice(after);
            } else if buffer.bytes != after {
                let place = buffer.bytes.iter().zip(after).take_while(|(was, is)| was == is).count()
                    / buffer.format.bytes();
                let message = format!(
                    "element {place} of the input `{}` changed; if that is meant, declare it `inout`",
                    buffer.name
                );
                return Err(RunError::misbehaved(Kind::Clobber, message));
            }
        }
        Ok(())
    }
}
