//! What commands that judge whole kernels share: their flags, and the printing.

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};

use super::exit::Exit;
use super::flags::KernelFlags;
use super::sinks::Sinks;
use super::{output, resume};
use crate::device::{Backend, gpu};
use crate::format::DEFAULT_SEED;
use crate::results::{NotRun, Results};
use crate::suite::job::{Job, Strategy};
use crate::suite::run::judge_each;

#[derive(Args, Clone)]
pub struct Run {
    /// Bundled names, manifests, .ptx, .cubin or .cu files, python:OPERATOR or command:COMMAND [default: ./ulpscope.toml]
    #[arg(value_name = "KERNEL")]
    pub kernels: Vec<String>,
    /// Seeds the random inputs. Any other than the default judges the contract but not the snapshot
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// Only inputs whose first argument is in this range, both ends included
    #[arg(long, value_name = "LO..HI")]
    pub range: Option<String>,
    /// Add what is found to the manifest as known deviations, so that only a regression fails
    #[arg(long, conflicts_with = "TermFlags")]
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
    /// Judges each kernel and gives out the results.
    pub fn each(&self, strategy: Strategy) -> Result<Exit> {
        let (_, exit) =
            self.sinks.deliver(self.json, |results| self.collect(&self.kernels, strategy, results))?;
        Ok(exit)
    }

    /// Judges the kernels that `words` name, and prints each error as it comes.
    pub fn collect(&self, words: &[String], strategy: Strategy, results: &mut Results) -> Result<()> {
        let job =
            Job { seed: self.seed, range: self.range.clone(), accept_known: self.accept_known, strategy };
        let declarations = self.flags.select(words)?;
        let backend = Backend::open(self.flags.device)?;
        let done = |results: &Results| results.kernels.len() + results.errors.len();
        let saved = done(results);
        if let Some(earlier) = resume::earlier_results()? {
            *results = earlier;
        }
        let bar = ProgressBar::new(declarations.len() as u64).with_finish(ProgressFinish::AndClear);
        let is_sweep = matches!(job.strategy, Strategy::Sweep { .. });
        judge_each(&declarations[done(results) - saved..], &backend, &job, |declaration, judged| {
            // A sweep has a bar of its own.
            if !is_sweep && declarations.len() > 1 {
                bar.inc(1);
            }
            match judged {
                Ok(judged) => results.kernels.push(judged.outcome),
                Err(error) => {
                    results.errors.push(NotRun::new(&declaration.name(), &error));
                    output::error(&if declarations.len() > 1 {
                        error.context(declaration.name())
                    } else {
                        error
                    });
                }
            }
            if gpu::is_lost() && done(results) - saved < declarations.len() {
                resume::start_again(results)?;
            }
            Ok(())
        })?;
        results.uncovered.extend(self.flags.selection(words)?.uncovered(&declarations));
        Ok(())
    }
}
