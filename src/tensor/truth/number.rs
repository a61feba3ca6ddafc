//! Arithmetic with no branches, so that one text serves as vector code on the host and as PTX on a GPU.

use std::f64::consts::{LOG2_E, SQRT_2};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// With this added, a whole number from -1023 to 1024 sits in an f64's low bits as a biased exponent.
pub const EXPONENT_SHIFT: f64 = (1u64 << 52) as f64 + 1023.0;

pub const EXPONENT_MASK: u64 = 0x7ff << 52;

/// An f64, or the promise of one. Every operation rounds to nearest, and none is fused.
pub trait Number:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    type Flag: Copy
        + From<bool>
        + Not<Output = Self::Flag>
        + BitAnd<Output = Self::Flag>
        + BitOr<Output = Self::Flag>;

    fn size(self) -> Self;
    fn root(self) -> Self;
    fn rounded_down(self) -> Self;
    fn rounded_to_even(self) -> Self;
    /// The power of two at or below the size. It is 0 for a subnormal, and infinite for NaN.
    fn binade(self) -> Self;
    /// 2 to a whole power from -1022 to 1023. It is 0 at -1023, and infinite at 1024.
    fn power_of_two(self) -> Self;
    /// The inverse of [`Number::power_of_two`].
    fn exponent(self) -> Self;
    fn below(self, other: impl Into<Self>) -> Self::Flag;
    fn at_most(self, other: impl Into<Self>) -> Self::Flag;
    fn equals(self, other: impl Into<Self>) -> Self::Flag;
    fn choose(flag: Self::Flag, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self;

    #[inline(always)]
    fn above(self, other: impl Into<Self>) -> Self::Flag {
        other.into().below(self)
    }

    #[inline(always)]
    fn at_least(self, other: impl Into<Self>) -> Self::Flag {
        other.into().at_most(self)
    }

    #[inline(always)]
    fn is_no_number(self) -> Self::Flag {
        !self.equals(self)
    }

    #[inline(always)]
    fn is_bounded(self) -> Self::Flag {
        self.size().below(f64::INFINITY)
    }

    /// The greater of the two; `other` if either is NaN.
    #[inline(always)]
    fn greater(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::choose(other.below(self), self, other)
    }

    /// The lesser of the two; `other` if either is NaN.
    #[inline(always)]
    fn lesser(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::choose(self.below(other), self, other)
    }

    /// `size`, with the sign of `self`.
    #[inline(always)]
    fn signing(self, size: Self) -> Self {
        Self::choose(self.below(0.0), -size, size)
    }

    /// e^x to within 2^-50 of itself, plus 2^-1020. From 709.4 on it is infinite.
    #[inline(always)]
    fn exponential(self) -> Self {
        let x = Self::from(-710.0).greater(Self::from(710.0).lesser(self));
        let twos = (x * LOG2_E).rounded_to_even();
        let rest = x - twos * LN_2[0] - twos * LN_2[1];
        (rest.exponential_series() + 1.0) * twos.greater(-1023.0).power_of_two()
    }

    /// e^x - 1 for a size up to ln 2 / 2, where the terms left out are under 2^-56 of it.
    #[inline(always)]
    fn exponential_series(self) -> Self {
        let (mut sum, mut factorial) = (Self::from(1.0 / 6_227_020_800.0), 6_227_020_800.0);
        for power in (2..14).rev() {
            factorial /= f64::from(power);
            sum = sum * self + 1.0 / factorial;
        }
        sum * self
    }

    #[inline(always)]
    fn logistic(self) -> Self {
        Self::from(1.0) / ((-self).exponential() + 1.0)
    }

    #[inline(always)]
    fn hyperbolic_tangent(self) -> Self {
        // From here on it is 1 to well within an ULP.
        let twice = Self::from(40.0).lesser(self.size() * 2.0);
        let rise =
            Self::choose(twice.below(LN_2[0] / 2.0), twice.exponential_series(), twice.exponential() - 1.0);
        self.signing(rise / (rise + 2.0))
    }

    /// A number from e^x to 2.01 e^x, at a fraction of the cost.
    #[inline(always)]
    fn exponential_bound(self) -> Self {
        ((self * LOG2_E + 1.001).rounded_down()).lesser(1024.0).greater(-1023.0).power_of_two()
    }

    /// ln x to within 2^-50 of itself, for any x but a subnormal one or one past 2^1023.
    #[inline(always)]
    fn logarithm(self) -> Self {
        let binade = (self * SQRT_2).binade();
        let near_one = self / binade;
        // ln x is 2 atanh((x - 1) / (x + 1)), and that ratio is under 0.172.
        let ratio = (near_one - 1.0) / (near_one + 1.0);
        let (square, mut sum) = (ratio * ratio, Self::from(2.0 / 23.0));
        for term in (0..11).rev() {
            sum = sum * square + 2.0 / f64::from(2 * term + 1);
        }
        let twos = binade.exponent();
        let regular = twos * LN_2[0] + (twos * LN_2[1] + sum * ratio);
        let special = Self::choose(self.equals(0.0), f64::NEG_INFINITY, self.root());
        Self::choose(self.above(0.0) & self.is_bounded(), regular, special)
    }
}

impl Number for f64 {
    type Flag = bool;

    #[inline(always)]
    fn size(self) -> f64 {
        self.abs()
    }

    #[inline(always)]
    fn root(self) -> f64 {
        self.sqrt()
    }

    #[inline(always)]
    fn rounded_down(self) -> f64 {
        self.floor()
    }

    #[inline(always)]
    fn rounded_to_even(self) -> f64 {
        self.round_ties_even()
    }

    #[inline(always)]
    fn binade(self) -> f64 {
        f64::from_bits(self.to_bits() & EXPONENT_MASK)
    }

    #[inline(always)]
    fn power_of_two(self) -> f64 {
        f64::from_bits((self + EXPONENT_SHIFT).to_bits() << 52)
    }

    #[inline(always)]
    fn exponent(self) -> f64 {
        f64::from((self.to_bits() >> 52) as i32 - 1023)
    }

    #[inline(always)]
    fn below(self, other: impl Into<f64>) -> bool {
        self < other.into()
    }

    #[inline(always)]
    fn at_most(self, other: impl Into<f64>) -> bool {
        self <= other.into()
    }

    #[inline(always)]
    fn equals(self, other: impl Into<f64>) -> bool {
        self == other.into()
    }

    #[inline(always)]
    fn choose(flag: bool, then: impl Into<f64>, otherwise: impl Into<f64>) -> f64 {
        std::hint::select_unpredictable(flag, then.into(), otherwise.into())
    }
}
