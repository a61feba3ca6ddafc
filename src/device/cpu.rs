//! The CPU device: the kernel's own PTX on the executor.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::{Batch, Device, RunError, Staging};
use crate::judge::Kind;
use crate::kernel::{Cuda, Kernel};
use crate::ptx::{self, Buffer, Fusing, Launch, Observer, Program, TrapKind};

pub struct CpuDevice {
    pub program: Program,
    pub staging: Staging,
}

impl CpuDevice {
    pub fn new(cuda: &Arc<Cuda>, kernel: &Kernel, fusing: Fusing) -> Result<Self> {
        let source = &cuda.source;
        let module = cuda.module().with_context(|| format!("{source} is machine code, which needs a GPU"))?;
        let program = Program::compile(module, &cuda.entry, fusing)
            .map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        Ok(CpuDevice { program, staging: Staging { cuda: cuda.clone(), output: kernel.output } })
    }

    /// Where buffer `index` of the signature starts. Buffers lie so far apart that a stray access hits none.
    pub fn address(index: usize) -> u64 {
        (16 + index as u64) << 40
    }

    /// Runs a batch and shows each instruction to `observer`.
    pub fn observe(
        &self,
        batch: &Batch,
        output: &mut [u8],
        observer: &mut dyn Observer,
    ) -> Result<(), RunError> {
        self.launch(batch, output, Some(observer))
    }

    fn launch(
        &self,
        batch: &Batch,
        output: &mut [u8],
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), RunError> {
        let Cuda { signature, fuel, source, .. } = &*self.staging.cuda;
        let mut contents = self.staging.buffers(batch, output);
        let addresses: Vec<u64> = (0..contents.len()).map(Self::address).collect();
        let launch = Launch {
            grid: signature.grid(batch.len),
            block: signature.block,
            shared_bytes: signature.shared_bytes,
            params: &signature.encode(batch.len, &batch.scalars, &addresses),
            fuel: *fuel,
        };
        let mut buffers: Vec<Buffer> =
            contents.iter_mut().zip(addresses).map(|(bytes, address)| Buffer { address, bytes }).collect();
        match observer {
            Some(observer) => self.program.observe(&launch, &mut buffers, observer),
            None => self.program.launch(&launch, &mut buffers),
        }
        .map_err(|trap| {
            let kind = match trap.kind {
                TrapKind::OutOfBounds => Kind::OutOfBounds,
                TrapKind::Timeout => Kind::Timeout,
                _ => Kind::Fault,
            };
            RunError::misbehaved(kind, format!("{source}:{}: {}", trap.line, trap.message))
        })?;
        output.copy_from_slice(&contents[signature.output_buffer()][..output.len()]);
        Ok(())
    }
}

impl Device for CpuDevice {
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError> {
        self.launch(batch, output, None)
    }

    fn name(&self) -> &'static str {
        "cpu"
    }

    fn hardware(&self) -> String {
        format!("model of the {}", ptx::hardware::MODELLED)
    }

    fn executor(&self) -> Option<&CpuDevice> {
        Some(self)
    }
}
