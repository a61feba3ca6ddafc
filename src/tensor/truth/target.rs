//! Holds one element of an output to its truth and slack.

use anyhow::{Result, bail};

use super::assessment::{Element, Standing};
use super::estimate::{Estimate, Rounding, Spacing};
use super::rule::REACH;
use super::settings::Settings;
use super::sieve::{MAX_DOUBT, SLACK_ERROR, Sieve};
use crate::format::{Format, Value};
use crate::judge::contract::{Answer, Bounds, ErrorRange, Limit, Truths};
use crate::judge::{Enclosure, Kind, Measure};
use crate::oracle::Reference;
use crate::tensor::formula::Role;

/// One output: its format, and what is promised of it.
pub struct Target {
    pub output: usize,
    pub format: Format,
    /// Whether it must be the nearest value to some number within the slack.
    pub is_code: bool,
    spacing: Spacing,
    /// Whether it overflows long before the compute format does.
    is_short_of_range: bool,
    roundoff: f64,
    bounds: Bounds,
    pub sieve: Sieve,
    flush_outputs: bool,
}

/// A truth as the sum of two numbers, its slack, and whether a kernel must have had that very value.
#[derive(Clone, Copy)]
pub struct Aim {
    pub value: f64,
    pub rest: f64,
    pub slack: f64,
    pub is_certain: bool,
}

/// Bounds that are numbers ask nothing of the elementwise oracle.
struct NoExpressions;

impl Truths for NoExpressions {
    fn error(&self, _: &[Value], _: u64) -> Option<ErrorRange> {
        None
    }

    fn limit(&self, _: &Reference, _: &[Value]) -> Enclosure {
        Enclosure::point(0.0)
    }
}

impl Target {
    pub fn new(output: usize, format: Format, role: Role, settings: &Settings) -> Result<Target> {
        let bounds = &settings.bounds;
        if let Some(Limit::Expression(text)) =
            bounds.limits().into_iter().flatten().find(|limit| matches!(limit, Limit::Expression(_)))
        {
            bail!("an operator's bound is a number, not `{text}`");
        }
        let is_code = role == Role::Code || !format.has_nan();
        let max_ulp = match (bounds.limits(), bounds.relatively_equal) {
            ([Some(Limit::Constant(max_ulp)), None, None, None, ..], None) => Some(*max_ulp),
            _ => None,
        };
        let spacing = Spacing::of(format);
        Ok(Target {
            output,
            format,
            is_code,
            spacing,
            is_short_of_range: spacing.overflow < Spacing::of(settings.compute).overflow / 2.0,
            roundoff: Rounding::of(settings.compute).unit,
            bounds: bounds.clone(),
            sieve: Sieve { spacing, max_ulp, is_code },
            flush_outputs: settings.flush_outputs,
        })
    }

    /// The element as the screen has it, and whether its standing holds throughout the screen's doubt.
    pub fn screened(&self, index: usize, truth: Estimate, got: u64) -> (Element, bool) {
        let Estimate { value, slack, doubt } = truth;
        let at = |rest: f64, share: f64| {
            self.judge(index, Aim { value, rest, slack: slack * share, is_certain: false }, got)
        };
        let element = at(0.0, 1.0);

        if !value.is_finite() || !slack.is_finite() {
            return (element, doubt.is_finite() || element.standing.is_unbroken());
        }
        let towards = if self.format.is_nan(got) {
            0.0
        } else {
            (self.format.to_f64(got) - value).clamp(-doubt, doubt)
        };
        let ends = [(towards, 1.0 + SLACK_ERROR), (doubt, 1.0 - SLACK_ERROR), (-doubt, 1.0 - SLACK_ERROR)];
        let is_sharp = doubt <= (self.spacing.ulp(value) + slack) * MAX_DOUBT
            || doubt <= element.measure.absolute * MAX_DOUBT;
        let may_be_wrong_tie = self.is_code && element.measure.steps > 0 && element.measure.ulp == 0.0;
        let is_sure = is_sharp
            && !may_be_wrong_tie
            && ends.iter().all(|&(rest, share)| at(rest, share).standing == element.standing);
        (element, is_sure)
    }

    /// The bits that are due for `value`.
    pub fn want(&self, value: f64) -> u64 {
        let format = self.format;
        let [least, most] = [format.min_finite(), format.max_finite()].map(|bits| format.to_f64(bits));
        format.nearest(if self.is_code { value.clamp(least, most) } else { value })
    }

    /// The distance that counts as an error of 1.
    pub fn unit(&self, value: f64, slack: f64) -> f64 {
        if self.is_code && slack > 0.0 { slack } else { self.spacing.ulp(value) + slack }
    }

    pub fn is_promised(&self, value: f64, slack: f64) -> bool {
        let has_no_place = match value {
            _ if value.is_nan() => !self.format.has_nan(),
            _ if self.is_code => value.is_infinite(),
            _ => self.format.infinity().is_none() && value.abs() >= self.spacing.overflow,
        };
        !slack.is_nan() && !has_no_place
    }

