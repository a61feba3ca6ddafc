//! `ulpscope merge`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::sinks::Sinks;
use super::{Exit, output};
use crate::elementwise::sweep::merge;
use crate::report::text;
use crate::results::{Results, VERSION};
use crate::store::files;

const MAX_FILE_BYTES: u64 = 1 << 30;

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
        let mut shards = Vec::new();
        for file in &self.files {
            let text = files::read_text(file, MAX_FILE_BYTES)?;
            let results: Results = serde_json::from_str(&text)
                .with_context(|| format!("{} is not a sweep's JSON", file.display()))?;
            ensure!(
                results.version == VERSION,
                "{} is of version {}, not {VERSION}",
                file.display(),
                results.version
            );
            if let Some(error) = results.errors.first() {
                bail!("{}: {} could not run: {}", file.display(), error.name, error.message);
            }
            ensure!(!results.kernels.is_empty(), "{} holds no result", file.display());
            shards.extend(results.kernels);
        }
        let results = Results::new(merge(shards)?);
        if !self.json {
            output::print(results.kernels.iter().map(text::outcome).collect::<String>())?;
        }
        self.sinks.finish(&results, self.json)
    }
}
