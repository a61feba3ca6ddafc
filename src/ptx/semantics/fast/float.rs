//! f32 and f64 arithmetic on the host's floating-point unit.

use std::hint::select_unpredictable as choose;

use super::super::float::propagated_nan;
use super::super::lanes::{Function, binary, shortcut, ternary, unary};
use crate::format::Format;
use crate::ptx::{Accuracy, Clamp, Extremum, FloatKind, FloatOp, Rounding};

const SIGN: u32 = 1 << 31;
const CANONICAL_NAN: f32 = f32::from_bits(!SIGN);
const PLAIN: Extremum = Extremum { keeps_nan: false, xor_sign: false };

pub fn function(op: FloatOp) -> Option<Function> {
    if op.accuracy == Accuracy::Bitwise {
        let (kept, flipped) = if op.kind == FloatKind::Abs { (!SIGN, 0) } else { (u32::MAX, SIGN) };
        return Some(unary(move |a: u32| a & kept ^ flipped));
    }
    if !matches!(op.accuracy, Accuracy::Rounded | Accuracy::Bare) || op.clamp != Clamp::None {
        return None;
    }
    match (op.ty.format, op.rounding, op.ftz) {
        (Format::F32, Rounding::NearestEven, false) => single::<false>(op.kind),
        (Format::F32, Rounding::NearestEven, true) => single::<true>(op.kind),
        (Format::F32, _, false) => directed::<false>(op),
        (Format::F32, _, true) => directed::<true>(op),
        (Format::F64, Rounding::NearestEven, false) => double(op.kind),
        _ => None,
    }
}

#[inline(always)]
pub fn flush<const FTZ: bool>(x: f32) -> f32 {
    choose(FTZ & (x.abs() < f32::MIN_POSITIVE), f32::from_bits(x.to_bits() & SIGN), x)
}

#[inline(always)]
pub fn canonical(x: f32) -> f32 {
    choose(x.is_nan(), CANONICAL_NAN, x)
}

/// A result that may have been rounded up from below the normal range. Twice the result is rounded with
/// full precision there, which is how the hardware decides what to flush.
#[inline(always)]
fn finish<const FTZ: bool>(result: f32, twice: f32) -> f32 {
    let is_tiny = FTZ & (twice.abs() < 2.0 * f32::MIN_POSITIVE);
    canonical(choose(is_tiny, f32::from_bits(result.to_bits() & SIGN), flush::<FTZ>(result)))
}

#[inline(always)]
fn fma<const FTZ: bool>(a: f32, b: f32, c: f32) -> f32 {
    let (a, b, c) = (flush::<FTZ>(a), flush::<FTZ>(b), flush::<FTZ>(c));
    finish::<FTZ>(a.mul_add(b, c), (a + a).mul_add(b, c + c))
}