    pub fn judge(&self, index: usize, aim: Aim, got: u64) -> Element {
        let Aim { value, rest, slack, .. } = aim;
        let (want, result) = (self.want(value + rest), self.format.to_f64(got));
        let (measure, strain, standing) = (Measure::default(), 0.0, Standing::Within);
        let element =
            Element { output: self.output, index, got, want, truth: value, slack, measure, strain, standing };
        let unbounded = |kind| unbounded(element, kind);
        // With no infinity in the format, NaN is what overflow gives.
        let is_overflow_mark =
            result.is_nan() && self.format.infinity().is_none() && !self.is_code && !value.is_nan();
        match () {
            () if !self.is_promised(value, slack) => Element { standing: Standing::Unpromised, ..element },
            () if value.is_nan() && result.is_nan() || value.is_infinite() && result == value => element,
            () if is_overflow_mark => Some(self.overflowed(element, aim, 1f64.copysign(value)))
                .filter(|near| near.standing.is_unbroken())
                .unwrap_or_else(|| unbounded(Kind::Nan)),
            () if value.is_nan() || result.is_nan() => unbounded(Kind::Nan),
            () if value.is_infinite() => unbounded(Kind::Overflow),
            () if result.is_infinite() && self.is_code => unbounded(Kind::Overflow),
            () if result.is_infinite() => self.overflowed(element, aim, result.signum()),
            () if slack.is_infinite() => Element { standing: Standing::Vacuous, ..element },
            () if self.is_code => self.coded(element, aim),
            () => self.finite(element, aim),
        }
    }

    /// Sets the measure and the strain for a result that is `gap` from the truth, and `error` in its units.
    fn measured(&self, element: Element, gap: f64, error: f64) -> Element {
        let finite = |number: f64| if gap == 0.0 { 0.0 } else { number.min(f64::MAX) };
        let measure = Measure {
            class_error: None,
            ulp: error.min(f64::MAX),
            steps: self.format.steps_between(element.got, element.want),
            absolute: finite(gap),
            relative: finite(gap / element.truth.abs()),
        };
        let [ulp, steps, absolute, relative] =
            [measure.ulp, measure.steps as f64, measure.absolute, measure.relative].map(Enclosure::point);
        let error = ErrorRange {
            class_error: None,
            is_unbounded: false,
            ulp,
            steps,
            absolute,
            relative,
            wants: [element.want; 2],
            has_sign: Answer::No,
        };
        let strain = self
            .bounds
            .strain(&NoExpressions, &[], Value { format: self.format, bits: element.got }, &error)
            .high;
        let standing = if strain <= 1.0 { Standing::Within } else { Standing::Broken(Kind::Ulp) };
        Element { measure, strain, standing, ..element }
    }

    fn finite(&self, element: Element, Aim { value, rest, slack, .. }: Aim) -> Element {
        let result = self.format.to_f64(element.got);
        let gap = ((result - value) - rest).abs();
        // Just under a power of two, the ULP is that of the binade below.
        let size =
            if rest * value < 0.0 { (value + rest).abs().min(value.abs().next_down()) } else { value + rest };
        let judged = self.measured(element, gap, gap / self.unit(size, slack));
        let least_normal = Rounding::of(self.format).floor;
        let may_be_subnormal = value.abs() < least_normal + slack.min(least_normal) + self.spacing.least;
        match judged.standing {
            _ if self.format.is_infinite(element.want) => as_overflow(judged),
            Standing::Broken(_) if result == 0.0 && may_be_subnormal && self.flush_outputs => element,
            Standing::Broken(_) if result == 0.0 && may_be_subnormal => {
                Element { standing: Standing::Broken(Kind::Flush), ..judged }
            }
            _ => judged,
        }
    }

    /// An infinity of this `sign` stands for all past the format's end, so the distance is to there.
    fn overflowed(&self, element: Element, Aim { value, rest, slack, .. }: Aim, sign: f64) -> Element {
        let largest = self.format.to_f64(self.format.max_finite());
        let gap = ((largest - sign * value) + (self.spacing.ulp(largest) / 2.0 - sign * rest)).min(f64::MAX);
        let judged = as_overflow(self.measured(element, gap, gap / self.unit(value, slack)));
        match () {
            () if gap <= 0.0 => element,
            () if slack.is_infinite() && self.is_short_of_range => {
                Element { standing: Standing::Vacuous, ..element }
            }
            // Rounding errors that are small in the compute format may well take an f16 past its end.
            () if judged.strain > 1.0
                || self.is_short_of_range && gap <= slack * REACH
                || gap < value.abs() / 2.0 && slack.is_finite() =>
            {
                judged
            }
            () => unbounded(element, Kind::Overflow),
        }
    }

    /// The distance is to the nearest number that rounds to the code.
    fn coded(&self, element: Element, Aim { value, rest, slack, is_certain }: Aim) -> Element {
        let format = self.format;
        let [result, due] = [element.got, element.want].map(|bits| format.to_f64(bits));
        if result == due {
            return element;
        }
        let towards = if due > result { 1 } else { -1 };
        // The two zeros are one code.
        let neighbours = [1, 2].map(|steps| format.to_f64(format.step(element.got, steps * towards)));
        let edge = (result + if neighbours[0] == result { neighbours[1] } else { neighbours[0] }) / 2.0;
        let gap = ((edge - value) - rest).abs();
        let is_plainly_wrong = slack == 0.0 || is_certain && gap == 0.0;
        let error = if is_plainly_wrong {
            format.steps_between(element.got, element.want) as f64 / self.roundoff
        } else {
            gap / slack
        };
        self.measured(element, ((result - value) - rest).abs(), error)
    }
}

impl Standing {
    fn is_unbroken(self) -> bool {
        !matches!(self, Standing::Broken(_))
    }
}

fn unbounded(element: Element, kind: Kind) -> Element {
    let far = f64::MAX;
    let measure =
        Measure { class_error: Some(kind), ulp: far, steps: u64::MAX, absolute: far, relative: far };
    Element { measure, strain: far, standing: Standing::Broken(kind), ..element }
}

fn as_overflow(element: Element) -> Element {
    let standing =
        if element.standing.is_unbroken() { element.standing } else { Standing::Broken(Kind::Overflow) };
    Element { measure: Measure { class_error: Some(Kind::Overflow), ..element.measure }, standing, ..element }
}
