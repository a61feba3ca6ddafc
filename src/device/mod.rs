//! Where kernels run. A device loads a kernel; the result takes a batch of bits and gives a batch of bits.

mod child;
mod cpu;
pub mod doctor;
pub mod gpu;
mod staging;

pub use cpu::CpuDevice;
pub use staging::Staging;

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::format::Case;
use crate::judge::Kind;
use crate::kernel::{Code, Kernel};
use crate::ptx::Fusing;
use child::ChildDevice;
use gpu::{Gpu, GpuDevice};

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
pub trait Device: Send + Sync {
    /// Makes one launch of exactly `batch.len` elements. What the kernel does not write stays as it was.
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError>;

    /// What results call the device: `cpu`, `gpu` or `host`.
    fn name(&self) -> &'static str;

    /// The hardware whose bits these are.
    fn hardware(&self) -> String;

    /// The kernel's PTX on the CPU executor, which can watch it run, whichever device this is.
    fn executor(&self) -> Option<&CpuDevice> {
        None
    }

    fn gpu(&self) -> Option<&GpuDevice> {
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
pub enum Backend {
    Cpu,
    Gpu {
        gpu: Arc<Gpu>,
        /// Whether code that cannot use the GPU, such as NumPy, is an error.
        is_required: bool,
    },
}

impl Backend {
    pub fn open(choice: Choice) -> Result<Self> {
        let gpu = if choice == Choice::Cpu { None } else { Gpu::shared()? };
        Ok(match gpu {
            Some(gpu) => Backend::Gpu { gpu, is_required: choice == Choice::Gpu },
            None if choice == Choice::Gpu => bail!("found no NVIDIA GPU and driver; try --device cpu"),
            None => Backend::Cpu,
        })
    }

    pub fn gpu(&self) -> Option<&Arc<Gpu>> {
        match self {
            Backend::Cpu => None,
            Backend::Gpu { gpu, .. } => Some(gpu),
        }
    }

    pub fn load(&self, kernel: &Kernel) -> Result<Box<dyn Device>> {
        let cuda = match &kernel.code {
            Code::Cuda(cuda) => cuda,
            Code::External(external) => {
                return Ok(Box::new(ChildDevice::new(external, kernel, self.choice())?));
            }
            Code::Host => bail!("{} has no code for a device to load", kernel.name),
        };
        let executor = CpuDevice::new(cuda, kernel, Fusing::Assembler);
        Ok(match self.gpu() {
            None => Box::new(executor?),
            // The GPU can run instructions that the executor does not know.
            Some(gpu) => Box::new(GpuDevice::new(gpu, cuda, kernel, executor.ok())?),
        })
    }

    fn choice(&self) -> Choice {
        match self {
            Backend::Cpu => Choice::Cpu,
            Backend::Gpu { is_required: true, .. } => Choice::Gpu,
            Backend::Gpu { .. } => Choice::Auto,
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Choice::Auto => "auto",
            Choice::Gpu => "gpu",
            Choice::Cpu => "cpu",
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.gpu().is_some() { "gpu" } else { "cpu" })
    }
}
