//! Judges a result against the oracle's truth.

use super::error_range::{ErrorRange, Truths};
use super::promise::Contract;
use super::rules::Judgement;
use crate::format::{Format, Value};
use crate::judge::{Enclosure, Kind, Measure};
use crate::oracle::{Reference, Truth};

/// A result to be judged.
pub struct Evidence<'a> {
    pub reference: &'a Reference,
    pub args: &'a [Value],
    pub got: Value,
    pub truth: &'a Truth,
    pub measure: &'a Measure,
}

impl Contract {
    pub fn judge(&self, evidence: &Evidence) -> Judgement {
        let &Evidence { args, got, truth, measure, .. } = evidence;
        let open = || Judgement { verdict: self.admit(Kind::Unjudged, args, None), strain: 0.0 };
        self.decide(evidence, args, got, &error_range(measure, truth)).unwrap_or_else(open)
    }
}

impl Truths for Evidence<'_> {
    fn error(&self, args: &[Value], got: u64) -> Option<ErrorRange> {
        let format = self.got.format;
        let truth = if args == self.args { *self.truth } else { self.reference.truth(args, format).ok()? };
        Some(error_range(&Measure::of(format, got, &truth), &truth))
    }

    fn limit(&self, expression: &Reference, args: &[Value]) -> Enclosure {
        let limit = expression.truth(&args[..expression.arity()], Format::F64);
        Enclosure::point(limit.map_or(0.0, |limit| f64::from_bits(limit.want)))
    }
}

fn error_range(measure: &Measure, truth: &Truth) -> ErrorRange {
    ErrorRange {
        class_error: measure.class_error,
        is_unbounded: measure.class_error.is_some() && measure.ulp == f64::MAX,
        ulp: Enclosure::point(measure.ulp),
        steps: Enclosure::point(measure.steps as f64),
        absolute: Enclosure::point(measure.absolute),
        relative: Enclosure::point(measure.relative),
        wants: [truth.want; 2],
        has_sign: (!truth.any_zero_sign).into(),
    }
}
