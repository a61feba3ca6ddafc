//! `ulpscope merge`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Exit, output};
use crate::outcome::{Outcome, Results, VERSION};
use crate::report::text;
use crate::sweep::merge;

#[derive(Args)]
pub struct Merge {
    /// What `sweep --shard I/N --json` printed, for every I
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn run(self) -> Result<Exit> {
        let mut shards = Vec::new();
        for file in &self.files {
            let text = crate::files::read(file)?;
            let results: Results = serde_json::from_str(&text).with_context(|| format!("{} is not a sweep's JSON", file.display()))?;
            ensure!(results.version == VERSION, "{} is of version {}, not {VERSION}", file.display(), results.version);
            ensure!(!results.kernels.is_empty(), "{} holds no result", file.display());
            shards.extend(results.kernels);
        }
        let outcomes = merge(shards)?;
        let exit = if outcomes.iter().all(Outcome::passed) { Exit::Well } else { Exit::Broken };
        match self.json {
            true => output::json(&Results::new(outcomes))?,
            false => output::print(outcomes.iter().map(text::outcome).collect::<String>())?,
        }
        Ok(exit)
    }
}
