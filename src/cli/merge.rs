//! `ulpscope merge`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::exit::Exit;
use super::sinks::Sinks;
use crate::elementwise::sweep::merge;
use crate::results::{Outcome, Results};
use crate::tensor;

#[derive(Args)]
pub struct Merge {
    /// What `sweep --shard I/N --json` printed, for every I
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sinks: Sinks,
}

impl Merge {
    pub fn run(self) -> Result<Exit> {
        let (_, exit) = self.sinks.deliver(self.json, |results| {
            let mut shards: Vec<Outcome> = Vec::new();
            for file in &self.files {
                let shard = Results::read(file)?;
                if let Some(error) = shard.errors.first() {
                    bail!("{}: {} could not run: {}", file.display(), error.name, error.message);
                }
                shards.extend(shard.kernels);
                results.uncovered = shard.uncovered;
            }
            let (operators, elementwise) = shards.into_iter().partition(|outcome| outcome.operator.is_some());
            results.kernels = [merge(elementwise)?, tensor::shards::merge(operators)?].concat();
            Ok(())
        })?;
        Ok(exit)
    }
}
