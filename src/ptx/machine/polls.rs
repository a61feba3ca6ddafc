//! Tells the reads by which a thread listens to other threads from those that only fetch data.
//!
//! `volatile` serves both ends. A flag that is read that way may be written at any time, but data that is
//! read that way needs a barrier or a fence like any other. What tells them apart is how the value is used.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ptx::lower::Code;
use crate::ptx::{
    Access, AtomicKind, Collective, Instruction, MemoryOrder, Operand, Operation, PhaseOp, Register, Space,
};

#[derive(Default)]
pub struct Polls {
    read: FxHashSet<Register>,
    /// The registers that decide what runs.
    deciding: FxHashSet<Register>,
    /// The registers whose value a compare-and-swap checks before it relies on it.
    guessed: FxHashSet<Register>,
    /// The loads that an atomic on the same place follows, with no barrier between them.
    looks: FxHashSet<usize>,
    /// Those of each load that a loop with no barrier repeats, to decide what runs. Its first round may stand before the loop.
    awaited: FxHashSet<(Operand, i64)>,
    /// The first and last instruction of each loop.
    loops: Vec<(usize, usize)>,
    writers: FxHashMap<Register, Vec<usize>>,
}

impl Polls {
    pub fn new(code: &Code) -> Polls {
        let mut polls = Polls::default();
        let may_poll = |instruction: &Instruction| match instruction.operation {
            Operation::Load(access) | Operation::Atomic(_, access) => access.order != MemoryOrder::Plain,
            _ => false,
        };
        if !code.instructions.iter().any(may_poll) {
            return polls;
        }
        let mut loads: FxHashMap<(Operand, i64), usize> = FxHashMap::default();
        let (mut guards, mut guesses) = (Vec::new(), Vec::new());
        for instruction in &code.instructions {
            polls.read.extend(instruction.reads());
            instruction
                .results
                .iter()
                .for_each(|&result| polls.writers.entry(result).or_default().push(instruction.index));
            guards.extend(instruction.guard.map(|guard| guard.predicate));
            match instruction.operation {
                Operation::Atomic(kind, access) => {
                    polls.looks.extend(loads.get(&(instruction.sources[0], access.offset)));
                    guesses.extend(
                        instruction.sources[1].register().filter(|_| kind == AtomicKind::CompareAndSwap),
                    );
                }
                Operation::Load(access) => {
                    _ = loads.insert((instruction.sources[0], access.offset), instruction.index)
                }
                _ if is_block_barrier(instruction) => loads.clear(),
                Operation::Branch(target) if target <= instruction.index => {
                    polls.loops.push((target, instruction.index))
                }
                _ => {}
            }
        }
        (polls.deciding, polls.guessed) = (polls.ancestors(code, guards), polls.ancestors(code, guesses));
        for load in &code.instructions {
            if let Operation::Load(access @ Access { order: MemoryOrder::Volatile, .. }) = load.operation
                && load.results.iter().any(|result| polls.deciding.contains(result))
                && polls.loops_around(load).any(|body| !code.instructions[body].iter().any(is_block_barrier))
            {
                polls.awaited.insert((load.sources[0], access.offset));
            }
        }
        polls
    }

    /// The registers whose values lead to these, other than by floating-point arithmetic or through memory.
    fn ancestors(&self, code: &Code, mut pending: Vec<Register>) -> FxHashSet<Register> {
        let mut found = FxHashSet::default();
        while let Some(register) = pending.pop() {
            let writers = self.writers.get(&register).filter(|_| found.insert(register));
            for writer in writers.into_iter().flatten().map(|&writer| &code.instructions[writer]) {
                let passes_on = match writer.operation {
                    Operation::Float(_) => false,
                    operation => operation.is_pure() || matches!(operation, Operation::Collective(_)),
                };
                pending.extend(writer.reads().filter(|_| passes_on));
            }
        }
        found
    }

    /// The loops that come back to the load with the same address.
    fn loops_around(&self, load: &Instruction) -> impl Iterator<Item = RangeInclusive<usize>> {
        let base = load.sources[0].register();
        let writers = base.and_then(|base| self.writers.get(&base)).map_or(&[][..], Vec::as_slice);
        let (loops, index) = (self.loops.iter().map(|&(first, last)| first..=last), load.index);
        loops.filter(move |body| body.contains(&index) && !writers.iter().any(|writer| body.contains(writer)))
    }

    pub fn includes(&self, instruction: &Instruction) -> bool {
        let is_among =
            |set: &FxHashSet<Register>| instruction.results.iter().any(|result| set.contains(result));
        match instruction.operation {
            Operation::Phase(op, _) => op == PhaseOp::Test,
            Operation::Atomic(..) => is_among(&self.read),
            Operation::Load(access) => match access.order {
                // A look before an atomic, which decides whether it is needed or what it should expect.
                MemoryOrder::Plain => {
                    is_among(&self.guessed)
                        || is_among(&self.deciding) && self.looks.contains(&instruction.index)
                }
                // Code that counts on a warp moving in step makes all its shared data volatile.
                MemoryOrder::Volatile if access.space == Space::Shared => {
                    is_among(&self.guessed) || self.awaited.contains(&(instruction.sources[0], access.offset))
                }
                MemoryOrder::Volatile => {
                    is_among(&self.guessed)
                        || is_among(&self.deciding)
                        || self.loops_around(instruction).next().is_some()
                }
                MemoryOrder::Relaxed(_) | MemoryOrder::Release(_) => true,
            },
            _ => false,
        }
    }
}

fn is_block_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Collective(Collective::BlockBarrier(_)))
}
