//! Limits on the error, and how much of them a result uses.

use serde::Deserialize;

use crate::format::{Format, Value};
use crate::judge::Measure;
use crate::oracle::Reference;

/// The bound where a contract states none.
pub const DEFAULT_MAX_ULP: f64 = 4.0;

/// Under this share of the other bounds, `or_abs` cannot matter to the verdict or to a search.
const SLACK_STRAIN: f64 = 0.25;

/// A number, or an expression in the function's arguments.
#[derive(Clone)]
pub enum Limit {
    Constant(f64),
    Expression(Reference),
}

impl Limit {
    /// The limit for one input. An expression that gives no number there allows nothing.
    pub fn at(&self, args: &[Value]) -> f64 {
        match self {
            Limit::Constant(limit) => *limit,
            Limit::Expression(expression) => expression
                .truth(&args[..expression.arity()], Format::F64)
                .map_or(0.0, |limit| f64::from_bits(limit.want).max(0.0)),
        }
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
    fn strain(self, a: f64, b: f64) -> f64 {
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

/// Every bound that is given must hold, unless the absolute error is within `or_abs`.
#[derive(Clone, Default)]
pub struct Bounds {
    pub max_ulp: Option<Limit>,
    pub max_steps: Option<Limit>,
    pub max_abs: Option<Limit>,
    pub max_rel: Option<Limit>,
    pub relatively_equal: Option<RelativelyEqual>,
    pub or_abs: Option<Limit>,
}

impl Bounds {
    pub fn ulp(max_ulp: f64) -> Self {
        Bounds { max_ulp: Some(Limit::Constant(max_ulp)), ..Bounds::default() }
    }

    /// The share of the bounds that a result uses: they hold when it is at most 1.
    pub fn strain(&self, args: &[Value], got: f64, want: f64, measure: &Measure) -> f64 {
        let used = |limit: &Option<Limit>, error: f64| match limit {
            Some(limit) if error > 0.0 => share(error, limit.at(args)),
            _ => 0.0,
        };
        let strain = used(&self.max_ulp, measure.ulp)
            .max(used(&self.max_steps, measure.steps as f64))
            .max(used(&self.max_abs, measure.absolute))
            .max(used(&self.max_rel, measure.relative))
            .max(self.relatively_equal.map_or(0.0, |comparison| comparison.strain(got, want)));
        match self.or_abs {
            Some(_) if strain > SLACK_STRAIN => strain.min(used(&self.or_abs, measure.absolute)),
            _ => strain,
        }
    }
}

fn share(error: f64, limit: f64) -> f64 {
    (error / limit).min(f64::MAX)
}
