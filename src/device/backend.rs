//! What this machine offers to run kernels on, and which of it an entry gets.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::gpu::{self, Gpu, GpuDevice};
use super::{Choice, CpuDevice, Device};
use crate::kernel::{Cuda, Image, compile};
use crate::ptx::Fusing;

/// A GPU is opened only when an entry needs it, since Python operators reach theirs by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cpu,
    Gpu,
    /// The GPU, if there is one that can load the code.
    Auto,
    /// The same, but the CPU device where that is known to give the GPU's bits: a short run ends before a GPU
    /// has opened.
    Quickest,
}

impl Backend {
    pub fn open(choice: Choice) -> Result<Self> {
        if choice != Choice::Cpu {
            compile::build_for(gpu::architecture);
        }
        Ok(match choice {
            Choice::Cpu => Backend::Cpu,
            Choice::Gpu => Backend::Gpu,
            Choice::Auto => Backend::Auto,
        })
    }

    /// The backend for work that takes the CPU device about a second.
    pub fn for_short_runs(self) -> Self {
        if self == Backend::Auto { Backend::Quickest } else { self }
    }

    /// Whether all that the CPU device is sure of runs there.
    pub fn favours_cpu(&self) -> bool {
        match self {
            Backend::Cpu => true,
            Backend::Gpu => false,
            Backend::Auto => gpu::architecture().is_none(),
            Backend::Quickest => gpu::is_absent_or_modelled(),
        }
    }

    /// Opens the GPU, if this backend may use one and there is one that works.
    pub fn gpu(&self) -> Option<Arc<Gpu>> {
        (*self != Backend::Cpu).then(Gpu::shared)?.ok()?
    }

    /// The GPU, if an entry of `image` may come to run on it.
    pub(super) fn gpu_for(&self, image: &Arc<Image>) -> Option<Arc<Gpu>> {
        self.gpu().filter(|gpu| gpu.module(image).is_ok())
    }

    pub fn load_entry(&self, cuda: &Arc<Cuda>) -> Result<Box<dyn Device>> {
        let mut executor = CpuDevice::new(cuda, Fusing::Assembler);
        executor.iter_mut().for_each(|executor| executor.notes.extend(cuda.image.note()));
        let is_certain = executor.as_ref().is_ok_and(|own| own.program.uncertain_fusing().is_empty());
        let on_gpu = match self {
            Backend::Cpu => Ok(None),
            Backend::Quickest if is_certain && self.favours_cpu() => Ok(None),
            Backend::Gpu => {
                Gpu::shared()?.context("found no NVIDIA GPU and driver; try --device cpu").map(Some)
            }
            Backend::Auto | Backend::Quickest => Gpu::shared(),
        };
        match on_gpu.and_then(|gpu| gpu.map(|gpu| GpuDevice::new(&gpu, cuda)).transpose()) {
            // The GPU can run instructions that the executor does not know.
            Ok(Some(device)) => Ok(Box::new(device.rehearsed_on(executor.ok()))),
            Ok(None) => Ok(Box::new(executor?)),
            Err(error) if *self == Backend::Gpu || gpu::is_lost() => Err(error),
            Err(error) => {
                let mut executor =
                    executor.with_context(|| format!("{error:#}\nNor can the CPU device run it"))?;
                let reason = format!("{error:#}").lines().take(2).collect::<Vec<_>>().join(": ");
                executor.notes.push(format!("ran on the CPU device, since {reason}"));
                Ok(Box::new(executor))
            }
        }
    }

    pub(super) fn choice(&self) -> Choice {
        match self {
            Backend::Cpu => Choice::Cpu,
            Backend::Gpu => Choice::Gpu,
            Backend::Auto | Backend::Quickest => Choice::Auto,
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
