//! What commands that judge whole kernels share: their flags, the loop over kernels, and the printing.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use clap::Args;

use super::select::KernelFlags;
use super::sinks::Sinks;
use super::{Exit, output, resume};
use crate::device::{Backend, gpu};
use crate::elementwise::check;
use crate::elementwise::subject::Subject;
use crate::format::DEFAULT_SEED;
use crate::kernel::Declaration;
use crate::report::text;
use crate::results::{NotRun, Outcome, Results};
use crate::suite::accept;

/// Set by Ctrl-C in a command that catches it. No further kernel is started.
pub static STOP: AtomicBool = AtomicBool::new(false);

#[derive(Args, Clone)]
pub struct Run {
    /// Bundled names, manifests, .ptx, .cubin or .cu files, python:OPERATOR or command:COMMAND [default: ./ulpscope.toml, else all bundled]
    #[arg(value_name = "KERNEL")]
    pub kernels: Vec<String>,
    /// Seeds the random inputs. Any other than the default judges the contract but not the snapshot
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// Only inputs whose first argument is in this range, both ends included
    #[arg(long, value_name = "LO..HI")]
    pub range: Option<String>,
    /// Add what is found to the manifest as known deviations, so that only a regression fails
    #[arg(long, conflicts_with = "max_ulp")]
    pub accept_known: bool,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub sinks: Sinks,
    #[command(flatten)]
    pub flags: KernelFlags,
}

impl Run {
    /// Judges each kernel with `judge` and gives out the results. One that cannot run does not stop the others.
    pub fn each(&self, judge: impl FnMut(&Subject) -> Result<Outcome>) -> Result<Exit> {
        self.sinks.finish(&self.collect(&self.kernels, judge), self.json)
    }

    /// Judges the kernels that `words` name, and prints each outcome and error as it comes.
    pub fn collect(&self, words: &[String], judge: impl FnMut(&Subject) -> Result<Outcome>) -> Results {
        let mut results = Results::new(Vec::new());
        if let Err(error) = self.collect_into(&mut results, words, judge) {
            output::error(&error);
            results.errors.push(NotRun { name: "ulpscope".into(), message: format!("{error:#}") });
        }
        results
    }

    fn collect_into(
        &self,
        results: &mut Results,
        words: &[String],
        mut judge: impl FnMut(&Subject) -> Result<Outcome>,
    ) -> Result<()> {
        let declarations = self.flags.select(words)?;
        let backend = Backend::open(self.flags.device)?;
        if let Some(earlier) = resume::earlier_results()? {
            *results = earlier;
        }
        let remaining = declarations.iter().skip(results.kernels.len() + results.errors.len());
        for declaration in remaining.take_while(|_| !STOP.load(Ordering::Relaxed)) {
            if gpu::is_lost() {
                resume::start_again(results)?;
            }
            match self.judge_one(declaration, &backend, &mut judge) {
                Ok(outcome) => {
                    if !self.json {
                        output::print(text::outcome(&outcome))?;
                    }
                    results.kernels.push(outcome);
                }
                Err(error) => {
                    let name = declaration.name();
                    results.errors.push(NotRun { name: name.clone(), message: format!("{error:#}") });
                    output::error(&if declarations.len() > 1 { error.context(name) } else { error });
                }
            }
        }
        Ok(())
    }

    fn judge_one(
        &self,
        declaration: &Declaration,
        backend: &Backend,
        mut judge: impl FnMut(&Subject) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let mut subject = Subject::new(declaration.load()?, backend)?;
        let outcome = if self.accept_known {
            let options = check::Options { seed: self.seed, range: self.range.clone(), ..Default::default() };
            accept::accept(&mut subject, &options, judge)?
        } else {
            judge(&subject)?
        };
        ensure!(
            !(gpu::is_lost() && outcome.passed()),
            "a fault or hang that the contract allows ended the GPU's work early; try --device cpu"
        );
        Ok(outcome)
    }
}
