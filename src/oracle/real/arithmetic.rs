//! The four operations on enclosures. Zeros, infinities and NaN behave as in IEEE 754.

use std::ops::{Add, Div, Mul, Neg, Sub};

use rug::float::Round::{Down, Up};

use super::bound::Bound;
use super::enclosure::{Effort, Real};
use super::short::Class;

impl Real {
    fn sum(&self, other: &Real) -> Real {
        let effort = self.effort.max(other.effort);
        if !self.is_ordinary() || !other.is_ordinary() {
            return self.special_sum(other, effort);
        }
        let bits = effort.bits();
        let sum = if self.is_exact() && other.is_exact() {
            Real::rounded(effort, |round| self.lo.add(&other.lo, bits, round))
        } else {
            Real::open(self.lo.add(&other.lo, bits, Down).0, self.hi.add(&other.hi, bits, Up).0, effort)
        };
        if sum.is_zero() {
            return Real::exact(0.0, effort).either_zero();
        }
        if effort.careful { sum.refine_sum(self, other) } else { sum }
    }

    fn special_sum(&self, other: &Real, effort: Effort) -> Real {
        if self.is_unknown() || other.is_unknown() {
            return Real::unknown(effort);
        }
        match (self.is_zero(), other.is_zero()) {
            (true, false) => Real { effort, ..other.clone() },
            (false, true) => Real { effort, ..self.clone() },
            _ => {
                let sum = Real::exact(self.stand_in() + other.stand_in(), effort);
                let signless = self.is_signless_zero() || other.is_signless_zero();
                if signless || self.sign_bit() != other.sign_bit() { sum.either_zero() } else { sum }
            }
        }
    }

    /// An f64 that behaves as `self` does next to a zero, an infinity or NaN.
    fn stand_in(&self) -> f64 {
        let size = match self.lo.class() {
            _ if self.is_ordinary() => 1.0,
            Class::Zero => 0.0,
            Class::Infinite => f64::INFINITY,
            _ => f64::NAN,
        };
        if self.lo.is_negative() { -size } else { size }
    }

    /// A product or quotient with an operand that is zero, infinite, NaN or unknown.
    fn special_product(&self, other: &Real, operation: fn(f64, f64) -> f64) -> Real {
        let effort = self.effort.max(other.effort);
        let result = Real::exact(operation(self.stand_in(), other.stand_in()), effort);
        if self.is_nan() || other.is_nan() {
            result
        } else if self.is_unknown() || other.is_unknown() {
            Real::unknown(effort)
        } else if self.is_signless_zero() || other.is_signless_zero() {
            result.either_zero()
        } else if self.sign_bit().is_none() || other.sign_bit().is_none() {
            Real::unknown(effort)
        } else {
            result
        }
    }

    fn product(&self, other: &Real) -> Real {
        if !self.is_ordinary() || !other.is_ordinary() {
            return self.special_product(other, |a, b| a * b);
        }
        let effort = self.effort.max(other.effort);
        let (bits, a, b) = (effort.bits(), self, other);
        let between = |least: [&Bound; 2], most: [&Bound; 2]| {
            Real::open(
                least[0].multiply(least[1], bits, Down).0,
                most[0].multiply(most[1], bits, Up).0,
                effort,
            )
        };
        let product = match (a.sign_bit(), b.sign_bit()) {
            _ if a.is_exact() && b.is_exact() => {
                Real::rounded(effort, |round| a.lo.multiply(&b.lo, bits, round))
            }
            (Some(a_negative), Some(b_negative)) => {
                let ((a_least, a_most), (b_least, b_most)) = (a.ends_for(b_negative), b.ends_for(a_negative));
                between([a_least, b_least], [a_most, b_most])
            }
            (None, Some(negative)) => {
                let (least, most) = a.ends_for(negative);
                between([least, b.outer_end()], [most, b.outer_end()])
            }
            (Some(_), None) => return b.product(a),
            (None, None) => Real::exact(0.0, effort).widened(a.exponent().saturating_add(b.exponent())),
        };
        if effort.careful { product.refine_product(self, other) } else { product }
    }

