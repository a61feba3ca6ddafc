//! Monotone functions that MPFR has, and powers.

use std::ops::RangeInclusive;

use rug::Float;
use rug::float::Round;

use super::constant::PI;
use super::enclosure::Real;

pub(super) const ALL: RangeInclusive<f64> = f64::NEG_INFINITY..=f64::INFINITY;
pub(super) const POSITIVE: RangeInclusive<f64> = 0.0..=f64::INFINITY;

/// Up to here, repeated squaring is faster than a logarithm.
const MAX_SMALL_POWER: f64 = 4096.0;

/// An MPFR function: its argument, the precision and the rounding.
pub(super) type Native = fn(&Float, u32, Round) -> (Float, std::cmp::Ordering);

macro_rules! native {
    ($method:ident) => {
        |x, bits, round| rug::Float::with_val_round(bits, x.$method(), round)
    };
}
pub(super) use native;

impl Real {
    /// Applies a function that rises strictly over `domain`, and is NaN outside it.
    pub(super) fn rising(&self, domain: RangeInclusive<f64>, function: Native) -> Real {
        self.monotone(domain, function, false)
    }

    pub(super) fn monotone(&self, domain: RangeInclusive<f64>, function: Native, falling: bool) -> Real {
        if self.is_unknown() {
            return self.clone();
        }
        if self < domain.start() || self > domain.end() {
            return self.nan();
        }
        let bits = self.precision();
        if self.is_exact() {
            return Real::above(function(&self.lo.view(), bits, Round::Down), self.effort);
        }
        let (least, most) = if falling { (&self.hi, &self.lo) } else { (&self.lo, &self.hi) };
        let (lo, hi) =
            (function(&least.view(), bits, Round::Down).0, function(&most.view(), bits, Round::Up).0);
        Real::open(lo.into(), hi.into(), self.effort)
    }

    pub fn sqrt(&self) -> Real {
        // Roots are cheap, so they keep as many bits as arithmetic does.
        let mut x = self.clone();
        x.effort.precision = self.effort.bits();
        Real { effort: self.effort, ..x.rising(POSITIVE, native!(sqrt_ref)) }.refine_root(self)
    }

    pub fn cbrt(&self) -> Real {
        self.rising(ALL, native!(cbrt_ref))
    }

    pub fn asin(&self) -> Real {
        self.rising(-1.0..=1.0, native!(asin_ref))
    }

    pub fn acos(&self) -> Real {
        self.monotone(-1.0..=1.0, native!(acos_ref), true)
    }

    pub fn atan(&self) -> Real {
        self.rising(ALL, native!(atan_ref))
    }

    pub fn atanh(&self) -> Real {
        self.rising(-1.0..=1.0, native!(atanh_ref))
    }

    /// The angle of the point (`x`, `self`).
    pub fn atan2(&self, x: &Real) -> Real {
        let y = self;
        if y.is_exact() && x.is_exact() && !(y.is_ordinary() && x.is_ordinary()) {
            let (y_exact, x_exact) = (y.lo.view(), x.lo.view());
            let angle = Float::with_val_round(y.precision(), y_exact.atan2_ref(&x_exact), Round::Down);
            return Real::above(angle, y.effort);
        }
        match y.sign_bit() {
            _ if *x > 0.0 => (y / x).atan(),
            Some(negative) => (PI.like(y) * 0.5).negated_if(negative) - (x / y).atan(),
            None => y.undecided(),
        }
    }

    /// Airy's Ai at zero, the one value for which MPFR's `ai` is safe and needed.
    pub fn airy_at_zero(&self) -> Real {
        self.like(0.0).rising(ALL, native!(ai_ref))
    }

    /// `self` to a whole power.
    pub fn powi(&self, power: i32) -> Real {
        if power == 0 {
            return self.like(1.0);
        }
        let size = power.unsigned_abs();
        let mut result = self.clone();
        for bit in (0..size.ilog2()).rev() {
            result = result.square();
            if size >> bit & 1 == 1 {
                result = result * self;
            }
        }
        if power < 0 { 1.0 / result } else { result }
    }

    /// `self` to the power `y`, with the special cases of C's `pow`.
    pub fn pow(&self, y: &Real) -> Real {
        if *self == 1.0 || y.is_zero() {
            return self.like(1.0);
        }
        if self.is_nan() || y.is_nan() {
            return self.nan();
        }
        let whole = if y.is_infinite() { Some(true) } else { y.is_integer() };
        if whole == Some(true) && y.estimate().abs() <= MAX_SMALL_POWER {
            return self.powi(y.estimate() as i32);
        }
        match (self.sign_bit(), whole) {
            (Some(false), _) => self.positive_pow(y),
            (Some(true), Some(false)) if self.is_ordinary() => self.nan(),
            (Some(true), Some(whole)) => {
                let odd = whole && !y.is_infinite() && (y * 0.5).is_integer() == Some(false);
                (-self).positive_pow(y).negated_if(odd)
            }
            _ => self.undecided(),
        }
    }

    /// A power such as 8^(2/3), whose exponent is a simple fraction and whose root is exact.
    fn perfect_power(&self, y: &Real) -> Option<Real> {
        let ratio = y.ratio(0).filter(|_| self.is_exact())?;
        let (above, below) = (ratio.numer().to_i8()?, ratio.denom().to_u8()?);
        let root =
            Float::with_val_round(self.precision(), self.lo.view().root_ref(below.into()), Round::Down);
        root.1.is_eq().then(|| Real::exact(root.0, self.effort).powi(above.into()))
    }

    fn positive_pow(&self, y: &Real) -> Real {
        if *self == 1.0 {
            return self.clone();
        }
        if *y == 0.5 {
            return self.sqrt();
        }
        if let Some(power) = self.perfect_power(y) {
            return power;
        }
        // The logarithm's error is multiplied by the exponent of the result.
        let scale = (y.estimate() * f64::from(self.exponent().abs() + 1)).abs();
        let exactly = self.effort.careful && self.is_exact() && y.is_exact() && y.is_ordinary();
        if exactly && scale < 1e7 && y.exponent() > -64 {
            let (base, power) = (self.lo.view(), y.lo.view());
            let result =
                Float::with_val_round(self.precision(), rug::ops::Pow::pow(&*base, &*power), Round::Down);
            return Real::above(result, self.effort);
        }
        let extra = scale.log2().clamp(0.0, if self.effort.careful { 1100.0 } else { 16.0 });
        (y * self.sharper(extra).ln()).with_precision(self.precision()).exp()
    }
}
