//! Records what is found, and searches again with other seeds until nothing new turns up.

use anyhow::{Context, Result, ensure};

use super::recorder::Recorder;
use super::tables;
use crate::device::gpu;
use crate::elementwise::check::{Checked, Options, check};
use crate::elementwise::subject::Subject;

/// Forgiving a launch that stops brings other faults to light, and margins grow a step at a time.
const MAX_SEARCHES: u64 = 16;

/// A kernel that uses less of its bound than this is not searched again for a rare input that passes it.
const COMFORTABLE_STRAIN: f64 = 0.75;

/// Adds what `judge` finds to the kernel's manifest as known deviations, and gives its last word.
pub fn accept_known(
    subject: &mut Subject,
    options: &Options,
    judge: &dyn Fn(&Subject) -> Result<Checked>,
) -> Result<Checked> {
    let path = subject.kernel.origin.manifest.clone();
    let path = path.context("only a manifest's kernels have known deviations; see `ulpscope init`")?;
    let first = judge(subject)?;
    ensure!(first.outcome.inputs > 0, "no input gives a result, so there is nothing to accept: check `args`");
    let is_comfortable =
        first.trials.iter().flat_map(|(_, trial)| trial).all(|sample| sample.strain < COMFORTABLE_STRAIN);
    if first.outcome.findings.is_empty()
        && subject.kernel.contract.known.is_empty()
        && (is_comfortable || first.outcome.exhaustive)
    {
        return Ok(first);
    }
    let mut recorder = Recorder::new(subject, options.range.as_deref(), true)?;
    let mut last = settle(&mut recorder, subject, options, first, judge)?;
    ensure!(!gpu::is_lost(), "a kernel that faults or hangs on the GPU cannot be searched further");
    let (kernel, notes) = (&subject.kernel, &mut last.outcome.notes);
    if !kernel.contract.known.is_empty() {
        notes.push(format!("recorded its limits in {}", recorder.limits.save(kernel)?.display()));
    }
    let added = recorder.added(kernel);
    if !added.is_empty() {
        tables::append(&path, added.iter().map(|known| tables::table(kernel, known)))?;
        notes.push(format!("recorded {} known deviation(s) in {}", added.len(), path.display()));
    }
    Ok(last)
}

/// Measures the known deviations that the kernel has, after a run that passed, and stores their limits.
pub fn record_limits(
    subject: &mut Subject,
    options: &Options,
    passed: Checked,
    judge: &dyn Fn(&Subject) -> Result<Checked>,
) -> Result<Checked> {
    let mut recorder = Recorder::new(subject, None, false)?;
    let mut last = settle(&mut recorder, subject, options, passed, judge)?;
    if last.outcome.passed() {
        last.outcome
            .notes
            .push(format!("recorded its limits in {}", recorder.limits.save(&subject.kernel)?.display()));
    }
    Ok(last)
}

fn settle(
    recorder: &mut Recorder,
    subject: &mut Subject,
    options: &Options,
    first: Checked,
    judge: &dyn Fn(&Subject) -> Result<Checked>,
) -> Result<Checked> {
    // A sweep keeps only its worst inputs, and a survey starts from many.
    if first.trials.is_empty() {
        recorder.hear(subject, &check(subject, options)?)?;
    }
    recorder.hear(subject, &first)?;
    recorder.cover(subject)?;
    // Edges between regions of several arguments are curved, and take more searching to find the gaps in.
    let wanted = if recorder.has_seen_all { 0 } else { subject.kernel.inputs.len().min(2) };
    let mut clean = 0;
    for round in 1..MAX_SEARCHES {
        let is_last = clean >= wanted;
        let found = match is_last {
            true => judge(subject)?,
            false => check(subject, &Options { seed: options.seed.wrapping_add(round), ..options.clone() })?,
        };
        if recorder.hear(subject, &found)? {
            recorder.cover(subject)?;
            clean = 0;
        } else if is_last {
            return Ok(found);
        } else {
            clean += 1;
        }
    }
    judge(subject)
}
