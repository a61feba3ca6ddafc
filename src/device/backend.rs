//! What this machine offers to run kernels on, and the loading of code onto it.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::child::ChildDevice;
use super::gpu::{Gpu, GpuDevice};
use super::{Choice, CpuDevice, Device, Launch};
use crate::kernel::Code;
use crate::ptx::Fusing;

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

    /// Code in another process is tried on the `harmless` launch, so that one that cannot run at all is an
    /// error rather than a finding. `name` is for messages.
    pub fn load(
        &self,
        name: &str,
        code: &Code,
        harmless: impl FnOnce() -> Launch,
    ) -> Result<Box<dyn Device>> {
        let cuda = match code {
            Code::Cuda(cuda) => cuda,
            Code::External(external) => {
                return Ok(Box::new(ChildDevice::new(name, external, harmless(), self.choice())?));
            }
            Code::Host => bail!("{name} has no code for a device to load"),
        };
        let executor = CpuDevice::new(cuda, Fusing::Assembler);
        Ok(match self.gpu() {
            None => Box::new(executor?),
            // The GPU can run instructions that the executor does not know.
            Some(gpu) => Box::new(GpuDevice::new(gpu, cuda, executor.ok())?),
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

impl dyn Device {
    /// The kernel's PTX on the CPU executor, which can watch it run, whichever device this is.
    pub fn executor(&self) -> Option<&CpuDevice> {
        (self as &dyn Any).downcast_ref().or_else(|| self.gpu()?.executor.as_ref())
    }

    pub fn gpu(&self) -> Option<&GpuDevice> {
        (self as &dyn Any).downcast_ref()
    }
}
