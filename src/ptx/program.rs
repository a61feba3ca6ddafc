//! An entry, compiled and ready to launch.

use super::lower::{self, Layout};
use super::machine::{self, Plan};
use super::optimize;
use super::{Buffer, Error, Instruction, Launch, Module, Observer, Trap};

/// What to do where it cannot be told whether the assembler fuses a `mul` with an `add`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusing {
    /// The likelier choice, which is to leave them apart.
    #[default]
    Assembler,
    /// Fuses them.
    Always,
}

pub struct Program {
    pub(super) instructions: Vec<Instruction>,
    pub(super) layout: Layout,
    pub(super) plan: Plan,
    uncertain_fusing: Vec<u32>,
}

impl Program {
    pub fn compile(module: &Module, entry: &str, fusing: Fusing) -> Result<Program, Error> {
        let mut code = lower::lower(module, entry)?;
        let uncertain_fusing = optimize::optimize(&mut code, fusing, module.is_debug)?;
        let plan = Plan::new(&code)?;
        Ok(Program { instructions: code.instructions, layout: code.layout, plan, uncertain_fusing })
    }

    /// The PTX lines whose bits depend on a choice of the assembler that cannot be told from the PTX.
    pub fn uncertain_fusing(&self) -> &[u32] {
        &self.uncertain_fusing
    }

    /// What runs: calls are inlined, products fused, and instructions without effect left out.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// Runs a launch on the calling thread.
    pub fn launch(&self, launch: &Launch, buffers: &mut [Buffer]) -> Result<(), Trap> {
        machine::run(self, launch, buffers, None)
    }

    /// Runs a launch, and shows `observer` each step.
    pub fn observe(
        &self,
        launch: &Launch,
        buffers: &mut [Buffer],
        observer: &mut dyn Observer,
    ) -> Result<(), Trap> {
        machine::run(self, launch, buffers, Some(observer))
    }
}
