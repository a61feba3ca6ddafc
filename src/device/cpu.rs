//! The CPU device: the kernel's own PTX on the executor.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::{Device, Launch, RunError};
use crate::judge::Kind;
use crate::kernel::Cuda;
use crate::ptx::{self, Fusing, Observer, Program, TrapKind};

pub struct CpuDevice {
    pub program: Program,
    pub cuda: Arc<Cuda>,
}

impl CpuDevice {
    pub fn new(cuda: &Arc<Cuda>, fusing: Fusing) -> Result<Self> {
        let source = &cuda.source;
        let module = cuda.module().with_context(|| format!("{source} is machine code, which needs a GPU"))?;
        let program = Program::compile(module, &cuda.entry.name, fusing)
            .map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        Ok(CpuDevice { program, cuda: cuda.clone() })
    }

    /// Where buffer `index` of a launch starts. Buffers lie so far apart that a stray access hits none.
    pub fn address(index: usize) -> u64 {
        (16 + index as u64) << 40
    }

    /// Runs a launch and shows each instruction to `observer`.
    pub fn observe(&self, launch: &mut Launch, observer: &mut dyn Observer) -> Result<(), RunError> {
        self.execute(launch, Some(observer))
    }

    fn execute(&self, launch: &mut Launch, observer: Option<&mut dyn Observer>) -> Result<(), RunError> {
        let request = ptx::Launch {
            grid: launch.grid.iter().product(),
            block: launch.block.iter().product(),
            shared_bytes: launch.shared_bytes,
            params: &launch.encode(Self::address),
            fuel: launch.fuel,
        };
        let buffers = launch.buffers.iter_mut().enumerate();
        let mut buffers: Vec<ptx::Buffer> = buffers
            .map(|(index, buffer)| ptx::Buffer { address: Self::address(index), bytes: &mut buffer.bytes })
            .collect();
        match observer {
            Some(observer) => self.program.observe(&request, &mut buffers, observer),
            None => self.program.launch(&request, &mut buffers),
        }
        .map_err(|trap| {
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
        self.execute(launch, None)
    }

    fn name(&self) -> &'static str {
        "cpu"
    }

    fn hardware(&self) -> String {
        format!("model of the {}", ptx::hardware::MODELLED)
    }
}
