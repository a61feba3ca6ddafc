//! The `f64` instructions. The unit reads only an input's upper word and writes only a result's.

use super::interpolator::Table;
use super::reduce::SIGN;
use super::unit::{self, NAN};

const INFINITY: u32 = 0x7ff0_0000;
const MIN_NORMAL: u32 = 0x0010_0000;
/// An upper word has this many fewer fraction bits than an `f32`.
const MISSING_BITS: u32 = 3;

fn upper_word(x: u64) -> u32 {
    (x >> 32) as u32
}

fn power(upper: u32) -> i32 {
    ((upper & INFINITY) >> 20) as i32 - 1023
}

fn fraction(upper: u32) -> u32 {
    (upper & (MIN_NORMAL - 1)) << MISSING_BITS
}

/// The upper word of `significand·2^(power - 23)`, truncated, or zero if that is subnormal.
fn compose(power: i32, significand: u32) -> u32 {
    let upper = ((power + 1022) << 20) + (significand >> MISSING_BITS) as i32;
    if upper < MIN_NORMAL as i32 { 0 } else { upper as u32 }
}

#[inline]
pub fn rcp_approx_ftz_f64(x: u64) -> u64 {
    let x = upper_word(x);
    let upper = match x & !SIGN {
        ..MIN_NORMAL => x & SIGN | INFINITY,
        MIN_NORMAL..=INFINITY => {
            x & SIGN | compose(-1 - power(x), unit::rcp_significand(fraction(x), Table::interpolate))
        }
        _ => NAN,
    };
    u64::from(upper) << 32
}

#[inline]
pub fn rsqrt_approx_ftz_f64(x: u64) -> u64 {
    let x = upper_word(x);
    let upper = match x {
        _ if x & !SIGN < MIN_NORMAL => x & SIGN | INFINITY,
        ..INFINITY => {
            let position = unit::root_position(power(x), fraction(x));
            compose(-1 - (power(x) >> 1), unit::rsqrt_significand(position, Table::interpolate))
        }
        INFINITY => 0,
        _ => NAN,
    };
    u64::from(upper) << 32
}

/// The assembler expands this into the `.ftz` form and one step of refinement.
#[inline]
pub fn rsqrt_approx_f64(x: u64) -> u64 {
    const QUIET: u64 = 1 << 51;
    const INVALID: u64 = 0xfff8_0000_0000_0000;
    const SUBNORMAL_SCALE_ROOT: f64 = (1 << 27) as f64;

    match f64::from_bits(x) {
        value if value.is_nan() => x | QUIET,
        value if value < 0.0 => INVALID,
        value if value.is_normal() => refined_rsqrt(value).to_bits(),
        value if value.is_subnormal() => {
            let scaled = value * (SUBNORMAL_SCALE_ROOT * SUBNORMAL_SCALE_ROOT);
            (refined_rsqrt(scaled) * SUBNORMAL_SCALE_ROOT).to_bits()
        }
        zero_or_infinity => zero_or_infinity.recip().to_bits(),
    }
}

#[inline]
fn refined_rsqrt(x: f64) -> f64 {
    let seed = f64::from_bits(rsqrt_approx_ftz_f64(x.to_bits()));
    let residual = x.mul_add(-(seed * seed), 1.0);
    residual.mul_add(0.375, 0.5).mul_add(seed * residual, seed)
}
