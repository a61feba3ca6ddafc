//! Argument reduction: from the bits of an `f32` to a position in a table.

pub(super) const SIGN: u32 = 0x8000_0000;
pub(super) const FRACTION: u32 = 0x007f_ffff;
pub(super) const MIN_NORMAL: u32 = 0x0080_0000;

/// `1/2π` as the assembler rounds it.
const TURNS_PER_RADIAN: f32 = f32::from_bits(0x3e22_f983);
pub(super) const QUARTER_TURN: u32 = 1 << 23;

/// Below this, `tanh` returns its input.
pub const TANH_START: f32 = 1.0 / 256.0;
/// From this on, `tanh` returns 1.
pub const TANH_END: f32 = 8.0;
/// The ranges between the two, each with how many low bits of its inputs are dropped.
const TANH_RANGES: [(f32, f32, u32); 6] = [
    (TANH_START, 1.0 / 32.0, 6),
    (1.0 / 32.0, 1.0 / 8.0, 5),
    (1.0 / 8.0, 1.0, 4),
    (1.0, 2.0, 3),
    (2.0, 4.0, 2),
    (4.0, TANH_END, 3),
];

#[inline(always)]
pub(super) fn exponent(x: u32) -> u32 {
    x >> 23 & 0xff
}

/// The low 32 bits of `|x|·2^fraction_bits`, truncated to an integer.
#[inline(always)]
pub(super) fn fixed_point(x: u32, fraction_bits: u32) -> u32 {
    let significand = x & FRACTION | MIN_NORMAL;
    let left = (exponent(x) + fraction_bits).wrapping_sub(127 + 23);
    significand.unbounded_shl(left) | significand.unbounded_shr(left.wrapping_neg())
}

/// The nearest `f32` towards zero. Results under the least normal are not supported.
#[inline(always)]
pub(super) fn truncate_to_f32(x: f64) -> u32 {
    const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    (f64::from_bits(x.to_bits() >> EXTRA_BITS << EXTRA_BITS) as f32).to_bits()
}

/// `|radians|` as an angle of which the low 25 bits make one turn.
#[inline(always)]
pub fn angle(radians: u32) -> u32 {
    let turns = f64::from(f32::from_bits(radians)) * f64::from(TURNS_PER_RADIAN);
    fixed_point(truncate_to_f32(turns), 25)
}

/// The table holds the first quadrant. The second and fourth read it backwards, by ones' complement.
#[inline(always)]
pub fn sine_position(angle: u32) -> u32 {
    (if angle & QUARTER_TURN == 0 { angle } else { !angle }) & FRACTION
}

/// The ranges lie end to end in the table.
#[inline(always)]
pub fn tanh_position(x: u32) -> u32 {
    let mut position = 0;
    for &(start, end, dropped_bits) in &TANH_RANGES {
        let (start, end) = (start.to_bits(), end.to_bits());
        position += (x & !SIGN).saturating_sub(start).min(end - start) >> dropped_bits;
    }
    position
}

/// The sums of `tanh` are in units of `2^-tanh_scale(x)`.
#[inline(always)]
pub fn tanh_scale(x: u32) -> u32 {
    38 + u32::from(x & !SIGN >= 2f32.to_bits())
}
