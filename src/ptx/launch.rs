//! What a caller gives to a launch, and what it can learn from one.

use super::Instruction;

/// A launch in one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub grid: u32,
    pub block: u32,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The little-endian bytes of each parameter.
    pub params: &'a [Vec<u8>],
    /// How many instructions one thread may run.
    pub fuel: u64,
}

/// A piece of global memory. Addresses are multiples of 2^40, from 2^44 up.
#[derive(Debug)]
pub struct Buffer<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
}

/// Why a launch ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, thread {thread}: {message}")]
pub struct Trap {
    pub kind: TrapKind,
    pub line: u32,
    /// The thread's index in the whole grid.
    pub thread: u64,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrapKind {
    OutOfBounds,
    /// A misaligned access, a write to read-only memory, a `trap`, a failed assertion, or a bad launch.
    Fault,
    Timeout,
}

/// Watches a launch. Any `FnMut(&Step)` is one.
pub trait Observer {
    /// Whether to hear of this instruction. Those that are declined run at full speed.
    fn wants(&self, _instruction: &Instruction) -> bool {
        true
    }

    /// Called after a group of threads has run an instruction. Each thread's steps come in its own order.
    fn executed(&mut self, step: &Step);
}

impl<F: FnMut(&Step)> Observer for F {
    fn executed(&mut self, step: &Step) {
        self(step);
    }
}

/// One instruction, as run by a group of threads. A predicate's bits are 0 or 1.
#[derive(Debug)]
pub struct Step<'a> {
    pub instruction: &'a Instruction,
    /// The threads that ran it, ascending, by their index in the grid. For a branch, those that took it.
    pub threads: &'a [u64],
    /// The threads that reached it but whose guard failed.
    pub skipped: &'a [u64],
    /// `sources[k][i]` is what `threads[i]` read from `instruction.sources[k]`.
    pub sources: &'a [Vec<u64>],
    /// `results[k][i]` is what `threads[i]` wrote to `instruction.results[k]`.
    pub results: &'a [Vec<u64>],
    /// For a memory access, each thread's generic address. Threads use the same addresses for their own
    /// local memory, and blocks for their shared memory.
    pub addresses: &'a [u64],
}