fn single<const FTZ: bool>(kind: FloatKind) -> Option<Function> {
    let read = flush::<FTZ>;
    let divide = move |a: f32, b: f32| finish::<FTZ>(read(a) / read(b), (read(a) + read(a)) / read(b));
    Some(match kind {
        FloatKind::Add => binary(move |a, b| canonical(read(read(a) + read(b)))),
        FloatKind::Sub => binary(move |a, b| canonical(read(read(a) - read(b)))),
        FloatKind::Mul => binary(move |a, b| finish::<FTZ>(read(a) * read(b), (read(a) + read(a)) * read(b))),
        FloatKind::Fma | FloatKind::Fused { negate_product: false, negate_addend: false, .. } => {
            ternary(fma::<FTZ>)
        }
        FloatKind::Fused { negate_product, negate_addend, .. } => {
            let [product, addend] = [negate_product, negate_addend].map(|negated| u32::from(negated) << 31);
            ternary(move |a: u32, b, c: u32| {
                fma::<FTZ>(f32::from_bits(a ^ product), b, f32::from_bits(c ^ addend))
            })
        }
        FloatKind::ScaledMul { exponent, .. } => {
            let scale = 2f64.powi(exponent.into());
            binary(move |a, b| {
                let exact = f64::from(read(a)) * f64::from(read(b)) * scale;
                finish::<FTZ>(exact as f32, (exact + exact) as f32)
            })
        }
        FloatKind::Div => binary(divide),
        FloatKind::Rcp => unary(move |a| divide(1.0, a)),
        // The compiler would take `canonical(x.sqrt())` to be the same as `x.sqrt()`.
        FloatKind::Sqrt => {
            unary(move |a| choose(read(a) >= 0.0, read(a).abs().sqrt().copysign(a), CANONICAL_NAN))
        }
        FloatKind::Neg => unary(move |a| canonical(-read(a))),
        FloatKind::Abs => unary(move |a| canonical(read(a).abs())),
        FloatKind::CopySign => binary(|a: u32, b: u32| a & SIGN | b & !SIGN),
        FloatKind::Min(PLAIN) => binary(move |a, b| canonical(least(read(a), read(b)))),
        FloatKind::Max(PLAIN) => binary(move |a, b| canonical(-least(-read(a), -read(b)))),
        FloatKind::Min(options) | FloatKind::Max(options) => {
            let is_max = matches!(kind, FloatKind::Max(_));
            binary(move |a, b| canonical(extremum(options, is_max, read(a), read(b))))
        }
        _ => return None,
    })
}

#[inline(always)]
pub fn extremum(options: Extremum, is_max: bool, a: f32, b: f32) -> f32 {
    let (flip, joint_sign) = (u32::from(is_max) << 31, u32::from(options.xor_sign) << 31);
    let prepare = |x: f32| f32::from_bits(x.to_bits() & !joint_sign ^ flip);
    let chosen = least(prepare(a), prepare(b)).to_bits() ^ flip | (a.to_bits() ^ b.to_bits()) & joint_sign;
    choose(options.keeps_nan & (a.is_nan() | b.is_nan()), CANONICAL_NAN, f32::from_bits(chosen))
}

/// The lesser number, where -0 is less than +0.
#[inline(always)]
fn least(a: f32, b: f32) -> f32 {
    choose(a == b, f32::from_bits(a.to_bits() | b.to_bits()), choose((a < b) | b.is_nan(), a, b))
}

#[inline(always)]
fn least_double(a: f64, b: f64) -> f64 {
    choose(a == b, f64::from_bits(a.to_bits() | b.to_bits()), choose((a < b) | b.is_nan(), a, b))
}

/// `a * b + c` rounded to odd, from which any narrower rounding is still correct.
#[inline(always)]
pub fn fma_to_odd(a: f32, b: f32, c: f32) -> f64 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let taken = sum - product;
    let lost = (product - (sum - taken)) + (c - taken);
    let is_inexact = u64::from(lost.abs() > 0.0);
    let overshot = (sum.to_bits() ^ lost.to_bits()) >> 63 & is_inexact;
    f64::from_bits(sum.to_bits().wrapping_sub(overshot) | is_inexact)
}

/// The other rounding modes. Rounding down is rounding up with the signs changed, zeros included.
fn directed<const FTZ: bool>(op: FloatOp) -> Option<Function> {
    let flip = if op.rounding == Rounding::Down { SIGN } else { 0 };
    let can_grow = op.rounding != Rounding::TowardZero;
    let flipped = move |x: f32| f32::from_bits(x.to_bits() ^ flip);
    let fma = move |a: f32, b: f32, c: f32| {
        let exact = fma_to_odd(flipped(flush::<FTZ>(a)), flush::<FTZ>(b), flipped(flush::<FTZ>(c)));
        let near = exact as f32;
        let (size, near_size) = (exact.abs(), f64::from(near).abs());
        let outward = can_grow & (exact > 0.0);
        let step =
            u32::from(outward & (near_size < size)).wrapping_sub(u32::from(!outward & (near_size > size)));
        let result = f32::from_bits(near.to_bits().wrapping_add(step));
        // Only what lies above this rounds up to the least normal number at full precision.
        let is_tiny = FTZ & (size <= f64::from(f32::MIN_POSITIVE) * (1.0 - f64::from(f32::EPSILON) / 2.0));
        canonical(flipped(choose(is_tiny, f32::from_bits(result.to_bits() & SIGN), flush::<FTZ>(result))))
    };
    Some(match op.kind {
        FloatKind::Add => binary(move |a, b| fma(a, 1.0, b)),
        FloatKind::Mul => binary(move |a, b| fma(a, b, flipped(-0.0))),
        FloatKind::Fma => shortcut::<f32>(near_addend::<FTZ>(op.rounding), ternary(fma)),
        _ => return None,
    })
}

