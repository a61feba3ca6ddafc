//! The operations of the special function unit (`MUFU` in the disassembly) on `f32` bits.
//!
//! All but `tanh` read subnormal inputs as zero and flush subnormal results. Each computes the ordinary
//! result for any input and then selects among it and the special ones, so that loops over them vectorize.

use super::interpolator::{Interpolate, Sum};
use super::reduce::{self, FRACTION, MIN_NORMAL, QUARTER_TURN, SIGN, exponent};
use super::tables;

pub const ONE: u32 = 0x3f80_0000;
pub const INFINITY: u32 = 0x7f80_0000;
/// Every `f32` NaN that the GPU computes has these bits.
pub const NAN: u32 = 0x7fff_ffff;

#[inline(always)]
pub fn is_nan(x: u32) -> bool {
    x & !SIGN > INFINITY
}

#[inline(always)]
pub fn select(condition: bool, if_true: u32, if_false: u32) -> u32 {
    std::hint::select_unpredictable(condition, if_true, if_false)
}

/// `significand·2^(power - 23)`, for a significand in `2^23..=2^24`. Flushes if `power` is -127 or -128.
#[inline(always)]
fn compose(power: i32, significand: u32) -> u32 {
    let bits = (power.wrapping_add(126) << 23).wrapping_add(significand as i32);
    select(bits < MIN_NORMAL as i32, 0, bits as u32)
}

#[inline(always)]
fn power(x: u32) -> i32 {
    exponent(x) as i32 - 127
}

/// `2^24/m` for the significand `m` in `[1, 2)` that has this fraction.
#[inline(always)]
pub fn rcp_significand(fraction: u32, interpolate: impl Interpolate) -> u32 {
    interpolate(&tables::RCP, fraction).truncate(15)
}

/// `2^24/sqrt(m)` for `m` in `[1, 4)`, given by its [`root_position`].
#[inline(always)]
pub fn rsqrt_significand(position: u32, interpolate: impl Interpolate) -> u32 {
    select(position == 0, 1 << 24, interpolate(&tables::RSQRT, position).truncate(16))
}

/// The tables of roots cover two binades: that of even powers, then that of odd ones.
#[inline(always)]
pub fn root_position(power: i32, fraction: u32) -> u32 {
    (power as u32 & 1) << 23 | fraction
}

#[inline(always)]
pub fn rcp(x: u32, interpolate: impl Interpolate) -> u32 {
    let result = compose(-1 - power(x), rcp_significand(x & FRACTION, interpolate));
    let result = select(exponent(x) == 0, INFINITY, result);
    select(is_nan(x), NAN, x & SIGN | result)
}

#[inline(always)]
pub fn rsqrt(x: u32, interpolate: impl Interpolate) -> u32 {
    let significand = rsqrt_significand(root_position(power(x), x & FRACTION), interpolate);
    let result = select(x == INFINITY, 0, compose(-1 - (power(x) >> 1), significand));
    select(exponent(x) == 0, x & SIGN | INFINITY, select(x > INFINITY, NAN, result))
}

#[inline(always)]
pub fn sqrt(x: u32, interpolate: impl Interpolate) -> u32 {
    let significand = interpolate(&tables::SQRT, root_position(power(x), x & FRACTION)).truncate(17);
    let result = select(x == INFINITY, INFINITY, compose(power(x) >> 1, significand));
    select(exponent(x) == 0, x & SIGN, select(x > INFINITY, NAN, result))
}

#[inline(always)]
pub fn ex2(x: u32, interpolate: impl Interpolate) -> u32 {
    let truncated = reduce::exponent_in_fixed_point(x);
    // The unit negates by ones' complement, except that whole numbers stay whole.
    let has_fraction = truncated as u32 & FRACTION != 0;
    let fixed = truncated.wrapping_sub(i32::from((truncated < 0) & has_fraction));
    let significand = interpolate(&tables::EX2, fixed as u32 & FRACTION).truncate(16);
    select(is_nan(x), NAN, compose(fixed >> 23, significand))
}

#[inline(always)]
pub fn lg2(x: u32, interpolate: impl Interpolate) -> u32 {
    let Sum { high, low } = interpolate(&tables::LG2, x & FRACTION);
    // The unit joins the power and 36 fraction bits, and takes the magnitude by ones' complement.
    let flip = power(x) >> 31;
    let fraction = Sum { high: (high ^ flip as u32) & 0x3ff_ffff, low: (low ^ flip as u16) & 0x1ff8 };
    let magnitude = fraction.to_f32((power(x) ^ flip) as u32);
    let result = select(x == ONE, 0, flip as u32 & SIGN | magnitude);
    let result = select(x == INFINITY, INFINITY, result);
    select(exponent(x) == 0, SIGN | INFINITY, select(x > INFINITY, NAN, result))
}

#[inline(always)]
fn sine_of_angle(angle: u32, interpolate: impl Interpolate) -> u32 {
    let magnitude = interpolate(&tables::SIN, reduce::sine_position(angle)).to_f32(0);
    select(angle & (2 * QUARTER_TURN) == 0, 0, SIGN) | magnitude
}

/// Includes the multiplication by `1/2π` that the assembler puts first, as does [`cos`].
#[inline(always)]
pub fn sin(x: u32, interpolate: impl Interpolate) -> u32 {
    select(exponent(x) == 0xff, NAN, x & SIGN ^ sine_of_angle(reduce::angle(x), interpolate))
}

#[inline(always)]
pub fn cos(x: u32, interpolate: impl Interpolate) -> u32 {
    select(exponent(x) == 0xff, NAN, sine_of_angle(reduce::angle(x).wrapping_add(QUARTER_TURN), interpolate))
}

#[inline(always)]
pub fn tanh(x: u32, interpolate: impl Interpolate) -> u32 {
    let magnitude = x & !SIGN;
    let sum = interpolate(&tables::TANH, reduce::tanh_position(x));
    let result = sum.to_f32(0).wrapping_add((39 - reduce::tanh_scale(x)) << 23);
    let result = select(magnitude < reduce::TANH_START.to_bits(), magnitude, result);
    let result = select(magnitude >= reduce::TANH_END.to_bits(), ONE, result);
    select(is_nan(x), NAN, x & SIGN | result)
}
