//! Exponentials, logarithms and the hyperbolic functions.
//!
//! Most other functions rest on `exp` and `ln`. At low precision these two take a value from a table that MPFR
//! has filled and finish with a short series, which is several times faster than calling MPFR.

use super::constant::{Constant, LN_2, Table};
use super::elementary::{ALL, POSITIVE, native};
use super::enclosure::Real;
use super::series;

/// Table entries for each doubling.
const STEPS: i32 = 256;

/// Below 2^this a series needs no table.
const SMALL: i32 = -8;

/// 2^(k / STEPS).
static POWERS: Table =
    Table::new(|one| (0..STEPS).map(|k| step(one, k).rising(ALL, native!(exp2_ref))).collect());

/// ln(k / STEPS).
static LOGARITHMS: Table =
    Table::new(|one| (0..2 * STEPS).map(|k| step(one, k).rising(POSITIVE, native!(ln_ref))).collect());

static LN_10: Constant = Constant::new(|one| one.like(10.0).ln());

fn step(x: &Real, k: i32) -> Real {
    x.like(f64::from(k) / f64::from(STEPS))
}

impl Real {
    pub fn exp(&self) -> Real {
        let own = if self.effort.is_short() { self.exp_by_table() } else { self.scaled_exp() };
        own.unwrap_or_else(|| self.rising(ALL, native!(exp_ref)))
    }

    fn exp_by_table(&self) -> Option<Real> {
        let near_zero = |x: &Real| (x.exponent() <= SMALL).then(|| series::convergent(x, |k| (1, k)));
        if self.exponent() > 22 {
            return None;
        }
        near_zero(self).or_else(|| {
            let steps = (self.estimate() * std::f64::consts::LOG2_E * f64::from(STEPS)).round() as i32;
            let rest = near_zero(&(self - LN_2.like(self) * step(self, steps)))?;
            Some(
                (rest * &POWERS.like(self)[steps.rem_euclid(STEPS) as usize])
                    .shifted(steps.div_euclid(STEPS)),
            )
        })
    }

    pub fn exp_m1(&self) -> Real {
        if self.exponent() <= SMALL { self * self.exp_m1_over_self() } else { self.sharper(8.0).exp() - 1.0 }
    }

    /// (e^x - 1) / x, for a small x.
    pub fn exp_m1_over_self(&self) -> Real {
        series::convergent(self, |k| (1, k + 1))
    }

    pub fn ln(&self) -> Real {
        let own = if self.effort.is_short() { self.ln_by_table() } else { self.scaled_ln() };
        own.unwrap_or_else(|| self.rising(POSITIVE, native!(ln_ref)))
    }

    fn ln_by_table(&self) -> Option<Real> {
        if self.sign_bit()? || self.exponent().abs() > 1 << 28 || *self == 1.0 {
            return None;
        }
        // Bring the value into [3/4, 3/2), so that nothing cancels next to 1.
        let mut doublings = self.exponent();
        let mut reduced = self.shifted(-doublings);
        if reduced.estimate() < 0.75 {
            (doublings, reduced) = (doublings - 1, reduced * 2.0);
        }
        let steps = (reduced.estimate() * f64::from(STEPS)).round() as i32;
        let ratio = (&reduced - step(self, steps)) / (&reduced + step(self, steps));
        let rest = (ratio.exponent() <= SMALL).then(|| ratio.atanh_near_zero() * 2.0)?;
        Some(rest + &LOGARITHMS.like(self)[steps as usize] + LN_2.like(self) * f64::from(doublings))
    }

    fn atanh_near_zero(&self) -> Real {
        self * series::convergent(&self.square(), |k| (2 * k - 1, 2 * k + 1))
    }

    pub fn ln_1p(&self) -> Real {
        if self.exponent() <= SMALL {
            self * series::convergent(self, |k| (-k, k + 1))
        } else {
            (self + 1.0).ln()
        }
    }

    pub fn log2(&self) -> Real {
        match self.effort.careful && self.is_exact() {
            true => self.rising(POSITIVE, native!(log2_ref)),
            false => self.ln() / LN_2.like(self),
        }
    }

    pub fn log10(&self) -> Real {
        match self.effort.careful && self.is_exact() {
            true => self.rising(POSITIVE, native!(log10_ref)),
            false => self.ln() / LN_10.like(self),
        }
    }

    pub fn sinh(&self) -> Real {
        if self.exponent() <= 0 {
            return self * series::convergent(&self.square(), |k| (1, 2 * k * (2 * k + 1)));
        }
        let grown = self.exp();
        (&grown - 1.0 / &grown) * 0.5
    }

    pub fn cosh(&self) -> Real {
        if self.exponent() <= 0 {
            return series::convergent(&self.square(), |k| (1, 2 * k * (2 * k - 1)));
        }
        let grown = self.exp();
        (&grown + 1.0 / &grown) * 0.5
    }

    pub fn tanh(&self) -> Real {
        match self.sign_bit() {
            Some(negative) if self.exponent() > SMALL => {
                (1.0 - 2.0 / ((self.abs() * 2.0).sharper(8.0).exp() + 1.0)).negated_if(negative)
            }
            _ => self.rising(ALL, native!(tanh_ref)),
        }
    }

    pub fn asinh(&self) -> Real {
        match self.sign_bit() {
            Some(negative) if self.exponent() > SMALL => {
                (self.abs() + (self.square() + 1.0).sqrt()).ln().negated_if(negative)
            }
            _ => self.rising(ALL, native!(asinh_ref)),
        }
    }

    pub fn acosh(&self) -> Real {
        if *self < 1.0 { self.nan() } else { (self + ((self - 1.0) * (self + 1.0)).sqrt()).ln() }
    }
}
