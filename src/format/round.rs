//! Conversions between a format's bits, `f64` and MPFR. Each rounds once, to nearest, ties to even.

use std::cmp::Ordering;

use rug::Float;

use super::layout::Format;

/// `x` times 2 to the power `exponent`, for any exponent.
#[inline]
pub fn ldexp(mut x: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    let mut left = exponent.clamp(-2200, 2200);
    while left.abs() > 1000 {
        x *= power(1000 * left.signum());
        left -= 1000 * left.signum();
    }
    x * power(left)
}

/// The integer nearest to `x`, which stops far past every format. NaN gives zero.
pub(super) fn nearest_integer(x: &Float) -> i128 {
    let bounded = x.clone().clamp(&-1e30, &1e30);
    bounded.to_integer().and_then(|whole| whole.to_i128()).unwrap_or(0)
}

impl Format {
    /// The value of `bits`: exact, but for 64-bit integers past 2^53.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Format::F64 => f64::from_bits(bits),
            Format::F32 => f32::from_bits(bits as u32).into(),
            _ if !self.is_float() => self.to_integer(bits) as f64,
            _ if self.is_nan(bits) => f64::NAN,
            Format::E8m0 => ldexp(1.0, bits as i32 + self.min_exponent()),
            _ => {
                let fraction_bits = self.precision() - 1;
                let binade = (self.magnitude(bits) >> fraction_bits).saturating_sub(1);
                let significand = self.magnitude(bits) - (binade << fraction_bits);
                let size = match self.is_infinite(bits) {
                    true => f64::INFINITY,
                    false => {
                        ldexp(significand as f64, self.ulp_exponent(binade as i32 + self.min_exponent()))
                    }
                };
                if self.is_negative(bits) { -size } else { size }
            }
        }
    }

    /// The value of `bits` in MPFR, exactly.
    pub fn to_float(self, bits: u64) -> Float {
        if self.is_float() {
            Float::with_val(53, self.to_f64(bits))
        } else {
            Float::with_val(64, self.to_integer(bits))
        }
    }

    /// The value of an integer format's bits.
    pub fn to_integer(self, bits: u64) -> i128 {
        let wrap = if self.is_negative(bits) { 1 << self.width() } else { 0 };
        i128::from(bits) - wrap
    }

    /// An integer format's bits for `value`, which saturates at the format's ends.
    pub fn saturate(self, value: i128) -> u64 {
        let [least, most] = [self.min_finite(), self.max_finite()].map(|bits| self.to_integer(bits));
        value.clamp(least, most) as u64 & self.mask()
    }

    /// The exponent of the spacing of values in the binade that starts at 2^`binade`: 0 throughout an integer
    /// format's range.
    #[inline]
    pub fn ulp_exponent(self, binade: i32) -> i32 {
        let fraction_bits = self.precision() as i32 - 1;
        binade.max(if self.is_float() { self.min_exponent() } else { fraction_bits }) - fraction_bits
    }

    /// The bits nearest to `x`. Integers saturate, and take NaN as zero.
    pub fn nearest(self, x: f64) -> u64 {
        match self {
            Format::F64 => x.to_bits(),
            Format::F32 if !x.is_nan() => (x as f32).to_bits().into(),
            _ if self.is_float() => self.round_with(x, Ordering::Equal),
            _ => self.saturate(x.round_ties_even() as i128),
        }
    }

    /// What `x` becomes as a result: the nearest value, with subnormals and overflow as IEEE 754 has them. A format
    /// with neither infinity nor NaN saturates. As in C, a `bool` is true for all but zero.
    pub fn round(self, x: &Float) -> u64 {
        let near = x.to_f64();
        match self {
            Format::F64 if x.is_nan() => self.nan(),
            Format::F64 => near.to_bits(),
            Format::Bool => (!x.is_zero()).into(),
            Format::E8m0 if *x < 0 => self.nan(),
            _ if !self.is_float() => self.saturate(nearest_integer(x)),
            _ => self.round_with(near, x.partial_cmp(&near).unwrap_or(Ordering::Equal)),
        }
    }

    /// Rounds a number that is `x` itself, or lies a hair to the `side` of it, to a format narrower than f64.
    fn round_with(self, x: f64, side: Ordering) -> u64 {
        if x.is_nan() || x < 0.0 && !self.is_signed_float() {
            return self.nan();
        }
        let (sign, side) = if x.is_sign_negative() { (self.sign_bit(), side.reverse()) } else { (0, side) };
        let overflow = sign | self.infinity().unwrap_or(self.nan());
        if x.is_infinite() {
            return overflow;
        }
        let binade = (((x.abs().to_bits() >> 52) as i32) - 1023).max(self.min_exponent());
        let scaled = ldexp(x.abs(), -self.ulp_exponent(binade));
        let significand = match side {
            Ordering::Greater if scaled.fract() == 0.5 => scaled.ceil(),
            Ordering::Less if scaled.fract() == 0.5 => scaled.floor(),
            _ => scaled.round_ties_even(),
        };
        // A significand that rounded up to the next binade carries into the exponent field.
        let size = (((binade - self.min_exponent()) as u64) << (self.precision() - 1)) + significand as u64;
        // With no place for zero, the least power of two takes its bits and all that is smaller.
        let size = size.saturating_sub((!self.has_subnormals()).into());
        if size > self.max_finite() { overflow } else { sign | size }
    }
}
