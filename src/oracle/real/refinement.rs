//! What a careful attempt knows of a value beyond its enclosure.
//!
//! No interval, however narrow, shows that `0.1 * 5` is a tie or that `sin(pi * 3)` is zero, and none within
//! MPFR's range gives `exp(1e30) / (1 + exp(1e30))`. An exact form settles the first kind, and an exponent of
//! any length the second.

use std::cmp::Ordering;

use rug::Rational;
use rug::float::Round;

use super::bound::{BEYOND, Bound};
use super::constant::{LN_2, PI};
use super::enclosure::{Certainty, Effort, Form, Real, Refinement, Scaled};

/// An exact form is dropped when it grows longer than this.
const MAX_FORM_BITS: u32 = 1 << 13;

/// The largest exponent that a value has without being scaled.
const MAX_PLAIN_EXPONENT: u32 = 1 << 26;

impl Refinement {
    pub fn negated(&self) -> Refinement {
        match self.clone() {
            Refinement::Form(form) => Refinement::Form(Form { ratio: -form.ratio, ..form }),
            Refinement::Scaled(scaled) => {
                Refinement::Scaled(Scaled { significand: -scaled.significand, ..scaled })
            }
        }
    }
}

impl Form {
    fn rational(ratio: Rational) -> Form {
        Form { ratio, pi_power: 0, radicand: 1.into() }
    }

    fn is_small(&self) -> bool {
        let parts = [self.ratio.numer(), self.ratio.denom(), &self.radicand];
        parts.iter().all(|part| part.significant_bits() <= MAX_FORM_BITS) && self.pi_power.abs() <= 64
    }

    fn times(self, other: Form) -> Form {
        let (ratio, radicand) = (self.ratio * other.ratio, self.radicand * other.radicand);
        let pi_power = self.pi_power + other.pi_power;
        match radicand.is_perfect_square() {
            true => Form { ratio: ratio * radicand.sqrt(), pi_power, radicand: 1.into() },
            false => Form { ratio, pi_power, radicand },
        }
    }

    fn reciprocal(self) -> Form {
        Form {
            ratio: (self.ratio * &self.radicand).recip(),
            pi_power: -self.pi_power,
            radicand: self.radicand,
        }
    }
}

impl Scaled {
    /// The value as a plain enclosure, which saturates at the ends of MPFR's range.
    fn flat(&self) -> Real {
        let shift = self.shift.to_i32().unwrap_or(self.shift.cmp0() as i32 * BEYOND).clamp(-BEYOND, BEYOND);
        let Real { lo, hi, effort, .. } = &self.significand;
        // A shift that was cut short must still leave the range, whatever the significand.
        let shifted = |end: &Bound, round| match end.shifted(shift, round) {
            (far, _) if shift.abs() == BEYOND => (far.shifted(shift, round).0, false),
            near => near,
        };
        match self.significand.is_exact() {
            true => Real::rounded(*effort, |round| shifted(lo, round)),
            false => Real::open(shifted(lo, Round::Down).0, shifted(hi, Round::Up).0, *effort),
        }
    }

    fn into_real(self) -> Real {
        let exponent = self.significand.exponent();
        if self.significand.is_zero() {
            return self.significand;
        }
        let inner = self.significand.lo.exponent().min(self.significand.hi.exponent());
        if exponent.unsigned_abs().max(inner.unsigned_abs()) > MAX_PLAIN_EXPONENT {
            return self.significand.undecided();
        }
        let scaled =
            Scaled { significand: self.significand.shifted(-exponent), shift: self.shift + exponent };
        let mut real = scaled.flat();
        if *scaled.shift.as_abs() > MAX_PLAIN_EXPONENT / 2 {
            real.refinement = Some(Box::new(Refinement::Scaled(scaled)));
        }
        real
    }

    fn shift_as_real(&self, effort: Effort) -> Real {
        Real::rational(&Rational::from(&self.shift), effort)
    }
}

impl Real {
    pub fn pi(effort: Effort) -> Real {
        PI.like(&Real::exact(1.0, effort))
            .with_form(|| Some(Form { pi_power: 1, ..Form::rational(1.into()) }))
    }

    pub(super) fn with_ratio(self, ratio: &Rational) -> Real {
        self.with_form(|| Some(Form::rational(ratio.clone())))
    }

    /// The ratio of an inexact value to pi^`pi_power`, if that is known to be rational.
    pub(super) fn ratio(&self, pi_power: i32) -> Option<&Rational> {
        match self.refinement.as_deref()? {
            Refinement::Form(form) if form.pi_power == pi_power && form.radicand == 1 => Some(&form.ratio),
            _ => None,
        }
    }

    pub(super) fn over_pi(&self) -> Option<&Rational> {
        self.ratio(1)
    }

    fn with_form(mut self, form: impl FnOnce() -> Option<Form>) -> Real {
        if self.effort.careful && self.certainty == Certainty::Open {
            self.refinement = form().filter(Form::is_small).map(|form| Box::new(Refinement::Form(form)));
        }
        self
    }

    /// `self`, or something narrower if `form` turns out to be rational.
    fn narrowed(self, form: impl FnOnce() -> Option<Form>) -> Real {
        if self.is_exact() {
            return self;
        }
        match form() {
            Some(form) if form.ratio.is_zero() || form.pi_power == 0 && form.radicand == 1 => {
                Real::rational(&form.ratio, self.effort)
            }
            form => self.with_form(|| form),
        }
    }

