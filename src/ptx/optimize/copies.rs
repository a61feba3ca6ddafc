//! Reads values from where they were made, so that the copies in between can be pruned.

use super::product::MAX_COPIES;
use super::values::Values;
use crate::ptx::lower::Code;
use crate::ptx::{Operand, Operation, Register};

pub fn forward(code: &mut Code, values: &Values) {
    let mut changes = Vec::new();
    for (index, instruction) in code.instructions.iter().enumerate() {
        for (position, source) in instruction.sources.iter().enumerate() {
            if let Some(original) =
                source.register().and_then(|register| original(code, values, index, register))
            {
                changes.push((index, position, original));
            }
        }
    }
    for (index, position, original) in changes {
        code.instructions[index].sources[position] = Operand::Register(original);
    }
}

/// The earliest register in a chain of copies that still holds what `reader` finds in `register`.
fn original(code: &Code, values: &Values, reader: usize, register: Register) -> Option<Register> {
    let earlier = |&(at, register): &(usize, Register)| {
        let copy = values
            .origin(at, register)
            .filter(|&at| matches!(code.instructions[at].operation, Operation::Move(_)))?;
        let source = code.instructions[copy].sources[0].register()?;
        values.survives(source, copy, reader).then_some((copy, source))
    };
    std::iter::successors(Some((reader, register)), earlier)
        .skip(1)
        .take(MAX_COPIES)
        .last()
        .map(|(_, source)| source)
}
