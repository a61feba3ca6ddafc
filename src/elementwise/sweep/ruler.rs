//! Measures a result against an enclosure of the truth.

use crate::format::Format;
use crate::judge::contract::{Answer, ErrorRange};
use crate::judge::{Enclosure, Kind, power_of_two};

/// No input's error exceeds the reported maximum by more than this many ULP, ...
pub const ULP_TOLERANCE: f64 = 0.001;

/// ... or than this share of it.
pub const SHARE_TOLERANCE: f64 = 1e-6;

/// A format's ULP, in a form that vectorizes.
#[derive(Clone, Copy)]
pub struct Ruler {
    format: Format,
    /// Below it the ULP stays the same.
    pub least_normal: f64,
    /// The least and the greatest finite value.
    ends: Enclosure,
    /// The values that the quick tests measure: those that are finite, and exact in f32.
    pub span: Enclosure,
    /// The exponent bits of a size and of its 1 / ULP add up to this.
    exponents: u64,
}

pub enum Confined {
    /// The format has no value for the truth, so nothing is promised.
    Anything,
    To {
        truth: Enclosure,
        /// Whether the truth lies at or beyond an end of the format, which then takes its place.
        is_past: bool,
        /// Whether it also rounds beyond that end.
        is_saturated: Answer,
    },
}

/// Whether some truths beyond the format's range become its ends.
pub fn saturates(format: Format) -> bool {
    !format.is_signed_float() || !format.has_nan()
}

