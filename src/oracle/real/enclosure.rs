//! An enclosure of one number, and what can be told from it.

use std::cmp::Ordering;

use rug::float::Round;
use rug::{Float, Integer, Rational};

use super::bound::{self, Bound, Rounded};
use super::short::{self, Class};

/// No step works with more bits than this, which bounds the time of each.
const MAX_PRECISION: u32 = 16_000;

/// How hard one attempt at a value tries.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The bits to which series and transcendental functions are taken.
    pub precision: u32,
    /// Whether to spend time on recognizing exact results and on exponents past MPFR's range.
    pub careful: bool,
}

impl Effort {
    /// The bits that arithmetic keeps: more than the precision, so that its rounding errors hardly count.
    #[inline]
    pub(super) fn bits(self) -> u32 {
        if self.precision <= short::BITS - 16 {
            short::BITS
        } else {
            (self.precision + 32).next_multiple_of(64)
        }
    }

    #[inline]
    pub(super) fn is_short(self) -> bool {
        self.bits() == short::BITS
    }

    #[inline]
    pub(super) fn max(self, other: Effort) -> Effort {
        Effort { precision: self.precision.max(other.precision), careful: self.careful || other.careful }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Certainty {
    /// Both ends are the value, which may be a signed zero, an infinity or NaN.
    Exact,
    /// An exact zero for which either sign will do.
    SignlessZero,
    /// A real number strictly between the ends. An end that is zero has the sign of the values next to it.
    Open,
    /// It could be anything, even NaN. More effort may tell.
    Unknown,
}

/// An enclosure of a real number, an infinity or NaN. Comparisons hold only when they are certain.
#[derive(Clone, Debug)]
pub struct Real {
    pub(super) lo: Bound,
    pub(super) hi: Bound,
    pub(super) certainty: Certainty,
    pub(super) effort: Effort,
    /// What else is known of the value. The ends hold without it.
    pub(super) refinement: Option<Box<Refinement>>,
}

/// What a careful attempt knows of a value beyond its ends.
#[derive(Clone, Debug)]
pub enum Refinement {
    Form(Form),
    Scaled(Scaled),
}

/// `ratio` * pi^`pi_power` * sqrt(`radicand`).
#[derive(Clone, Debug)]
pub struct Form {
    pub(super) ratio: Rational,
    pub(super) pi_power: i32,
    pub(super) radicand: Integer,
}

/// `significand` * 2^`shift`.
#[derive(Clone, Debug)]
pub struct Scaled {
    pub(super) significand: Real,
    pub(super) shift: Integer,
}

impl Real {
    #[inline]
    pub fn exact(value: impl Into<Bound>, effort: Effort) -> Real {
        let lo = value.into();
        Real { hi: lo.clone(), lo, certainty: Certainty::Exact, effort, refinement: None }
    }

    /// The caller vouches that the value is strictly between the ends. An end that is NaN makes it unknown.
    #[inline]
    pub(super) fn open(mut lo: Bound, mut hi: Bound, effort: Effort) -> Real {
        if lo.class() == Class::Nan || hi.class() == Class::Nan {
            return Real::unknown(effort);
        }
        if lo.class() == Class::Zero {
            lo = 0.0.into();
        }
        if hi.class() == Class::Zero {
            hi = (-0.0).into();
        }
        Real { lo, hi, certainty: Certainty::Open, effort, refinement: None }
    }

    /// The value that `compute` rounds correctly in the direction it is given.
    #[inline]
    pub(super) fn rounded(effort: Effort, compute: impl Fn(Round) -> Rounded) -> Real {
        match compute(Round::Down) {
            (value, true) => Real::exact(value, effort),
            (lo, false) => Real::open(lo, compute(Round::Up).0, effort),
        }
    }

    /// The value that MPFR has rounded down to `below`, for functions too dear to call twice.
    pub(super) fn above((below, direction): (Float, Ordering), effort: Effort) -> Real {
        if direction.is_eq() {
            return Real::exact(below, effort);
        }
        let mut above = below.clone();
        above.next_up();
        Real::open(below.into(), above.into(), effort)
    }

    pub fn unknown(effort: Effort) -> Real {
        let (lo, hi) = (f64::NEG_INFINITY.into(), f64::INFINITY.into());
        Real { lo, hi, certainty: Certainty::Unknown, effort, refinement: None }
    }

    /// A zero that comes out of this is signless.
    pub fn rational(value: &Rational, effort: Effort) -> Real {
        if let Some(whole) = value.numer().to_i32().filter(|_| value.is_integer()) {
            return Real::exact(f64::from(whole), effort).either_zero();
        }
        Real::above(Float::with_val_round(effort.bits(), value, Round::Down), effort).with_ratio(value)
    }

    /// `value`, with the effort of `self`.
    #[inline]
    pub fn like(&self, value: f64) -> Real {
        Real::exact(value, self.effort)
    }

    pub fn nan(&self) -> Real {
        self.like(f64::NAN)
    }

    pub fn undecided(&self) -> Real {
        Real::unknown(self.effort)
    }

    /// Some number greater than `self`.
    pub fn exceeded(&self) -> Real {
        self + Real::open(0.0.into(), f64::INFINITY.into(), self.effort)
    }

    /// If this is zero, lets it have either sign.
    #[inline]
    pub fn either_zero(mut self) -> Real {
        if self.is_zero() {
            self.certainty = Certainty::SignlessZero;
        }
        self
    }

    #[inline]
    pub fn effort(&self) -> Effort {
        self.effort
    }

    #[inline]
    pub fn precision(&self) -> u32 {
        self.effort.precision
    }

    /// The same enclosure; what is computed from it has this precision.
    #[inline]
    pub fn with_precision(mut self, precision: u32) -> Real {
        self.effort.precision = precision.min(MAX_PRECISION);
        self
    }

    /// The value at a lower precision, with ends no longer than that needs.
    pub fn coarsened(self, precision: u32) -> Real {
        let coarse = self.with_precision(precision);
        let is_long = matches!(coarse.lo, Bound::Long(_)) || matches!(coarse.hi, Bound::Long(_));
        if is_long { coarse * 1.0 } else { coarse }
    }

    /// A copy that works with `extra` more bits, to make up for a loss that is foreseen.
    #[inline]
    pub fn sharper(&self, extra: f64) -> Real {
        self.clone().with_precision(self.precision().saturating_add(extra as u32))
    }

    /// The lower and the upper end.
    #[inline]
    pub fn ends(&self) -> (&Bound, &Bound) {
        (&self.lo, &self.hi)
    }

    /// The lower end as an exact number.
    pub fn point(&self) -> Real {
        Real::exact(self.lo.clone(), self.effort)
    }

    #[inline]
    pub fn is_exact(&self) -> bool {
        matches!(self.certainty, Certainty::Exact | Certainty::SignlessZero)
    }

    #[inline]
    pub fn is_unknown(&self) -> bool {
        self.certainty == Certainty::Unknown
    }

    #[inline]
    pub fn is_signless_zero(&self) -> bool {
        self.certainty == Certainty::SignlessZero
    }

    #[inline]
    pub fn is_nan(&self) -> bool {
        self.lo.class() == Class::Nan
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.is_exact() && self.lo.class() == Class::Zero
    }

    #[inline]
    pub fn is_infinite(&self) -> bool {
        self.is_exact() && self.lo.class() == Class::Infinite
    }

    /// Whether this is certainly a real number, and not exactly zero.
    #[inline]
    pub(super) fn is_ordinary(&self) -> bool {
        self.certainty == Certainty::Open
            || self.certainty == Certainty::Exact && self.lo.class() == Class::Normal
    }

    /// The sign bit, unless there are values on both sides of zero.
    #[inline]
    pub fn sign_bit(&self) -> Option<bool> {
        (self.lo.is_negative() == self.hi.is_negative()).then(|| self.lo.is_negative())
    }

    /// Whether this is an integer, if that is certain. An infinity is not.
    pub fn is_integer(&self) -> Option<bool> {
        if self.is_exact() {
            return Some(self.lo.view().is_integer());
        }
        let offset = self - self.nearest_integer();
        (offset.sign_bit().is_some() && offset.exponent() <= 0).then_some(false)
    }

    /// The integer nearest to the lower end.
    pub fn nearest_integer(&self) -> Real {
        let lo = self.lo.view();
        Real::exact(Float::with_val(lo.prec(), lo.round_ref()), self.effort)
    }

    /// An e with |self| < 2^e.
    #[inline]
    pub fn exponent(&self) -> i32 {
        self.lo.exponent().max(self.hi.exponent())
    }

    /// An e with hi - lo < 2^e.
    #[inline]
    pub fn width_exponent(&self) -> i32 {
        if self.is_exact() {
            return -bound::BEYOND;
        }
        self.hi.add(&self.lo.negated(), short::BITS, Round::Up).0.exponent()
    }

    /// The end that is farther from zero.
    #[inline]
    pub(super) fn outer_end(&self) -> &Bound {
        let negative =
            self.sign_bit().unwrap_or_else(|| self.lo.negated().compare(&self.hi) == Some(Ordering::Greater));
        if negative { &self.lo } else { &self.hi }
    }

    /// The end that is farther from zero, to about 53 bits. It may choose a method, never vouch for a result.
    #[inline]
    pub fn estimate(&self) -> f64 {
        self.outer_end().estimate()
    }

    /// The order of two values, if it is certain.
    #[inline]
    pub fn compare(&self, other: &Real) -> Option<Ordering> {
        if self.is_exact() && other.is_exact() {
            self.lo.compare(&other.lo)
        } else if self.is_unknown() || other.is_unknown() {
            None
        } else if self.lo.compare(&other.hi)?.is_ge() {
            Some(Ordering::Greater)
        } else if self.hi.compare(&other.lo)?.is_le() {
            Some(Ordering::Less)
        } else if self.refinement.is_some() || other.refinement.is_some() {
            self.compare_refined(other)
        } else {
            None
        }
    }

    /// Allows for an error of at most 2^`exponent`.
    #[inline]
    pub fn widened(&self, exponent: i32) -> Real {
        let (radius, _) = Bound::from(2.0).shifted(exponent, Round::Up);
        self + Real::open(radius.negated(), radius, self.effort)
    }

    /// Holds whichever of two real numbers is meant.
    pub fn hull(&self, other: &Real) -> Real {
        let difference = (self - other).exponent();
        self.widened(difference)
    }
}

impl PartialEq<f64> for Real {
    #[inline]
    fn eq(&self, other: &f64) -> bool {
        self.is_exact() && self.lo.compare(&Bound::from(*other)) == Some(Ordering::Equal)
    }
}

impl PartialOrd<f64> for Real {
    #[inline]
    fn partial_cmp(&self, other: &f64) -> Option<Ordering> {
        self.compare(&self.like(*other))
    }
}
