//! `ulpscope explain`.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::exit::Exit;
use super::flags::KernelFlags;
use super::output;
use super::values::Values;
use crate::device::Backend;
use crate::elementwise::explain::explain;
use crate::elementwise::subject::Subject;
use crate::report::explanation::explanation;
use crate::tensor::{self, is_operator};

#[derive(Args)]
pub struct Explain {
    /// A bundled name, a manifest, or a .ptx or .cu file. It runs on the CPU, which can watch each instruction
    #[arg(id = "subject", value_name = "KERNEL")]
    kernel: String,
    #[command(flatten)]
    values: Values,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: KernelFlags,
}

impl Explain {
    pub fn run(self) -> Result<Exit> {
        let mut explanations = Vec::new();
        for declaration in self.flags.select(std::slice::from_ref(&self.kernel))? {
            if is_operator(&declaration) {
                let subject = tensor::Subject::new(tensor::Kernel::load(&declaration)?, &Backend::Cpu)?;
                let case = subject.kernel.reader().case(&self.values.words, self.values.inputs.as_deref())?;
                explanations.push(tensor::explain::explain(&subject, case)?);
                continue;
            }
            let subject = Subject::new(declaration.load()?, &Backend::Cpu)?;
            for case in self.values.cases(&subject.kernel.reference, &subject.kernel.inputs)? {
                explanations.push(explain(&subject, &case)?);
            }
        }
        if self.json {
            output::json(&explanations)?;
        } else {
            output::print(explanations.iter().map(explanation).join("\n"))?;
        }
        Ok(if explanations.iter().any(|explained| explained.kind.is_some()) {
            Exit::Broken
        } else {
            Exit::Well
        })
    }
}
