//! A job on one elementwise kernel.

use anyhow::{Context, Result};

use super::job::{Job, Judged, STOP, Strategy};
use super::{accept, snapshots};
use crate::elementwise::check::{self, Effort, check};
use crate::elementwise::generate::corpus;
use crate::elementwise::subject::Subject;
use crate::elementwise::sweep::{self, Watch, sweep};
use crate::format::parse_case;
use crate::kernel::Kernel;
use crate::results::Outcome;

pub fn judge(mut subject: Subject, job: &Job) -> Result<Judged> {
    let mut judged = if job.accept_known {
        let options = check::Options { seed: job.seed, range: job.range.clone(), effort: Effort::Full };
        let mut observation = None;
        let outcome = accept::accept(&mut subject, &options, |subject| {
            let judged = search(subject, job)?;
            observation = judged.observation;
            Ok(judged.outcome)
        })?;
        Judged { outcome, observation }
    } else {
        search(&subject, job)?
    };
    let kernel = &subject.kernel;
    snapshots::consult(&kernel.name, &kernel.origin, job, &mut judged)?;
    if let Strategy::Check { save: true, .. } = job.strategy {
        save_counterexamples(kernel, &mut judged.outcome)?;
    }
    Ok(judged)
}

fn search(subject: &Subject, job: &Job) -> Result<Judged> {
    let (seed, range) = (job.seed, job.range.clone());
    Ok(match &job.strategy {
        &Strategy::Check { effort, .. } => {
            let checked = check(subject, &check::Options { seed, range, effort })?;
            Judged { outcome: checked.outcome, observation: checked.observation }
        }
        Strategy::Sweep { options, progress } => {
            let progress = |done, total| progress(&subject.kernel.name, done, total);
            let options = sweep::Options { seed, range, ..options.clone() };
            let outcome = sweep(subject, &options, &Watch { stop: &STOP, progress: &progress });
            progress(1, 1);
            Judged { outcome: outcome?, observation: None }
        }
    })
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
