//! The floating-point dot product of an H100's tensor cores, for 16 rows at a time.
//!
//! The products of one instruction and its accumulator are aligned to the largest of their exponents, cut
//! towards zero a fixed number of bits below it, and added exactly. A product is not normalized first.
//! All loops here are free of branches, so that each becomes a few vector instructions.

use std::hint::select_unpredictable as choose;

use super::fragment::{Columns, Rows, Tile, word_of_column};
use crate::format::Format;

/// The exponent of a zero: so low that no product with it is ever the largest.
const NO_EXPONENT: i32 = -1000;
/// Factors with exponents up to this size have products that are normal f32 values in all their bits.
const MODERATE_EXPONENT: i32 = 50;
/// tf32 ignores the low 13 bits of its word.
const TF32_BITS: u32 = !0x1fff;
/// How many columns are worked on together, so that each vector of A is loaded once for them all.
const SPAN: usize = 4;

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

#[inline(always)]
fn kept_bits(format: Format) -> u32 {
    if format == Format::F32 { TF32_BITS } else { u32::MAX }
}

/// [`Rows`], decoded. A word holds `PARTS` elements.
pub struct RowFactors<const PARTS: usize> {
    numbers: [[Numbers<16>; 8]; PARTS],
    is_moderate: bool,
}

/// [`Columns`], decoded.
pub struct ColumnFactors<const PARTS: usize> {
    numbers: [Numbers<64>; PARTS],
    is_moderate: bool,
}

impl<const PARTS: usize> RowFactors<PARTS> {
    pub const ZEROS: Self = RowFactors { numbers: [[Numbers::ZEROS; 8]; PARTS], is_moderate: true };

    #[inline(always)]
    pub fn decode(&mut self, format: Format, rows: &Rows) {
        self.is_moderate = true;
        for (part, numbers) in self.numbers.iter_mut().enumerate() {
            for (numbers, words) in numbers.iter_mut().zip(rows) {
                self.is_moderate &= numbers.decode(format, words, part, kept_bits(format));
            }
        }
    }
}

impl<const PARTS: usize> ColumnFactors<PARTS> {
    pub const ZEROS: Self = ColumnFactors { numbers: [Numbers::ZEROS; PARTS], is_moderate: true };

    #[inline(always)]
    pub fn decode(&mut self, format: Format, columns: &Columns) {
        self.is_moderate = true;
        for (part, numbers) in self.numbers.iter_mut().enumerate() {
            self.is_moderate &= numbers.decode(format, bytemuck::cast_ref(columns), part, kept_bits(format));
        }
    }
}

/// Adds the product of `a` and `b` to `tile`, whose format is f16 if `F16` and else f32.
#[inline(always)]
pub fn accumulate<const PARTS: usize, const F16: bool>(
    a: &RowFactors<PARTS>,
    b: &ColumnFactors<PARTS>,
    tile: &mut Tile,
) {
    let (format, lowest_top) = if F16 { (Format::F16, -21) } else { (Format::F32, -133) };
    // How many bits below the largest exponent are kept. fp8 has a narrower adder.
    let depth = if PARTS == 4 { 13 } else { 25 };
    for (span, columns) in tile.as_chunks_mut::<SPAN>().0.iter_mut().enumerate() {
        let mut addends = [Numbers::ZEROS; SPAN];
        let mut tops = [[0; 16]; SPAN];
        for column in 0..SPAN {
            addends[column].decode(format, &columns[column], 0, u32::MAX);
            for row in 0..16 {
                tops[column][row] = addends[column].exponent[row].max(lowest_top);
            }
        }
        let mut sums =
            Sums { first: SPAN * span, units: tops, whole: [[0; 16]; SPAN], rough: [[0.0; 16]; SPAN] };
        sums.find_units(a, b, depth);
        if a.is_moderate & b.is_moderate {
            sums.add_moderate(a, b)
        } else {
            sums.add_any(a, b)
        }
        for column in 0..SPAN {
            let addend = &addends[column];
            for row in 0..16 {
                let (unit, whole) = (sums.units[column][row], sums.whole[column][row]);
                let last = cut(addend.significand[row], addend.exponent[row].wrapping_sub(unit));
                let finite = round::<F16>(whole, last, unit) & if PARTS == 4 && !F16 { !0x3ff } else { !0 };
                let rough = sums.rough[column][row] + addend.significand[row];
                let sign = choose(rough < 0.0, format.sign_bit() as u32, 0);
                let special = choose(
                    rough.is_nan(),
                    format.sign_bit() as u32 - 1,
                    sign | (format.max_finite() as u32 + 1),
                );
                columns[column][row] = choose(rough.abs() < f32::INFINITY, finite, special);
            }
        }
    }
}

