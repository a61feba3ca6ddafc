//! f16 and bf16, by way of f32. Its precision is so much greater that a sum or product may be rounded twice.

use std::hint::select_unpredictable as choose;

use super::super::lanes::{Function, ternary};
use super::float::{extremum, fma_to_odd};
use crate::format::Format;
use crate::ptx::{Accuracy, Clamp, FloatKind, FloatOp, Rounding};

const SIGN: u32 = 0x8000;
const NAN: u32 = 0x7fff;
/// The difference between the exponent fields of an f32 and an f16, in an f32's bits.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal f16, in an f32's bits.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

#[inline(always)]
pub fn from_f16(bits: u32) -> f32 {
    let size = (bits & 0x7fff) << 13;
    // A subnormal is made by a subtraction, since multiplying one is slow on many processors.
    let small = f32::from_bits(size | LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
    let normal = size.wrapping_add(choose(size >= 31 << 23, 2 * REBIAS, REBIAS));
    f32::from_bits(choose(size < 1 << 23, small.to_bits(), normal) | (bits & SIGN) << 16)
}

#[inline(always)]
pub fn to_f16(x: f32) -> u32 {
    let size = x.abs().to_bits();
    // Adding a half leaves a subnormal f16's significand in the lowest bits, rounded.
    let small = (x.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal =
        (size.wrapping_sub(REBIAS).wrapping_add(0xfff).wrapping_add(size >> 13 & 1) >> 13).min(0x7c00);
    choose(x.is_nan(), NAN, choose(size < LEAST_NORMAL, small, normal) | x.to_bits() >> 16 & SIGN)
}

#[inline(always)]
pub fn from_bf16(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

#[inline(always)]
pub fn to_bf16(x: f32) -> u32 {
    let bits = x.to_bits();
    choose(x.is_nan(), NAN, bits.wrapping_add(0x7fff).wrapping_add(bits >> 16 & 1) >> 16)
}

/// Rounds to odd, so that a later rounding to 16 bits is still correct.
#[inline(always)]
fn to_odd_f32(x: f64) -> f32 {
    let near = x as f32;
    let (size, near_size) = (x.abs(), f64::from(near).abs());
    f32::from_bits(near.to_bits().wrapping_sub((near_size > size).into()) | u32::from(near_size != size))
}

pub fn function(op: FloatOp) -> Option<Function> {
    let is_exact = matches!(op.accuracy, Accuracy::Rounded | Accuracy::Bare);
    if !is_exact || (op.rounding, op.ftz, op.clamp) != (Rounding::NearestEven, false, Clamp::None) {
        return None;
    }
    match (op.ty.format == Format::F16, op.ty.packed) {
        (true, false) => arithmetic::<true, false>(op.kind),
        (true, true) => arithmetic::<true, true>(op.kind),
        (false, false) => arithmetic::<false, false>(op.kind),
        (false, true) => arithmetic::<false, true>(op.kind),
    }
}

fn arithmetic<const F16: bool, const PACKED: bool>(kind: FloatKind) -> Option<Function> {
    let signed = |x: f32, negated: bool| f32::from_bits(x.to_bits() ^ u32::from(negated) << 31);
    let fma = |negate_product: bool, negate_addend: bool| {
        halves::<F16, PACKED>(move |a, b, c| {
            to_odd_f32(fma_to_odd(signed(a, negate_product), b, signed(c, negate_addend)))
        })
    };
    Some(match kind {
        FloatKind::Add | FloatKind::Sub => {
            let subtracts = kind == FloatKind::Sub;
            halves::<F16, PACKED>(move |a, b, _| a + signed(b, subtracts))
        }
        FloatKind::Mul => halves::<F16, PACKED>(|a, b, _| a * b),
        FloatKind::Fma => fma(false, false),
        FloatKind::Fused { negate_product, negate_addend, .. } => fma(negate_product, negate_addend),
        FloatKind::Neg | FloatKind::Abs => {
            let negates = kind == FloatKind::Neg;
            halves::<F16, PACKED>(move |a, _, _| choose(negates, -a, a.abs()))
        }
        FloatKind::Min(options) | FloatKind::Max(options) => {
            let is_max = matches!(kind, FloatKind::Max(_));
            halves::<F16, PACKED>(move |a, b, _| extremum(options, is_max, a, b))
        }
        _ => return None,
    })
}

fn halves<const F16: bool, const PACKED: bool>(
    function: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static,
) -> Function {
    ternary(
        #[inline(always)]
        move |a: u32, b: u32, c: u32| {
            let lower = half::<F16>(&function, a, b, c);
            if PACKED { half::<F16>(&function, a >> 16, b >> 16, c >> 16) << 16 | lower } else { lower }
        },
    )
}

#[inline(always)]
fn half<const F16: bool>(function: &impl Fn(f32, f32, f32) -> f32, a: u32, b: u32, c: u32) -> u32 {
    match F16 {
        true => to_f16(function(from_f16(a), from_f16(b), from_f16(c))),
        false => to_bf16(function(from_bf16(a), from_bf16(b), from_bf16(c))),
    }
}
