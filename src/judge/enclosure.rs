//! Interval arithmetic in f64 that keeps the sign of zero, and knows when a result is exact.
//!
//! `kernels/sweep/enclosure.cuh` does the same operations in the same order, so both devices agree bit for bit.

use bytemuck::{Pod, Zeroable};

use crate::format::ldexp;
use crate::oracle::Truth;

/// 2 to a power within f64's normal range.
#[inline]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// floor(log2 |x|), and -1023 for zero.
#[inline]
pub fn binade(x: f64) -> i32 {
    (x.abs().to_bits() >> 52) as i32 - 1023
}

/// Inexact ends are kept between this and its reciprocal, clear of f64's own underflow and overflow.
pub const LEAST: f64 = power_of_two(-900);

/// Where a true value lies. The order puts -0 below +0.
///
/// Both ends are NaN for a certain NaN. `[-0, +0]` is a zero whose sign nothing fixes. `[+0, tiny]` and
/// `[huge, inf]` hold values past f64's range. The whole line means that nothing is known: it may be NaN too.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Enclosure {
    pub low: f64,
    pub high: f64,
}

#[inline(always)]
fn precedes(a: f64, b: f64) -> bool {
    a < b || a == b && a.is_sign_negative()
}

#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if precedes(a, b) { a } else { b }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if precedes(a, b) { b } else { a }
}

/// A number that is not above the one that was rounded to `x`.
#[inline(always)]
fn down(x: f64) -> f64 {
    if x.is_sign_negative() {
        (if x < -LEAST { x } else { -LEAST }) * (1.0 + f64::EPSILON)
    } else if x < LEAST {
        0.0
    } else {
        (if x < 1.0 / LEAST { x } else { 1.0 / LEAST }) * (1.0 - f64::EPSILON)
    }
}

#[inline(always)]
fn up(x: f64) -> f64 {
    -down(-x)
}

/// Whether a residual computed beside `x` can be trusted not to have underflowed.
#[inline(always)]
fn is_moderate(x: f64) -> bool {
    x.abs() > LEAST && x.abs() < 1.0 / LEAST
}

/// `a + b`, rounded down.
#[inline(always)]
fn sum_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let part = sum - a;
    let residual = (a - (sum - part)) + (b - part);
    if residual >= 0.0 || a.is_infinite() || b.is_infinite() { sum } else { down(sum) }
}

impl Enclosure {
    pub const UNKNOWN: Self = Enclosure { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const NAN: Self = Enclosure::point(f64::NAN);
    pub const ANY_ZERO: Self = Enclosure { low: -0.0, high: 0.0 };

    #[inline(always)]
    pub const fn point(x: f64) -> Self {
        Enclosure { low: x, high: x }
    }

    #[inline(always)]
    pub fn around(middle: f64, radius: f64) -> Self {
        Enclosure { low: middle - radius, high: middle + radius }
    }

    /// The tightest enclosure of a truth that was asked for in f64.
    pub fn of(truth: &Truth) -> Self {
        if truth.any_zero_sign {
            return Enclosure::ANY_ZERO;
        }
        if !truth.hi.is_normal() {
            return Enclosure::point(truth.hi);
        }
        let near = ldexp(truth.hi, truth.exponent);
        if !is_moderate(near) {
            return Enclosure::point(near).widened();
        }
        // A value a hair under a power of two may have no low part that f64 can hold.
        let side = if truth.hi.abs() == 2.0 { -truth.hi } else { truth.lo };
        Enclosure {
            low: if side < 0.0 { near.next_down() } else { near },
            high: if side > 0.0 { near.next_up() } else { near },
        }
    }

    #[inline(always)]
    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    #[inline(always)]
    pub fn is_unknown(self) -> bool {
        self.low == f64::NEG_INFINITY && self.high == f64::INFINITY
    }

    #[inline(always)]
    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    /// Whether it is exactly zero or infinite.
    #[inline(always)]
    pub fn is_limit(self) -> bool {
        self.is_point() && (self.low == 0.0 || self.low.is_infinite())
    }

    #[inline(always)]
    pub fn has_one_sign(self) -> bool {
        self.low.is_sign_negative() == self.high.is_sign_negative()
    }

    #[inline(always)]
    pub fn middle(self) -> f64 {
        0.5 * self.low + 0.5 * self.high
    }

    /// Whether some value could lie in both.
    pub fn meets(self, other: Self) -> bool {
        let overlap = precedes(self.low, other.high) && precedes(other.low, self.high);
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits();
        let touch = same(self.low, other.high) || same(other.low, self.high);
        self.is_unknown() || other.is_unknown() || self.is_nan() && other.is_nan() || overlap || touch
    }

    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        match (self.is_nan(), other.is_nan()) {
            (false, false) => {
                Enclosure { low: lesser(self.low, other.low), high: greater(self.high, other.high) }
            }
            (true, true) => self,
            _ => Enclosure::UNKNOWN,
        }
    }

