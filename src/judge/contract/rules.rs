//! The judge. It gives the verdict that holds for every error in a range, or none.
//!
//! The oracle's range is narrow, and a screen's is wider. `kernels/sweep/judge.cuh` follows these rules on the
//! GPU, and a test runs it on the CPU device against them.

use serde::{Deserialize, Serialize};

use super::error_range::{Answer, ErrorRange, Truths};
use super::launch_limit::LaunchFault;
use super::promise::{Contract, Known};
use crate::format::{MAX_ARITY, Value};
use crate::judge::{Enclosure, Kind};

/// However loose the bounds, a result that is off by this share of the truth is not a near miss.
pub const NEAR_MISS: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Within the bounds, forgiven by a policy, or outside the domain.
    Pass,
    /// Covered by the known deviation with this index.
    Known(usize),
    Broken(Kind),
}

impl Verdict {
    pub fn broken(self) -> Option<Kind> {
        if let Verdict::Broken(kind) = self { Some(kind) } else { None }
    }
}

/// A verdict, with the share that the result uses of the bounds, or of the deviation that covers it.
#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub strain: f64,
}

/// What is wrong with a result before any policy on subnormals, and its strain.
type Fault = (Option<Kind>, f64);

impl Contract {
    /// The judgement of the result `got`, whose error is in `error`, unless that leaves it open.
    #[inline]
    pub fn decide(
        &self,
        truths: &impl Truths,
        args: &[Value],
        got: Value,
        error: &ErrorRange,
    ) -> Option<Judgement> {
        const FORGIVEN: Option<Judgement> = Some(Judgement { verdict: Verdict::Pass, strain: 0.0 });
        if !self.domain.contains(args) {
            return FORGIVEN;
        }
        let (fault, strain) = self.fault(truths, args, got, error)?;
        let Some(mut kind) = fault else { return Some(Judgement { verdict: Verdict::Pass, strain }) };
        if kind == Kind::Flush && self.flush_outputs {
            return FORGIVEN;
        }
        let may_flush = self.flush_inputs || kind == Kind::Ulp;
        if may_flush && self.is_right_for_flushed_inputs(truths, args, got).sure()? {
            if self.flush_inputs {
                return FORGIVEN;
            }
            kind = Kind::Flush;
        }
        // A class error has no size, so it needs only to be in a deviation's place.
        let sizes = [error.ulp, error.absolute];
        let [ulp, absolute] = if error.class_error.is_none() { sizes } else { [Enclosure::point(0.0); 2] };
        // Cancellation that ends in zero looks like a flush.
        for own in [kind].into_iter().chain((kind == Kind::Flush).then_some(Kind::Ulp)) {
            for (index, known) in self.known.iter().enumerate().filter(|(_, known)| known.kind == own) {
                let covers =
                    |ulp, absolute| known.strain(args, ulp, absolute).filter(|&strain| strain <= 1.0);
                if let Some(strain) = covers(ulp.high, absolute.high) {
                    return Some(Judgement { verdict: Verdict::Known(index), strain });
                }
                if covers(ulp.low, absolute.low).is_some() {
                    return None;
                }
            }
        }
        Some(Judgement { verdict: Verdict::Broken(kind), strain })
    }

    /// The verdict on a fault of `kind` at `args`, given the domain and the known deviations.
    pub fn admit(&self, kind: Kind, args: &[Value], ulp: Option<f64>) -> Verdict {
        if !self.domain.contains(args) {
            return Verdict::Pass;
        }
        let covers = |known: &Known| {
            known.kind == kind
                && known.strain(args, ulp.unwrap_or(0.0), 0.0).is_some_and(|strain| strain <= 1.0)
        };
        self.known.iter().position(covers).map_or(Verdict::Broken(kind), Verdict::Known)
    }

