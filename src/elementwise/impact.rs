//! Weighs a wrong result against the `ml` profile.

use super::subject::Subject;
use crate::format::{Case, Value};
use crate::judge::Measure;
use crate::judge::contract::{Contract, Evidence, Profile, Scope};
use crate::results::Impact;

pub struct Scales<'a> {
    subject: &'a Subject,
    /// The profile's terms, for every input.
    terms: Contract,
    pub ordinary: Scope,
}

impl<'a> Scales<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        let mut terms = Profile::Ml.contract(&subject.kernel.inputs, &subject.kernel.contract.bounds);
        Scales { subject, ordinary: std::mem::take(&mut terms.domain), terms }
    }

    pub fn weigh(&self, case: &Case, got: u64) -> Impact {
        let kernel = &self.subject.kernel;
        let (reference, args, got) =
            (&kernel.reference, &kernel.args(case), Value { format: kernel.output, bits: got });
        let Ok(truth) = reference.truth_for(&args[..reference.arity()], got) else { return Impact::Medium };
        let measure = Measure::of(got.format, got.bits, &truth);
        let judgement =
            self.terms.judge(&Evidence { reference, args, got, truth: &truth, measure: &measure });
        Impact::of_value(judgement.verdict.broken().is_some(), self.ordinary.contains(args))
    }
}
