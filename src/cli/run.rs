//! What commands that judge whole kernels share: their flags, the loop over kernels, and the printing.

use anyhow::Result;
use clap::Args;

use super::select::KernelFlags;
use super::{Exit, output};
use crate::device::Device;
use crate::generate::DEFAULT_SEED;
use crate::outcome::{Outcome, Results};
use crate::report::text;
use crate::subject::Subject;

#[derive(Args, Clone)]
pub struct Run {
    /// Bundled names, manifests, or .ptx, .cubin or .cu files [default: ./ulpscope.toml, else all bundled]
    #[arg(value_name = "KERNEL")]
    pub kernels: Vec<String>,
    /// Seeds the random inputs. Any other than the default judges the contract but not the snapshot
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// Only inputs whose first argument is in this range, both ends included
    #[arg(long, value_name = "LO..HI")]
    pub range: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub flags: KernelFlags,
}

impl Run {
    /// Judges each kernel with `judge` and prints the outcomes. One that cannot run does not stop the others.
    pub fn each(&self, mut judge: impl FnMut(&Subject) -> Result<Outcome>) -> Result<Exit> {
        let declarations = self.flags.select(&self.kernels)?;
        let device = Device::open(self.flags.device)?;
        let mut outcomes = Vec::new();
        let mut exit = Exit::Well;
        for declaration in &declarations {
            match declaration.load().and_then(|kernel| judge(&Subject::new(kernel, &device)?)) {
                Ok(outcome) => {
                    exit = exit.max(if outcome.passed() { Exit::Well } else { Exit::Broken });
                    if !self.json {
                        output::print(text::outcome(&outcome))?;
                    }
                    outcomes.push(outcome);
                }
                Err(error) if declarations.len() == 1 => return Err(error),
                Err(error) => {
                    output::error(&error.context(declaration.name()));
                    exit = Exit::CouldNotRun;
                }
            }
        }
        let passed = outcomes.iter().filter(|outcome| outcome.passed()).count();
        if self.json {
            output::json(&Results::new(outcomes))?;
        } else if declarations.len() > 1 {
            let (failed, not_run) = (outcomes.len() - passed, declarations.len() - outcomes.len());
            output::print(format!(
                "\n{} kernels: {passed} pass, {failed} fail, {not_run} could not run\n",
                declarations.len()
            ))?;
        }
        Ok(exit)
    }
}
