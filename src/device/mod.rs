//! Where kernels run. A device loads a kernel; the result takes a batch of bits and gives a batch of bits.

mod cpu;
pub mod gpu;
mod staging;

pub use cpu::CpuRunner;
pub use staging::Staging;

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::error::Kind;
use crate::format::Case;
use crate::kernel::Kernel;
use crate::ptx::Fusing;
use gpu::{Gpu, GpuRunner};

/// The inputs of one launch.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub len: usize,
    /// Each argument's `len` values, packed little-endian. Empty for an argument that goes by value.
    pub columns: &'a [&'a [u8]],
    /// The bits of the arguments that go by value.
    pub scalars: Case,
}

/// A launch that went wrong through the kernel's own fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Misbehaviour {
    pub kind: Kind,
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{}: {}", .0.kind, .0.message)]
    Misbehaved(Misbehaviour),
    /// An earlier launch left the device unusable, so this one says nothing about the kernel.
    #[error("an earlier fault or timeout left the device unusable")]
    DeviceLost,
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

impl RunError {
    pub fn misbehaved(kind: Kind, message: impl Into<String>) -> Self {
        RunError::Misbehaved(Misbehaviour { kind, message: message.into() })
    }
}

/// A kernel that is ready to run.
pub trait Runner: Send + Sync {
    /// Makes one launch of exactly `batch.len` elements. What the kernel does not write stays as it was.
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError>;

    /// What results call the device: `cpu`, `gpu` or `host`.
    fn device(&self) -> &'static str;

    /// The hardware whose bits these are.
    fn hardware(&self) -> String;

    /// The kernel's PTX on the CPU executor, which can watch it run, whichever device this is.
    fn executor(&self) -> Option<&CpuRunner> {
        None
    }

    fn gpu(&self) -> Option<&GpuRunner> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// The GPU if there is one, else the CPU.
    #[default]
    Auto,
    Gpu,
    Cpu,
}

#[derive(Clone)]
pub enum Device {
    Cpu,
    Gpu(Arc<Gpu>),
}

impl Device {
    pub fn open(choice: Choice) -> Result<Self> {
        Ok(match choice {
            Choice::Cpu => Device::Cpu,
            Choice::Gpu => {
                Device::Gpu(Gpu::shared()?.context("found no NVIDIA GPU and driver; try --device cpu")?)
            }
            Choice::Auto => Gpu::shared()?.map_or(Device::Cpu, Device::Gpu),
        })
    }

    pub fn load(&self, kernel: &Kernel) -> Result<Box<dyn Runner>> {
        let cuda = kernel.code.cuda().with_context(|| format!("{} is not CUDA code", kernel.name))?;
        let executor = CpuRunner::new(cuda, kernel, Fusing::Assembler);
        Ok(match self {
            Device::Cpu => Box::new(executor?),
            // The GPU can run instructions that the executor does not know.
            Device::Gpu(gpu) => Box::new(GpuRunner::new(gpu, cuda, kernel, executor.ok())?),
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Device::Cpu) { "cpu" } else { "gpu" })
    }
}
