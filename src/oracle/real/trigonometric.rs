//! Sine, cosine and tangent.

use rug::Rational;

use super::constant::PI;
use super::enclosure::Real;
use super::series;

/// Reducing a larger argument would take more digits of pi than are kept.
const MAX_EXPONENT: i32 = 8192;

/// An angle as a whole number of right angles, modulo 4, and what is left: about pi/4 at most.
struct Reduced {
    quadrant: u32,
    rest: Real,
}

impl Reduced {
    fn new(x: &Real) -> Option<Reduced> {
        if let Some(half_turns) = x.over_pi() {
            let (rest, quadrants) = (half_turns.clone() * 2u32).fract_round(rug::Integer::new());
            let rest = Real::rational(&(rest / 2u32), x.effort) * Real::pi(x.effort);
            return Some(Reduced { quadrant: quadrants.mod_u(4), rest });
        }
        if x.exponent() <= 0 {
            return Some(Reduced { quadrant: 0, rest: x.clone() });
        }
        if x.exponent() > MAX_EXPONENT || x.width_exponent() > 0 {
            return None;
        }
        let angle = x.sharper(x.exponent().into());
        let right_angle = PI.like(&angle) * 0.5;
        let quadrants = match x.exponent() {
            ..30 => angle.like((x.estimate() * std::f64::consts::FRAC_2_PI).round()),
            _ => (&angle / &right_angle).nearest_integer(),
        };
        let rest = (angle - &quadrants * right_angle).coarsened(x.precision());
        Some(Reduced { quadrant: quadrants.lo.view().to_integer()?.mod_u(4), rest })
    }

    /// Whether the rest is pi / `divisor` or its negative.
    fn rest_is_pi_over(&self, divisor: u32) -> bool {
        self.rest.over_pi().is_some_and(|ratio| *ratio.as_abs() == Rational::from((1, divisor)))
    }

    /// The sine of the angle, turned on by `quadrants` right angles.
    fn sine(&self, quadrants: u32) -> Real {
        let (x, quadrant) = (&self.rest, (self.quadrant + quadrants) % 4);
        let size = match quadrant % 2 {
            0 if self.rest_is_pi_over(6) => x.like(0.5).negated_if(*x < 0.0),
            0 => x * series::convergent(&x.square(), |k| (-1, 2 * k * (2 * k + 1))),
            _ => series::convergent(&x.square(), |k| (-1, 2 * k * (2 * k - 1))),
        };
        size.negated_if(quadrant >= 2)
    }
}

impl Real {
    /// Applies a function of the angle that stays within [-1, 1].
    fn wave(&self, function: impl FnOnce(&Reduced) -> Real) -> Real {
        if self.is_infinite() || self.is_nan() {
            return self.nan();
        }
        match Reduced::new(self) {
            Some(reduced) => function(&reduced),
            None if self.is_unknown() => self.clone(),
            None => self.like(0.0).widened(0),
        }
    }

    pub fn sin(&self) -> Real {
        self.wave(|angle| angle.sine(0))
    }

    pub fn cos(&self) -> Real {
        self.wave(|angle| angle.sine(1))
    }

    pub fn sin_cos(&self) -> (Real, Real) {
        match Reduced::new(self) {
            Some(angle) => (angle.sine(0), angle.sine(1)),
            None => (self.sin(), self.cos()),
        }
    }

    pub fn tan(&self) -> Real {
        // A quotient could not tell on which side of a tiny x its tangent lies.
        if self.exponent() < -16 {
            return self.rising(super::elementary::ALL, super::elementary::native!(tan_ref));
        }
        let (sine, cosine) = self.sin_cos();
        let tangent = sine / cosine;
        match self.over_pi() {
            Some(half_turns) if *half_turns.denom() == 4 => self.like(1.0).negated_if(tangent < 0.0),
            _ => tangent,
        }
    }
}