    /// Each end moved into `limits`.
    #[inline(always)]
    pub fn within(self, limits: Self) -> Self {
        let clamp = |x: f64| lesser(greater(x, limits.low), limits.high);
        Enclosure { low: clamp(self.low), high: clamp(self.high) }
    }

    #[inline(always)]
    fn widened(self) -> Self {
        Enclosure { low: down(self.low), high: up(self.high) }
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Enclosure { low: -self.high, high: -self.low }
    }

    // The operations below take operands that are neither NaN nor unknown.

    #[inline(always)]
    pub fn magnitude(self) -> Self {
        let ends = Enclosure::point(self.low.abs()).hull(Enclosure::point(self.high.abs()));
        if self.has_one_sign() { ends } else { Enclosure { low: 0.0, ..ends } }
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let (low, high) = (sum_down(self.low, other.low), -sum_down(-self.high, -other.high));
        if low.is_nan() || high.is_nan() {
            return Enclosure::UNKNOWN;
        }
        // As the oracle has it, a cancellation leaves the sign of its zero free.
        if low == 0.0 && high == 0.0 && self.low.is_sign_negative() != other.low.is_sign_negative() {
            return Enclosure::ANY_ZERO;
        }
        // Negating twice would turn a sum of +0 into -0.
        Enclosure { low, high: if high == 0.0 { self.high + other.high } else { high } }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let product = self.low * other.low;
        let exact = is_moderate(product) && self.low.mul_add(other.low, -product) == 0.0;
        self.corners(other, exact, |a, b| a * b)
    }

    #[inline(always)]
    pub fn over(self, other: Self) -> Self {
        if !other.has_one_sign() {
            return Enclosure::UNKNOWN;
        }
        let quotient = self.low / other.low;
        let exact =
            is_moderate(quotient) && is_moderate(self.low) && quotient.mul_add(other.low, -self.low) == 0.0;
        self.corners(other, exact, |a, b| a / b)
    }

    /// A product or quotient, which is `exact` if it is so for the low ends and both operands are points.
    #[inline(always)]
    fn corners(self, other: Self, exact: bool, operation: impl Fn(f64, f64) -> f64) -> Self {
        let [a, b] = [operation(self.low, other.low), operation(self.low, other.high)];
        let [c, d] = [operation(self.high, other.low), operation(self.high, other.high)];
        if a.is_nan() || b.is_nan() || c.is_nan() || d.is_nan() {
            return Enclosure::UNKNOWN;
        }
        let low = lesser(lesser(a, b), lesser(c, d));
        let ends = Enclosure { low, high: greater(greater(a, b), greater(c, d)) };
        let exact = exact && self.is_point() && other.is_point() || self.is_limit() || other.is_limit();
        if exact { ends } else { ends.widened() }
    }

    #[inline(always)]
    pub fn root(self) -> Self {
        if self.low < 0.0 {
            return if self.high < 0.0 { Enclosure::NAN } else { Enclosure::UNKNOWN };
        }
        let ends = Enclosure { low: self.low.sqrt(), high: self.high.sqrt() };
        let exact = self.is_point() && is_moderate(self.low) && ends.low.mul_add(ends.low, -self.low) == 0.0;
        if exact || self.is_limit() { ends } else { ends.widened() }
    }

    #[inline(always)]
    pub fn least(self, other: Self) -> Self {
        Enclosure { low: lesser(self.low, other.low), high: lesser(self.high, other.high) }
    }
}
