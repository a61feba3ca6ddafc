//! One end of an enclosure: a float of any precision, with directed rounding.

use std::cmp::Ordering;

use rug::Float;
use rug::float::{BorrowFloat, Round};
use rug::ops::{AddAssignRound, AssignRound, DivAssignRound, MulAssignRound};

use super::short::{self, Class, Short};
use crate::format::ldexp;

/// What [`Bound::exponent`] gives for an infinity, and its negative for a zero: just past MPFR's range.
pub const BEYOND: i32 = 1 << 30;

#[derive(Clone, Debug)]
pub enum Bound {
    Short(Short),
    /// Always finite and not zero.
    Long(Float),
}

/// A result, and whether it is exact.
pub type Rounded = (Bound, bool);

impl From<f64> for Bound {
    #[inline]
    fn from(x: f64) -> Bound {
        Bound::Short(Short::from_f64(x))
    }
}

impl From<Float> for Bound {
    fn from(x: Float) -> Bound {
        Short::from_float(&x).map_or(Bound::Long(x), Bound::Short)
    }
}

/// Defines an operation that tries [`Short`] first.
macro_rules! operation {
    ($name:ident, $operator:tt) => {
        #[inline]
        pub fn $name(&self, other: &Bound, bits: u32, round: Round) -> Rounded {
            #[inline(never)]
            fn in_mpfr(a: &Bound, b: &Bound, bits: u32, round: Round) -> Rounded {
                Bound::rounded(bits, &*a.view() $operator &*b.view(), round)
            }
            if let (Bound::Short(a), Bound::Short(b), short::BITS) = (self, other, bits)
                && let Some((result, exact)) = a.$name(b, round)
            {
                return (Bound::Short(result), exact);
            }
            in_mpfr(self, other, bits, round)
        }
    };
}

impl Bound {
    operation!(add, +);
    operation!(multiply, *);
    operation!(divide, /);

    /// Has MPFR round `source`, which is a number or a pending operation.
    pub fn rounded<Source>(bits: u32, source: Source, round: Round) -> Rounded
    where
        Float: AssignRound<Source, Round = Round, Ordering = Ordering>,
    {
        let (result, direction) = Float::with_val_round(bits, source, round);
        (result.into(), direction.is_eq())
    }

    #[inline]
    pub fn view(&self) -> BorrowFloat<'_> {
        match self {
            Bound::Short(short) => short.view(),
            Bound::Long(long) => long.as_shl(0),
        }
    }

    #[inline]
    pub fn class(&self) -> Class {
        match self {
            Bound::Short(short) => short.class,
            Bound::Long(_) => Class::Normal,
        }
    }

    /// The sign bit.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match self {
            Bound::Short(short) => short.negative,
            Bound::Long(long) => long.is_sign_negative(),
        }
    }

    /// The least e with |self| < 2^e.
    #[inline]
    pub fn exponent(&self) -> i32 {
        match self {
            Bound::Short(short) if short.class == Class::Normal => short.exponent,
            Bound::Short(short) if short.class == Class::Zero => -BEYOND,
            Bound::Short(_) => BEYOND,
            Bound::Long(long) => long.get_exp().unwrap_or(BEYOND),
        }
    }

    /// The value to about 53 bits.
    #[inline]
    pub fn estimate(&self) -> f64 {
        match self {
            Bound::Short(short) if short.class == Class::Normal => {
                ldexp(if short.negative { -short.fraction() } else { short.fraction() }, short.exponent)
            }
            _ => self.view().to_f64(),
        }
    }

    #[inline]
    pub fn negated(&self) -> Bound {
        match self {
            Bound::Short(short) => Bound::Short(short.negated()),
            Bound::Long(long) => Bound::Long(-long.clone()),
        }
    }

    /// `self` times 2^`shift`, which rounds only at the ends of the exponent range.
    #[inline]
    pub fn shifted(&self, shift: i32, round: Round) -> Rounded {
        if let Bound::Short(short) = self
            && let Some(result) = short.shifted(shift)
        {
            return (Bound::Short(result), true);
        }
        Bound::rounded(self.view().prec(), &*self.view() << shift, round)
    }

    /// A number that rounds, in every format, as those just above or just below `self` do.
    #[inline]
    pub fn nudged(&self, up: bool) -> Bound {
        if let Bound::Short(short) = self
            && let Some(next) = short.made_odd(up)
        {
            return Bound::Short(next);
        }
        let mut next = Float::with_val(self.view().prec() + 1, &*self.view());
        if up {
            next.next_up()
        } else {
            next.next_down()
        }
        next.into()
    }

    /// A normal value, scaled to between 1 and 2 in size, as the nearest f64 and what that leaves.
    #[inline]
    pub fn significand_parts(&self) -> (f64, f64) {
        match self {
            Bound::Short(short) => short.significand_parts(),
            Bound::Long(long) => {
                let significand = long.clone() >> (self.exponent() - 1);
                let nearest = significand.to_f64();
                (nearest, (significand - nearest).to_f64())
            }
        }
    }

    /// `None` if either is NaN.
    #[inline]
    pub fn compare(&self, other: &Bound) -> Option<Ordering> {
        match (self, other) {
            (Bound::Short(a), Bound::Short(b)) => a.compare(b),
            _ => self.view().partial_cmp(&*other.view()),
        }
    }

    /// Multiplies by `z`, then by `p`, and divides by `q`, cutting toward zero each time. Tells whether all
    /// was exact. Sums spend their time here, so a long value keeps its storage.
    #[inline]
    pub fn advance(&mut self, z: &Bound, (p, q): (i64, i64), bits: u32) -> bool {
        if let Bound::Long(long) = self
            && long.prec() == bits
        {
            let first = long.mul_assign_round(&*z.view(), Round::Zero);
            let second = long.mul_assign_round(p, Round::Zero);
            return long.div_assign_round(q, Round::Zero).is_eq() && first.is_eq() && second.is_eq();
        }
        let (product, first) = self.multiply(z, bits, Round::Zero);
        let (product, second) = product.multiply(&Bound::Short(Short::from_integer(p)), bits, Round::Zero);
        let (quotient, third) = product.divide(&Bound::Short(Short::from_integer(q)), bits, Round::Zero);
        *self = quotient;
        first && second && third
    }

    /// Adds `term`, cutting toward zero. Tells whether that was exact.
    #[inline]
    pub fn accumulate(&mut self, term: &Bound, bits: u32) -> bool {
        if let Bound::Long(long) = self
            && long.prec() == bits
        {
            let exact = long.add_assign_round(&*term.view(), Round::Zero).is_eq();
            if long.is_zero() {
                *self = Bound::from(0.0);
            }
            return exact;
        }
        let (sum, exact) = self.add(term, bits, Round::Zero);
        *self = sum;
        exact
    }
}
