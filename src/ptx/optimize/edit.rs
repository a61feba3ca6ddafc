//! Inserts and removes instructions, keeping branches pointed at the right places.

use super::values::Values;
use crate::ptx::lower::Code;
use crate::ptx::{Instruction, Operand, Operation, Type};

/// Changes that wait until a pass is over, so that indices stay valid during it.
#[derive(Default)]
pub struct Edits {
    /// Instructions that go before the one at an index. A branch to that index leads to them.
    before: Vec<(usize, Instruction)>,
    after: Vec<(usize, Instruction)>,
    removed: Vec<usize>,
}

impl Edits {
    pub fn insert_before(&mut self, index: usize, instruction: Instruction) {
        self.before.push((index, instruction));
    }

    pub fn insert_after(&mut self, index: usize, instruction: Instruction) {
        self.after.push((index, instruction));
    }

    pub fn remove(&mut self, index: usize) {
        self.removed.push(index);
    }

    /// Computes a new value just before instruction `index`, as a step of that instruction.
    pub fn compute(
        &mut self,
        code: &mut Code,
        index: usize,
        operation: Operation,
        sources: Vec<Operand>,
        width: u32,
    ) -> Operand {
        let result = code.new_register(width);
        let step = Instruction {
            operation,
            guard: None,
            sources,
            results: vec![result],
            ..code.instructions[index].clone()
        };
        self.insert_before(index, step);
        Operand::Register(result)
    }

    /// An operand through which `later` can read what `earlier` reads from `operand`.
    pub fn carry(
        &mut self,
        code: &mut Code,
        values: &Values,
        operand: Operand,
        earlier: usize,
        later: usize,
    ) -> Operand {
        match operand {
            Operand::Register(register)
                if values.knows(register) && !values.survives(register, earlier, later) =>
            {
                let width = code.widths[register.index()];
                self.compute(code, earlier, Operation::Move(Type::bits(width)), vec![operand], width)
            }
            _ => operand,
        }
    }

    /// Returns whether there was anything to change.
    pub fn apply(mut self, code: &mut Code) -> bool {
        if self.before.is_empty() && self.after.is_empty() && self.removed.is_empty() {
            return false;
        }
        self.before.sort_by_key(|(index, _)| *index);
        self.after.sort_by_key(|(index, _)| *index);
        self.removed.sort_unstable();
        let (mut before, mut after) = (self.before.into_iter().peekable(), self.after.into_iter().peekable());
        let mut new_index = Vec::with_capacity(code.instructions.len());
        for (index, instruction) in std::mem::take(&mut code.instructions).into_iter().enumerate() {
            new_index.push(code.instructions.len());
            while let Some((_, inserted)) = before.next_if(|(place, _)| *place == index) {
                code.instructions.push(inserted);
            }
            if self.removed.binary_search(&index).is_err() {
                code.instructions.push(instruction);
            }
            while let Some((_, inserted)) = after.next_if(|(place, _)| *place == index) {
                code.instructions.push(inserted);
            }
        }
        for (index, instruction) in code.instructions.iter_mut().enumerate() {
            instruction.index = index;
            if let Operation::Branch(target) = &mut instruction.operation {
                *target = new_index[*target];
            }
        }
        true
    }
}
