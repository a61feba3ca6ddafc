//! Where a run's results go when it ends: the terminal, and files for CI.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, output};
use crate::report::{junit, markdown, text};
use crate::results::Results;
use crate::store::files;

#[derive(Args, Clone, Default)]
pub struct Sinks {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a summary in Markdown, such as "$GITHUB_STEP_SUMMARY"
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

impl Sinks {
    /// Prints the JSON, or the totals under outcomes that are already printed, and writes the files.
    pub fn finish(&self, results: &Results, json: bool) -> Result<Exit> {
        let declared = results.kernels.len() + results.errors.len();
        // A lone error is all there is to say.
        if json && (declared > 1 || results.errors.is_empty()) {
            output::json(results)?;
        } else if declared > 1 {
            output::print(format!("\n{}\n", text::totals(results)))?;
        }
        if let Some(path) = &self.junit {
            files::write(path, junit::render(results))?;
        }
        if let Some(path) = &self.markdown {
            files::write(path, markdown::render(results))?;
        }
        Ok(match (results.errors.len(), results.failures()) {
            (0, 0) => Exit::Well,
            (0, _) => Exit::Broken,
            _ => Exit::CouldNotRun,
        })
    }
}
