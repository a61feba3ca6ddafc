//! `ulpscope check`.

use anyhow::{Context, Result};
use clap::Args;

use super::Exit;
use super::run::Run;
use crate::elementwise::check::{Checked, Effort, Options, check};
use crate::elementwise::generate::corpus;
use crate::elementwise::subject::Subject;
use crate::format::parse_case;
use crate::kernel::Kernel;
use crate::results::Outcome;
use crate::results::snapshot::{self, Observation};

#[derive(Args)]
pub struct Check {
    /// Accept what is measured as the snapshot. A broken contract still fails
    #[arg(long, conflicts_with_all = ["seed", "range"])]
    accept: bool,
    /// Add each finding's counterexamples to the manifest's corpus
    #[arg(long)]
    save: bool,
    /// Search less, as `cargo test` does. The snapshot is the same
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    pub run: Run,
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        self.run.each(|subject| self.judge(subject))
    }

    pub fn judge(&self, subject: &Subject) -> Result<Outcome> {
        let effort = if self.quick { Effort::Quick } else { Effort::Full };
        let options = Options { seed: self.run.seed, range: self.run.range.clone(), effort };
        let Checked { mut outcome, observation, .. } = check(subject, &options)?;
        if let Some(observation) = observation {
            self.consult_snapshot(&subject.kernel, &observation, &mut outcome)?;
        }
        if self.save {
            save_counterexamples(&subject.kernel, &mut outcome)?;
        }
        Ok(outcome)
    }

    fn consult_snapshot(
        &self,
        kernel: &Kernel,
        observation: &Observation,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if self.accept {
            let is_current =
                snapshot::load(kernel).is_ok_and(|accepted| accepted.as_ref() == Some(observation));
            if !is_current {
                outcome.notes.push(format!("accepted {}", snapshot::accept(kernel, observation)?.display()));
            }
            return Ok(());
        }
        outcome.snapshot = snapshot::compare(kernel, observation)?;
        outcome.settle();
        let advice = if kernel.origin.manifest.is_some() { "; --accept records this run" } else { "" };
        match &outcome.snapshot {
            Some(drift) if drift.changed => outcome.notes.push(format!("differs from its snapshot{advice}")),
            None if kernel.origin.snapshots.is_some() => {
                outcome.notes.push(format!("has no snapshot{advice}"))
            }
            _ => {}
        }
        Ok(())
    }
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
