//! Where a run's results go when it ends: the terminal, and files for CI.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::output;
use crate::report::destination::{Destination, Medium};
use crate::report::{junit, markdown, summary};
use crate::results::{NotRun, Results};

#[derive(Args, Clone, Default)]
pub struct Sinks {
    /// Show every kernel in full, however many there are
    #[arg(long)]
    pub verbose: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a summary in Markdown, such as "$GITHUB_STEP_SUMMARY"
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

impl Sinks {
    /// Gives out what `gather` yields: the JSON or the text, and the files.
    /// If it fails, the files hold its error, so that none is left from a run that passed.
    pub fn deliver(
        &self,
        json: bool,
        gather: impl FnOnce(&mut Results) -> Result<()>,
    ) -> Result<(Results, Exit)> {
        let claim = |path: &Option<PathBuf>, medium| {
            path.as_ref().map(|path| Destination::claim(path, medium)).transpose()
        };
        let (junit, markdown) =
            (claim(&self.junit, Medium::Junit)?, claim(&self.markdown, Medium::Markdown)?);
        let mut results = Results::new(Vec::new());
        if let Err(error) = gather(&mut results) {
            output::error(&error);
            results.errors.push(NotRun::new("ulpscope", &error));
        }
        results.rank();
        output::keep(&results)?;
        let declared = results.kernels.len() + results.errors.len();
        // A lone error is all there is to say.
        if json && (declared > 1 || results.errors.is_empty()) {
            output::json(&results)?;
        } else if !json {
            output::print(summary::terminal(&results, self.verbose))?;
        }
        junit.map(|file| file.write(&junit::render(&results))).transpose()?;
        markdown.map(|file| file.write(&markdown::render(&results))).transpose()?;
        let exit = match (results.errors.len(), results.failures()) {
            (0, 0) => Exit::Well,
            (0, _) => Exit::Broken,
            _ => Exit::CouldNotRun,
        };
        Ok((results, exit))
    }
}