    fn form(&self) -> Option<Form> {
        match self.refinement.as_deref() {
            Some(Refinement::Form(form)) => Some(form.clone()),
            None if self.is_exact() && self.exponent().unsigned_abs() <= MAX_FORM_BITS => {
                self.lo.view().to_rational().map(Form::rational)
            }
            _ => None,
        }
    }

    /// Both exact forms. Most operands have none, which is found before anything is allocated.
    fn forms(&self, other: &Real) -> Option<(Form, Form)> {
        let may_have_form = |x: &Real| x.is_exact() || x.refinement.is_some();
        (may_have_form(self) && may_have_form(other)).then(|| self.form().zip(other.form()))?
    }

    fn scaled(&self) -> Option<&Scaled> {
        match self.refinement.as_deref()? {
            Refinement::Scaled(scaled) => Some(scaled),
            Refinement::Form(_) => None,
        }
    }

    /// Applies `operation` if either operand is scaled, and keeps `self` unless that gives something.
    fn rescaled(self, a: &Real, b: &Real, operation: impl FnOnce(Scaled, Scaled) -> Scaled) -> Real {
        if a.scaled().is_none() && b.scaled().is_none() {
            return self;
        }
        let split = |x: &Real| {
            let exponent = x.exponent().clamp(-BEYOND / 2, BEYOND / 2);
            x.scaled()
                .cloned()
                .unwrap_or_else(|| Scaled { significand: x.shifted(-exponent), shift: exponent.into() })
        };
        let result = operation(split(a), split(b)).into_real();
        if result.is_unknown() { self } else { result }
    }

    /// Improves `self`, the plain sum of `a` and `b`.
    pub(super) fn refine_sum(self, a: &Real, b: &Real) -> Real {
        let sum = self.narrowed(|| {
            let (a, b) = a.forms(b).filter(|(a, b)| a.pi_power == b.pi_power && a.radicand == b.radicand)?;
            Some(Form { ratio: a.ratio + b.ratio, ..a })
        });
        sum.rescaled(a, b, |a, b| {
            let (large, small) = if a.shift >= b.shift { (a, b) } else { (b, a) };
            let aligned = Scaled { shift: small.shift - &large.shift, ..small };
            Scaled { significand: large.significand + aligned.flat(), shift: large.shift }
        })
    }

    /// Improves `self`, the plain product of `a` and `b`.
    pub(super) fn refine_product(self, a: &Real, b: &Real) -> Real {
        self.narrowed(|| a.forms(b).map(|(a, b)| a.times(b))).rescaled(a, b, |a, b| Scaled {
            significand: a.significand * b.significand,
            shift: a.shift + b.shift,
        })
    }

    /// Improves `self`, the plain quotient of `a` and `b`.
    pub(super) fn refine_quotient(self, a: &Real, b: &Real) -> Real {
        self.narrowed(|| a.forms(b).map(|(a, b)| a.times(b.reciprocal()))).rescaled(a, b, |a, b| Scaled {
            significand: a.significand / b.significand,
            shift: a.shift - b.shift,
        })
    }

    /// Improves `self`, the plain square root of `x`.
    pub(super) fn refine_root(self, x: &Real) -> Real {
        if !x.effort.careful || !(*x > 0.0) {
            return self;
        }
        if let Some(Scaled { significand, shift }) = x.scaled() {
            let significand = significand.shifted(shift.is_odd().into()).sqrt();
            return Scaled { significand, shift: shift.clone() >> 1 }.into_real();
        }
        self.narrowed(|| {
            let form = x.form().filter(|form| form.pi_power == 0 && form.radicand == 1)?;
            let (above, below) = form.ratio.into_numer_denom();
            let root = |radicand| Form { radicand, ..Form::rational(1.into()) };
            Some(root(above).times(root(below).reciprocal()))
        })
    }

    pub(super) fn compare_refined(&self, other: &Real) -> Option<Ordering> {
        let difference = self - other;
        if difference.is_zero() {
            return Some(Ordering::Equal);
        }
        difference.sign_bit().map(|negative| if negative { Ordering::Less } else { Ordering::Greater })
    }

    /// The logarithm of a scaled value.
    pub(super) fn scaled_ln(&self) -> Option<Real> {
        let scaled = self.scaled()?;
        Some(scaled.significand.ln() + scaled.shift_as_real(self.effort) * LN_2.like(self))
    }

    /// The exponential as a scaled value, if it needs to be one and `self` is known well enough.
    pub(super) fn scaled_exp(&self) -> Option<Real> {
        let exponent = u32::try_from(self.exponent()).ok()?;
        let wanted = self.effort.careful && (MAX_PLAIN_EXPONENT.ilog2()..MAX_FORM_BITS).contains(&exponent);
        if !wanted || self.width_exponent() > 0 {
            return None;
        }
        let x = self.sharper(exponent.into());
        let whole = (&x / LN_2.like(&x)).nearest_integer();
        let rest = (&x - &whole * LN_2.like(&x)).with_precision(self.precision());
        let shift = whole.lo.view().to_integer().filter(|_| rest.exponent() < 8)?;
        Some(Scaled { significand: rest.exp(), shift }.into_real())
    }
}
