//! Constant folding, and the small rewrites of the assembler that change bits.

use super::edit::Edits;
use super::product::{constant_divisor, plain_mul};
use super::values::Values;
use crate::format::Format;
use crate::ptx::lower::Code;
use crate::ptx::{
    Accuracy, Clamp, Conversion, FloatKind, FloatOp, Instruction, Operand, Operation, Register, Type,
    semantics,
};

/// Returns whether more may now be folded.
pub fn fold(code: &mut Code, values: &Values) -> bool {
    let mut edits = Edits::default();
    let mut changed = false;
    for index in 0..code.instructions.len() {
        let constant = |register: Register| {
            let writer = &code.instructions[values.origin(index, register)?];
            let is_copy = matches!(writer.operation, Operation::Move(_)) && writer.results == [register];
            writer.sources.first()?.constant().filter(|_| is_copy && !writer.is_call())
        };
        let mut instruction = code.instructions[index].clone();
        for source in &mut instruction.sources {
            *source = source.register().and_then(constant).map_or(*source, Operand::Constant);
        }
        if let Some(guard) = instruction.guard
            && let Some(bit) = constant(guard.predicate)
        {
            changed = true;
            if (bit != 0) == guard.negated {
                edits.remove(index);
                continue;
            }
            instruction.guard = None;
        }
        code.instructions[index] = instruction;
        rejoin_halves(code, values, &mut edits, index);
        cancel_reciprocals(code, values, &mut edits, index);
        divide_by_constant(code, &mut edits, index);
        simplify(code, &mut edits, index);
    }
    edits.apply(code) || changed
}

fn become_move(instruction: &mut Instruction, source: Operand, width: u32) {
    (instruction.operation, instruction.sources) = (Operation::Move(Type::bits(width)), vec![source]);
}

fn simplify(code: &mut Code, edits: &mut Edits, index: usize) {
    let instruction = &mut code.instructions[index];
    let Some(width) = instruction.results.first().map(|result| code.widths[result.index()]) else { return };
    match (instruction.operation, &instruction.sources[..]) {
        (Operation::Move(_), _) => {}
        (Operation::Select(_), &[a, b, Operand::Constant(bit)]) => {
            become_move(instruction, if bit != 0 { a } else { b }, width)
        }
        (Operation::Select(_), &[a, b, _]) if a == b => become_move(instruction, a, width),
        (Operation::Convert(conversion), &[a])
            if conversion == Conversion::plain(conversion.from, conversion.from)
                && conversion.from.format != Format::F16 =>
        {
            become_move(instruction, a, width);
        }
        (Operation::Float(op), &[a, Operand::Constant(one)] | &[Operand::Constant(one), a])
            if (op.kind, op.accuracy, op.ftz, op.clamp)
                == (FloatKind::Mul, Accuracy::Bare, false, Clamp::None)
                && !op.ty.packed
                && one == op.ty.format.nearest(1.0) =>
        {
            become_move(instruction, a, width);
        }
        _ => {
            let Some(folded) = evaluate(instruction) else { return };
            for (result, bits) in instruction.results.split_off(1).into_iter().zip(&folded[1..]) {
                let mut other = Instruction { results: vec![result], ..instruction.clone() };
                become_move(&mut other, Operand::Constant(*bits), code.widths[result.index()]);
                edits.insert_before(index, other);
            }
            become_move(instruction, Operand::Constant(folded[0]), width);
        }
    }
}

/// The results of an instruction whose sources are all constant, if the assembler would work them out.
fn evaluate(instruction: &Instruction) -> Option<Vec<u64>> {
    let mut sources = [0; 4];
    for (bits, source) in sources.iter_mut().zip(&instruction.sources) {
        *bits = source.constant()?;
    }
    match instruction.operation {
        Operation::Float(op) if op.ty.format.width() == 16 => None,
        Operation::Float(op) if op.accuracy == Accuracy::Approximate && op.ty.format == Format::F32 => {
            Some(vec![by_host(op, f32::from_bits(sources[0] as u32))?.to_bits().into()])
        }
        operation if operation.is_pure() => (0..instruction.results.len())
            .map(|result| Some(semantics::function(instruction, result)?.scalar(&sources)))
            .collect(),
        _ => None,
    }
}

/// An approximate instruction of a constant gets the host's accurate value, not the hardware's.
fn by_host(op: FloatOp, x: f32) -> Option<f32> {
    let function: fn(f64) -> f64 = match op.kind {
        FloatKind::Rcp => f64::recip,
        FloatKind::Sqrt => f64::sqrt,
        FloatKind::Rsqrt => |x| x.sqrt().recip(),
        FloatKind::Ex2 => f64::exp2,
        FloatKind::Lg2 => f64::log2,
        FloatKind::Sin => f64::sin,
        FloatKind::Cos => f64::cos,
        _ => return None,
    };
    let result = function(x.into()) as f32;
    (x.is_normal() && result.is_normal()).then_some(result)
}