/// The sums of products for `SPAN` columns, from `first` on.
struct Sums {
    first: usize,
    /// The exponent of each sum's last place.
    units: [[i32; 16]; SPAN],
    /// In units. Sixteen products, each below 2^27, just fit.
    whole: [[i32; 16]; SPAN],
    /// Infinite or NaN just when the true sum is.
    rough: [[f32; 16]; SPAN],
}

/// Runs `$body` for each product: `$a` has the first factors by `$row`, and `$b` the second at `$at`.
macro_rules! for_each_product {
    ($sums:ident, $a:ident, $b:ident, $column:ident, $row:ident, $at:ident, $body:block) => {
        for (words, $b) in $a.numbers.iter().zip(&$b.numbers) {
            for (word, $a) in words.iter().enumerate() {
                for $column in 0..SPAN {
                    let $at = word_of_column($sums.first + $column, word) % 64;
                    for $row in 0..16 $body
                }
            }
        }
    };
}

impl Sums {
    /// `units` starts as the accumulator's exponents.
    #[inline(always)]
    fn find_units<const PARTS: usize>(
        &mut self,
        a: &RowFactors<PARTS>,
        b: &ColumnFactors<PARTS>,
        depth: i32,
    ) {
        let mut tops = self.units;
        for_each_product!(self, a, b, column, row, at, {
            tops[column][row] = tops[column][row].max(a.exponent[row].wrapping_add(b.exponent[at]));
        });
        for (unit, top) in self.units.as_flattened_mut().iter_mut().zip(tops.as_flattened()) {
            *unit = top.wrapping_sub(depth);
        }
    }

    #[inline(always)]
    fn add_moderate<const PARTS: usize>(&mut self, a: &RowFactors<PARTS>, b: &ColumnFactors<PARTS>) {
        let (mut scales, mut whole) = ([[0.0; 16]; SPAN], [[0i32; 16]; SPAN]);
        for (scale, unit) in scales.as_flattened_mut().iter_mut().zip(self.units.as_flattened()) {
            // A smaller unit means that every product is zero.
            *scale = power_of_two(unit.wrapping_neg().min(127));
        }
        for_each_product!(self, a, b, column, row, at, {
            let term = a.value[row] * b.value[at] * scales[column][row];
            // SAFETY: the factors are finite, and no product exceeds 2^27 units.
            whole[column][row] = whole[column][row].wrapping_add(unsafe { term.to_int_unchecked() });
        });
        self.whole = whole;
    }

    #[inline(always)]
    fn add_any<const PARTS: usize>(&mut self, a: &RowFactors<PARTS>, b: &ColumnFactors<PARTS>) {
        let (units, mut whole, mut rough) = (self.units, [[0i32; 16]; SPAN], [[0.0; 16]; SPAN]);
        for_each_product!(self, a, b, column, row, at, {
            let significand = a.significand[row] * b.significand[at];
            let places = a.exponent[row].wrapping_add(b.exponent[at]).wrapping_sub(units[column][row]);
            whole[column][row] = whole[column][row].wrapping_add(cut(significand, places));
            rough[column][row] += significand;
        });
        (self.whole, self.rough) = (whole, rough);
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
