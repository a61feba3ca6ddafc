//! Rounding to whole numbers, remainders, and the transfer of a sign.

use rug::Float;

use super::function::Function;
use crate::oracle::real::Real;

/// Ties, and where f16, bf16, f32 and f64 run out of fraction bits and integers out of range.
const WHOLE: &[f64] = &[
    0.0,
    0.5,
    1.0,
    1.5,
    2.5,
    (1u64 << 7) as f64,
    (1u64 << 10) as f64,
    (1u64 << 22) as f64,
    (1u64 << 23) as f64,
    (1u64 << 31) as f64,
    (1u64 << 51) as f64,
    (1u64 << 52) as f64,
    (1u64 << 63) as f64,
];

const LEVEL: &[&str] = &["where(x == x, 0, x)"];

pub const FUNCTIONS: &[Function] = &[
    stairs("floor", "The greatest integer not above x", floor),
    stairs("ceil", "The least integer not below x", |x| -floor(&-x)),
    stairs("trunc", "x without its fraction", trunc),
    stairs("rint", "The nearest integer, with ties to even", rint),
    stairs("round", "rint(x), as in PyTorch and NumPy", rint),
    stairs("round_away", "The nearest integer, with ties away from zero: C's round", |x| {
        by_size(x, |size| floor(&(size + 0.5)))
    }),
    Function::binary("fmod", "x - y trunc(x / y), which has the sign of x", fmod)
        .mirrored_marks(&[0.0, 1.0, 1.5, 3.0])
        .y_marks(&[-1.5, -1.0, 0.0, 1.0, 1.5])
        .slopes(&["where(x == x, 1, x)", "-trunc(x / y)"]),
    Function::binary("remainder", "x - y floor(x / y), which has the sign of y, as in PyTorch", remainder)
        .mirrored_marks(&[0.0, 1.0, 1.5, 3.0])
        .y_marks(&[-1.5, -1.0, 0.0, 1.0, 1.5])
        .slopes(&["where(x == x, 1, x)", "-floor(x / y)"]),
    Function::binary("copysign", "The size of x with the sign of y", copysign)
        .marks(&[0.0])
        .y_marks(&[0.0])
        .seeing_nan()
        .setting_sign()
        .without_arithmetic()
        .slopes(&["sign(x) * copysign(1, y)", "where(x == x, 0, x)"]),
];

const fn stairs(name: &'static str, definition: &'static str, evaluate: fn(&Real) -> Real) -> Function {
    Function::unary(name, definition, evaluate).mirrored_marks(WHOLE).without_arithmetic().slopes(LEVEL)
}

fn floor(x: &Real) -> Real {
    let (lo, hi) = x.ends();
    let (lo, hi) = (lo.view(), hi.view());
    let least = Real::exact(Float::with_val(lo.prec(), lo.floor_ref()), x.effort());
    let past_most = Real::exact(Float::with_val(hi.prec(), hi.ceil_ref()), x.effort());
    if x.is_exact() || &past_most - &least == 1.0 {
        least
    } else if x.exponent() > i32::try_from(x.precision()).unwrap_or(i32::MAX) / 2 {
        // Among numbers this large, a step or two may well be too little to matter.
        (x - 0.5).widened(0)
    } else {
        x.undecided()
    }
}

/// Applies `round` to the size of `x`, and gives the result its sign, even if it is zero.
fn by_size(x: &Real, round: impl Fn(&Real) -> Real) -> Real {
    x.sign_bit().map_or_else(|| x.undecided(), |negative| round(&x.abs()).negated_if(negative))
}

fn trunc(x: &Real) -> Real {
    by_size(x, floor)
}

fn rint(x: &Real) -> Real {
    if !x.is_exact() {
        // An open interval that holds no tie rounds as any rule for ties has it.
        return by_size(x, |size| floor(&(size + 0.5)));
    }
    let value = x.ends().0.view();
    Real::exact(Float::with_val(value.prec(), value.round_even_ref()), x.effort())
}

fn fmod(x: &Real, y: &Real) -> Real {
    if x.is_infinite() || y.is_zero() {
        x.nan()
    } else if y.is_infinite() {
        x.clone()
    } else if x.is_exact() && y.is_exact() {
        // A remainder needs no more bits than the longer operand has.
        let (a, b) = (x.ends().0.view(), y.ends().0.view());
        Real::exact(Float::with_val(a.prec().max(b.prec()), &*a % &*b), x.effort())
    } else {
        let rest = x - y * trunc(&(x / y));
        if rest.is_zero() { copysign(&rest, x) } else { rest }
    }
}

/// A zero has the sign of x in PyTorch and that of y in NumPy, so either passes.
fn remainder(x: &Real, y: &Real) -> Real {
    let rest = fmod(x, y);
    match rest.sign_bit().zip(y.sign_bit()) {
        _ if rest.is_zero() || rest.is_nan() => rest.either_zero(),
        Some((ours, theirs)) if ours == theirs => rest,
        Some(_) => rest + y,
        None => x.undecided(),
    }
}

fn copysign(x: &Real, y: &Real) -> Real {
    let size = if x.is_zero() { x.like(0.0) } else { x.abs() };
    y.sign_bit().map_or_else(|| x.undecided(), |negative| size.negated_if(negative))
}
