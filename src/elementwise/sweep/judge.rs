//! The screen's judge. It says what [`Contract::judge`] would for every truth in an enclosure, or that it
//! cannot tell. `kernels/sweep/judge.cuh` mirrors it, and the real judge re-judges what it reports.
//!
//! [`Contract::judge`]: crate::judge::contract::Contract::judge

use super::rules::{FlatBounds, FlatLimit, FlatScope, Overlap, Rules};
use crate::elementwise::screen::{Enclosure, Screen, power_of_two};
use crate::format::{Case, Format, Interval, MAX_ARITY};
use crate::judge::Kind;
use crate::judge::contract::Verdict;

/// No input's error exceeds the reported maximum by more than this many ULP, ...
pub const ULP_TOLERANCE: f64 = 0.001;

/// ... or than this share of it.
pub const SHARE_TOLERANCE: f64 = 1e-6;

/// What the screen makes of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opinion {
    /// The error in ULP; zero for a class error.
    pub ulp: f64,
    pub class_error: Option<Kind>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    Unsure,
    Yes,
}

impl Answer {
    fn of(surely: bool, possibly: bool) -> Answer {
        if surely {
            Answer::Yes
        } else if possibly {
            Answer::Unsure
        } else {
            Answer::No
        }
    }

    fn sure(self) -> Option<bool> {
        (self != Answer::Unsure).then_some(self == Answer::Yes)
    }
}

/// The least and the most that each field of a [`Measure`](crate::judge::Measure) can be.
#[derive(Clone, Copy)]
struct Spread {
    class_error: Option<Kind>,
    /// Whether no bound could forgive the class error.
    is_unbounded: bool,
    ulp: Enclosure,
    steps: Enclosure,
    absolute: Enclosure,
    relative: Enclosure,
    /// The two ends of the truth, rounded.
    wants: [u64; 2],
}

/// A format's ULP, in a form that vectorizes.
#[derive(Clone, Copy)]
pub struct Ruler {
    pub least_normal: f64,
    /// The exponent bits of a size and of its 1 / ULP add up to this.
    exponents: u64,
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
        Ruler { least_normal: power_of_two(format.min_exponent()), exponents }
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

fn measure(format: Format, got: u64, truth: Enclosure) -> Option<Spread> {
    let wants = [format.nearest(truth.low), format.nearest(truth.high)];
    let (want, is_want_finite) = (wants[0], format.is_finite(wants[0]));
    if truth.is_unknown() || wants[0] != wants[1] && !(is_want_finite && format.is_finite(wants[1])) {
        return None;
    }
    let zero = Enclosure::point(0.0);
    let exact = Spread {
        class_error: None,
        is_unbounded: false,
        ulp: zero,
        steps: zero,
        absolute: zero,
        relative: zero,
        wants,
    };
    let unbounded = |kind| Some(Spread { class_error: Some(kind), is_unbounded: true, ..exact });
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
    Some(Spread { class_error: overflows.then_some(Kind::Overflow), ulp, steps, absolute, relative, ..exact })
}

fn is_relatively_equal(bounds: &FlatBounds, a: f64, b: f64) -> bool {
    let difference = (a - b).abs();
    let near_zero = a == 0.0 || b == 0.0 || difference < bounds.nonzero_floor;
    let allowed = match near_zero {
        true => bounds.epsilon * bounds.nonzero_floor,
        false => bounds.epsilon * a.abs() + bounds.epsilon * b.abs(),
    };
    a == b || difference < allowed
}

pub struct Judge<'a> {
    pub screen: &'a Screen,
    pub rules: &'a Rules,
    pub format: Format,
}

