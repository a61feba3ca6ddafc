//! `sweep`: every input, or a time-boxed search where they are too many.
//!
//! A [screen](crate::elementwise::screen) judges each result beside the kernel. MPFR re-judges the worst and the doubtful,
//! and checks the screen. The devices do the same arithmetic, so the result depends on neither the device
//! nor the sharding.

mod box_terms;
mod confirm;
mod gpu;
mod harvest;
mod host;
mod opinion;
mod partial;
mod plan;
mod ruler;
mod score;
mod screening;
mod search;
mod shard;
mod space;
mod tile;

pub use partial::Partial;
pub use ruler::{SHARE_TOLERANCE, ULP_TOLERANCE};
pub use shard::{Shard, merge};

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::device::RunError;
use crate::elementwise::check::{self, Checked, Effort};
use crate::elementwise::conclude::{conclude, stale_deviations};
use crate::elementwise::generate::Generator;
use crate::elementwise::screen::Screen;
use crate::elementwise::subject::{Gap, Subject};
use crate::elementwise::summary::{Summary, Tally};
use crate::format::{Case, DEFAULT_SEED, Interval};
use crate::judge::Kind;
use crate::results::{Finding, Outcome};
use crate::store::cache::Cache;
use harvest::Harvest;
use space::Space;

/// MPFR itself judges each input if there are no more than this, ...
const UNSCREENED_LIMIT: u64 = 1 << 16;

/// ... or than this where no screen applies.
const UNSCREENABLE_LIMIT: usize = 1 << 20;

/// The inputs that MPFR judges between two looks at the clock and at Ctrl-C.
const UNSCREENED_BATCH: usize = 1 << 12;

#[derive(Clone, Debug)]
pub struct Options {
    /// Chooses where the screen is checked, and what a search tries.
    pub seed: u64,
    /// `LO..HI`, which confines the first argument.
    pub range: Option<String>,
    pub shard: Shard,
    /// Whether the outcome carries what [`merge`] needs.
    pub is_mergeable: bool,
    /// Whether a quick `check` comes first, so that a sweep passes nothing that it would fail.
    pub checks_first: bool,
    /// How long a search runs.
    pub search_time: Duration,
    pub cache: Cache,
}

impl Default for Options {
    fn default() -> Self {
        let search_time = Duration::from_secs(10);
        Options {
            seed: DEFAULT_SEED,
            range: None,
            shard: Shard::WHOLE,
            is_mergeable: false,
            checks_first: true,
            search_time,
            cache: Cache::standard(),
        }
    }
}

/// How a caller follows a sweep, and ends it early.
pub struct Watch<'a> {
    pub stop: &'a AtomicBool,
    /// Told how much is done, and of how much.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Default for Watch<'_> {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Watch { stop: &NEVER, progress: &|_, _| {} }
    }
}

/// Runs a kernel on whole cells and screens the results.
trait Engine {
    fn cells_at_once(&self) -> usize;

    fn screen(&mut self, cells: &[Interval]) -> Result<Harvest, Halt>;
}

/// Why an engine gave no harvest.
enum Halt {
    Interrupted,
    /// A launch failed somewhere among these indices.
    Launch(Interval, RunError),
}

pub fn sweep(subject: &Subject, options: &Options, watch: &Watch) -> Result<Outcome> {
    let kernel = &subject.kernel;
    let space = Space::of(kernel, range(subject, options)?)
        .filter(|space| space.count(space.whole()) > UNSCREENED_LIMIT);
    let screen = || space.as_ref().map_or(Ok(None), |space| screening::screen(kernel, space, options));
    let (screen, rehearsal) = rayon::join(screen, || rehearse(subject, options));
    let (screen, (rehearsal, fusing_note, judged_a_promise)) = (screen?, rehearsal?);
    let generator = || Generator::new(kernel, options.range.as_deref());
    let (generator, mut partial) = if rehearsal.iter().any(|finding| finding.kind.stops_a_launch()) {
        (generator()?, Partial { was_stopped: true, ..Partial::default() })
    } else if let Some((space, screen)) = space.zip(screen) {
        let mut made = None;
        let partial = rayon::in_place_scope(|scope| {
            scope.spawn(|_| made = Some(generator()));
            screening::sweep(subject, &space, screen, options, watch)
        });
        (made.unwrap_or_else(generator)?, partial?)
    } else {
        let generator = generator()?;
        let partial = match generator.all(UNSCREENABLE_LIMIT) {
            Some(cases) => judge_each(subject, &cases, options.shard, watch)?,
            None => search::search(subject, &generator, options, watch)?,
        };
        (generator, partial)
    };
    partial.summary.judged_a_promise |= judged_a_promise;
    finish(subject, &generator, &Partial { fusing_note, ..partial }, rehearsal, options)
}

