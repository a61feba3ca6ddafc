//! Sines of large phases, reduced exactly in integers. `kernels/sweep/wave.cuh` mirrors the evaluation.
//!
//! A phase is kept in turns, as a 64-bit fraction: whole turns fall off the top.

use std::f64::consts::PI;

use rug::float::Constant;
use rug::{Float, Integer};

use crate::judge::{Enclosure, binade, power_of_two};

/// Bits enough to reduce the largest f64.
pub const PRECISION: u32 = 1400;

/// The words of a wave's table: three that describe it, then two for each f64 exponent.
pub const OFFSET: usize = 0;
pub const IS_EXACT: usize = 1;
pub const HALF_TURNS_PER_UNIT: usize = 2;
pub const FRACTIONS: usize = 3;

/// How far a phase that was cut to 64 bits can be off, in half turns.
pub const PHASE_ERROR: f64 = power_of_two(-61);

/// The Taylor coefficients of sin(pi r) / r in r^2, from the highest: (-1)^k pi^(2k+1) / (2k+1)!.
const SINE: [f64; 11] = {
    let mut terms = [PI; 11];
    let mut k = 1;
    while k < 11 {
        terms[10 - k] = -terms[11 - k] * (PI * PI) / (2 * k * (2 * k + 1)) as f64;
        k += 1;
    }
    terms
};

/// A fraction in [0, 1) of 256 bits, the least significant word first.
type Wide = [u64; 4];

/// `radians` in turns, and whether that is a short binary fraction, as it is for pi.
fn turns(radians: &Float) -> (Float, bool) {
    let turns = Float::with_val(PRECISION, radians / Float::with_val(PRECISION, Constant::Pi)) / 2u32;
    let short = Float::with_val(32, &turns);
    let is_short = Float::with_val(PRECISION - 100, &turns) == short;
    (if is_short { short } else { turns }, is_short)
}

/// The low `N` words of floor(x * 2^shift).
fn words<const N: usize>(x: &Float, shift: i32) -> [u64; N] {
    let (significand, exponent) = x.to_integer_exp().unwrap_or_default();
    let scaled: Integer = (significand << (exponent + shift)).keep_bits(64 * N as u32);
    let mut words = [0; N];
    scaled.write_digits(&mut words, rug::integer::Order::Lsf);
    words
}

/// The table for sin(`frequency` * u + `offset`).
pub fn table(frequency: &Float, offset: &Float) -> Vec<u64> {
    let ((rate, rate_is_short), (offset, offset_is_short)) = (turns(frequency), turns(offset));
    let is_exact = rate_is_short && offset_is_short && binade(rate.to_f64()).abs() < 16;
    let mut table = vec![words::<1>(&offset, 64)[0], is_exact.into(), (2.0 * rate.to_f64()).to_bits()];
    table.extend((0..2048).flat_map(|field| words::<2>(&rate, field - 1075 + 128)));
    table
}

/// The table for Airy's wave: the turns in (2/3) radian.
pub fn airy_table() -> Vec<u64> {
    words::<4>(&turns(&(Float::with_val(PRECISION, 2) / 3u32)).0, 256).to_vec()
}

#[inline(always)]
fn sine_of_half_turns(r: f64) -> f64 {
    let square = r * r;
    let mut sum = SINE[0];
    for &term in &SINE[1..] {
        sum = sum.mul_add(square, term);
    }
    r * sum
}

/// A phase as half turns from the nearest zero of the sine, and the sign bit of the sine's slope there.
#[inline(always)]
fn reduce(phase: u64) -> (f64, u64) {
    ((phase << 1) as i64 as f64 * power_of_two(-64), phase.wrapping_add(1 << 62) & 1 << 63)
}

/// The sine of a [reduced](reduce) phase plus `lag`. The lag is small, and in half turns like `doubt`, the
/// error of the phase.
#[inline(always)]
fn sine((rest, sign): (f64, u64), lag: Enclosure, doubt: f64) -> Enclosure {
    let rest = rest + lag.middle();
    let doubt = doubt + (lag.high - lag.low) + lag.high.abs() * power_of_two(-50);
    let value = f64::from_bits(sine_of_half_turns(rest).to_bits() ^ sign);
    let radius = value.abs().mul_add(power_of_two(-49), 4.0 * doubt);
    let (low, high) = (value - radius, value + radius);
    Enclosure { low: if low > -1.0 { low } else { -1.0 }, high: if high < 1.0 { high } else { 1.0 } }
}

#[inline(always)]
fn is_small(table: &[u64], u: f64) -> bool {
    (u * f64::from_bits(table[HALF_TURNS_PER_UNIT])).abs() < power_of_two(-4)
}

/// The turns in one last place of `u`, modulo 1.
#[inline(always)]
fn turns_per_place(table: &[u64], u: f64) -> u128 {
    let place = FRACTIONS + 2 * (binade(u) + 1023) as usize;
    u128::from(table[place + 1]) << 64 | u128::from(table[place])
}

/// The phase at `u`, and the bits below it.
#[inline(always)]
fn phase(offset: u64, turns_per_place: u128, u: f64) -> (u64, u64) {
    let product = turns_per_place.wrapping_mul((u.to_bits() & ((1 << 52) - 1) | 1 << 52).into());
    let size = (product >> 64) as u64;
    (offset.wrapping_add(if u.is_sign_negative() { size.wrapping_neg() } else { size }), product as u64)
}