impl Judge<'_> {
    pub fn opinion(&self, case: &Case, got: u64, truth: Enclosure) -> Option<Opinion> {
        let spread = measure(self.format, got, truth)?;
        if spread.class_error.is_none() && !is_precise(spread.ulp) {
            return None;
        }
        let ulp = if spread.class_error.is_none() { spread.ulp.middle() } else { 0.0 };
        Some(Opinion {
            ulp,
            class_error: spread.class_error,
            verdict: self.verdict(case, got, truth, &spread)?,
        })
    }

    fn verdict(&self, case: &Case, got: u64, truth: Enclosure, spread: &Spread) -> Option<Verdict> {
        let rules = self.rules;
        if !self.holds(&rules.domain, case) {
            return Some(Verdict::Pass);
        }
        let Some(mut kind) = self.fault(case, got, truth, spread)? else { return Some(Verdict::Pass) };
        if kind == Kind::Flush && rules.flush_outputs {
            return Some(Verdict::Pass);
        }
        if (rules.flush_inputs || kind == Kind::Ulp) && self.is_right_for_flushed_inputs(case, got)? {
            if rules.flush_inputs {
                return Some(Verdict::Pass);
            }
            kind = Kind::Flush;
        }
        for (index, known) in rules.known.iter().enumerate() {
            let is_small = Answer::of(
                spread.class_error.is_some() || spread.ulp.high <= known.max_ulp,
                spread.ulp.low <= known.max_ulp,
            );
            if known.kind == kind as u64 && self.holds(&known.scope, case) && is_small.sure()? {
                return Some(Verdict::Known(index));
            }
        }
        Some(Verdict::Broken(kind))
    }

    fn holds(&self, scope: &FlatScope, case: &Case) -> bool {
        let formats = &self.screen.inputs;
        let sides: [Interval; MAX_ARITY] = std::array::from_fn(|index| {
            Interval::point(formats.get(index).map_or(0, |format| format.rank(case[index])))
        });
        self.rules.overlap(scope, &sides) == Overlap::All
    }

    fn meets(&self, limit: &FlatLimit, case: &Case, error: Enclosure) -> Answer {
        let limit = if limit.varies() {
            limit.at(&self.screen.library, &self.screen.arguments(case))
        } else {
            limit.constant
        };
        Answer::of(error.high <= limit.low, error.low <= limit.high)
    }

    fn is_within(&self, bounds: &FlatBounds, case: &Case, got: u64, spread: &Spread) -> Answer {
        let errors = [spread.ulp, spread.steps, spread.absolute, spread.relative];
        let mut answer = Answer::Yes;
        for (limit, error) in bounds.limits().into_iter().zip(errors).filter(|(_, error)| error.high > 0.0) {
            answer = answer.min(self.meets(limit, case, error));
        }
        if bounds.epsilon >= 0.0 {
            let [below, above] = spread
                .wants
                .map(|want| is_relatively_equal(bounds, self.format.to_f64(got), self.format.to_f64(want)));
            answer = answer.min(Answer::of(below && above, below || above));
        }
        if answer == Answer::Yes {
            answer
        } else {
            answer.max(self.meets(&bounds.or_abs, case, spread.absolute))
        }
    }

    /// What is wrong with the result before any policy on subnormals. The outer `None` is doubt.
    fn fault(&self, case: &Case, got: u64, truth: Enclosure, spread: &Spread) -> Option<Option<Kind>> {
        let format = self.format;
        if spread.is_unbounded || !format.is_finite(got) && spread.class_error.is_none() {
            return Some(spread.class_error);
        }
        let bounds = &self.rules.regions.iter().find(|region| self.holds(&region.scope, case))?.bounds;
        let is_near = |spread: &Spread| Answer::of(spread.relative.high < 0.5, spread.relative.low < 0.5);
        if spread.class_error.is_some() {
            let near = is_near(spread).max(self.meets(&bounds.or_abs, case, spread.absolute));
            let is_forgiven = near.min(self.is_within(bounds, case, got, spread)).sure()?;
            return Some(spread.class_error.filter(|_| !is_forgiven));
        }
        let both = |test: fn(Format, u64) -> bool| {
            let [below, above] = spread.wants.map(|want| test(format, want));
            Answer::of(below && above, below || above)
        };
        let has_wrong_sign = || {
            let is_free = !self.rules.zero_sign || truth.is_point() && !truth.has_one_sign();
            let is_wrong = !is_free && both(Format::is_negative).sure()? != format.is_negative(got);
            // A program may fix the sign of an exact zero that the oracle leaves free.
            let may_be_free = truth.is_point() && truth.low == 0.0 && self.screen.inputs.len() > 1;
            Answer::of(is_wrong && !may_be_free, is_wrong).sure()
        };
        if format.is_zero(got) && both(Format::is_zero).sure()? {
            return Some(has_wrong_sign()?.then_some(Kind::ZeroSign));
        }
        if self.is_within(bounds, case, got, spread).sure()? {
            return Some(None);
        }
        if !format.is_zero(got) {
            return Some(Some(Kind::Ulp));
        }
        let largest_subnormal = spread.wants[0] & format.sign_bit() | ((1 << (format.precision() - 1)) - 1);
        let edge = measure(format, largest_subnormal, truth)?;
        let near_edge = is_near(&edge).min(self.is_within(bounds, case, largest_subnormal, &edge));
        Some(Some(match both(Format::is_subnormal).max(near_edge).sure()? {
            true if self.rules.flush_outputs && has_wrong_sign()? => Kind::ZeroSign,
            true => Kind::Flush,
            false => Kind::Ulp,
        }))
    }

    fn is_right_for_flushed_inputs(&self, case: &Case, got: u64) -> Option<bool> {
        let formats = &self.screen.inputs;
        let subnormals: u32 = formats
            .iter()
            .enumerate()
            .map(|(index, format)| u32::from(format.is_subnormal(case[index])) << index)
            .sum();
        let mut answer = Answer::No;
        for chosen in (1..=subnormals).filter(|chosen| chosen & !subnormals == 0) {
            let mut flushed = *case;
            for (index, format) in formats.iter().enumerate().filter(|(index, _)| chosen >> index & 1 == 1) {
                flushed[index] &= format.sign_bit();
            }
            let truth = self.screen.enclose(&flushed);
            answer = answer.max(
                match measure(self.format, got, truth)
                    .and_then(|spread| self.fault(&flushed, got, truth, &spread))
                {
                    None => Answer::Unsure,
                    Some(None) => Answer::Yes,
                    Some(Some(Kind::Flush)) if self.rules.flush_outputs => Answer::Yes,
                    Some(Some(_)) => Answer::No,
                },
            );
        }
        answer.sure()
    }
}
