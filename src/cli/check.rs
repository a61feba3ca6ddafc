//! `ulpscope check`.

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::run::Run;
use crate::elementwise::check::Effort;
use crate::suite::job::Strategy;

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
        self.run.each(self.strategy())
    }

    pub fn strategy(&self) -> Strategy<'static> {
        let effort = if self.quick { Effort::Quick } else { Effort::Full };
        Strategy::Check { effort, accept: self.accept, save: self.save }
    }
}
