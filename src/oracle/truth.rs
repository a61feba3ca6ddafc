//! What the oracle knows of one value.

use rug::Float;

use super::real::{Bound, Class};
use crate::format::{Format, Value};

/// Where [`Truth::exponent`] saturates.
pub(super) const MAX_EXPONENT: i32 = 1 << 20;

/// No precision that is tried tells how the value rounds. Such an input is not judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference could not be rounded: it is too close to zero or to a tie, or too far out of range")]
pub struct Undecided;

/// An exact value t, and its rounding to a format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truth {
    /// The bits of t, rounded to nearest with ties to even, by [`Format::round`].
    pub want: u64,
    /// t is (`hi` + `lo`) * 2^`exponent` to within `width`, with 1 <= |`hi`| <= 2. Where t is exactly zero,
    /// infinite or NaN, `hi` is that.
    pub hi: f64,
    pub lo: f64,
    /// floor(log2 |t|), saturating at ±2^20.
    pub exponent: i32,
    /// How far t may be from what `hi` and `lo` say, at their scale: 0 if they are exact, and at most 2^-30 ULP.
    pub width: f64,
    /// Whether t is a zero whose sign nothing fixes.
    pub any_zero_sign: bool,
    /// The other neighbour, if no precision tells on which side of a tie t lies.
    pub other_want: Option<u64>,
    /// Whether the format has no value for t: NaN where there is none, or a negative e8m0. Nothing is promised.
    pub any_result: bool,
    /// Whether t rounds past the end of a format that saturates. The other fields describe that end.
    pub saturated: bool,
}

impl Truth {
    /// The truth of a value that is known exactly, as a result in `out`.
    pub fn exactly(t: &Float, out: Format) -> Truth {
        Truth::of(&t.clone().into(), 0.0, out)
    }

    /// `t` is the end of the enclosure that is nearer to zero.
    pub(super) fn of(t: &Bound, width: f64, out: Format) -> Truth {
        let want = out.round(&t.view());
        let truth = Truth { width, ..Truth::describe(t, want) };
        if out.infinity().is_some() || out == Format::E4m3 {
            return truth;
        }
        let (t, nearest) = (t.view(), Value { format: out, bits: want }.to_float());
        let any_result = match out {
            Format::Bool => return Truth::describe(&nearest.into(), want),
            Format::E8m0 => *t < 0,
            _ => t.is_nan(),
        };
        let is_past = want == out.max_finite() && out != Format::E8m0 && *t > nearest
            || want == out.min_finite() && *t < nearest;
        if any_result || !is_past {
            return Truth { any_result, ..truth };
        }
        let end = Truth::describe(&nearest.clone().into(), want);
        let excess = Float::with_val(64, &*t - &nearest).abs() >> out.ulp_exponent(end.exponent);
        Truth { saturated: excess >= 0.5, ..end }
    }

    fn describe(t: &Bound, want: u64) -> Truth {
        let ((hi, lo), exponent) = match t.class() {
            Class::Normal => (t.significand_parts(), (t.exponent() - 1).clamp(-MAX_EXPONENT, MAX_EXPONENT)),
            _ => ((t.estimate(), 0.0), 0),
        };
        Truth {
            want,
            hi,
            lo,
            exponent,
            width: 0.0,
            any_zero_sign: false,
            other_want: None,
            any_result: false,
            saturated: false,
        }
    }

    /// t in MPFR, to within `width`.
    pub fn to_float(&self) -> Float {
        // A zero low part must not take the sign from a zero.
        let hi = Float::with_val(256, self.hi);
        (if self.lo == 0.0 { hi } else { hi + self.lo }) << self.exponent
    }
}
