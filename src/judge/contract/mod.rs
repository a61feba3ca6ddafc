//! Contracts, and the one judge that holds a result to them.

mod bounds;
mod scope;
pub mod terms;
#[cfg(test)]
mod tests;

pub use bounds::{Bounds, DEFAULT_MAX_ULP, Limit, RelativelyEqual};
pub use scope::{ARGUMENT_NAMES, Scope};

use serde::{Deserialize, Serialize};

use crate::format::{Case, Format, Value};
use crate::judge::{Kind, Measure};
use crate::oracle::{Reference, Truth};

/// What a kernel promises. The default is 4 ULP over the whole format, with nothing forgiven.
#[derive(Clone)]
pub struct Contract {
    pub bounds: Bounds,
    /// The first region that holds an input replaces `bounds`.
    pub regions: Vec<Region>,
    /// Inputs outside it are measured, but nothing is promised of them.
    pub domain: Scope,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    /// Whether the sign of a zero counts.
    pub zero_sign: bool,
    pub known: Vec<Known>,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,
}

#[derive(Clone)]
pub struct Region {
    pub scope: Scope,
    pub bounds: Bounds,
}

/// A fault that is admitted, and that fails the kernel once it stops occurring.
#[derive(Clone)]
pub struct Known {
    pub kind: Kind,
    pub scope: Scope,
    /// The deviation covers no error above this.
    pub max_ulp: Option<f64>,
    /// An input that shows it, for a deviation that a search might miss.
    pub example: Option<Case>,
    pub reason: String,
}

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

/// A verdict, with the share of the bounds that the result uses (see [`Bounds::strain`]).
#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub strain: f64,
}

/// A result to be judged.
pub struct Evidence<'a> {
    pub reference: &'a Reference,
    pub args: &'a [Value],
    pub got: Value,
    pub truth: &'a Truth,
    pub measure: &'a Measure,
}

impl Default for Contract {
    fn default() -> Self {
        Contract {
            bounds: Bounds::ulp(DEFAULT_MAX_ULP),
            regions: Vec::new(),
            domain: Scope::default(),
            flush_inputs: false,
            flush_outputs: false,
            zero_sign: true,
            known: Vec::new(),
            require_ptx: Vec::new(),
            forbid_ptx: Vec::new(),
        }
    }
}

impl Contract {
    pub fn bounds_at(&self, args: &[Value]) -> &Bounds {
        self.regions
            .iter()
            .find(|region| region.scope.contains(args))
            .map_or(&self.bounds, |region| &region.bounds)
    }