/// A directed `fma` whose result is within a factor of two of a large addend, which is how `expf` rounds to a
/// whole number. Their difference is then exact, so a second `fma` tells which way the first one rounded.
fn near_addend<const FTZ: bool>(rounding: Rounding) -> Function {
    let (side, step) = if rounding == Rounding::Up { (1.0, 1) } else { (-1.0, u32::MAX) };
    ternary(move |a: f32, b: f32, c: f32| {
        let a = flush::<FTZ>(a);
        let near = a.mul_add(b, c);
        let fell_short = a.mul_add(b, c - near) * side > 0.0;
        // With b and c at least 1, what the second `fma` gives cannot underflow to zero.
        let applies =
            (b.abs() >= 1.0) & (c >= 1.0) & (near < c + c) & (near + near > c) & (c < f32::MAX / 4.0);
        choose(applies, f32::from_bits(near.to_bits().wrapping_add(choose(fell_short, step, 0))), f32::NAN)
    })
}

#[inline(always)]
pub fn or_nan<const N: usize>(result: f64, operands: [f64; N]) -> f64 {
    choose(result.is_nan(), propagated_nan(operands), result)
}

/// Picking the right NaN costs more than the arithmetic, so it is done only when one turns up.
fn two_doubles(function: impl Fn(f64, f64) -> f64 + Copy + Send + Sync + 'static) -> Function {
    shortcut::<f64>(binary(function), binary(move |a, b| or_nan(function(a, b), [b, a])))
}

fn three_doubles(function: impl Fn(f64, f64, f64) -> f64 + Copy + Send + Sync + 'static) -> Function {
    shortcut::<f64>(ternary(function), ternary(move |a, b, c| or_nan(function(a, b, c), [b, c, a])))
}

fn double(kind: FloatKind) -> Option<Function> {
    Some(match kind {
        FloatKind::Add => two_doubles(|a, b| a + b),
        FloatKind::Sub => two_doubles(|a, b| a - b),
        FloatKind::Mul => two_doubles(|a, b| a * b),
        FloatKind::Fma => three_doubles(f64::mul_add),
        FloatKind::Fused { negate_product, negate_addend, .. } => {
            let [product, addend] =
                [negate_product, negate_addend].map(|negated| if negated { -1.0 } else { 1.0 });
            three_doubles(move |a, b, c| (a * product).mul_add(b, c * addend))
        }
        FloatKind::Div => binary(|a: f64, b: f64| or_nan(a / b, [a, b])),
        FloatKind::Rcp => unary(|a: f64| or_nan(1.0 / a, [a])),
        FloatKind::Sqrt => unary(|a: f64| or_nan(a.sqrt(), [a])),
        FloatKind::Neg => unary(|a: f64| or_nan(-a, [a])),
        FloatKind::Abs => unary(|a: f64| or_nan(a.abs(), [a])),
        FloatKind::CopySign => binary(|a: f64, b: f64| b.copysign(a)),
        FloatKind::Min(PLAIN) => binary(|a, b| or_nan(least_double(a, b), [b, a])),
        FloatKind::Max(PLAIN) => binary(|a: f64, b: f64| or_nan(-least_double(-a, -b), [b, a])),
        _ => return None,
    })
}
