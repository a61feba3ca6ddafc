//! The `f32` instructions that the assembler expands into short sequences around the unit.
//!
//! Forms without `.ftz` scale subnormals into the unit's range. Where the GPU skips a multiplication,
//! these multiply by 1, which keeps them free of branches.

use std::hint::select_unpredictable;

use super::interpolator::Interpolate;
use super::reduce::{SIGN, exponent};
use super::unit::{self, NAN, select};

const SUBNORMAL_SCALE: f32 = (1 << 24) as f32;
const SUBNORMAL_SCALE_ROOT: f32 = (1 << 12) as f32;
/// Above `2^126`, a reciprocal is subnormal.
const HUGE: f32 = 1.0 / f32::MIN_POSITIVE;

#[inline(always)]
fn canonical(x: f32) -> u32 {
    select(x.is_nan(), NAN, x.to_bits())
}

#[inline(always)]
fn multiply(x: u32, factor: f32) -> u32 {
    canonical(f32::from_bits(x) * factor)
}

#[inline(always)]
fn flush(x: u32) -> u32 {
    select(exponent(x) == 0, x & SIGN, x)
}

/// A product is flushed if it is subnormal once rounded to a full 24 bits, which doubling keeps.
#[inline(always)]
fn multiply_ftz(x: u32, factor: f32) -> u32 {
    let product = multiply(flush(x), factor);
    let doubled = f32::from_bits(flush(x)) * (2.0 * factor);
    select(doubled.abs() < 2.0 * f32::MIN_POSITIVE, product & SIGN, product)
}

#[inline(always)]
fn if_subnormal(x: u32, factor: f32) -> f32 {
    select_unpredictable(exponent(x) == 0, factor, 1.0)
}

#[inline(always)]
fn quarter_if_huge(x: u32) -> f32 {
    select_unpredictable(f32::from_bits(x).abs() > HUGE, 0.25, 1.0)
}

/// The factor that makes both `x` and its reciprocal normal.
#[inline(always)]
fn reciprocal_scale(x: u32) -> f32 {
    select_unpredictable(exponent(x) == 0, SUBNORMAL_SCALE, quarter_if_huge(x))
}

#[inline(always)]
pub fn ex2(x: u32, interpolate: impl Interpolate) -> u32 {
    let underflows = f32::from_bits(x) < -126.0;
    let halved = f32::from_bits(x) * select_unpredictable(underflows, 0.5, 1.0);
    let result = unit::ex2(halved.to_bits(), interpolate);
    multiply(result, select_unpredictable(underflows, f32::from_bits(result), 1.0))
}

#[inline(always)]
pub fn lg2(x: u32, interpolate: impl Interpolate) -> u32 {
    let result = unit::lg2(multiply(x, if_subnormal(x, SUBNORMAL_SCALE)), interpolate);
    select(exponent(x) == 0, canonical(f32::from_bits(result) - 24.0), result)
}

#[inline(always)]
pub fn rcp(x: u32, interpolate: impl Interpolate) -> u32 {
    let scale = reciprocal_scale(x);
    multiply(unit::rcp(multiply(x, scale), interpolate), scale)
}

#[inline(always)]
pub fn rsqrt(x: u32, interpolate: impl Interpolate) -> u32 {
    let result = unit::rsqrt(multiply(x, if_subnormal(x, SUBNORMAL_SCALE)), interpolate);
    multiply(result, if_subnormal(x, SUBNORMAL_SCALE_ROOT))
}

#[inline(always)]
pub fn sqrt(x: u32, interpolate: impl Interpolate) -> u32 {
    let result = unit::sqrt(multiply(x, if_subnormal(x, SUBNORMAL_SCALE)), interpolate);
    multiply(result, if_subnormal(x, 1.0 / SUBNORMAL_SCALE_ROOT))
}

#[inline(always)]
fn divide_scaled(dividend: u32, divisor: u32, scale: f32, interpolate: impl Interpolate) -> u32 {
    let reciprocal = unit::rcp(multiply(divisor, scale), interpolate);
    multiply(multiply(dividend, scale), f32::from_bits(reciprocal))
}

#[inline(always)]
pub fn div_approx(dividend: u32, divisor: u32, interpolate: impl Interpolate) -> u32 {
    divide_scaled(dividend, divisor, if_subnormal(divisor, SUBNORMAL_SCALE), interpolate)
}

#[inline(always)]
pub fn div_full(dividend: u32, divisor: u32, interpolate: impl Interpolate) -> u32 {
    divide_scaled(dividend, divisor, reciprocal_scale(divisor), interpolate)
}

#[inline(always)]
pub fn div_approx_ftz(dividend: u32, divisor: u32, interpolate: impl Interpolate) -> u32 {
    multiply_ftz(dividend, f32::from_bits(unit::rcp(divisor, interpolate)))
}

#[inline(always)]
pub fn div_full_ftz(dividend: u32, divisor: u32, interpolate: impl Interpolate) -> u32 {
    let scale = quarter_if_huge(divisor);
    div_approx_ftz(multiply_ftz(dividend, scale), multiply(divisor, scale), interpolate)
}
