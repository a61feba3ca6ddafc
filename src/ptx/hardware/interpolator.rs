//! The quadratic interpolator behind every approximate instruction.
//!
//! The upper bits of a *position* pick a segment of a table, and the lower bits are the offset `r`
//! into it. The result is `c0·2^13 + bias + c1·r + c2·square(r)`, an integer of about 40 bits.

/// `c0` lies this many bits above the lowest bit of the sum.
pub const LOW_BITS: u32 = 13;
const LOW_MASK: i32 = (1 << LOW_BITS) - 1;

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

/// Fetches a table's segment by index. Code over many lanes passes one that skips the fetch.
pub(super) trait Lookup: FnMut(&Table, u32) -> Segment {}
impl<F: FnMut(&Table, u32) -> Segment> Lookup for F {}

/// The interpolator's result, `high·2^13 + low`. Two words keep SIMD lanes 32 bits wide.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub high: i32,
    pub low: i32,
}

impl Table {
    /// The plain [`Lookup`]. Branch-free callers also ask for indices past the end, and discard the result.
    #[inline(always)]
    pub fn segment(&self, index: u32) -> Segment {
        self.segments[index.min(self.segments.len() as u32 - 1) as usize]
    }

    #[inline(always)]
    pub fn interpolate(&self, position: u32, mut lookup: impl Lookup) -> Sum {
        let segment = lookup(self, position >> self.offset_bits);
        let offset = position & ((1 << self.offset_bits) - 1);
        let square = truncated_square(offset, self.offset_bits) as i32;
        let offset = offset as i32;

        // No table overflows these. Overflow checks would keep a debug build from using SIMD.
        let low = (segment.c1().wrapping_mul(offset & LOW_MASK))
            .wrapping_add(segment.c2().wrapping_mul(square))
            .wrapping_add(self.bias);
        let high = segment.c0().wrapping_add(segment.c1().wrapping_mul(offset >> LOW_BITS));
        Sum { high: high.wrapping_add(low >> LOW_BITS), low: low & LOW_MASK }
    }
}

impl Sum {
    /// The sum without its lowest `bits` bits, of which there are at least [`LOW_BITS`].
    #[inline(always)]
    pub fn truncate(self, bits: u32) -> u32 {
        (self.high >> (bits - LOW_BITS)) as u32
    }

    /// The exact value of a sum in units of `2^-scale`.
    #[inline(always)]
    pub fn to_f64(self, scale: u32) -> f64 {
        (f64::from(self.high) * f64::from(1 << LOW_BITS) + f64::from(self.low)) / (1u64 << scale) as f64
    }
}

/// The squarer: about the upper 15 bits of the square of an offset of 16 or 17 bits.
///
/// It aligns the offset to 17 bits, writes the square as the terms `r_i·2^(2i)` and, for `i > j`,
/// `r_i·r_j·2^(i+j+1)`, and adds only those of weight `2^19` or more.
#[inline(always)]
pub fn truncated_square(offset: u32, offset_bits: u32) -> u32 {
    let aligned = offset << (17 - offset_bits);
    let (upper, lower) = (aligned >> 10 & 0x7f, aligned >> 2 & 0xff);
    // All terms within the upper seven bits survive, and none within the lower ten.
    let mut square = 2 * upper * upper;
    for bit in 0..7 {
        let if_set = (upper >> bit & 1).wrapping_neg();
        square += lower >> (6 - bit) & if_set;
    }
    square
}
