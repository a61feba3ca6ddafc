//! Coverage-guided fuzzing of kernels. A fuzz target hands its bytes to a [`Fuzzer`].
//!
//! libFuzzer cannot see inside a kernel, so it is told through [`Fuzzer::run`]'s counters which way each of
//! the kernel's comparisons went, and how near the error came to the bound.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use rustc_hash::FxBuildHasher;

use super::fuzz_operator::OperatorTarget;
use crate::device::{Backend, Choice};
use crate::elementwise::conclude::findings;
use crate::elementwise::generate::{Generator, corpus};
use crate::elementwise::subject::{Subject, Trial};
use crate::elementwise::summary::Summary;
use crate::elementwise::trace::{Site, Tracer};
use crate::format::Case;
use crate::kernel::{Declaration, Origin, file_stem};
use crate::report::text;
use crate::results::Finding;
use crate::store::files;
use crate::tensor::{self, is_operator};

/// Formats with no more inputs than this are left to `check`, which tries them all.
const TOO_FEW_TO_FUZZ: usize = 1 << 16;

/// Throughput is printed when the count of values passes this, and each time it doubles.
const FIRST_REPORT: u64 = 1 << 16;

struct Target {
    subject: &'static Subject,
    generator: Generator,
    tracer: Option<Tracer<'static>>,
}

pub struct Fuzzer {
    targets: Vec<Target>,
    operators: Vec<OperatorTarget>,
    judged: AtomicU64,
    start: Instant,
}

impl Fuzzer {
    /// Fuzzes declared kernels, on the GPU if there is one.
    pub fn load(declarations: &[Declaration]) -> Result<Self> {
        Fuzzer::on(declarations, &Backend::open(Choice::Auto)?)
    }

    pub(crate) fn on(declarations: &[Declaration], backend: &Backend) -> Result<Self> {
        let (operators, elementwise): (Vec<_>, Vec<_>) =
            declarations.iter().partition(|own| is_operator(own));
        let subjects = elementwise.into_iter().map(|declaration| Subject::new(declaration.load()?, backend));
        let operators =
            operators.into_iter().map(|own| tensor::Subject::new(tensor::Kernel::load(own)?, backend));
        Fuzzer::new(subjects.collect::<Result<_>>()?, operators.collect::<Result<_>>()?)
    }

