//! Merges products into the sums and scalings that use them.
//!
//! A product is fused only if every one of its uses can take it: a bare `add` or `sub` of the same type and
//! flushing, reached through copies and negations, in the same basic block unless a factor is fixed.

use super::edit::Edits;
use super::product::{MAX_COPIES, factors, has_fixed_factor, passes_on, plain_mul, product};
use super::region::regions;
use super::values::Values;
use crate::format::Format;
use crate::ptx::lower::Code;
use crate::ptx::{Accuracy, Clamp, FloatKind, FloatOp, Instruction, Operand, Operation, Rounding};

/// A product, as some source reads it.
#[derive(Clone, Copy)]
struct Term {
    index: usize,
    op: FloatOp,
    negated: bool,
}

/// How a product is used.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// Whether some use needs the rounded value.
    is_pinned: bool,
}

/// The product that the result of `index` is a copy of.
fn trace(code: &Code, values: &Values, mut index: usize) -> Option<Term> {
    let (mut negated, mut flushed) = (false, false);
    for _ in 0..MAX_COPIES {
        let instruction = &code.instructions[index];
        if let Some(op) = product(instruction) {
            return (op.ftz || !flushed).then_some(Term { index, op, negated });
        }
        let (position, negates, flushes) = passes_on(instruction)?;
        (negated, flushed) = (negated ^ negates, flushed | flushes);
        index = values.source_origin(code, index, position)?;
    }
    None
}

/// For each instruction that is not itself a copy of a product, the product behind each source.
fn terms(code: &Code, values: &Values) -> Vec<Vec<Option<Term>>> {
    let terms_of = |(index, instruction): (usize, &Instruction)| {
        if passes_on(instruction).is_some() && trace(code, values, index).is_some() {
            return Vec::new();
        }
        (0..instruction.sources.len())
            .map(|position| trace(code, values, values.source_origin(code, index, position)?))
            .collect()
    };
    code.instructions.iter().enumerate().map(terms_of).collect()
}

/// Counts each product's uses. `can_take` says whether an instruction could absorb a term.
fn count_uses(
    code: &Code,
    values: &Values,
    terms: &[Vec<Option<Term>>],
    can_take: impl Fn(usize, Term) -> bool,
) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); code.instructions.len()];
    for (index, terms) in terms.iter().enumerate() {
        for term in terms.iter().flatten() {
            let is_repeated = terms.iter().flatten().filter(|other| other.index == term.index).count() > 1;
            uses[term.index].count += 1;
            uses[term.index].is_pinned |= is_repeated || !can_take(index, *term);
        }
        if values.is_merged[index]
            && let Some(term) = trace(code, values, index)
        {
            uses[term.index].is_pinned = true;
        }
    }
    uses
}

/// The instruction's operation, if it is a sum that could take in a product made by `product`.
pub fn sum_for(instruction: &Instruction, product: FloatOp) -> Option<FloatOp> {
    let Operation::Float(op) = instruction.operation else { return None };
    let is_bare_sum = matches!(op.kind, FloatKind::Add | FloatKind::Sub) && op.accuracy == Accuracy::Bare;
    (is_bare_sum && (op.ty, op.ftz, op.rounding) == (product.ty, product.ftz, product.rounding)).then_some(op)
}

/// Turns a sum into a fused multiply-add of `factors`, which stand for its source at `position`.
pub fn absorb(sum: &mut Instruction, position: usize, factors: [Operand; 2], negated: bool, mul_line: u32) {
    if let Operation::Float(op) = &mut sum.operation {
        let is_subtracted = |position: usize| op.kind == FloatKind::Sub && position == 1;
        let (negate_product, negate_addend) =
            (negated ^ is_subtracted(position), is_subtracted(1 - position));
        op.kind = FloatKind::Fused { negate_product, negate_addend, mul_line };
        sum.sources = vec![factors[0], factors[1], sum.sources[1 - position]];
    }
}

/// The assembler takes a fused `2 * a - a` to be `a`, even for an infinity.
fn cancel_doubling(instruction: &mut Instruction) {
    if let Operation::Float(op) = instruction.operation
        && let FloatKind::Fused { negate_product, negate_addend, .. } = op.kind
        && let [a, Operand::Constant(factor), c] | [Operand::Constant(factor), a, c] = instruction.sources[..]
        && (a, op.ty.packed, op.clamp) == (c, false, Clamp::None)
        && op.ty.format.to_f64(factor) == if negate_product == negate_addend { -2.0 } else { 2.0 }
    {
        let sign = Operand::Constant(op.ty.format.nearest(if negate_addend { 1.0 } else { -1.0 }));
        (instruction.operation, instruction.sources) = (plain_mul(op, Accuracy::Rounded), vec![a, sign]);
    }
}

