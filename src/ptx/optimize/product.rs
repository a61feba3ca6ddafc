//! The products that the assembler may merge into a later instruction, and their two factors.
//!
//! Besides a bare `mul`, most approximate divisions are such products: they end by multiplying the dividend
//! by a reciprocal, after scaling both operands if the divisor is extreme.

use super::edit::Edits;
use super::values::Values;
use crate::format::Format;
use crate::ptx::lower::Code;
use crate::ptx::{Accuracy, Clamp, Condition, FloatKind, FloatOp, Instruction, Operand, Operation, Space};

const SCALE_UP: f32 = (1 << 24) as f32;
const SCALE_DOWN: f32 = 0.25;
/// Above this, a divisor's reciprocal is subnormal.
const LARGE: f32 = 1.0 / f32::MIN_POSITIVE;

pub fn plain_mul(op: FloatOp, accuracy: Accuracy) -> Operation {
    Operation::Float(FloatOp { kind: FloatKind::Mul, accuracy, ..op })
}

fn scales_down(op: FloatOp) -> bool {
    op.accuracy == Accuracy::FullRange || op.kind == FloatKind::Rcp
}

/// The scale that a division by `divisor` applies to its dividend, and the reciprocal that it multiplies by.
pub fn constant_divisor(op: FloatOp, divisor: f32) -> (f32, f32) {
    let flush = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    let scale = match divisor.abs() {
        size if size < f32::MIN_POSITIVE && !op.ftz => SCALE_UP,
        size if size > LARGE && scales_down(op) => SCALE_DOWN,
        _ => 1.0,
    };
    (scale, flush(1.0 / flush(divisor * scale)))
}

/// If the instruction only passes on one source, perhaps negated or flushed: the position of that source,
/// whether it negates, and whether it flushes.
pub fn passes_on(instruction: &Instruction) -> Option<(usize, bool, bool)> {
    match instruction.operation {
        Operation::Move(_) if !instruction.is_call() => Some((0, false, false)),
        Operation::Convert(to) if to.from == to.to && !to.integral && !to.tf32 && to.clamp == Clamp::None => {
            Some((0, false, to.ftz))
        }
        Operation::Float(op) if op.kind == FloatKind::Neg => Some((0, true, op.ftz)),
        Operation::Float(op) if op.kind == FloatKind::Mul && op.clamp == Clamp::None && !op.ty.packed => {
            instruction.sources.iter().enumerate().find_map(|(position, source)| {
                let factor = op.ty.format.to_f64(source.constant()?);
                (factor.abs() == 1.0).then_some((1 - position, factor < 0.0, op.ftz))
            })
        }
        _ => None,
    }
}

/// The instruction's operation, if its result is a product that may be merged.
pub fn product(instruction: &Instruction) -> Option<FloatOp> {
    let Operation::Float(op) = instruction.operation else { return None };
    let is_one =
        |source: Operand| source.constant().is_some_and(|bits| Format::F32.to_f64(bits).abs() == 1.0);
    let is_product = match (op.kind, op.accuracy, op.ty.format) {
        (FloatKind::Mul, Accuracy::Bare, _) => op.clamp == Clamp::None && passes_on(instruction).is_none(),
        (FloatKind::Div, Accuracy::Approximate, Format::F32) => !(op.ftz && is_one(instruction.sources[0])),
        (FloatKind::Div, Accuracy::FullRange, Format::F32) => true,
        (FloatKind::Rcp, Accuracy::Approximate, Format::F32) => !op.ftz,
        _ => false,
    };
    (is_product && instruction.guard.is_none()).then_some(op)
}

/// Whether a factor of the product needs no register: a constant, a kernel parameter or constant memory.
/// Only then does the assembler merge it into an instruction of another basic block.
pub fn has_fixed_factor(code: &Code, values: &Values, index: usize, op: FloatOp) -> bool {
    let is_fixed = |position: usize| {
        let (mut reader, mut position) = (index, position);
        for _ in 0..MAX_COPIES {
            if code.instructions[reader].sources[position].constant().is_some() {
                return true;
            }
            let Some(origin) = values.source_origin(code, reader, position) else { return false };
            (reader, position) =
                match (code.instructions[origin].operation, passes_on(&code.instructions[origin])) {
                    (Operation::Load(access), _) if matches!(access.space, Space::Param | Space::Const) => {
                        (origin, 0)
                    }
                    (_, Some((position, ..))) => (origin, position),
                    _ => return false,
                };
        }
        false
    };
    match op.kind {
        FloatKind::Mul => is_fixed(0) || is_fixed(1),
        _ => op.kind == FloatKind::Div && op.ftz && !scales_down(op) && is_fixed(0),
    }
}

/// How long a chain of copies is followed.
pub const MAX_COPIES: usize = 64;

/// The factors of the product at `index`, as `user` can read them.
pub fn factors(
    code: &mut Code,
    values: &Values,
    edits: &mut Edits,
    index: usize,
    op: FloatOp,
    user: usize,
) -> [Operand; 2] {
    let constant = |x: f32| Operand::Constant(x.to_bits().into());
    let (mut dividend, mut divisor) = match (op.kind, &code.instructions[index].sources[..]) {
        (FloatKind::Mul, &[a, b]) => {
            return [a, b].map(|factor| edits.carry(code, values, factor, index, user));
        }
        (_, &[dividend, divisor]) => (dividend, divisor),
        (_, sources) => (constant(1.0), sources[0]),
    };
    let mut step = |operation, sources, width| edits.compute(code, index, operation, sources, width);
    if scales_down(op) || !op.ftz {
        let abs = FloatOp { kind: FloatKind::Abs, accuracy: Accuracy::Bitwise, ftz: false, ..op };
        let size = step(Operation::Float(abs), vec![divisor], 32);
        let mut scale = constant(1.0);
        for (applies, less, limit, factor) in
            [(!op.ftz, true, f32::MIN_POSITIVE, SCALE_UP), (scales_down(op), false, LARGE, SCALE_DOWN)]
        {
            if applies {
                let comparison =
                    Condition { ty: op.ty, less, equal: false, greater: !less, unordered: false, ftz: false };
                let is_extreme = step(Operation::Compare(comparison), vec![size, constant(limit)], 1);
                scale = step(Operation::Select(op.ty), vec![constant(factor), scale, is_extreme], 32);
            }
        }
        [dividend, divisor] = [dividend, divisor]
            .map(|operand| step(plain_mul(op, Accuracy::Rounded), vec![operand, scale], 32));
    }
    let rcp = FloatOp { kind: FloatKind::Rcp, accuracy: Accuracy::Approximate, ftz: true, ..op };
    let reciprocal = step(Operation::Float(rcp), vec![divisor], 32);
    [edits.carry(code, values, dividend, index, user), reciprocal]
}
