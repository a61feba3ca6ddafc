//! Watching a launch, step by step.

use super::instruction::Instruction;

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
