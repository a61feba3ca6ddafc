//! Tells whether an expression can do something narrow between two values of `x`.
//!
//! The catalog's functions change slowly between their landmarks, and so do sums and products of such things. So a
//! narrow feature needs a call whose operand races through magnitudes, passes zero or a landmark, or overtakes
//! another operand. Interval arithmetic over the whole run rules that out.

use std::cmp::Ordering;

use itertools::Itertools;
use rug::Float;

use crate::oracle::{Effort, Expr, Function, Operator, Real, Reference, enclose_with};

const EFFORT: Effort = Effort { precision: 64, careful: false };

/// Beyond 2^±this, a value is so far from all formats that only its sign counts.
const FAR_EXPONENT: i32 = 400;

/// A value that varies only below this many bits passes no landmark: what it shows is rounding.
const STILL_BITS: i32 = 50;

/// Whole powers up to this are as tame as a product.
const TAME_POWER: i32 = 16;

/// Besides those that select or round, these jump away from any landmark. A negative number has only whole powers.
const JUMPING: [&str; 3] = ["fmod", "remainder", "pow"];

/// The steps between the samples of something that is known to be smooth.
const STEPS: u32 = 6;

/// Whether nothing narrow can happen in `expression`, which is in `x` alone, strictly between two finite numbers.
pub fn is_calm(expression: &Expr, low: f64, high: f64) -> bool {
    Run { low, high }.range(expression).is_some()
}

struct Run {
    low: f64,
    high: f64,
}

/// The numbers strictly between two, or the number if they are the same.
fn between(low: Float, high: Float) -> Real {
    let (low, high) = (Real::exact(low, EFFORT), Real::exact(high, EFFORT));
    let from_zero_to_one = (low.like(0.0).widened(-1) + 1.0) * 0.5;
    if low.compare(&high) == Some(Ordering::Equal) { low } else { &low + (high - &low) * from_zero_to_one }
}

/// Whether a range has one sign and stays within two binades, or else far out.
fn is_steady(range: &Real) -> bool {
    let (low, high) = range.ends();
    let (least, most) = (low.exponent().min(high.exponent()), range.exponent());
    let is_far = most < -FAR_EXPONENT || least > FAR_EXPONENT;
    range.is_exact() || range.sign_bit().is_some() && (most <= least + 1 || is_far)
}

impl Run {
    /// The values of `expression`, unless something in it may be abrupt.
    fn range(&self, expression: &Expr) -> Option<Real> {
        Some(match expression {
            _ if expression.is_constant() => enclose_with(expression, &|_| Real::unknown(EFFORT), EFFORT),
            Expr::Negate(operand) => -self.range(operand)?,
            Expr::Binary(Operator::Add, left, right) => self.range(left)? + self.range(right)?,
            Expr::Binary(Operator::Subtract, left, right) => self.range(left)? - self.range(right)?,
            Expr::Binary(Operator::Multiply, left, right) => self.range(left)? * self.range(right)?,
            Expr::Where(relation, operands) => {
                let [left, right, then, otherwise] = &**operands;
                let order = self.order([left, right], [&self.range(left)?, &self.range(right)?])?;
                self.range(if relation.holds(order) { then } else { otherwise })?
            }
            Expr::Call(function, operands) => self.call(function, operands, expression)?,
            _ => between(Float::with_val(53, self.low), Float::with_val(53, self.high)),
        })
    }

    fn call(&self, function: &Function, operands: &[Expr], call: &Expr) -> Option<Real> {
        let mut ranges: Vec<Real> =
            operands.iter().map(|operand| self.range(operand)).collect::<Option<_>>()?;
        match function.name {
            "pow" if (0..=TAME_POWER).any(|power| ranges[1] == f64::from(power)) => {}
            "div" => ranges[1] = self.steady(&operands[1], &ranges[1], &[])?,
            _ => {
                for (position, (operand, range)) in operands.iter().zip(&mut ranges).enumerate() {
                    if !operand.is_constant() {
                        *range = self.steady(operand, range, &function.landmarks(position))?;
                    }
                }
                for (a, b) in operands.iter().zip(&ranges).tuple_combinations() {
                    self.order([a.0, b.0], [a.1, b.1])?;
                }
                let result = function.evaluate(&ranges);
                // Of a smooth function, the oracle may only have been given too wide an interval.
                let may_jump = function.selects_or_rounds || JUMPING.contains(&function.name);
                if may_jump && result.is_unknown() {
                    return None;
                }
                // A steep function makes a spike of the place where its operand turns back.
                let has_no_spike = is_steady(&result)
                    || operands.iter().all(|operand| self.is_even(operand))
                    || self
                        .sampled(call)
                        .is_some_and(|range| is_steady(&range) && range.exponent() > -FAR_EXPONENT);
                return has_no_spike.then_some(result);
            }
        }
        Some(function.evaluate(&ranges))
    }

    /// A range of `operand` that is [steady](is_steady) and holds no landmark.
    fn steady(&self, operand: &Expr, range: &Real, landmarks: &[f64]) -> Option<Real> {
        let suits = |range: &Real| {
            let is_still = range.width_exponent() < range.exponent() - STILL_BITS;
            is_steady(range) && (is_still || landmarks.iter().all(|mark| range.partial_cmp(mark).is_some()))
        };
        if range.is_nan() || suits(range) {
            return Some(range.clone());
        }
        self.sampled(operand).filter(suits)
    }

    /// How two values compare, if that is the same throughout. The inner `None` stands for a NaN.
    fn order(&self, [left, right]: [&Expr; 2], [a, b]: [&Real; 2]) -> Option<Option<Ordering>> {
        match a.compare(b) {
            None if a.is_nan() || b.is_nan() => Some(None),
            None if left == right && !a.is_unknown() => Some(Some(Ordering::Equal)),
            None => {
                let difference = Expr::binary(Operator::Subtract, left.clone(), right.clone());
                self.sampled(&difference)?.partial_cmp(&0.0).map(Some)
            }
            order => Some(order),
        }
    }

    /// Whether a smooth operand moves one way, at a fairly even pace.
    fn is_even(&self, operand: &Expr) -> bool {
        let is_gentle = |values: Vec<Float>| {
            let rises = differences(&values);
            let bend = largest(&differences(&rises)) * 2u32;
            rises.iter().all(|rise| *rise.as_abs() >= bend)
        };
        operand.is_constant()
            || matches!(operand, Expr::Variable(_))
            || self.samples(operand).is_some_and(is_gentle)
    }

    /// The range of an expression whose parts are calm, for where intervals are too wide because terms cancel.
    /// Between samples a smooth curve strays by about an eighth of their second difference.
    fn sampled(&self, expression: &Expr) -> Option<Real> {
        let values = self.samples(expression)?;
        let bend = largest(&differences(&differences(&values)));
        let (least, most) = values.into_iter().minmax().into_option()?;
        Some(between(least - &bend, most + &bend))
    }

    fn samples(&self, expression: &Expr) -> Option<Vec<Float>> {
        let reference = Reference::from_expression(expression.clone());
        let value = |step: u32| {
            let x = Float::with_val(2 * EFFORT.precision, self.high - self.low) * step / STEPS + self.low;
            reference.approximate(&[x], EFFORT.precision).ok().filter(Float::is_finite)
        };
        (0..=STEPS).map(value).collect()
    }
}

fn differences(values: &[Float]) -> Vec<Float> {
    values.iter().tuple_windows().map(|(a, b)| b.clone() - a).collect()
}

fn largest(values: &[Float]) -> Float {
    values.iter().fold(Float::new(EFFORT.precision), |most, value| most.max(&value.as_abs()))
}
