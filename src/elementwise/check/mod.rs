//! `check`: the corpus, a fixed set of inputs for the snapshot, then a search for what sampling misses.

mod causes;
mod climb;
mod fusing;
pub mod launches;
mod learn;
#[cfg(test)]
mod tests;
mod tried;

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::conclude::{conclude, findings, stale_deviations};
use crate::elementwise::generate::{Generator, corpus, with};
use crate::elementwise::observe::observation;
use crate::elementwise::subject::{Subject, Trial};
use crate::format::{Case, DEFAULT_SEED, Random};
use crate::judge::contract::LaunchFault;
use crate::results::snapshot::Observation;
use crate::results::{Group, Outcome};
use tried::Tried;

/// A kernel with no more inputs than this is checked on all of them.
const EXHAUSTIVE_LIMIT: usize = 1 << 16;

/// The random inputs behind a snapshot. Changing this changes every snapshot.
const SNAPSHOT_RANDOM_INPUTS: usize = 1 << 14;

/// How hard to search beyond the snapshot's inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// For test suites with hundreds of kernels.
    Quick,
    #[default]
    Full,
}

impl Effort {
    fn scale(self, full: usize) -> usize {
        if self == Effort::Quick { full / 8 } else { full }
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub seed: u64,
    /// `LO..HI`, which confines the first argument.
    pub range: Option<String>,
    pub effort: Effort,
}

impl Default for Options {
    fn default() -> Self {
        Options { seed: DEFAULT_SEED, range: None, effort: Effort::default() }
    }
}

pub struct Checked {
    /// The verdict on the contract. No snapshot has been consulted.
    pub outcome: Outcome,
    /// What a snapshot records. Another seed or a range gives none.
    pub observation: Option<Observation>,
    /// Why the outcome is inexact, and by how much.
    pub fusing_note: Option<String>,
    /// All that was seen, whatever the contract forgives.
    pub trials: Vec<(Case, Trial)>,
    pub launch_faults: Vec<LaunchFault>,
}

pub fn check(subject: &Subject, options: &Options) -> Result<Checked> {
    let generator = Generator::new(&subject.kernel, options.range.as_deref())?;
    let mut tried = Tried::new(subject, &generator);
    tried.run(corpus::load(&subject.kernel)?)?;

    let all = generator.all(EXHAUSTIVE_LIMIT);
    let covered_all = all.is_some();
    let fixed = all.unwrap_or_else(|| {
        let random = generator.random(&mut Random::new(options.seed, "fixed"), SNAPSHOT_RANDOM_INPUTS);
        generator.edges().into_iter().chain(random).unique().collect()
    });
    tried.run(fixed.iter().copied())?;
    let is_standard = options.seed == DEFAULT_SEED && options.range.is_none();
    let observation = is_standard.then(|| observe(&tried, &fixed, covered_all)).transpose()?;

    let unreached = if covered_all { Vec::new() } else { search(&mut tried, options)? };
    let probed = launches::probe(&tried, &mut Random::new(options.seed, "shapes"), options.effort.scale(8))?;

    let mut of_launches = tried.summary.clone();
    of_launches.broken.retain(|kind, _| !kind.is_of_a_value());
    let mut outcome = conclude(subject, &generator, &of_launches, covered_all)?;
    let peaks = tried.summary.worst_by_stretch(subject.kernel.inputs[0]);
    outcome.binades = peaks.into_iter().map(|sample| sample.peak(&subject.kernel)).collect();
    outcome.findings.splice(..0, causes::findings(&tried, covered_all)?);
    // A launch's flaw is told with its length, which says more than the same flaw seen among values.
    outcome.findings.retain(|finding| probed.findings.iter().all(|flaw| flaw.kind != finding.kind));
    outcome.findings.extend(probed.findings);
    outcome.coverage.not_tried.extend(probed.not_tried);
    if !tried.was_stopped() {
        let occurred =
            |index, _: &_| tried.summary.known.contains_key(&index) || probed.known.contains(&index);
        outcome.findings.extend(stale_deviations(&subject.kernel, &generator, occurred));
    }
    for (index, count) in probed
        .known
        .iter()
        .counts()
        .into_iter()
        .sorted()
        .filter(|(index, _)| !tried.summary.known.contains_key(index))
    {
        let known = &subject.kernel.contract.known[*index];
        let (extent, example, reason) = (Vec::new(), Default::default(), Some(known.reason.clone()));
        outcome.known_deviations.push(Group {
            kind: known.kind,
            count: count as u64,
            extent,
            example,
            reason,
        });
    }
    outcome.unreached_branches = unreached;
    let fusing_note = fusing::weigh(&tried, &mut outcome)?;
    outcome.inexact = fusing_note.is_some();
    outcome.notes.extend(fusing_note.clone());
    let is_watched = subject.device.executor().is_some() || subject.twin().is_some();
    let unwatched =
        "the code's own branches, races and unset reads, for want of PTX that the CPU device runs";
    outcome.coverage.not_tried.extend((!is_watched).then(|| unwatched.into()));
    let few = "all but three values of each number, since each is compiled anew";
    outcome.coverage.not_tried.extend(subject.kernel.signature.takes_few_values.then(|| few.into()));
    Ok(Checked { outcome, observation, fusing_note, trials: tried.entries, launch_faults: probed.faults })
}

/// Sums up the fixed inputs alone, so that neither the corpus nor the search moves a snapshot.
fn observe(tried: &Tried, fixed: &[Case], covered_all: bool) -> Result<Observation> {
    let trials: Vec<_> = fixed.iter().filter_map(|case| Some((case, tried.trial(case)?))).collect();
    observation(tried.subject, tried.generator, &trials, covered_all, |summary| {
        findings(tried.subject, tried.generator, summary, covered_all)
    })
}

/// Gives the PTX lines of the branches that no input took both ways.
fn search(tried: &mut Tried, options: &Options) -> Result<Vec<u32>> {
    let mut random = Random::new(options.seed, "search");
    let effort = options.effort;
    tried.run(contract_cases(tried, &mut random, effort.scale(4096)))?;
    if tried.was_stopped() {
        return Ok(Vec::new());
    }
    let learned = learn::learn(tried, &mut random, effort.scale(32768))?;
    tried.run(learned.probes)?;
    tried.run(tried.generator.random(&mut random, effort.scale(32768)))?;
    climb::climb(tried, &mut random, effort.scale(32768))?;
    if effort == Effort::Full && !tried.was_stopped() {
        climb::screen_runs(tried, &mut random)?;
    }
    Ok(learned.unreached)
}

/// Inputs inside each set that the contract names, and on both sides of its edges.
fn contract_cases(tried: &Tried, random: &mut Random, count: usize) -> Vec<Case> {
    let (kernel, generator) = (&tried.subject.kernel, tried.generator);
    let scopes = kernel.contract.scopes().filter(|scope| **scope != Default::default()).collect_vec();
    let mut cases: Vec<Case> = kernel.contract.known.iter().filter_map(|known| known.example).collect();
    for scope in &scopes {
        let drawn = generator.random(random, count.div_ceil(scopes.len()));
        let inside =
            drawn.into_iter().map(|case| scope.pull_in(&kernel.inputs, case, random.word())).collect_vec();
        for (index, &format) in kernel.inputs.iter().enumerate() {
            let edges = scope
                .ends(index, format)
                .flat_map(|bits| (-2..=2).map(move |steps| format.step(bits, steps)));
            cases.extend(
                edges.flat_map(|bits| inside.iter().take(8).map(move |&case| with(case, index, bits))),
            );
        }
        cases.extend(inside);
    }
    // A cap's box can be far too small for the generator to meet.
    let caps = kernel.contract.known.iter().flat_map(|known| known.caps.iter()).collect_vec();
    let mut drawn = generator.random(random, caps.len().min(1) * 2 * count);
    drawn
        .iter_mut()
        .zip(caps.iter().cycle())
        .for_each(|(case, cap)| *case = cap.scope.pull_in(&kernel.inputs, *case, random.word()));
    generator.share_launches(&mut drawn);
    cases.extend(drawn);
    cases
}
