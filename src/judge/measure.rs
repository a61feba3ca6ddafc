//! The error measure: how far a result is from the truth, whatever was promised.

use serde::{Deserialize, Serialize};

use super::kind::Kind;
use crate::format::{Format, ldexp};
use crate::oracle::Truth;

/// The distance from a result to the truth. Every field is finite: distances saturate at `f64::MAX`.
///
/// They are to the nearest point of the oracle's interval, so its width never counts as error. An integer's ULP is 1.
/// For an overflow the distances are to the overflow threshold, so that the judge can forgive a near miss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    /// [`Kind::Nan`] or [`Kind::Overflow`] if the result's class differs from the rounded truth's, or if it
    /// should have saturated.
    pub class_error: Option<Kind>,
    /// |got - t| / ulp(t). Correct rounding is at most 0.5.
    pub ulp: f64,
    /// How many values lie from the result to the rounded truth.
    pub steps: u64,
    pub absolute: f64,
    pub relative: f64,
}

impl Measure {
    pub fn of(format: Format, got: u64, truth: &Truth) -> Self {
        let want = truth.want;
        if truth.any_result {
            return Measure::default();
        }
        if format.is_nan(got) != format.is_nan(want) {
            return Measure::unbounded(Kind::Nan);
        }
        if format.is_nan(got) || got == want && format.is_infinite(got) {
            return Measure::default();
        }
        if format.is_finite(got) && format.is_finite(want) {
            let steps = format.steps_between(got, want);
            let near = format.to_f64(got);
            // An f64 holds only the top of a 64-bit integer.
            let rest = if format.is_float() { 0 } else { format.to_integer(got) - near as i128 };
            let class_error = (truth.saturated && steps > 0).then_some(Kind::Overflow);
            return Measure { class_error, steps, ..distance(format, near, rest as f64, truth) };
        }
        if !truth.hi.is_finite() || format.is_negative(got) != format.is_negative(want) {
            return Measure::unbounded(Kind::Overflow);
        }
        let miss = if format.is_finite(got) {
            distance(format, format.to_f64(got), 0.0, truth)
        } else {
            let [largest, below] = [1, 2].map(|steps| format.to_f64(got - steps));
            distance(format, largest, (largest - below) / 2.0, truth)
        };
        // Infinity is one step from the largest float however far past it the truth lies.
        let steps = format.steps_between(got, want).max(miss.ulp as u64);
        Measure { class_error: Some(Kind::Overflow), steps, ..miss }
    }

    fn unbounded(kind: Kind) -> Self {
        let far = f64::MAX;
        Measure { class_error: Some(kind), ulp: far, steps: u64::MAX, absolute: far, relative: far }
    }

    /// The error in ULP, unless this is a class error.
    pub fn finite_ulp(&self) -> Option<f64> {
        self.class_error.is_none().then_some(self.ulp)
    }
}

/// The exponent of ulp(t).
pub fn ulp_exponent(format: Format, truth: &Truth) -> i32 {
    format.ulp_exponent(if truth.hi == 0.0 { i32::MIN } else { truth.exponent })
}

/// The distances from `got + extra` to a finite truth.
fn distance(format: Format, got: f64, extra: f64, truth: &Truth) -> Measure {
    // Work at the scale of the larger number, where neither overflows and the difference is exact.
    let got_exponent = if got == 0.0 { i32::MIN } else { (got.abs().to_bits() >> 52) as i32 - 1023 };
    let truth_exponent = if truth.hi == 0.0 { -1100 } else { truth.exponent };
    let scale = got_exponent.max(truth_exponent);
    let [hi, lo, width] = [truth.hi, truth.lo, truth.width].map(|part| ldexp(part, truth_exponent - scale));
    let gap = ((ldexp(got, -scale) - hi) + (ldexp(extra, -scale) - lo)).abs();
    // However wide it is, an interval does not reach zero.
    let gap = if got == 0.0 { gap } else { (gap - width).max(0.0) };
    let relative = if gap == 0.0 { 0.0 } else { ldexp(gap / truth.hi.abs(), scale - truth_exponent) };
    Measure {
        class_error: None,
        ulp: ldexp(gap, scale - ulp_exponent(format, truth)).min(f64::MAX),
        steps: 0,
        absolute: ldexp(gap, scale).min(f64::MAX),
        relative: relative.min(f64::MAX),
    }
}