pub fn fuse_sums(code: &mut Code, values: &Values) {
    let regions = regions(&code.instructions, &values.flow);
    let mut terms = terms(code, values);
    let mut uses = count_uses(code, values, &terms, |user, term| {
        sum_for(&code.instructions[user], term.op).is_some()
            && (regions[user] == regions[term.index] || has_fixed_factor(code, values, term.index, term.op))
    });
    // Products with one use go first. Between two products, the one with fewer uses wins, then the first.
    let mut choices = Vec::new();
    for most_uses in [1, usize::MAX] {
        for (user, terms) in terms.iter_mut().enumerate() {
            let candidates =
                terms.iter().enumerate().filter_map(|(position, term)| Some((position, (*term)?)));
            let Some((position, term)) = candidates
                .filter(|(_, term)| !uses[term.index].is_pinned && uses[term.index].count <= most_uses)
                .min_by_key(|(_, term)| uses[term.index].count)
            else {
                continue;
            };
            if let Some(addend) = terms[1 - position] {
                uses[addend.index].is_pinned = true;
            }
            terms.clear();
            choices.push((user, position, term));
        }
    }
    let mut edits = Edits::default();
    for (user, position, term) in choices {
        let factors = factors(code, values, &mut edits, term.index, term.op, user);
        let line = code.instructions[term.index].line;
        absorb(&mut code.instructions[user], position, factors, term.negated, line);
        cancel_doubling(&mut code.instructions[user]);
    }
    edits.apply(code);
}

/// An f32 product whose only use multiplies it by 2, 4 or 8, or by a half, quarter or eighth, is scaled
/// before it is rounded. That shows when the product alone would overflow or underflow.
pub fn fuse_scales(code: &mut Code, values: &Values) {
    let terms = terms(code, values);
    let uses = count_uses(code, values, &terms, |_, _| true);
    let mut edits = Edits::default();
    for (user, terms) in terms.iter().enumerate() {
        let instruction = &code.instructions[user];
        if let Operation::Float(op) = instruction.operation
            && (op.kind, op.ty, op.rounding) == (FloatKind::Mul, Format::F32.into(), Rounding::NearestEven)
            && let ([Some(term), None], &[_, Operand::Constant(factor)])
            | ([None, Some(term)], &[Operand::Constant(factor), _]) =
                (&terms[..], &instruction.sources[..])
            && let Some(exponent) =
                (-3..=3).find(|&exponent| f32::from_bits(factor as u32) == 2f32.powi(exponent.into()))
            && (uses[term.index].count, uses[term.index].is_pinned, term.negated) == (1, false, false)
            && product(&code.instructions[term.index]).is_some_and(|inner| inner.ty == op.ty)
        {
            let mut factors = factors(code, values, &mut edits, term.index, term.op, user);
            if term.op.kind == FloatKind::Mul && term.op.ftz && !op.ftz {
                for (position, factor) in factors.iter_mut().enumerate() {
                    *factor = unflushed(code, values, &mut edits, term.index, position).unwrap_or(*factor);
                }
            }
            let kind = FloatKind::ScaledMul { exponent, mul_line: code.instructions[term.index].line };
            let instruction = &mut code.instructions[user];
            (instruction.operation, instruction.sources) =
                (Operation::Float(FloatOp { kind, ..op }), factors.into());
        }
    }
    edits.apply(code);
}

/// A `neg.ftz` or `abs.ftz` leaves the flushing to the product that reads it, so the two lose it together.
fn unflushed(
    code: &mut Code,
    values: &Values,
    edits: &mut Edits,
    mul: usize,
    position: usize,
) -> Option<Operand> {
    let origin = values.source_origin(code, mul, position)?;
    let Operation::Float(op) = code.instructions[origin].operation else { return None };
    let (operation, sources) =
        (Operation::Float(FloatOp { ftz: false, ..op }), code.instructions[origin].sources.clone());
    matches!(op.kind, FloatKind::Neg | FloatKind::Abs)
        .then(|| edits.compute(code, origin, operation, sources, 32))
}
