//! A selection between -1 and zero, which the assembler makes from a comparison's mask of all ones.

use super::values::Values;
use crate::format::Format;
use crate::ptx::lower::Code;
use crate::ptx::{IntegerKind, Operand, Operation};

const MINUS_ONE: u64 = (-1f32).to_bits() as u64;

/// Where such a `selp.f32` is a comparison's only use, the comparison loses its `.ftz` and the zero its sign.
pub fn select_by_mask(code: &mut Code, values: &Values) {
    let mut uses = vec![0; code.instructions.len()];
    for (index, instruction) in code.instructions.iter().enumerate() {
        instruction
            .reads()
            .filter_map(|register| values.origin(index, register))
            .for_each(|origin| uses[origin] += 1);
    }
    for index in 0..code.instructions.len() {
        let select = &code.instructions[index];
        let zero = match select.sources[..] {
            _ if select.operation != Operation::Select(Format::F32.into()) => continue,
            [Operand::Constant(MINUS_ONE), Operand::Constant(other), _] if Format::F32.is_zero(other) => 1,
            [Operand::Constant(other), Operand::Constant(MINUS_ONE), _] if Format::F32.is_zero(other) => 0,
            _ => continue,
        };
        let sole_origin = |reader: usize, position: usize| {
            let origin = values.source_origin(code, reader, position)?;
            (origin < reader && uses[origin] == 1 && !values.is_merged[origin]).then_some(origin)
        };
        let passes_on = |step: usize| {
            matches!(
                code.instructions[step].operation,
                Operation::Move(_) | Operation::Integer(IntegerKind::Not, _)
            )
        };
        let mut chain = std::iter::successors(sole_origin(index, 2), |&step| sole_origin(step, 0));
        if let Some(step) = chain.find(|&step| !passes_on(step))
            && let Operation::Compare(comparison) = &mut code.instructions[step].operation
            && comparison.ty.format == Format::F32
        {
            comparison.ftz = false;
            code.instructions[index].sources[zero] = Operand::Constant(0);
        }
    }
}
