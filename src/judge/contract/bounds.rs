//! Limits on the error, and how much of them a result uses.

use serde::Deserialize;

use super::error_range::{ErrorRange, Truths};
use crate::format::Value;
use crate::judge::Enclosure;
use crate::oracle::Reference;

/// The bound where a contract states none.
pub const DEFAULT_MAX_ULP: f64 = 4.0;

/// Under this share of the other bounds, `or_abs` and `or_rel` cannot matter to the verdict or to a search.
const SLACK_STRAIN: f64 = 0.25;

/// A number, or an expression in the function's arguments.
#[derive(Clone)]
pub enum Limit {
    Constant(f64),
    Expression(Reference),
}

impl Limit {
    /// The limit, given the value of its expression. One that is negative or no number allows nothing.
    #[inline]
    pub fn given(&self, evaluate: impl FnOnce(&Reference) -> Enclosure) -> Enclosure {
        let value = match self {
            Limit::Constant(limit) => Enclosure::point(*limit),
            Limit::Expression(expression) => evaluate(expression),
        };
        // Not `max`, which may keep a -0: a share of that would be negative.
        let [low, high] = [value.low, value.high].map(|end| if end > 0.0 { end } else { 0.0 });
        Enclosure { low, high }
    }

    #[inline]
    pub fn at(&self, truths: &impl Truths, args: &[Value]) -> Enclosure {
        self.given(|expression| truths.limit(expression, args))
    }
}

/// CUTLASS's comparison of a result with the rounded truth.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RelativelyEqual {
    pub epsilon: f64,
    pub nonzero_floor: f64,
}

impl RelativelyEqual {
    pub fn strain(self, a: f64, b: f64) -> f64 {
        if a == b {
            return 0.0;
        }
        let difference = (a - b).abs();
        let near_zero = a == 0.0 || b == 0.0 || difference < self.nonzero_floor;
        let allowed = match near_zero {
            true => self.epsilon * self.nonzero_floor,
            false => self.epsilon * a.abs() + self.epsilon * b.abs(),
        };
        // This comparison is strict, unlike the others.
        if difference < allowed {
            difference / allowed
        } else {
            share(difference, allowed).max(1f64.next_up())
        }
    }
}

/// Every bound that is given must hold, unless the error is within `or_abs` or `or_rel`.
#[derive(Clone, Default)]
pub struct Bounds {
    pub max_ulp: Option<Limit>,
    pub max_steps: Option<Limit>,
    pub max_abs: Option<Limit>,
    pub max_rel: Option<Limit>,
    pub relatively_equal: Option<RelativelyEqual>,
    pub or_abs: Option<Limit>,
    pub or_rel: Option<Limit>,
}

impl Bounds {
    pub fn ulp(max_ulp: f64) -> Self {
        Bounds { max_ulp: Some(Limit::Constant(max_ulp)), ..Bounds::default() }
    }

    /// `max_ulp`, `max_steps`, `max_abs`, `max_rel`, `or_abs` and `or_rel`.
    pub fn limits(&self) -> [Option<&Limit>; 6] {
        [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs, &self.or_rel]
            .map(Option::as_ref)
    }

    /// The share of the bounds that a result uses: they hold when it is at most 1.
    #[inline]
    pub fn strain(&self, truths: &impl Truths, args: &[Value], got: Value, error: &ErrorRange) -> Enclosure {
        let used = |limit: &Option<Limit>, error: Enclosure| match limit {
            Some(limit) if error.high > 0.0 => {
                let limit = limit.at(truths, args);
                Enclosure { low: share(error.low, limit.high), high: share(error.high, limit.low) }
            }
            _ => Enclosure::point(0.0),
        };
        let compared = self.relatively_equal.map_or(Enclosure::point(0.0), |comparison| {
            let [a, b] = error.wants.map(|want| comparison.strain(got.to_f64(), got.format.to_f64(want)));
            Enclosure { low: a.min(b), high: a.max(b) }
        });
        let greater =
            |a: Enclosure, b: Enclosure| Enclosure { low: a.low.max(b.low), high: a.high.max(b.high) };
        let strain = [
            used(&self.max_ulp, error.ulp),
            used(&self.max_steps, error.steps),
            used(&self.max_abs, error.absolute),
            used(&self.max_rel, error.relative),
        ];
        let strain = strain.into_iter().fold(compared, greater);
        let excuses = [(&self.or_abs, error.absolute), (&self.or_rel, error.relative)].into_iter();
        let excuses = excuses.filter(|(limit, _)| limit.is_some() && strain.high > SLACK_STRAIN);
        excuses.fold(strain, |strain, (limit, error)| strain.least(used(limit, error)))
    }
}

/// How much of a limit an error uses. Rounding never makes it 1 when the error is over the limit.
#[inline]
pub fn share(error: f64, limit: f64) -> f64 {
    if error > 0.0 { (error.min(f64::MAX) / limit.abs()).min(f64::MAX) } else { 0.0 }
}
