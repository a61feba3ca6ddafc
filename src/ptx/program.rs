//! An entry, compiled and ready to launch.

use super::lower;
use super::machine::{self, Plan};
use super::{
    Buffer, Contents, Entry, Error, Fusing, GridLaunch, Instruction, Launch, Module, Observer, Region, Trap,
    TrapKind, Variables, refusal,
};
use super::{decode, optimize};

pub struct Program {
    plan: Plan,
    entry: Entry,
    uncertain_fusing: Vec<u32>,
}

impl Program {
    pub fn compile(module: &Module, entry: &str, fusing: Fusing) -> Result<Program, Error> {
        let found = module.entries().iter().find(|found| found.name == entry).cloned();
        let entry = found.ok_or_else(|| Error::new(1, format!("there is no entry named `{entry}`")))?;
        let mut code = lower::lower(module, &entry, decode::instruction)?;
        let uncertain_fusing = optimize::optimize(&mut code, fusing, module.is_debug)?;
        let plan = Plan::new(code)?;
        Ok(Program { plan, entry, uncertain_fusing })
    }

    /// The PTX lines whose bits depend on a choice of the assembler that cannot be told from the PTX.
    pub fn uncertain_fusing(&self) -> &[u32] {
        &self.uncertain_fusing
    }

    /// What runs: calls are inlined, products fused, and instructions without effect left out.
    pub fn instructions(&self) -> &[Instruction] {
        &self.plan.instructions
    }

    /// Runs a launch on the calling thread.
    pub fn launch(&self, launch: &Launch, buffers: &mut [Buffer]) -> Result<(), Trap> {
        self.run_plainly(launch, buffers, None)
    }

    /// Runs a launch, and shows `observer` each step.
    pub fn observe(
        &self,
        launch: &Launch,
        buffers: &mut [Buffer],
        observer: &mut dyn Observer,
    ) -> Result<(), Trap> {
        self.run_plainly(launch, buffers, Some(observer))
    }

    fn run_plainly(
        &self,
        launch: &Launch,
        buffers: &mut [Buffer],
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), Trap> {
        let mut regions: Vec<Region> = buffers.iter_mut().map(Region::from).collect();
        self.run(&launch.into(), &mut regions, &mut Variables::default(), observer)
    }

    /// Runs a launch of any shape on the calling thread. It ends at the first finding.
    pub fn run(
        &self,
        launch: &GridLaunch,
        regions: &mut [Region],
        variables: &mut Variables,
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), Trap> {
        if let Some(message) = self.refusal(launch, regions) {
            return Err(Trap::new(TrapKind::Refused, self.entry.line, 0, message));
        }
        machine::run(&self.plan, launch, regions, variables, observer)
    }

    /// Why a GPU would not start this launch.
    fn refusal(&self, launch: &GridLaunch, regions: &[Region]) -> Option<String> {
        let is_huge = |region: &Region| matches!(&region.contents, Contents::Dense(bytes) if bytes.len() >= u32::MAX as usize);
        if regions.iter().any(is_huge) {
            return Some("a buffer on the CPU device has less than 4 GiB".into());
        }
        let shared_bytes = launch.shared_bytes.saturating_add(self.plan.layout.shared_bytes as u32);
        if let Some(reason) = refusal(launch.grid, launch.block, shared_bytes) {
            return Some(reason);
        }
        let wanted = || self.plan.layout.params.iter().map(|place| place.len());
        let given = || launch.params.iter().map(Vec::len);
        let threads: u32 = launch.block.iter().product();
        match (self.entry.required_block, self.entry.max_threads()) {
            (Some(required), _) if required != launch.block => {
                Some(format!("the entry requires blocks of {required:?} threads, not {:?}", launch.block))
            }
            (_, Some(most)) if most < threads => {
                Some(format!("the entry allows blocks of at most {most} threads, not {threads}"))
            }
            _ if wanted().eq(given()) => None,
            _ => Some(format!(
                "the parameters take {:?} bytes, not {:?}",
                Vec::from_iter(wanted()),
                Vec::from_iter(given())
            )),
        }
    }
}