/// sin(frequency * u + offset + pi * lag), for the frequency and offset of `table`.
#[inline(always)]
pub fn evaluate(table: &[u64], u: Enclosure, lag: Enclosure) -> Enclosure {
    if u.low.is_infinite() || u.high.is_infinite() {
        return if u.is_point() { Enclosure::NAN } else { Enclosure::UNKNOWN };
    }
    let rate = f64::from_bits(table[HALF_TURNS_PER_UNIT]);
    if is_small(table, u.low) && is_small(table, u.high) && table[OFFSET] == 0 {
        // A fixed-point phase would lose the relative accuracy of a small result.
        let r = u.times(Enclosure::point(rate));
        let ends = Enclosure { low: sine_of_half_turns(r.low), high: sine_of_half_turns(r.high) };
        return ends.times(Enclosure::around(1.0, power_of_two(-49)));
    }
    let (phase, below) = phase(table[OFFSET], turns_per_place(table, u.low), u.low);
    let is_exact = table[IS_EXACT] != 0 && below == 0 && binade(u.low) > -16;
    let doubt = (u.high - u.low).mul_add(rate.abs(), if is_exact { 0.0 } else { PHASE_ERROR });
    let value = sine(reduce(phase), lag, doubt);
    if value.is_limit() { Enclosure::ANY_ZERO } else { value }
}

/// Does what [`evaluate`] does, in loops that vectorize, if the `u` are exact, large and in one binade.
#[inline(always)]
pub fn evaluate_binade(
    table: &[u64],
    u: &[Enclosure],
    lags: &[Enclosure],
    results: &mut [Enclosure],
) -> bool {
    let first = u[0].low;
    let strays =
        |u: &Enclosure| (u.low.to_bits() ^ first.to_bits()) >> 52 | (u.low.to_bits() ^ u.high.to_bits());
    let is_even = u.iter().fold(0, |bits, u| bits | strays(u)) == 0 && first.is_normal();
    let lags_are_known = lags.iter().fold(true, |all, lag| all & (lag.high - lag.low < 1.0));
    if !is_even || !lags_are_known || table[IS_EXACT] != 0 || is_small(table, first / 2.0) {
        return false;
    }
    let (offset, turns) = (table[OFFSET], turns_per_place(table, first));
    // The results hold the reduced phases in between.
    for (result, u) in results.iter_mut().zip(u) {
        let (rest, sign) = reduce(phase(offset, turns, u.low).0);
        *result = Enclosure { low: rest, high: f64::from_bits(sign) };
    }
    for (result, &lag) in results.iter_mut().zip(lags) {
        *result = sine((result.low, result.high.to_bits()), lag, PHASE_ERROR);
    }
    true
}

/// The upper half of a product, a few units low.
#[inline(always)]
fn multiply(a: Wide, b: Wide) -> Wide {
    let (mut product, mut carry) = ([0; 4], 0u128);
    for column in 3..7 {
        let (mut sum, mut next) = (carry, 0);
        for row in column - 3..4 {
            let term = u128::from(a[row]) * u128::from(b[column - row]);
            sum += u128::from(term as u64);
            next += term >> 64;
        }
        if column > 3 {
            product[column - 4] = sum as u64;
        }
        carry = next + (sum >> 64);
    }
    product[3] = carry as u64;
    product
}

#[inline(always)]
fn add(a: Wide, b: Wide, carry: u64) -> Wide {
    let mut sum = u128::from(carry) << 64;
    std::array::from_fn(|word| {
        sum = (sum >> 64) + u128::from(a[word]) + u128::from(b[word]);
        sum as u64
    })
}

/// sin((2/3) u^(3/2) + pi/4 + pi * lag), for an exact `u` from 16 to 2^128.
#[inline(always)]
pub fn evaluate_airy(table: &[u64], u: Enclosure, lag: Enclosure) -> Enclosure {
    if !u.is_point() || !(16.0..power_of_two(128)).contains(&u.low) {
        return Enclosure::UNKNOWN;
    }
    // u = a * 4^half with a in [1/4, 1), so the phase is a * sqrt(a) * table * 8^half.
    let half = binade(u.low) / 2 + 1;
    let a = u.low * power_of_two(-2 * half);
    let wide = |x: f64| [0, 0, 0, (x * power_of_two(64)) as u64];
    // Starting low with a low slope keeps each residual positive. A step gains over 49 bits.
    let mut root = wide(a.sqrt() * (1.0 - power_of_two(-52)));
    let slope = wide(0.5 / a.sqrt() * (1.0 - power_of_two(-51)));
    let steps = ((3 * half + 62) / 49).min(4);
    for _ in 0..steps {
        let residual = add(wide(a), multiply(root, root).map(|word| !word), 1);
        root = add(root, multiply(residual, slope), 0);
    }
    let turns = multiply(multiply(root, wide(a)), [table[0], table[1], table[2], table[3]]);
    let shift = (192 - 3 * half) as usize;
    let window = u128::from(turns[shift / 64 + 1]) << 64 | u128::from(turns[shift / 64]);
    let doubt = power_of_two(-60) + power_of_two(3 * half - 49 * (steps + 1) - 2);
    sine(reduce(((window >> (shift % 64)) as u64).wrapping_add(1 << 61)), lag, doubt)
}
