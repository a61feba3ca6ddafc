//! A job on one kernel of an operator over tensors.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::job::{Job, Judged, STOP, Strategy};
use super::{accept, snapshots};
use crate::elementwise::check::Effort;
use crate::format::DEFAULT_SEED;
use crate::tensor::conclude::{Concluded, conclude};
use crate::tensor::observe::observation;
use crate::tensor::search::{Fixed, Options, SweepOptions, Tried, check, sweep};
use crate::tensor::summary::Summary;
use crate::tensor::{self, Subject, corpus, shards};

pub fn judge(mut subject: Subject, job: &Job) -> Result<Judged> {
    ensure!(
        job.range.is_none(),
        "--range is for elementwise kernels: confine an operator with --dim and --domain"
    );
    ensure!(
        subject.kernel.is_as_declared || !job.accepts_snapshot(),
        "a snapshot is of the manifest's own sizes and domain: put these terms there"
    );
    let recorded = if job.accept_known { accept_known(&mut subject, job)? } else { None };
    let kernel = &subject.kernel;
    let (summary, fixed) = search(&subject, job)?;
    let fixed = fixed.filter(|_| kernel.is_as_declared);
    let is_thorough = kernel.is_as_declared
        && job.seed == DEFAULT_SEED
        && matches!(job.strategy, Strategy::Check { effort: Effort::Full, .. });
    let Concluded { mut outcome, counterexamples } =
        conclude(&subject, &summary, is_thorough && recorded.is_none())?;
    outcome.notes.extend(recorded);
    if let Strategy::Sweep { options, .. } = &job.strategy {
        outcome.shard =
            options.is_mergeable.then(|| shards::record(&subject, &options.shard.to_string(), job.seed));
    }
    let mut judged = Judged {
        outcome,
        observation: fixed.map(|(summary, digest)| observation(&subject, &summary, digest)),
    };
    snapshots::consult(&kernel.name, &kernel.origin, job, &mut judged)?;
    if let Strategy::Check { save: true, .. } = job.strategy {
        let store = kernel
            .origin
            .corpus
            .as_ref()
            .context("only a manifest's kernels have a corpus; see `ulpscope init`")?;
        let cases = counterexamples.into_iter().map(|(kind, case)| (case, kind.to_string())).collect_vec();
        let saved = corpus::save(kernel, store, &cases)?;
        judged.outcome.notes.extend(saved.map(|path| format!("saved counterexamples in {}", path.display())));
    }
    Ok(judged)
}

fn search(subject: &Subject, job: &Job) -> Result<(Summary, Option<Fixed>)> {
    let (name, seed, mut tried) = (&subject.kernel.name, job.seed, Tried::new(subject));
    let fixed = match &job.strategy {
        Strategy::Check { effort, .. } => {
            check(&mut tried, Options { seed, is_quick: *effort == Effort::Quick })?
        }
        Strategy::Sweep { options, progress } => {
            let time = options.search_time;
            let goes_on = |passed: Duration| {
                progress(name, passed.as_millis() as u64, time.as_millis() as u64);
                !STOP.load(Ordering::Relaxed)
            };
            let swept = sweep(
                &mut tried,
                &SweepOptions { seed, shard: &options.shard.to_string(), time, goes_on: &goes_on },
            );
            progress(name, 1, 1);
            swept.map(|()| None)?
        }
    };
    Ok((tried.summary, fixed))
}

/// Gives a note if the manifest changed.
fn accept_known(subject: &mut Subject, job: &Job) -> Result<Option<String>> {
    let path = subject.kernel.origin.manifest.clone();
    let path = path.context("only a manifest's kernels have known deviations; see `ulpscope init`")?;
    let (found, _) = search(subject, job)?;
    let tables = tensor::accept::accept(subject, found, job.seed)?;
    let note = (!tables.is_empty())
        .then(|| format!("recorded {} known deviation(s) in {}", tables.len(), path.display()));
    if note.is_some() {
        accept::append(&path, tables.into_iter())?;
    }
    Ok(note)
}
