//! Judges a result against the oracle's truth.

use super::error_range::{ErrorRange, Truths};
use super::promise::Contract;
use super::rules::Judgement;
use crate::format::{Format, Value, ldexp};
use crate::judge::{Enclosure, Kind, Measure, ulp_exponent};
use crate::oracle::{Reference, Truth};

/// More than the two roundings in a measure come to.
const ROUNDING: f64 = 2.0 * f64::EPSILON;

/// A result to be judged.
pub struct Evidence<'a> {
    pub reference: &'a Reference,
    pub args: &'a [Value],
    pub got: Value,
    pub truth: &'a Truth,
    pub measure: &'a Measure,
}

impl Contract {
    /// Beside a tie, a verdict stands only if it is the same for both neighbours.
    pub fn judge(&self, evidence: &Evidence) -> Judgement {
        let &Evidence { reference, args, got, truth, measure } = evidence;
        let judge_against = |truth: &Truth| {
            let measure = Measure::of(got.format, got.bits, truth);
            self.decide(&Evidence { truth, ..*evidence }, args, got, &least_error(&measure, truth))
        };
        let at_first = self.decide(evidence, args, got, &error_range(got.format, measure, truth));
        // The bound lies within the oracle's interval. What is left of that once it is sharper is no error.
        let judgement = at_first.or_else(|| judge_against(&reference.sharp_truth_for(args, got).ok()?));
        let holds_for_other = |judgement: &Judgement| {
            let other = truth.other_want.map(|want| judge_against(&Truth { want, ..*truth }));
            other.is_none_or(|other| other.is_some_and(|other| other.verdict == judgement.verdict))
        };
        let open = || Judgement { verdict: self.admit(Kind::Unjudged, args, None), strain: 0.0 };
        judgement.filter(holds_for_other).unwrap_or_else(open)
    }
}

impl Truths for Evidence<'_> {
    fn error(&self, args: &[Value], got: u64) -> Option<ErrorRange> {
        let result = Value { bits: got, ..self.got };
        let truth =
            if args == self.args { *self.truth } else { self.reference.truth_for(args, result).ok()? };
        Some(least_error(&Measure::of(result.format, got, &truth), &truth))
    }

    fn limit(&self, expression: &Reference, args: &[Value]) -> Enclosure {
        let limit = expression.truth(&args[..expression.arity()], Format::F64);
        Enclosure::point(limit.map_or(0.0, |limit| f64::from_bits(limit.want)))
    }
}

/// A measure is to the near end of the oracle's interval, and the truth may lie at the far one.
fn error_range(format: Format, measure: &Measure, truth: &Truth) -> ErrorRange {
    let mut error = least_error(measure, truth);
    if truth.width > 0.0 {
        let width = 2.0 * truth.width;
        error.ulp.high += ldexp(width, truth.exponent - ulp_exponent(format, truth));
        error.absolute.high += ldexp(width, truth.exponent);
        error.relative.high += width;
        // The measure was rounded, too.
        for range in [&mut error.ulp, &mut error.absolute, &mut error.relative] {
            *range = Enclosure { low: range.low * (1.0 - ROUNDING), high: range.high * (1.0 + ROUNDING) };
        }
    }
    error
}

fn least_error(measure: &Measure, truth: &Truth) -> ErrorRange {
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