/// Two words that are packed just as they were unpacked never leave their pair of registers.
fn rejoin_halves(code: &mut Code, values: &Values, edits: &mut Edits, index: usize) -> Option<()> {
    let word = Type::bits(32);
    let pack = Some(&code.instructions[index]).filter(|pack| pack.operation == Operation::Pack(word))?;
    let origin = values
        .source_origin(code, index, 0)
        .filter(|&low| values.source_origin(code, index, 1) == Some(low))?;
    let unpack = &code.instructions[origin];
    let halves = unpack.results.iter().copied().map(Operand::Register);
    if unpack.operation == Operation::Unpack(word) && halves.eq(pack.sources.iter().copied()) {
        let whole = edits.carry(code, values, unpack.sources[0], origin, index);
        become_move(&mut code.instructions[index], whole, 64);
    }
    Some(())
}

fn is_unit_reciprocal(op: FloatOp, kind: FloatKind) -> bool {
    (op.kind, op.accuracy, op.ftz, op.ty.format) == (kind, Accuracy::Approximate, true, Format::F32)
}

/// The reciprocal of an `rcp.approx.ftz` is taken to be its source.
fn cancel_reciprocals(code: &mut Code, values: &Values, edits: &mut Edits, index: usize) -> Option<()> {
    let Operation::Float(op) = code.instructions[index].operation else { return None };
    let position = [FloatKind::Rcp, FloatKind::Div].iter().position(|&kind| is_unit_reciprocal(op, kind))?;
    let inner = values.source_origin(code, index, position)?;
    if !matches!(code.instructions[inner].operation, Operation::Float(op) if is_unit_reciprocal(op, FloatKind::Rcp))
    {
        return None;
    }
    let original = edits.carry(code, values, code.instructions[inner].sources[0], inner, index);
    let instruction = &mut code.instructions[index];
    match op.kind {
        FloatKind::Rcp => become_move(instruction, original, 32),
        _ => (instruction.operation, instruction.sources[1]) = (plain_mul(op, Accuracy::Bare), original),
    }
    Some(())
}

/// An approximate division by a constant is a multiplication by its correctly rounded reciprocal.
fn divide_by_constant(code: &mut Code, edits: &mut Edits, index: usize) {
    let instruction = &code.instructions[index];
    if let (Operation::Float(op), &[mut dividend, Operand::Constant(divisor)]) =
        (instruction.operation, &instruction.sources[..])
        && op.kind == FloatKind::Div
        && op.accuracy != Accuracy::Rounded
        && op.ty.format == Format::F32
    {
        let (scale, reciprocal) = constant_divisor(op, f32::from_bits(divisor as u32));
        let constant = |x: f32| Operand::Constant(x.to_bits().into());
        if scale != 1.0 {
            dividend = edits.compute(
                code,
                index,
                plain_mul(op, Accuracy::Rounded),
                vec![dividend, constant(scale)],
                32,
            );
        }
        let instruction = &mut code.instructions[index];
        (instruction.operation, instruction.sources) =
            (plain_mul(op, Accuracy::Bare), vec![dividend, constant(reciprocal)]);
    }
}

/// An f32 `neg` or `abs` that is guarded or feeds a `selp.f32` becomes part of a selection. That only sets
/// the sign bit, where the instruction on its own would also replace a NaN.
pub fn fold_signs(code: &mut Code, values: &Values) {
    let mut edits = Edits::default();
    let bitwise = |instruction: &Instruction| match instruction.operation {
        Operation::Float(op)
            if matches!(op.kind, FloatKind::Neg | FloatKind::Abs)
                && op.ty.format == Format::F32
                && !op.ftz =>
        {
            Some(Operation::Float(FloatOp { accuracy: Accuracy::Bitwise, ..op }))
        }
        _ => None,
    };
    for index in 0..code.instructions.len() {
        let instruction = &mut code.instructions[index];
        if let Some(operation) = bitwise(instruction).filter(|_| instruction.guard.is_some()) {
            instruction.operation = operation;
        } else if instruction.operation == Operation::Select(Format::F32.into()) {
            for position in 0..2 {
                if let Some(origin) = values.source_origin(code, index, position)
                    && let Some(operation) = bitwise(&code.instructions[origin])
                {
                    let sources = code.instructions[origin].sources.clone();
                    code.instructions[index].sources[position] =
                        edits.compute(code, origin, operation, sources, 32);
                }
            }
        }
    }
    edits.apply(code);
}