/// The findings of a quick check, and its note on fusing. It varies the launches, as a sweep does not, and it
/// meets a kernel that faults or hangs on the CPU's executor, where that does no harm.
fn rehearse(subject: &Subject, options: &Options) -> Result<(Vec<Finding>, Option<String>, bool)> {
    if !options.checks_first {
        return Ok((Vec::new(), None, true));
    }
    let quick =
        check::Options { range: options.range.clone(), effort: Effort::Quick, ..check::Options::default() };
    let Checked { mut outcome, fusing_note, .. } = check::check(subject, &quick)?;
    outcome.findings.retain(|finding| !finding.kind.is_of_the_contract());
    Ok((outcome.findings, fusing_note, outcome.coverage.judged_a_promise))
}

/// Sweeps with a screen of the caller's. It is checked like any other.
pub fn sweep_with_screen(subject: &Subject, screen: Screen, options: &Options) -> Result<Outcome> {
    let space =
        Space::of(&subject.kernel, range(subject, options)?).context("no screen applies to this kernel")?;
    let partial = screening::sweep(subject, &space, screen, options, &Watch::default())?;
    finish(
        subject,
        &Generator::new(&subject.kernel, options.range.as_deref())?,
        &partial,
        Vec::new(),
        options,
    )
}

fn range(subject: &Subject, options: &Options) -> Result<Interval> {
    let format = subject.kernel.inputs[0];
    options
        .range
        .as_ref()
        .map_or(Ok(Interval::all(format)), |text| Interval::parse(format, text).context("--range"))
}

fn judge_each(subject: &Subject, cases: &[Case], shard: Shard, watch: &Watch) -> Result<Partial> {
    let batches = shard.share(cases.chunks(UNSCREENED_BATCH).enumerate().collect_vec());
    let mut partial = Partial { digest: Some(0), ..Partial::default() };
    for (done, &(number, cases)) in batches.iter().enumerate() {
        partial.was_interrupted |= watch.stop.load(Ordering::Relaxed);
        if !partial.is_complete() {
            partial.summary.unjudged += cases.len() as u64;
            continue;
        }
        let trials = subject.trials(cases)?;
        let digests = (number * UNSCREENED_BATCH..).zip(&trials).map(|(index, trial)| match trial {
            Ok(crate::elementwise::subject::Sample { got, .. }) | Err(Gap::Undecided { got }) => {
                score::digest(index as u32, *got as u32)
                    .wrapping_add(score::digest(!(index as u32), (got >> 32) as u32))
            }
            Err(_) => 0,
        });
        let digest = digests.reduce(u64::wrapping_add);
        partial.merge(Partial {
            summary: Summary::of(subject, cases, &trials),
            digest,
            ..Partial::default()
        });
        (watch.progress)(done as u64 + 1, batches.len() as u64);
    }
    Ok(partial)
}

fn finish(
    subject: &Subject,
    generator: &Generator,
    partial: &Partial,
    rehearsal: Vec<Finding>,
    options: &Options,
) -> Result<Outcome> {
    let (kernel, format) = (&subject.kernel, subject.kernel.inputs[0]);
    // Minimizing from the worst input alone gives the shard that holds it the same counterexample as the whole.
    let mut narrowed = partial.summary.clone();
    narrowed.broken.values_mut().for_each(|tally| *tally = Tally::one(format, tally.witness.clone()));
    // `describe` puts in the true extents and coverage.
    let mut outcome = conclude(subject, generator, &narrowed, true)?;
    outcome
        .findings
        .extend(rehearsal.into_iter().filter(|finding| !narrowed.broken.contains_key(&finding.kind)));

    let saw_all = partial.is_complete() && partial.sampled.is_empty();
    // A sweep does not vary its launches, so it cannot tell that a flaw in launching is gone.
    let may_occur = |index, known: &crate::judge::contract::Known| {
        !saw_all || !known.kind.is_of_a_value() || partial.summary.known.contains_key(&index)
    };
    let stale = stale_deviations(kernel, generator, may_occur);
    if options.shard == Shard::WHOLE {
        outcome.findings.extend(stale.iter().cloned());
    }
    if options.is_mergeable {
        let stale = if options.shard == Shard::WHOLE { Vec::new() } else { stale };
        outcome.shard =
            Some(shard::Record::text(kernel, generator.axes[0].range, options.shard, partial, stale)?);
    }
    partial.describe(format, options.shard, &mut outcome);
    if partial.was_interrupted {
        outcome
            .findings
            .push(Finding::general(Kind::Unjudged, "interrupted; this is what was known by then".into()));
    }
    Ok(outcome)
}
