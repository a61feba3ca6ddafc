//! The floating-point dot product of an H100's tensor cores, for 16 rows at a time.
//!
//! The products of one instruction and its accumulator are aligned to the largest of their exponents, cut
//! towards zero a fixed number of bits below it, and added exactly. A product is not normalized first.
//! All loops here are free of branches, so that each becomes a few vector instructions.

use std::hint::select_unpredictable as choose;

use super::fragment::{Tile, for_each_word, word_of_column};
use crate::format::Format;

/// The exponent of a zero: so low that no product with it is ever the largest.
const NO_EXPONENT: i32 = -1000;
/// Factors with exponents up to this size have products that are normal f32 values in all their bits.
const MODERATE_EXPONENT: i32 = 50;
/// tf32 ignores the low 13 bits of its word.
const TF32_BITS: u32 = !0x1fff;
/// The words in a [`Tile`], and in 16 rows of A.
const TILE: usize = 128;

/// Numbers as `significand * 2^exponent`. An infinity or NaN is its own significand.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Numbers<const N: usize> {
    significand: [f32; N],
    exponent: [i32; N],
    /// Meaningful if the number is moderate.
    value: [f32; N],
}

impl<const N: usize> Numbers<N> {
    const ZEROS: Self = Numbers { significand: [0.0; N], exponent: [0; N], value: [0.0; N] };

