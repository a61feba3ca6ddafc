//! The instructions in the form that the machine runs.

use crate::ptx::lower::Code;
use crate::ptx::semantics::{self, LaneFunction};
use crate::ptx::{Error, Operand, Operation, Register, optimize};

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
}

pub struct Plan {
    pub actions: Vec<Action>,
    /// For each slot, whether it holds 64 bits.
    pub is_wide: Vec<bool>,
    /// The registers that the launch fills in and the program reads, with their slots.
    pub presets: Vec<(Register, usize)>,
    pub has_collectives: bool,
}

impl Plan {
    pub fn new(code: &Code) -> Result<Plan, Error> {
        let allocation = optimize::allocate(code)?;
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
            });
        }
        let presets = (0..Register::PRESET as u32).map(Register).map(|register| (register, slot(register)));
        let presets = presets.filter(|(register, _)| allocation.live_at_entry.contains(register)).collect();
        let has_collectives =
            actions.iter().any(|action| matches!(action.operation, Operation::Collective(_)));
        Ok(Plan { actions, is_wide: allocation.is_wide, presets, has_collectives })
    }
}
