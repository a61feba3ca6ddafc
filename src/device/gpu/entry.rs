//! One kernel on the GPU, with guard zones around its buffers.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr};

use super::{Geometry, Gpu, launch};
use crate::device::{Batch, CpuDevice, Device, RunError, Staging};
use crate::judge::Kind;
use crate::kernel::{Cuda, Kernel};

/// The bytes before and after each buffer. A multiple of every alignment.
const GUARD_BYTES: usize = 4096;
const GUARD: u8 = 0xe7;

/// One launch at a time, so that a fault is blamed on the kernel that caused it.
static TURN: Mutex<()> = Mutex::new(());

pub struct GpuDevice {
    pub gpu: Arc<Gpu>,
    pub staging: Staging,
    /// Not freed on a lost GPU, where freeing waits for the kernel that hangs.
    loaded: ManuallyDrop<Loaded>,
    executor: Option<CpuDevice>,
}

struct Loaded {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    arena: Mutex<Option<CudaSlice<u8>>>,
}

impl GpuDevice {
    pub fn new(
        gpu: &Arc<Gpu>,
        cuda: &Arc<Cuda>,
        kernel: &Kernel,
        executor: Option<CpuDevice>,
    ) -> Result<Self> {
        anyhow::ensure!(!gpu.is_lost(), RunError::DeviceLost);
        let loaded = Loaded {
            function: gpu.function(cuda)?,
            stream: gpu.context.new_stream()?,
            arena: Mutex::new(None),
        };
        let staging = Staging { cuda: cuda.clone(), output: kernel.output };
        Ok(GpuDevice { gpu: gpu.clone(), staging, loaded: ManuallyDrop::new(loaded), executor })
    }

    /// Queues a launch on buffers that are already on the GPU, at `addresses`.
    pub fn enqueue(
        &self,
        stream: &CudaStream,
        len: usize,
        scalars: &crate::format::Case,
        addresses: &[u64],
    ) -> Result<()> {
        let signature = &self.staging.cuda.signature;
        let geometry = Geometry {
            grid: signature.grid(len),
            block: signature.block,
            shared_bytes: signature.shared_bytes,
            is_urgent: false,
        };
        // SAFETY: loading the kernel checked its signature against the entry's parameters.
        unsafe { launch(&self.loaded.function, stream, geometry, &signature.encode(len, scalars, addresses)) }
    }

    /// Runs a batch on the GPU alone, without trying it on the executor first.
    pub fn run_unrehearsed(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError> {
        let buffers = self.staging.buffers(batch, output);
        let mut image = vec![GUARD; GUARD_BYTES];
        let mut spans = Vec::new();
        for bytes in &buffers {
            spans.push(image.len()..image.len() + bytes.len());
            image.extend(bytes);
            image.resize(image.len().next_multiple_of(256) + GUARD_BYTES, GUARD);
        }
        self.round_trip(batch, &mut image, &spans.iter().map(|span| span.start as u64).collect::<Vec<_>>())?;

        let mut guard_start = 0;
        for span in spans.iter().chain([&(image.len()..image.len())]) {
            if image[guard_start..span.start].iter().any(|&byte| byte != GUARD) {
                return Err(RunError::misbehaved(Kind::OutOfBounds, "a store fell outside the buffers"));
            }
            guard_start = span.end;
        }
        let start = spans[self.staging.cuda.signature.output_buffer()].start;
        output.copy_from_slice(&image[start..][..output.len()]);
        Ok(())
    }

    fn round_trip(&self, batch: &Batch, image: &mut [u8], offsets: &[u64]) -> Result<(), RunError> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        if self.gpu.is_lost() {
            return Err(RunError::DeviceLost);
        }
        let stream = &self.loaded.stream;
        let mut slot = self.loaded.arena.lock().unwrap_or_else(PoisonError::into_inner);
        let arena = match &mut *slot {
            Some(arena) if arena.len() >= image.len() => arena,
            slot => {
                slot.insert(stream.alloc_zeros(image.len().next_power_of_two()).context("cannot allocate")?)
            }
        };
        stream.memcpy_htod(image, &mut arena.slice_mut(..image.len())).context("cannot copy to the GPU")?;
        let base = arena.device_ptr(stream).0;
        let addresses: Vec<u64> = offsets.iter().map(|offset| base + offset).collect();
        self.enqueue(stream, batch.len, &batch.scalars, &addresses)?;
        self.gpu.wait(stream)?;
        stream.memcpy_dtoh(&arena.slice(..image.len()), image).context("cannot copy from the GPU")?;
        self.gpu.wait(stream)
    }
}

impl Device for GpuDevice {
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError> {
        // A fault or an endless loop costs the whole process its GPU. The executor meets it harmlessly,
        // names the line, and sees stray loads too.
        if let Some(executor) = &self.executor {
            executor.run(batch, &mut output.to_vec())?;
        }
        self.run_unrehearsed(batch, output)
    }

    fn name(&self) -> &'static str {
        "gpu"
    }

    fn hardware(&self) -> String {
        self.gpu.name.clone()
    }

    fn executor(&self) -> Option<&CpuDevice> {
        self.executor.as_ref()
    }

    fn gpu(&self) -> Option<&GpuDevice> {
        Some(self)
    }
}

impl Drop for GpuDevice {
    fn drop(&mut self) {
        if !self.gpu.is_lost() {
            // SAFETY: nothing uses `loaded` after this.
            unsafe { ManuallyDrop::drop(&mut self.loaded) }
        }
    }
}