    /// The ends that give the least and the greatest product with a factor of the given sign.
    #[inline]
    fn ends_for(&self, negative: bool) -> (&Bound, &Bound) {
        if negative { (&self.hi, &self.lo) } else { (&self.lo, &self.hi) }
    }

    fn quotient(&self, other: &Real) -> Real {
        let effort = self.effort.max(other.effort);
        let Some(negative) = other.sign_bit() else { return Real::unknown(effort) };
        if !self.is_ordinary() || !other.is_ordinary() {
            return self.special_product(other, |a, b| a / b);
        }
        let bits = effort.bits();
        let quotient = if self.is_exact() && other.is_exact() {
            Real::rounded(effort, |round| self.lo.divide(&other.lo, bits, round))
        } else {
            let (least, most) = self.ends_for(negative);
            let (least_divisor, most_divisor) =
                (other.ends_for(least.is_negative()).1, other.ends_for(most.is_negative()).0);
            Real::open(
                least.divide(least_divisor, bits, Down).0,
                most.divide(most_divisor, bits, Up).0,
                effort,
            )
        };
        if effort.careful { quotient.refine_quotient(self, other) } else { quotient }
    }

    #[inline]
    fn difference(&self, other: &Real) -> Real {
        self.sum(&-other)
    }

    pub fn square(&self) -> Real {
        self * self
    }

    pub fn abs(&self) -> Real {
        match self.sign_bit() {
            Some(true) => -self,
            Some(false) => self.clone(),
            None if self.is_unknown() => self.clone(),
            None => self.like(0.0).widened(self.exponent()),
        }
    }

    /// `self` times 2^`shift`.
    #[inline]
    pub fn shifted(&self, shift: i32) -> Real {
        self * Real::rounded(self.effort, |round| Bound::from(1.0).shifted(shift, round))
    }

    /// `self`, negated if `negate` holds.
    #[inline]
    pub fn negated_if(self, negate: bool) -> Real {
        if negate { -self } else { self }
    }
}

impl Neg for &Real {
    type Output = Real;

    #[inline]
    fn neg(self) -> Real {
        let refinement = self.refinement.as_ref().map(|known| Box::new(known.negated()));
        Real { lo: self.hi.negated(), hi: self.lo.negated(), refinement, ..*self }
    }
}

impl Neg for Real {
    type Output = Real;

    #[inline]
    fn neg(self) -> Real {
        -&self
    }
}

/// Lets an operator take values, references and `f64`s, so that formulas read as formulas.
macro_rules! operator {
    ($trait:ident, $method:ident, $body:ident) => {
        operator!($trait, $method, |a: &Real, b: &Real| a.$body(b));
        operator!($trait, $method, |a: &Real, b: Real| a.$body(&b));
        operator!($trait, $method, |a: Real, b: &Real| a.$body(b));
        operator!($trait, $method, |a: Real, b: Real| a.$body(&b));
        operator!($trait, $method, |a: &Real, b: f64| a.$body(&a.like(b)));
        operator!($trait, $method, |a: Real, b: f64| a.$body(&a.like(b)));
        operator!($trait, $method, |a: f64, b: &Real| b.like(a).$body(b));
        operator!($trait, $method, |a: f64, b: Real| b.like(a).$body(&b));
    };
    ($trait:ident, $method:ident, |$a:ident: $left:ty, $b:ident: $right:ty| $result:expr) => {
        impl $trait<$right> for $left {
            type Output = Real;

            #[inline]
            fn $method(self, $b: $right) -> Real {
                let $a = self;
                $result
            }
        }
    };
}

operator!(Add, add, sum);
operator!(Sub, sub, difference);
operator!(Mul, mul, product);
operator!(Div, div, quotient);
