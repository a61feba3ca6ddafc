//! A job on one elementwise kernel.

use anyhow::{Context, Result};

use super::job::{Job, Judged, STOP, Strategy};
use super::{accept, snapshots};
use crate::elementwise::check::{self, Checked, Effort, check};
use crate::elementwise::generate::corpus;
use crate::elementwise::limits::{Limits, is_unlimited};
use crate::elementwise::subject::Subject;
use crate::elementwise::sweep::{self, Watch, sweep};
use crate::format::parse_case;
use crate::judge::Kind;
use crate::kernel::Kernel;
use crate::results::{Outcome, snapshot};

pub fn judge(mut subject: Subject, job: &Job) -> Result<Judged> {
    let options = check::Options { seed: job.seed, range: job.range.clone(), effort: Effort::Full };
    let judge = |subject: &Subject| search(subject, job);
    let mut checked = if job.accept_known {
        accept::accept_known(&mut subject, &options, &judge)?
    } else {
        judge(&subject)?
    };
    if job.accepts_snapshot()
        && !job.accept_known
        && checked.outcome.passed()
        && has_outdated_limits(&subject.kernel, &checked)?
    {
        checked = accept::record_limits(&mut subject, &options, checked, &judge)?;
    }
    let (kernel, mut judged) =
        (&subject.kernel, Judged { outcome: checked.outcome, observation: checked.observation });
    snapshots::consult(&kernel.name, &kernel.origin, job, &mut judged)?;
    if !job.accept_known && !job.accepts_snapshot() {
        mention_missing_limits(kernel, &mut judged.outcome)?;
    }
    if let Strategy::Check { save: true, .. } = job.strategy {
        save_counterexamples(kernel, &mut judged.outcome)?;
    }
    Ok(judged)
}

fn search(subject: &Subject, job: &Job) -> Result<Checked> {
    let (seed, range) = (job.seed, job.range.clone());
    match &job.strategy {
        &Strategy::Check { effort, .. } => check(subject, &check::Options { seed, range, effort }),
        Strategy::Sweep { options, progress } => {
            let progress = |done, total| progress(&subject.kernel.name, done, total);
            let options = sweep::Options { seed, range, ..options.clone() };
            let outcome = sweep(subject, &options, &Watch { stop: &STOP, progress: &progress });
            progress(1, 1);
            Ok(Checked {
                outcome: outcome?,
                observation: None,
                fusing_note: None,
                trials: Vec::new(),
                launch_faults: Vec::new(),
            })
        }
    }
}

/// Limits follow the snapshot, so that a kernel which has improved cannot slide back unseen.
fn has_outdated_limits(kernel: &Kernel, checked: &Checked) -> Result<bool> {
    let origin = &kernel.origin;
    let Some(folder) =
        origin.snapshots.as_ref().filter(|_| origin.manifest.is_some() && !kernel.contract.known.is_empty())
    else {
        return Ok(false);
    };
    let is_current =
        snapshot::load(folder, &kernel.name).is_ok_and(|accepted| accepted == checked.observation);
    Ok(!is_current || Limits::load(kernel)?.is_none() || kernel.contract.known.iter().any(is_unlimited))
}

fn mention_missing_limits(kernel: &Kernel, outcome: &mut Outcome) -> Result<()> {
    let known = &kernel.contract.known;
    if kernel.origin.manifest.is_none() || known.is_empty() {
        return Ok(());
    }
    let is_stored = Limits::load(kernel)?.is_some();
    if !is_stored && known.iter().any(|known| known.expects_limits) && snapshots::is_ci() {
        let missing =
            "the limits of its known deviations are missing, which fails in CI: commit the snapshots' folder";
        outcome.snapshot.get_or_insert_default().worse.push(missing.into());
    } else if kernel.origin.needs_snapshot
        && known.iter().any(|known| is_unlimited(known) || !is_stored && known.kind == Kind::Ulp)
    {
        outcome.notes.push("a known deviation has no limits; `check --accept` records them".into());
    }
    Ok(())
}

fn save_counterexamples(kernel: &Kernel, outcome: &mut Outcome) -> Result<()> {
    let store = kernel
        .origin
        .corpus
        .as_ref()
        .context("only a manifest's kernels have a corpus; see `ulpscope init`")?;
    let mut cases = Vec::new();
    for finding in &outcome.findings {
        for example in
            [&finding.smallest].into_iter().chain(&finding.worst).filter(|example| !example.input.is_empty())
        {
            let text = &example.decimal;
            let words: Vec<&str> = text.input.iter().map(String::as_str).collect();
            let results = text
                .got
                .as_ref()
                .zip(text.want.as_ref())
                .map(|(got, want)| format!(": got {got}, want {want}"));
            cases.push((
                parse_case(&kernel.inputs, &words)?,
                format!("{}{}", finding.kind, results.unwrap_or_default()),
            ));
        }
    }
    outcome.notes.extend(
        corpus::save(kernel, store, &cases)?
            .map(|path| format!("saved counterexamples in {}", path.display())),
    );
    Ok(())
}