/// The sizes of the numbers from `low` to `high`. Ignoring the signs of zeros saves branches.
#[inline(always)]
pub fn sizes(low: f64, high: f64) -> Enclosure {
    Enclosure { low: larger(larger(low, -high), 0.0), high: larger(-low, high).abs() }
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Ruler {
    pub fn of(format: Format) -> Self {
        let exponents = 1f64.to_bits() + power_of_two(format.precision() as i32 - 1).to_bits();
        let least_normal = power_of_two(format.ulp_exponent(i32::MIN) + format.precision() as i32 - 1);
        let ends =
            Enclosure { low: format.to_f64(format.min_finite()), high: format.to_f64(format.max_finite()) };
        let exact = Enclosure::around(0.0, power_of_two(f32::MANTISSA_DIGITS as i32 - 1));
        let span = if format.is_float() { ends } else { ends.within(exact) };
        Ruler { format, least_normal, ends, span, exponents }
    }

    #[inline(always)]
    pub fn spans(self, values: Enclosure) -> bool {
        (values.low >= self.span.low) & (values.high <= self.span.high)
    }

    /// What a result is held to, as [`Truth`](crate::oracle::Truth) has it for a format with no infinity.
    pub fn confine(self, truth: Enclosure) -> Option<Confined> {
        let format = self.format;
        if truth.is_unknown() || format == Format::E8m0 && truth.low < 0.0 && truth.high >= 0.0 {
            return None;
        }
        if truth.is_nan() && !format.has_nan() || format == Format::E8m0 && truth.high < 0.0 {
            return Some(Confined::Anything);
        }
        if truth.is_nan() || !saturates(format) {
            return Some(Confined::To { truth, is_past: false, is_saturated: Answer::No });
        }
        let ends =
            Enclosure { high: if format.has_nan() { f64::INFINITY } else { self.ends.high }, ..self.ends };
        let [below, above] =
            [ends.low, ends.high].map(|end| end.abs().min(f64::MAX)).map(|size| 0.5 / self.per_ulp(size));
        let is_under = Answer::at_most(truth, Enclosure::point(ends.low - below));
        let is_over =
            Answer::at_most(Enclosure::point(ends.high + above), truth).and((!format.has_nan()).into());
        let is_past = truth.high <= ends.low || truth.low >= ends.high;
        Some(Confined::To { truth: truth.within(ends), is_past, is_saturated: is_under.or(is_over) })
    }

    /// 1 / ulp(t) for a truth of this size.
    #[inline(always)]
    pub fn per_ulp(self, size: f64) -> f64 {
        f64::from_bits(
            self.exponents.wrapping_sub(larger(size, self.least_normal).to_bits() & f64::INFINITY.to_bits()),
        )
    }

    /// The absolute error and the error in ULP of a finite result.
    #[inline(always)]
    pub fn distances(self, got: f64, truth: Enclosure) -> (Enclosure, Enclosure) {
        let (absolute, size) = (sizes(truth.low - got, truth.high - got), sizes(truth.low, truth.high));
        let ulp = Enclosure {
            low: absolute.low * self.per_ulp(size.high),
            high: absolute.high * self.per_ulp(size.low),
        };
        (absolute, ulp)
    }
}

/// Whether an error is known well enough. Half the tolerance is left for the rounding of scores.
#[inline(always)]
pub fn is_precise(ulp: Enclosure) -> bool {
    let width = ulp.high - ulp.low;
    (width <= ULP_TOLERANCE / 2.0) | (width <= ulp.low * (SHARE_TOLERANCE / 2.0))
}

/// The error of `got` for any truth in the enclosure, unless not even its class is certain.
#[inline]
pub fn measure(format: Format, got: u64, truth: Enclosure) -> Option<ErrorRange> {
    if !saturates(format) {
        return measure_in_range(format, got, truth);
    }
    let Confined::To { truth, is_saturated, .. } = Ruler::of(format).confine(truth)? else {
        return measure_in_range(format, got, Enclosure::point(format.to_f64(got)));
    };
    let error = measure_in_range(format, got, truth)?;
    let overflows = is_saturated.and(Answer::of(error.steps.low > 0.0, error.steps.high > 0.0)).sure()?;
    Some(ErrorRange { class_error: error.class_error.or(overflows.then_some(Kind::Overflow)), ..error })
}

#[inline]
fn measure_in_range(format: Format, got: u64, truth: Enclosure) -> Option<ErrorRange> {
    let wants = [format.nearest(truth.low), format.nearest(truth.high)];
    let (want, is_want_finite) = (wants[0], format.is_finite(wants[0]));
    if truth.is_unknown() || wants[0] != wants[1] && !(is_want_finite && format.is_finite(wants[1])) {
        return None;
    }
    let zero = Enclosure::point(0.0);
    let exact = ErrorRange {
        class_error: None,
        is_unbounded: false,
        ulp: zero,
        steps: zero,
        absolute: zero,
        relative: zero,
        wants,
        has_sign: Answer::from(!truth.is_point() || truth.has_one_sign()),
    };
    let unbounded = |kind| Some(ErrorRange { class_error: Some(kind), is_unbounded: true, ..exact });
    if format.is_nan(got) != format.is_nan(want) {
        return unbounded(Kind::Nan);
    }
    if format.is_nan(got) || got == want && !is_want_finite {
        return Some(exact);
    }
    let overflows = !(is_want_finite && format.is_finite(got));
    if overflows
        && (truth.is_limit() && !is_want_finite || format.is_negative(got) != format.is_negative(want))
    {
        return unbounded(Kind::Overflow);
    }
    let value = match format.is_finite(got) {
        true => format.to_f64(got),
        false => 1.5 * format.to_f64(got - 1) - 0.5 * format.to_f64(got - 2),
    };
    let (absolute, ulp) = Ruler::of(format).distances(value, truth);
    let shares = [truth.low, truth.high].map(|end| ((value - end) / end).abs());
    let relative = Enclosure {
        low: if absolute.low == 0.0 { 0.0 } else { shares[0].min(shares[1]) },
        high: absolute.high / truth.magnitude().low,
    };
    let [below, above] = wants.map(|want| format.steps_between(got, want) as f64);
    let is_between = (format.rank(wants[0])..=format.rank(wants[1])).contains(&format.rank(got));
    let mut steps =
        Enclosure { low: if is_between { 0.0 } else { below.min(above) }, high: below.max(above) };
    if overflows {
        steps = Enclosure { low: steps.low.max(ulp.low.floor()), high: steps.high.max(ulp.high.floor()) };
    }
    Some(ErrorRange {
        class_error: overflows.then_some(Kind::Overflow),
        ulp,
        steps,
        absolute,
        relative,
        ..exact
    })
}
