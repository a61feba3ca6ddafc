//! What is to be done with each kernel of a run.

use std::sync::atomic::AtomicBool;

use crate::elementwise::check::Effort;
use crate::elementwise::sweep;
use crate::format::DEFAULT_SEED;
use crate::results::Outcome;
use crate::results::snapshot::Observation;

/// Set to end a run early. A sweep gives what it knows, and no further kernel is started.
pub static STOP: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
pub struct Job<'a> {
    pub seed: u64,
    /// `LO..HI`, which confines the first argument.
    pub range: Option<String>,
    /// Whether what is found goes into the manifest as known deviations.
    pub accept_known: bool,
    pub strategy: Strategy<'a>,
}

#[derive(Clone)]
pub enum Strategy<'a> {
    Check {
        effort: Effort,
        /// Whether what is measured becomes the snapshot.
        accept: bool,
        /// Whether counterexamples go into the corpus.
        save: bool,
    },
    Sweep {
        /// Its seed and range are the job's.
        options: sweep::Options,
        /// Told a kernel's name, how much of it is done, and of how much.
        progress: &'a (dyn Fn(&str, u64, u64) + Sync),
    },
}

impl Job<'_> {
    /// A check that writes nothing.
    pub fn check(effort: Effort) -> Self {
        let strategy = Strategy::Check { effort, accept: false, save: false };
        Job { seed: DEFAULT_SEED, range: None, accept_known: false, strategy }
    }

    pub fn accepts_snapshot(&self) -> bool {
        matches!(self.strategy, Strategy::Check { accept: true, .. })
    }
}

pub struct Judged {
    pub outcome: Outcome,
    /// What a snapshot records. Only a check with the default seed and no range has one.
    pub observation: Option<Observation>,
}