    #[inline]
    fn fault(&self, truths: &impl Truths, args: &[Value], got: Value, error: &ErrorRange) -> Option<Fault> {
        let format = got.format;
        if error.is_unbounded {
            return Some((error.class_error, f64::MAX));
        }
        if !format.is_finite(got.bits) && error.class_error.is_none() {
            return Some((None, 0.0));
        }
        let bounds = self.bounds_at(args);
        let strain = bounds.strain(truths, args, got, error);
        let holds = |strain| Answer::at_most(strain, Enclosure::point(1.0));
        let is_near =
            |error: &ErrorRange| Answer::of(error.relative.high < NEAR_MISS, error.relative.low < NEAR_MISS);
        if error.class_error.is_some() {
            let or_abs = bounds.or_abs.as_ref().map(|limit| limit.at(truths, args));
            let is_small = or_abs.map_or(Answer::No, |limit| Answer::at_most(error.absolute, limit));
            let is_forgiven = is_near(error).or(is_small).and(holds(strain)).sure()?;
            return Some((error.class_error.filter(|_| !is_forgiven), strain.low));
        }
        if !format.has_subnormals() || !format.is_zero(got.bits) {
            return Some(((!holds(strain).sure()?).then_some(Kind::Ulp), strain.low));
        }

        let wants = |test: &dyn Fn(u64) -> bool| Answer::between(error.wants.map(test));
        let is_opposite = wants(&|want| format.is_negative(want) != format.is_negative(got.bits));
        let has_wrong_sign = is_opposite.and(error.has_sign).and(self.zero_sign.into());
        if wants(&|want| format.is_zero(want)).sure()? {
            return Some((has_wrong_sign.sure()?.then_some(Kind::ZeroSign), strain.low.min(1.0)));
        }
        if holds(strain).sure()? {
            return Some((None, strain.low));
        }
        // A result within the bounds of the least normal number may have been subnormal before a flush.
        let was_flushed = match wants(&|want| format.is_subnormal(want)) {
            Answer::Yes => Answer::Yes,
            is_subnormal => {
                let bits = error.wants[0] & format.sign_bit() | ((1 << (format.precision() - 1)) - 1);
                let edge = truths.error(args, bits)?;
                let strain = bounds.strain(truths, args, Value { format, bits }, &edge);
                is_subnormal.or(is_near(&edge).and(holds(strain)))
            }
        };
        let kind = match was_flushed.sure()? {
            true if self.flush_outputs && has_wrong_sign.sure()? => Kind::ZeroSign,
            true => Kind::Flush,
            false => Kind::Ulp,
        };
        Some((Some(kind), strain.low))
    }

    /// Whether the result would pass had some of the subnormal arguments been zero.
    fn is_right_for_flushed_inputs(&self, truths: &impl Truths, args: &[Value], got: Value) -> Answer {
        let is_subnormal = |arg: &Value| arg.format.is_subnormal(arg.bits);
        let subnormals = args.iter().rev().fold(0u32, |set, arg| set << 1 | u32::from(is_subnormal(arg)));
        let mut answer = Answer::No;
        for chosen in (1..=subnormals).filter(|chosen| chosen & !subnormals == 0) {
            let mut flushed = [got; MAX_ARITY];
            for (index, (place, &Value { format, bits })) in flushed.iter_mut().zip(args).enumerate() {
                *place = Value {
                    format,
                    bits: if chosen >> index & 1 == 1 { bits & format.sign_bit() } else { bits },
                };
            }
            let args = &flushed[..args.len()];
            let fault = truths.error(args, got.bits).and_then(|error| self.fault(truths, args, got, &error));
            answer = answer.or(fault.map_or(Answer::Unsure, |(fault, _)| {
                (fault.is_none() || fault == Some(Kind::Flush) && self.flush_outputs).into()
            }));
        }
        answer
    }
}

impl Contract {
    /// The verdict on a launch's fault, which shows at the input `args`.
    pub fn admit_launch(&self, fault: &LaunchFault, args: &[Value]) -> Verdict {
        let covers = |known: &Known| {
            known.kind == fault.kind && known.launches.as_ref().is_some_and(|limit| limit.covers(fault))
        };
        let ulp = (fault.kind == Kind::Position).then_some(fault.size);
        self.known.iter().position(covers).map_or_else(|| self.admit(fault.kind, args, ulp), Verdict::Known)
    }
}