    /// Takes element number `part` of each word. Returns whether all are moderate or zero.
    #[inline(always)]
    fn decode(&mut self, format: Format, words: &[u32; N], part: usize, kept_bits: u32) -> bool {
        let (fraction_bits, shift) = (format.precision() - 1, part as u32 * format.width());
        let (sign_bit, max_finite) = (format.sign_bit() as u32, format.max_finite() as u32);
        let infinity = format.infinity().map_or(u32::MAX, |bits| bits as u32);
        let (least, unit) = (format.min_exponent(), power_of_two(-(fraction_bits as i32)));
        let mut extremes = 0u32;
        for (lane, word) in words.iter().enumerate() {
            let bits = (word & kept_bits).wrapping_shr(shift);
            let size = bits & sign_bit.wrapping_sub(1);
            let binade = size.wrapping_shr(fraction_bits).saturating_sub(1);
            let finite = size.wrapping_sub(binade.wrapping_shl(fraction_bits)) as i32 as f32 * unit;
            let magnitude =
                choose(size > max_finite, choose(size == infinity, f32::INFINITY, f32::NAN), finite);
            let significand = choose(bits & sign_bit != 0, -magnitude, magnitude);
            let exponent = (binade as i32).wrapping_add(least);
            extremes |=
                u32::from((size > max_finite) | (size != 0) & (exponent.wrapping_abs() > MODERATE_EXPONENT));
            self.significand[lane] = significand;
            self.exponent[lane] = choose(size == 0, NO_EXPONENT, exponent);
            self.value[lane] = significand * power_of_two(exponent.max(-MODERATE_EXPONENT));
        }
        extremes == 0
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

/// `N` words of A or B, decoded. A word holds `PARTS` elements.
pub struct Factors<const N: usize, const PARTS: usize> {
    numbers: [Numbers<N>; PARTS],
    is_moderate: bool,
}

impl<const N: usize, const PARTS: usize> Factors<N, PARTS> {
    pub const ZEROS: Self = Factors { numbers: [Numbers::ZEROS; PARTS], is_moderate: false };

    #[inline(always)]
    pub fn decode(&mut self, format: Format, words: &[u32; N]) {
        let kept_bits = if format == Format::F32 { TF32_BITS } else { u32::MAX };
        self.is_moderate = true;
        for (part, numbers) in self.numbers.iter_mut().enumerate() {
            self.is_moderate &= numbers.decode(format, words, part, kept_bits);
        }
    }
}

/// Adds the product of `a` and `b` to `tile`, whose format is f16 if `F16` and else f32.
#[inline(always)]
pub fn accumulate<const PARTS: usize, const F16: bool>(
    a: &Factors<TILE, PARTS>,
    b: &Factors<64, PARTS>,
    tile: &mut Tile,
) {
    let (format, lowest_top) = if F16 { (Format::F16, -21) } else { (Format::F32, -133) };
    // fp8 has a narrower adder: it keeps fewer bits below the largest exponent, and fewer in its result.
    let (depth, result_bits) = if PARTS == 4 { (13, if F16 { !0 } else { !0x3ff }) } else { (25, !0) };
    let tile: &mut [u32; TILE] = bytemuck::cast_mut(tile);
    let mut addends = Numbers::ZEROS;
    addends.decode(format, tile, 0, u32::MAX);
    let mut sums = Sums { units: [0; TILE], whole: [0; TILE], rough: addends.significand };
    for (unit, exponent) in sums.units.iter_mut().zip(&addends.exponent) {
        *unit = lowest_top.max(*exponent);
    }
    for (a, b) in a.numbers.iter().zip(&b.numbers) {
        sums.raise_units(a, b);
    }
    for unit in &mut sums.units {
        *unit = unit.wrapping_sub(depth);
    }
    let is_moderate = a.is_moderate & b.is_moderate;
    for (a, b) in a.numbers.iter().zip(&b.numbers) {
        if is_moderate { sums.add_moderate(a, b) } else { sums.add_any(a, b) }
    }
    let (sign_bit, infinity) = (format.sign_bit() as u32, format.max_finite() as u32 + 1);
    for (index, result) in tile.iter_mut().enumerate() {
        let (unit, rough) = (sums.units[index], sums.rough[index]);
        let addend = cut(addends.significand[index], addends.exponent[index].wrapping_sub(unit));
        let finite = round::<F16>(sums.whole[index], addend, unit) & result_bits;
        let special = choose(rough.is_nan(), sign_bit - 1, infinity | choose(rough < 0.0, sign_bit, 0));
        *result = choose(rough.abs() < f32::INFINITY, finite, special);
    }
}

/// The sums for a flattened [`Tile`].
#[repr(align(64))]
struct Sums {
    /// The exponent of each sum's last place.
    units: [i32; TILE],
    /// The products alone, in units. Sixteen of them, each below 2^27, just fit.
    whole: [i32; TILE],
    /// Infinite or NaN just when the true sum is.
    rough: [f32; TILE],
}

/// Runs `$body` for each sum, at `$index`, and each product in it, of the numbers at `$in_a` and `$in_b`.
macro_rules! for_each_product {
    ($index:ident, $in_a:ident, $in_b:ident, $body:block) => {
        for column in 0..8 {
            for row in 0..16 {
                let $index = 16 * column + row;
                for_each_word!(word, {
                    let ($in_a, $in_b) = (16 * word + row, word_of_column(column, word));
                    $body
                });
            }
        }
    };
}

impl Sums {
    #[inline(always)]
    fn raise_units(&mut self, a: &Numbers<TILE>, b: &Numbers<64>) {
        for_each_product!(index, in_a, in_b, {
            self.units[index] = self.units[index].max(a.exponent[in_a].wrapping_add(b.exponent[in_b]));
        });
    }

    #[inline(always)]
    fn add_moderate(&mut self, a: &Numbers<TILE>, b: &Numbers<64>) {
        for_each_product!(index, in_a, in_b, {
            // A smaller unit means that every product is zero.
            let scale = power_of_two(self.units[index].wrapping_neg().min(127));
            let term = a.value[in_a] * b.value[in_b] * scale;
            // SAFETY: the factors are finite, and no product exceeds 2^27 units.
            self.whole[index] = self.whole[index].wrapping_add(unsafe { term.to_int_unchecked() });
        });
    }

    #[inline(always)]
    fn add_any(&mut self, a: &Numbers<TILE>, b: &Numbers<64>) {
        for_each_product!(index, in_a, in_b, {
            let significand = a.significand[in_a] * b.significand[in_b];
            let places = a.exponent[in_a].wrapping_add(b.exponent[in_b]).wrapping_sub(self.units[index]);
            self.whole[index] = self.whole[index].wrapping_add(cut(significand, places));
            self.rough[index] += significand;
        });
    }
}

/// The whole part of `significand * 2^places`, or 0 if it is not finite.
#[inline(always)]
fn cut(significand: f32, places: i32) -> i32 {
    let term = significand * power_of_two(places.max(-3));
    // SAFETY: what is converted is a number within the range of i32.
    unsafe { choose(term.abs() < (1 << 30) as f32, term, 0.0).to_int_unchecked() }
}

/// The bits of `(a + b) * 2^unit`: an f32 is cut towards zero, and an f16 rounded to nearest even.
#[inline(always)]
fn round<const F16: bool>(a: i32, b: i32, unit: i32) -> u32 {
    let format = if F16 { Format::F16 } else { Format::F32 };
    // The sum may take 33 bits with its sign.
    let is_negative = a < b.wrapping_neg();
    let size = choose(is_negative, a.wrapping_add(b).wrapping_neg(), a.wrapping_add(b)) as u32;
    let zeros = size.leading_zeros();
    let binade = unit.wrapping_add(31).wrapping_sub(zeros as i32).wrapping_sub(format.min_exponent());
    let normalized = size.wrapping_shl(zeros);
    // One bit more than the significand is kept, to round by.
    let dropped = (31 - format.precision()).wrapping_add(binade.min(0).wrapping_neg() as u32);
    let halves = choose(dropped < 32, normalized.wrapping_shr(dropped), 0);
    let rounds_up =
        F16 & (halves & 1 == 1) & ((halves & 2 != 0) | (halves.wrapping_shl(dropped) != normalized));
    let bits = ((binade.max(0) as u32) << (format.precision() - 1))
        .wrapping_add(halves >> 1)
        .wrapping_add(rounds_up.into())
        .min(format.max_finite() as u32 + 1);
    choose((size == 0) | (bits == 0), 0, bits | choose(is_negative, format.sign_bit() as u32, 0))
}
