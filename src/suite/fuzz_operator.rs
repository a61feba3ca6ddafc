//! Fuzzing one kernel of an operator over tensors.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::format::{DEFAULT_SEED, Random};
use crate::kernel::file_stem;
use crate::results::Finding;
use crate::store::files;
use crate::tensor::Subject;
use crate::tensor::conclude::conclude;
use crate::tensor::generate::{Generator, RECIPE_BYTES};
use crate::tensor::search::Tried;
use crate::tensor::summary::{Sourced, Summary};

/// Enough random recipes that every family is among libFuzzer's first inputs.
const SEEDS: usize = 64;

pub struct OperatorTarget {
    pub subject: &'static Subject,
    generator: Generator<'static>,
}

impl OperatorTarget {
    pub fn new(subject: &'static Subject) -> Self {
        OperatorTarget { subject, generator: Tried::new(subject).generator }
    }

    pub fn seed(&self, folder: &Path) -> Result<()> {
        let (name, mut random) = (&self.subject.kernel.name, Random::new(DEFAULT_SEED, "fuzz"));
        let file = |number| folder.join(format!("{}-{number}", file_stem(name)));
        (0..SEEDS).try_for_each(|number| files::write(&file(number), random.bytes(RECIPE_BYTES)))
    }

    /// Judges the case that `bytes` decode to. Gives the results that were judged, and the shrunk findings.
    /// `mark` hears how near the error came to the bound, at which sizes and for which kind of values.
    pub fn run(&self, bytes: &[u8], mark: impl Fn((u8, i32, u16))) -> Result<(u64, Vec<Finding>)> {
        let sourced = Sourced { case: Arc::new(self.generator.fuzzed(bytes)), source: "fuzzer" };
        let trial = self.subject.trial(&sourced.case)?;
        let strain = self.subject.strain(&trial);
        mark((0, trial.values as i32, (strain * 256.0) as u16));
        for (dim, &size) in (1..).zip(&sourced.case.sizes) {
            mark((
                dim,
                (2 * size.ilog2() + u32::from(size.is_power_of_two())) as i32,
                (strain * 16.0) as u16,
            ));
        }
        let mut summary = Summary::default();
        summary.add(&self.subject.kernel.formula, &sourced, &trial);
        if trial.broken().next().is_none() {
            return Ok((summary.judged, Vec::new()));
        }
        let findings = conclude(self.subject, &summary, false)?.outcome.findings;
        Ok((
            summary.judged,
            findings.into_iter().filter(|finding| !finding.kind.is_of_the_contract()).collect(),
        ))
    }
}
