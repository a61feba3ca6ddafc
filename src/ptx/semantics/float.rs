//! Floating-point arithmetic and comparisons in every format and mode, with the hardware's NaNs.

use std::cmp::Ordering;

use super::soft::{self, Target};
use crate::format::{Format, ldexp};
use crate::ptx::{Clamp, Class, Condition, Extremum, FloatKind, FloatOp};

const QUIET: u64 = 1 << 51;

/// The only NaN that arithmetic narrower than f64 gives.
#[inline(always)]
pub fn canonical_nan(format: Format) -> u64 {
    format.sign_bit() - 1
}

/// The NaN that f64 arithmetic gives: that of the first of `operands` to be one, made quiet.
#[inline(always)]
pub fn propagated_nan<const N: usize>(operands: [f64; N]) -> f64 {
    let mut bits = 0xfff8 << 48;
    for operand in operands.into_iter().rev() {
        bits = if operand.is_nan() { operand.to_bits() } else { bits };
    }
    f64::from_bits(bits | QUIET)
}

pub fn flush(format: Format, bits: u64, ftz: bool) -> u64 {
    if ftz && format.is_subnormal(bits) { bits & format.sign_bit() } else { bits }
}

pub fn clamp(format: Format, bits: u64, clamp: Clamp) -> u64 {
    match clamp {
        Clamp::Saturate if format.is_nan(bits) || format.is_negative(bits) => 0,
        Clamp::Saturate => bits.min(format.nearest(1.0)),
        Clamp::Relu if format.is_negative(bits) && !format.is_nan(bits) => 0,
        _ => bits,
    }
}

pub fn arithmetic(op: FloatOp, [a, b, c, _]: [u64; 4]) -> u64 {
    let half = |shift: u32| element(op, [a, b, c].map(|bits| bits >> shift & op.ty.format.mask())) << shift;
    if op.ty.packed { half(0) | half(op.ty.format.width()) } else { half(0) }
}

fn element(op: FloatOp, sources: [u64; 3]) -> u64 {
    let format = op.ty.format;
    let [a, b, c] = sources.map(|bits| flush(format, bits, op.ftz));
    let [x, y, z] = [a, b, c].map(|bits| format.to_f64(bits));
    let target = Target { format, rounding: op.rounding, flushes: op.ftz };
    let signed = |value: f64, negated: bool| if negated { -value } else { value };
    let result = match op.kind {
        FloatKind::Add => soft::add(x, y, target),
        FloatKind::Sub => soft::add(x, -y, target),
        FloatKind::Mul => soft::mul(x, y, target),
        FloatKind::Fma => soft::fma(x, y, z, target),
        FloatKind::Fused { negate_product, negate_addend, .. } => {
            soft::fma(signed(x, negate_product), y, signed(z, negate_addend), target)
        }
        FloatKind::ScaledMul { exponent, .. } => soft::mul(ldexp(x, exponent.into()), y, target),
        FloatKind::Div => soft::div(x, y, target),
        FloatKind::Rcp => soft::div(1.0, x, target),
        FloatKind::Sqrt => soft::sqrt(x, target),
        FloatKind::Neg => a ^ format.sign_bit(),
        FloatKind::Abs => format.magnitude(a),
        FloatKind::CopySign => return a & format.sign_bit() | format.magnitude(b),
        FloatKind::Min(options) => extremum(format, a, b, options, Ordering::Less),
        FloatKind::Max(options) => extremum(format, a, b, options, Ordering::Greater),
        FloatKind::Rsqrt
        | FloatKind::Ex2
        | FloatKind::Lg2
        | FloatKind::Sin
        | FloatKind::Cos
        | FloatKind::Tanh => {
            unreachable!("the decoder takes these only with .approx")
        }
    };
    let result = match (format.is_nan(result), format, op.kind) {
        (false, ..) => result,
        (true, Format::F64, FloatKind::Div) => propagated_nan([x, y]).to_bits(),
        (true, Format::F64, _) => propagated_nan([y, z, x]).to_bits(),
        (true, ..) => canonical_nan(format),
    };
    clamp(format, result, op.clamp)
}

fn extremum(format: Format, a: u64, b: u64, options: Extremum, wanted: Ordering) -> u64 {
    let sign = if options.xor_sign { (a ^ b) & format.sign_bit() } else { 0 };
    let [a, b] = [a, b].map(|bits| if options.xor_sign { format.magnitude(bits) } else { bits });
    sign | match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if format.rank(a).cmp(&format.rank(b)) == wanted => a,
        (false, false) => b,
        (false, true) if !options.keeps_nan => a,
        (true, false) if !options.keeps_nan => b,
        _ => format.nan(),
    }
}

/// Compares the lowest elements of `a` and `b`, which may be integers too.
pub fn compare(comparison: Condition, a: u64, b: u64) -> bool {
    let format = comparison.ty.format;
    let [a, b] = [a, b].map(|bits| flush(format, bits & format.mask(), comparison.ftz));
    let order = match format.is_float() {
        true => format.to_f64(a).partial_cmp(&format.to_f64(b)),
        false => Some(format.rank(a).cmp(&format.rank(b))),
    };
    match order {
        Some(Ordering::Less) => comparison.less,
        Some(Ordering::Equal) => comparison.equal,
        Some(Ordering::Greater) => comparison.greater,
        None => comparison.unordered,
    }
}

pub fn is_in(class: Class, format: Format, bits: u64) -> bool {
    match class {
        Class::Finite => format.is_finite(bits),
        Class::Infinite => format.is_infinite(bits),
        Class::Number => !format.is_nan(bits),
        Class::NotANumber => format.is_nan(bits),
        // PTX counts the zeros as normal.
        Class::Normal => format.is_finite(bits) && !format.is_subnormal(bits),
        Class::Subnormal => format.is_subnormal(bits),
    }
}
