//! Everything that one check has judged, each input once.

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::elementwise::generate::Generator;
use crate::elementwise::subject::{Gap, Sample, Subject, Trial};
use crate::elementwise::summary::Summary;
use crate::format::Case;
use crate::judge::contract::{Known, Scope};

pub struct Tried<'a> {
    pub subject: &'a Subject,
    pub generator: &'a Generator,
    pub summary: Summary,
    /// In the order in which they were first tried.
    pub entries: Vec<(Case, Trial)>,
    places: FxHashMap<Case, usize>,
}

impl<'a> Tried<'a> {
    pub fn new(subject: &'a Subject, generator: &'a Generator) -> Self {
        Tried {
            subject,
            generator,
            summary: Summary::default(),
            entries: Vec::new(),
            places: FxHashMap::default(),
        }
    }

    /// Judges the cases that are new, valid and in range.
    pub fn run(&mut self, cases: impl IntoIterator<Item = Case>) -> Result<()> {
        let mut new = Vec::new();
        for case in cases.into_iter().filter(|case| self.generator.admits(case)) {
            self.places.entry(case).or_insert_with(|| {
                new.push(case);
                self.entries.len() + new.len() - 1
            });
        }
        for (case, trial) in new.iter().zip(self.subject.trials(&new)?) {
            self.summary.add(self.subject, case, &trial);
            self.entries.push((*case, trial));
        }
        Ok(())
    }

    pub fn trial(&self, case: &Case) -> Option<&Trial> {
        self.places.get(case).map(|&place| &self.entries[place].1)
    }

    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.entries.iter().filter_map(|(_, trial)| trial.as_ref().ok())
    }

    /// Whether a case may be run many times over: it must not misbehave, nor loop for long.
    pub fn is_fit_to_repeat(&self, case: &Case) -> bool {
        const HIGHEST_DEGREE: u32 = 20;
        let kernel = &self.subject.kernel;
        let args = kernel.args(case);
        // A deviation for every input says nothing about this one, which may well have run.
        let is_suspect = |known: &Known| {
            known.kind.stops_a_launch() && known.scope != Scope::default() && known.holds(&args)
        };
        let has_misbehaved = self.trial(case).is_some_and(|trial| matches!(trial, Err(Gap::Misbehaved(_))));
        kernel.contract.domain.contains(&args)
            && !has_misbehaved
            && !kernel.contract.known.iter().any(is_suspect)
            && kernel.degree(case) <= HIGHEST_DEGREE
    }

    /// Whether some launch broke the contract by stopping, after which more searching is slow and blind.
    pub fn was_stopped(&self) -> bool {
        self.summary.broken.keys().any(|kind| kind.stops_a_launch())
    }
}