    /// The subjects are kept until the process ends, as a fuzz target's state is.
    pub(crate) fn new(subjects: Vec<Subject>, operators: Vec<tensor::Subject>) -> Result<Self> {
        ensure!(subjects.len() + operators.len() > 0, "there is no kernel to fuzz");
        let target = |subject: &'static Subject| {
            let generator = Generator::new(&subject.kernel, None)?;
            let tracer = subject
                .device
                .executor()
                .and_then(|executor| Tracer::new(&subject.kernel, executor, &generator.typical()));
            Ok(Target { subject, generator, tracer })
        };
        let mut targets: Vec<Target> = subjects.leak().iter().map(target).collect::<Result<_>>()?;
        let is_large = |target: &Target| target.generator.all(TOO_FEW_TO_FUZZ).is_none();
        if targets.iter().any(is_large) {
            targets.retain(is_large);
        }
        let operators = operators.leak().iter().map(OperatorTarget::new).collect();
        Ok(Fuzzer { targets, operators, judged: AtomicU64::new(0), start: Instant::now() })
    }

    /// Writes each kernel's corpus and special values into libFuzzer's corpus folder.
    pub fn seed(&self, folder: &Path) -> Result<()> {
        for Target { subject, generator, .. } in &self.targets {
            for (name, cases) in
                [("corpus", corpus::load(&subject.kernel)?), ("specials", generator.specials())]
            {
                for (part, cases) in cases.chunks(128).enumerate() {
                    let bytes: Vec<u8> = cases.iter().flat_map(|case| generator.encode(case)).collect();
                    files::write(
                        &folder.join(format!("{}-{name}-{part}", file_stem(&subject.kernel.name))),
                        bytes,
                    )?;
                }
            }
        }
        self.operators.iter().try_for_each(|target| target.seed(folder))
    }

    /// Judges the cases that `bytes` decode to. The error of a broken contract is its minimized finding.
    ///
    /// `counters` are libFuzzer's extra counters, and may be empty.
    pub fn run(&self, bytes: &[u8], counters: &[AtomicU8]) -> Result<()> {
        let mark = |target: usize, feature: (u8, i32, u16)| {
            if let Some(place) =
                (FxBuildHasher.hash_one((target, feature)) as usize).checked_rem(counters.len())
            {
                counters[place].store(1, Ordering::Relaxed);
            }
        };
        for (index, target) in (self.targets.len()..).zip(&self.operators) {
            let (judged, findings) = target.run(bytes, |feature| mark(index, feature))?;
            ensure!(
                findings.is_empty(),
                report(&target.subject.kernel.name, &target.subject.kernel.origin, &findings)
            );
            self.count(judged, target.subject.device.name());
        }
        for (index, target) in self.targets.iter().enumerate() {
            let mut cases = target.generator.cases(bytes);
            cases.sort_by_key(|case| target.subject.kernel.launch_key(case));
            let trials = target.subject.trials(&cases)?;
            if cases
                .iter()
                .zip(&trials)
                .any(|(case, trial)| target.subject.verdict(case, trial).broken().is_some())
            {
                anyhow::bail!(target.failure(&cases, &trials)?);
            }
            if !counters.is_empty() {
                target.features(&cases, &trials, |feature| mark(index, feature))?;
            }
            self.count(cases.len() as u64, target.subject.device.name());
        }
        Ok(())
    }

    fn count(&self, values: u64, device: &str) {
        let before = self.judged.fetch_add(values, Ordering::Relaxed);
        let now = before + values;
        if now >= FIRST_REPORT && now.leading_zeros() < before.leading_zeros() {
            let rate = text::count((now as f64 / self.start.elapsed().as_secs_f64()) as u64);
            eprintln!("ulpscope: {} values judged on the {device}, {rate} a second", text::count(now));
        }
    }
}

impl Target {
    fn failure(&self, cases: &[Case], trials: &[Trial]) -> Result<String> {
        let kernel = &self.subject.kernel;
        let found =
            findings(self.subject, &self.generator, &Summary::of(self.subject, cases, trials), false)?;
        Ok(report(&kernel.name, &kernel.origin, &found))
    }

    fn features(&self, cases: &[Case], trials: &[Trial], mark: impl Fn((u8, i32, u16))) -> Result<()> {
        let format = self.subject.kernel.inputs[0];
        for sample in trials.iter().flatten() {
            // A finer scale overall, and a coarser one for each stretch of the number line.
            mark((0, 0, (sample.strain * 256.0) as u16));
            mark((1, format.binade(sample.case[0]) >> (format.width() / 16), (sample.strain * 16.0) as u16));
        }
        let Some(tracer) = &self.tracer else { return Ok(()) };
        for launch in tracer.launches(cases) {
            for trace in tracer.launch(launch)?.traces {
                let choices =
                    trace.into_iter().enumerate().filter(|(site, _)| tracer.sites[*site] == Site::Choice);
                // A loop's hash has a value for every trip count, which would drown the other features.
                choices.for_each(|(site, outcome)| mark((2, site as i32, outcome % 16)));
            }
        }
        Ok(())
    }
}

fn report(name: &str, origin: &Origin, findings: &[Finding]) -> String {
    let describe = |finding| {
        format!("FAIL {name}  {}\n{}", text::finding_heading(finding), text::finding_details(finding))
    };
    let artifact = Finding::replay_command(origin, ["--artifact", "FILE"].map(String::from));
    findings.iter().map(describe).chain(artifact.map(|command| format!("  artifact  {command}\n"))).collect()
}
