//! A decoded instruction: where it was written, what it does, and to what.

use std::sync::Arc;

use super::Operation;

/// One step of a compiled program.
///
/// Calls are inlined and a few PTX instructions take several steps, so instructions can share a line.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Its place in [`Program::instructions`](super::Program::instructions).
    pub index: usize,
    /// The line of the PTX file.
    pub line: u32,
    /// The line that the PTX was compiled from, if the PTX says.
    pub source: Option<SourceLine>,
    pub text: Arc<str>,
    pub operation: Operation,
    pub guard: Option<Guard>,
    pub sources: Vec<Operand>,
    pub results: Vec<Register>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

/// A register of the whole program: each inlined call has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u32);

impl Register {
    /// The thread's index in its block, in which x counts fastest.
    pub const THREAD_IN_BLOCK: Register = Register(0);
    pub const DYNAMIC_SHARED_BYTES: Register = Register(1);
    pub const THREAD: [Register; 3] = [Register(2), Register(3), Register(4)];
    pub const BLOCK: [Register; 3] = [Register(5), Register(6), Register(7)];
    pub const BLOCK_SIZE: [Register; 3] = [Register(8), Register(9), Register(10)];
    pub const GRID_SIZE: [Register; 3] = [Register(11), Register(12), Register(13)];
    /// Rises each time that a thread reads `%globaltimer`.
    pub const TIMER: Register = Register(14);
    /// How many registers the launch fills in: the ones above.
    pub(super) const PRESET: usize = 15;

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    Constant(u64),
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        match self {
            Operand::Register(register) => Some(register),
            Operand::Constant(_) => None,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Operand::Register(_) => None,
            Operand::Constant(bits) => Some(bits),
        }
    }
}

/// The `@%p` or `@!%p` before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

impl Instruction {
    /// Whether it is a step of a `call`: the jump in, the jump back, or the passing of a register.
    pub fn is_call(&self) -> bool {
        self.text.split([' ', '.', '(']).take(2).any(|word| word == "call") && !self.text.starts_with("bra")
    }

    /// Every register that it reads, its guard included.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.sources
            .iter()
            .filter_map(|source| source.register())
            .chain(self.guard.map(|guard| guard.predicate))
    }
}
