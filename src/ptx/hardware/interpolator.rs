//! The quadratic interpolator behind every approximate instruction.
//!
//! The upper bits of a *position* pick a segment of a table, and the lower bits are the offset `r`
//! into it. The result is `c0·2^13 + bias + c1·r + c2·square(r)`, an integer of about 40 bits.

use multiversion::multiversion;

/// `c0` lies this many bits above the lowest bit of the sum.
pub const LOW_BITS: u32 = 13;
const LOW_MASK: i32 = (1 << LOW_BITS) - 1;

const FETCHED_TOGETHER: usize = 128;

const C0_BITS: u32 = 28;
const C1_BITS: u32 = 19;
const C2_BITS: u32 = 17;

/// The three coefficients of one segment, packed so that one load fetches them all.
#[derive(Clone, Copy, Default)]
pub(super) struct Segment(u64);

impl Segment {
    pub const fn new(c0: u32, c1: i32, c2: i32) -> Self {
        let c1_field = c1 as u64 & ((1 << C1_BITS) - 1);
        let segment = Self(c0 as u64 | c1_field << C0_BITS | (c2 as u64) << (C0_BITS + C1_BITS));
        assert!(segment.c0() == c0 as i32 && segment.c1() == c1 && segment.c2() == c2);
        segment
    }

    #[inline(always)]
    const fn c0(self) -> i32 {
        self.0 as i32 & ((1 << C0_BITS) - 1)
    }

    #[inline(always)]
    const fn c1(self) -> i32 {
        (self.0 >> (32 - C2_BITS)) as i32 >> (32 - C1_BITS)
    }

    #[inline(always)]
    const fn c2(self) -> i32 {
        (self.0 >> 32) as i32 >> (32 - C2_BITS)
    }
}

pub(super) struct Table {
    pub offset_bits: u32,
    pub bias: i32,
    pub segments: &'static [Segment],
}

/// Stands for [`Table::interpolate`], so that code over many lanes can run that step apart from the rest.
pub(super) trait Interpolate: FnOnce(&'static Table, u32) -> Sum {}
impl<F: FnOnce(&'static Table, u32) -> Sum> Interpolate for F {}

/// The interpolator's result, `high·2^13 + low`. Two words keep SIMD lanes narrow.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub high: u32,
    pub low: u16,
}

impl Table {
    #[inline(always)]
    pub fn interpolate(&self, position: u32) -> Sum {
        self.sum(self.segment(position), position, truncated_square(position, self.offset_bits))
    }

    /// Branch-free callers also pass a position just past the end, and discard the result.
    #[inline(always)]
    fn segment(&self, position: u32) -> Segment {
        self.segments.get((position >> self.offset_bits) as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn sum(&self, segment: Segment, position: u32, square: u16) -> Sum {
        let offset = (position & !(u32::MAX << self.offset_bits)) as i32;
        // No table overflows these. Overflow checks would keep a debug build from using SIMD.
        let low = (segment.c1().wrapping_mul(offset & LOW_MASK))
            .wrapping_add(segment.c2().wrapping_mul(square.into()))
            .wrapping_add(self.bias);
        let high = segment.c0().wrapping_add(segment.c1().wrapping_mul(offset >> LOW_BITS));
        Sum { high: high.wrapping_add(low >> LOW_BITS) as u32, low: (low & LOW_MASK) as u16 }
    }
}

/// Replaces each of at least one position in `words` by the high part of its sum, and fills `lows`.
///
/// A sweep's consecutive inputs nearly always share a segment, and often a position.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn interpolate_lanes(table: &Table, words: &mut [u32], lows: &mut [u16]) {
    let first = words[0];
    let differences = words.iter().fold(0, |differences, position| differences | position ^ first);
    if differences == 0 {
        let sum = table.interpolate(first);
        words.fill(sum.high);
        lows.fill(sum.low);
        return;
    }

    for (square, &position) in lows.iter_mut().zip(&*words) {
        *square = squarer_input(position, table.offset_bits);
    }
    // In a pass of its own, the squarer runs in lanes of 16 bits.
    for square in &mut *lows {
        *square = squarer(*square);
    }

    if differences >> table.offset_bits == 0 {
        let segment = table.segment(first);
        for (word, low) in words.iter_mut().zip(lows) {
            Sum { high: *word, low: *low } = table.sum(segment, *word, *low);
        }
        return;
    }

    // Fetching is scalar. Doing it first lets the arithmetic vectorize.
    let mut segments = [Segment::default(); FETCHED_TOGETHER];
    for (words, lows) in words.chunks_mut(FETCHED_TOGETHER).zip(lows.chunks_mut(FETCHED_TOGETHER)) {
        for (segment, &position) in segments.iter_mut().zip(&*words) {
            *segment = table.segment(position);
        }
        for ((word, low), &segment) in words.iter_mut().zip(lows).zip(&segments) {
            Sum { high: *word, low: *low } = table.sum(segment, *word, *low);
        }
    }
}

impl Sum {
    /// The sum without its lowest `bits` bits, of which there are at least [`LOW_BITS`].
    #[inline(always)]
    pub fn truncate(self, bits: u32) -> u32 {
        self.high >> (bits - LOW_BITS)
    }

    /// The bits of `whole + sum·2^-39`, truncated to an `f32`. `whole` is at most 128.
    #[inline(always)]
    pub fn to_f32(self, whole: u32) -> u32 {
        // Two exact pieces, whose rounded sum is corrected if it came out too large.
        let upper = (whole << 16 | self.high >> 10) as i32 as f32 / (1u64 << 16) as f32;
        let lower =
            ((self.high & 0x3ff) << LOW_BITS | u32::from(self.low)) as i32 as f32 / (1u64 << 39) as f32;
        let nearest = upper + lower;
        nearest.to_bits().wrapping_sub(u32::from(nearest - upper > lower))
    }
}

/// About the upper 15 bits of the square of a position's offset, which has 16 or 17 bits.
#[inline(always)]
pub fn truncated_square(position: u32, offset_bits: u32) -> u16 {
    squarer(squarer_input(position, offset_bits))
}

/// Only the upper 15 bits of an offset reach the squarer.
#[inline(always)]
fn squarer_input(position: u32, offset_bits: u32) -> u16 {
    (position >> (offset_bits - 15) & 0x7fff) as u16
}

/// Writes `r²` as the terms `r_i·2^(2i)` and, for `i > j`, `r_i·r_j·2^(i+j+1)`, and adds only those of
/// weight `2^15` or more.
#[inline(always)]
fn squarer(r: u16) -> u16 {
    let (upper, lower) = (r >> 8 & 0x7f, r & 0xff);
    // All terms within the upper seven bits survive, and none within the lower eight.
    let mut square = 2 * upper * upper;
    for bit in 0..7 {
        let if_set = (upper >> bit & 1).wrapping_neg();
        square += lower >> (6 - bit) & if_set;
    }
    square
}
