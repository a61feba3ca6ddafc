//! The instructions in the form that the machine runs.

use super::findings::spread::Spread;
use super::findings::stamp::MAX_INSTRUCTIONS;
use super::polls::Polls;
use crate::ptx::lower::{Code, Layout};
use crate::ptx::semantics::{self, LaneFunction};
use crate::ptx::{Error, Instruction, Operand, Operation, Register, optimize};

#[derive(Clone, Copy)]
pub enum Input {
    Slot(usize),
    Constant(u64),
}

pub struct Action {
    pub operation: Operation,
    /// The predicate's slot, and whether it is negated.
    pub guard: Option<(usize, bool)>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<usize>,
    /// For a pure operation, the function behind each output.
    pub functions: Vec<Box<dyn LaneFunction>>,
    /// The slots that threads waiting here still need.
    pub live: Vec<u16>,
    pub spread: Spread,
    /// Whether it reads what other threads may be writing, in order to hear from them.
    pub is_poll: bool,
    /// Whether threads wait for each other here.
    pub gathers: bool,
}

pub struct Plan {
    pub instructions: Vec<Instruction>,
    pub layout: Layout,
    /// Each register's width in bits.
    pub widths: Vec<u32>,
    pub actions: Vec<Action>,
    /// For each slot, whether it holds 64 bits.
    pub is_wide: Vec<bool>,
    /// The registers that the launch fills in and the program reads, with their slots.
    pub presets: Vec<(Register, usize)>,
    /// Whether a block's threads can wait for each other or order their accesses.
    pub is_cooperative: bool,
    /// Without a poll, nothing that is released is ever acquired.
    pub has_polls: bool,
}

impl Plan {
    pub fn new(code: Code) -> Result<Plan, Error> {
        if let Some(last) = code.instructions.get(MAX_INSTRUCTIONS) {
            return Err(Error::new(last.line, format!("the entry takes over {MAX_INSTRUCTIONS} steps")));
        }
        let allocation = optimize::allocate(&code)?;
        let polls = Polls::new(&code);
        let slot = |register: Register| allocation.slots[register.index()];
        let mut actions = Vec::with_capacity(code.instructions.len());
        for (instruction, live) in code.instructions.iter().zip(allocation.live) {
            let count = if instruction.operation.is_pure() { instruction.results.len() } else { 0 };
            let functions =
                (0..count).map(|result| semantics::function(instruction, result)).collect::<Option<_>>();
            let missing =
                || format!("unsupported instruction `{:.200}`: it has no such form", instruction.text);
            let input = |operand: &Operand| match *operand {
                Operand::Register(register) => Input::Slot(slot(register)),
                Operand::Constant(bits) => Input::Constant(bits),
            };
            actions.push(Action {
                operation: instruction.operation,
                guard: instruction.guard.map(|guard| (slot(guard.predicate), guard.negated)),
                inputs: instruction.sources.iter().map(input).collect(),
                outputs: instruction.results.iter().copied().map(slot).collect(),
                functions: functions.ok_or_else(|| Error::new(instruction.line, missing()))?,
                live,
                spread: Spread::of(instruction.operation),
                is_poll: polls.includes(instruction),
                gathers: matches!(instruction.operation, Operation::Collective(_) | Operation::Matrix(_)),
            });
        }
        let presets = (0..Register::PRESET as u32).map(Register).map(|register| (register, slot(register)));
        let presets = presets.filter(|(register, _)| allocation.live_at_entry.contains(register)).collect();
        let has_polls = actions.iter().any(|action| action.is_poll);
        let cooperates = |action: &Action| {
            action.gathers || matches!(action.operation, Operation::Background(_) | Operation::Phase(..))
        };
        let is_cooperative = has_polls || code.layout.shared_bytes > 0 || actions.iter().any(cooperates);
        let Code { instructions, widths, layout } = code;
        Ok(Plan {
            instructions,
            layout,
            widths,
            actions,
            is_wide: allocation.is_wide,
            presets,
            is_cooperative,
            has_polls,
        })
    }

    /// The bits that a register has.
    pub fn bits_of(&self, register: Register) -> u64 {
        u64::MAX >> (64 - self.widths[register.index()])
    }
}
