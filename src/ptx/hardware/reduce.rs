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

/// `x·2^23` truncated to an integer, with `x` (even NaN) held to `±128`.
#[inline(always)]
pub(super) fn exponent_in_fixed_point(x: u32) -> i32 {
    let scaled = (x & !SIGN).min(128f32.to_bits()) + (23 << 23);
    // SAFETY: the value is finite and at most 2^30 in magnitude. `as` would not vectorize.
    unsafe { f32::from_bits(x & SIGN | scaled).to_int_unchecked() }
}

/// `|radians|` as an angle of which the low 25 bits make one turn.
#[inline(always)]
pub fn angle(radians: u32) -> u32 {
    const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let exact = f64::from(f32::from_bits(radians)) * f64::from(TURNS_PER_RADIAN);
    // The product is rounded towards zero.
    let turns = (f64::from_bits(exact.to_bits() >> EXTRA_BITS << EXTRA_BITS) as f32).to_bits();
    let significand = turns & FRACTION | MIN_NORMAL;
    let left = (exponent(turns) + 25).wrapping_sub(127 + 23);
    significand.unbounded_shl(left) | significand.unbounded_shr(left.wrapping_neg())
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