    /// Every set of inputs that the contract names.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        let regions = self.regions.iter().map(|region| &region.scope);
        [&self.domain].into_iter().chain(regions).chain(self.known.iter().map(|known| &known.scope))
    }

    pub fn judge(&self, evidence: &Evidence) -> Judgement {
        const FORGIVEN: Judgement = Judgement { verdict: Verdict::Pass, strain: 0.0 };
        if !self.domain.contains(evidence.args) {
            return FORGIVEN;
        }
        let (fault, strain) = self.fault(evidence);
        let Some(mut kind) = fault else { return Judgement { verdict: Verdict::Pass, strain } };
        if kind == Kind::Flush && self.flush_outputs {
            return FORGIVEN;
        }
        if (self.flush_inputs || kind == Kind::Ulp) && self.is_right_for_flushed_inputs(evidence) {
            if self.flush_inputs {
                return FORGIVEN;
            }
            kind = Kind::Flush;
        }
        let verdict = self.admit(kind, evidence.args, evidence.measure.finite_ulp());
        Judgement { verdict, strain: if verdict == Verdict::Broken(kind) { strain } else { 0.0 } }
    }

    /// Whether a launch that holds `args` may fault or hang without breaking the contract.
    pub fn excuses_launch(&self, args: &[Value]) -> bool {
        let excuses = |known: &Known| known.kind.stops_a_launch() && known.scope.contains(args);
        !self.domain.contains(args) || self.known.iter().any(excuses)
    }

    /// The verdict on a fault of `kind` at `args`, given the domain and the known deviations.
    pub fn admit(&self, kind: Kind, args: &[Value], ulp: Option<f64>) -> Verdict {
        if !self.domain.contains(args) {
            return Verdict::Pass;
        }
        let covers = |known: &Known| {
            let small_enough = known.max_ulp.zip(ulp).is_none_or(|(most, ulp)| ulp <= most);
            known.kind == kind && known.scope.contains(args) && small_enough
        };
        self.known.iter().position(covers).map_or(Verdict::Broken(kind), Verdict::Known)
    }

    /// What is wrong with the result before any policy on subnormals, and its strain.
    fn fault(&self, evidence: &Evidence) -> (Option<Kind>, f64) {
        let &Evidence { args, got: Value { format, bits: got }, truth, measure, .. } = evidence;
        if measure.class_error.is_some() && measure.ulp == f64::MAX {
            return (measure.class_error, f64::MAX);
        }
        if !format.is_finite(got) && measure.class_error.is_none() {
            return (None, 0.0);
        }
        let bounds = self.bounds_at(args);
        let want = format.to_f64(truth.want);
        let strain = bounds.strain(args, format.to_f64(got), want, measure);
        if measure.class_error.is_some() {
            // However loose the bound, only a result near the threshold is a near miss.
            let near = measure.relative < 0.5
                || bounds.or_abs.as_ref().is_some_and(|limit| measure.absolute <= limit.at(args));
            return (measure.class_error.filter(|_| strain > 1.0 || !near), strain);
        }
        let wrong_sign = self.zero_sign
            && !truth.any_zero_sign
            && format.is_negative(got) != format.is_negative(truth.want);
        if format.is_zero(got) && format.is_zero(truth.want) {
            return (wrong_sign.then_some(Kind::ZeroSign), strain.min(1.0));
        }
        if strain <= 1.0 {
            return (None, strain);
        }
        // A result within the bounds of the least normal number may have been subnormal before a flush.
        let may_be_subnormal = || {
            let largest_subnormal = truth.want & format.sign_bit() | ((1 << (format.precision() - 1)) - 1);
            let measure = Measure::of(format, largest_subnormal, truth);
            let near = measure.relative < 0.5
                && bounds.strain(args, format.to_f64(largest_subnormal), want, &measure) <= 1.0;
            format.is_subnormal(truth.want) || near
        };
        let kind = match format.is_zero(got) && may_be_subnormal() {
            true if wrong_sign && self.flush_outputs => Kind::ZeroSign,
            true => Kind::Flush,
            false => Kind::Ulp,
        };
        (Some(kind), strain)
    }

    /// Whether the result would pass had some of the subnormal arguments been zero.
    fn is_right_for_flushed_inputs(&self, evidence: &Evidence) -> bool {
        let is_subnormal = |arg: &Value| arg.format.is_subnormal(arg.bits);
        let subnormals =
            evidence.args.iter().rev().fold(0u32, |set, arg| set << 1 | u32::from(is_subnormal(arg)));
        (1..=subnormals).filter(|chosen| chosen & !subnormals == 0).any(|chosen| {
            let mut args = evidence.args.to_vec();
            for (_, arg) in args.iter_mut().enumerate().filter(|(index, _)| chosen >> index & 1 == 1) {
                arg.bits &= arg.format.sign_bit();
            }
            let format: Format = evidence.got.format;
            evidence.reference.truth(&args, format).is_ok_and(|truth| {
                let measure = Measure::of(format, evidence.got.bits, &truth);
                let (fault, _) =
                    self.fault(&Evidence { args: &args, truth: &truth, measure: &measure, ..*evidence });
                fault.is_none() || fault == Some(Kind::Flush) && self.flush_outputs
            })
        })
    }
}
