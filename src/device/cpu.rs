//! The CPU device: the kernel's own PTX on the executor.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::{Device, Launch, Role, RunError};
use crate::judge::Kind;
use crate::kernel::Cuda;
use crate::ptx::{self, Contents, Fusing, GridLaunch, Observer, Program, Region, TrapKind, Usage, Variables};

pub struct CpuDevice {
    pub program: Program,
    pub cuda: Arc<Cuda>,
    /// What results should say of why it is this device, or of how the code was built.
    pub notes: Vec<String>,
}

impl CpuDevice {
    pub fn new(cuda: &Arc<Cuda>, fusing: Fusing) -> Result<Self> {
        let source = &cuda.source;
        let module = cuda.module().with_context(|| format!("{source} is machine code, which needs a GPU"))?;
        let program = Program::compile(module, &cuda.entry.name, fusing)
            .map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        Ok(CpuDevice { program, cuda: cuda.clone(), notes: Vec::new() })
    }

    /// Where buffer `index` of a launch starts. Buffers lie so far apart that a stray access hits none.
    pub fn address(index: usize) -> u64 {
        (16 + index as u64) << 40
    }

    /// Runs a launch and shows each instruction to `observer`.
    pub fn observe(&self, launch: &mut Launch, observer: &mut dyn Observer) -> Result<(), RunError> {
        self.execute(launch, &mut Variables::default(), &mut [], Some(observer))
    }

    /// One of several launches that share a module's variables and some memory. `unwritten` has a mask for each
    /// buffer that is not yet all written, and is kept up to date.
    pub fn launch_with(
        &self,
        launch: &mut Launch,
        variables: &mut Variables,
        unwritten: &mut [Option<Vec<u8>>],
    ) -> Result<(), RunError> {
        self.execute(launch, variables, unwritten, None)
    }

    fn execute(
        &self,
        launch: &mut Launch,
        variables: &mut Variables,
        unwritten: &mut [Option<Vec<u8>>],
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), RunError> {
        let &mut Launch { grid, block, shared_bytes, fuel, .. } = launch;
        let params = &launch.encode(|index| Self::address(index) + launch.buffers[index].misalignment as u64);
        let request =
            GridLaunch { grid, block, shared_bytes, params, fuel, only_blocks: None, is_tracked: true };
        let mut masks = unwritten.iter_mut();
        let regions = launch.buffers.iter_mut().enumerate().map(|(index, buffer)| Region {
            name: &buffer.name,
            address: Self::address(index) + buffer.misalignment as u64,
            usage: match buffer.role {
                Role::Input => Usage::Input,
                Role::Output => Usage::Output,
                Role::InOut => Usage::InOut,
                Role::Scratch => Usage::Scratch,
            },
            contents: Contents::Dense(&mut buffer.bytes),
            unwritten: masks.next().and_then(Option::as_deref_mut),
        });
        self.program.run(&request, &mut Vec::from_iter(regions), variables, observer).map_err(|trap| {
            let kind = match trap.kind {
                TrapKind::OutOfBounds => Kind::OutOfBounds,
                TrapKind::Timeout => Kind::Timeout,
                _ => Kind::Fault,
            };
            RunError::misbehaved(kind, format!("{}:{}: {}", self.cuda.source, trap.line, trap.message))
        })
    }
}

impl Device for CpuDevice {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        self.launch_with(launch, &mut Variables::default(), &mut [])
    }

    fn name(&self) -> &'static str {
        "cpu"
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn hardware(&self) -> String {
        format!("model of the {}", ptx::hardware::MODELLED)
    }
}
