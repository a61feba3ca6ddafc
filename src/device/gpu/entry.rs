//! One kernel on the GPU, with guard zones around its buffers.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as MAX_SHARED_BYTES;
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr};

use super::{Geometry, Gpu};
use crate::device::{Arena, CpuDevice, Device, Launch, RunError};
use crate::kernel::Cuda;
use crate::ptx::Variables;

/// One launch at a time, so that a fault is blamed on the kernel that caused it.
static TURN: Mutex<()> = Mutex::new(());

/// The executor takes some milliseconds over this much, and an elementwise batch of `check` has less.
const MAX_REHEARSED_BYTES: usize = 1 << 18;

pub struct GpuDevice {
    pub gpu: Arc<Gpu>,
    cuda: Arc<Cuda>,
    /// Not freed on a lost GPU, where freeing waits for the kernel that hangs.
    loaded: ManuallyDrop<Loaded>,
    pub executor: Option<CpuDevice>,
}

struct Loaded {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    memory: Mutex<Option<CudaSlice<u8>>>,
}

impl GpuDevice {
    pub fn new(gpu: &Arc<Gpu>, cuda: &Arc<Cuda>) -> Result<Self> {
        ensure!(!gpu.is_lost(), RunError::DeviceLost);
        let loaded = Loaded {
            function: gpu.function(cuda)?,
            stream: gpu.context.new_stream()?,
            memory: Mutex::new(None),
        };
        Ok(GpuDevice {
            gpu: gpu.clone(),
            cuda: cuda.clone(),
            loaded: ManuallyDrop::new(loaded),
            executor: None,
        })
    }

    /// A fault or an endless loop costs the whole process its GPU. The executor meets it harmlessly and names
    /// the line, and it alone sees races, stray loads and values that were never written.
    pub fn rehearsed_on(mut self, executor: Option<CpuDevice>) -> Self {
        self.executor = executor;
        self
    }

    /// The executor, if `launch` is small enough to be tried there first.
    fn rehearser(&self, launch: &Launch) -> Option<&CpuDevice> {
        let bytes: usize = launch.buffers.iter().map(|buffer| buffer.bytes.len()).sum();
        self.executor.as_ref().filter(|_| bytes <= MAX_REHEARSED_BYTES)
    }

    /// One of several launches that share a module's variables and some memory. See [`CpuDevice::launch_with`].
    pub fn launch_with(
        &self,
        launch: &mut Launch,
        variables: &mut Variables,
        unwritten: &mut [Option<Vec<u8>>],
    ) -> Result<(), RunError> {
        match self.rehearser(launch) {
            Some(executor) => executor.launch_with(&mut launch.clone(), variables, unwritten)?,
            // Nobody has watched what it writes.
            None => unwritten.iter_mut().flatten().for_each(|mask| mask.fill(0)),
        }
        self.launch_unrehearsed(launch)
    }

    /// Queues a launch whose buffers are already on the GPU, at `addresses`.
    pub fn enqueue(&self, stream: &CudaStream, launch: &Launch, addresses: &[u64]) -> Result<()> {
        let &Launch { grid, block, shared_bytes, .. } = launch;
        let params = launch.encode(|buffer| addresses[buffer]);
        let declared = self.cuda.entry.params.iter().map(|param| param.size);
        ensure!(declared.eq(params.iter().map(Vec::len)), "the arguments do not fit the entry's parameters");
        if shared_bytes > 0 {
            self.loaded
                .function
                .set_attribute(MAX_SHARED_BYTES, shared_bytes as i32)
                .context("shared_bytes")?;
        }
        let geometry = Geometry { grid, block, shared_bytes, is_urgent: false };
        // SAFETY: the parameters have the entry's sizes, which loading confirmed with the driver.
        unsafe { super::launch(&self.loaded.function, stream, geometry, &params) }
    }

    /// Runs a launch on the GPU alone, without trying it on the executor first.
    pub fn launch_unrehearsed(&self, launch: &mut Launch) -> Result<(), RunError> {
        let arena = Arena::of(&launch.buffers);
        let mut image = vec![0; arena.size];
        arena.pack(&launch.buffers, &mut image);
        self.round_trip(launch, &arena, &mut image)?;
        arena.unpack(&image, &mut launch.buffers)
    }

    fn round_trip(&self, launch: &Launch, arena: &Arena, image: &mut [u8]) -> Result<(), RunError> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        if self.gpu.is_lost() {
            return Err(RunError::DeviceLost);
        }
        let stream = &self.loaded.stream;
        let mut slot = self.loaded.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = match &mut *slot {
            Some(memory) if memory.len() >= image.len() => memory,
            slot => {
                slot.insert(stream.alloc_zeros(image.len().next_power_of_two()).context("cannot allocate")?)
            }
        };
        stream.memcpy_htod(image, &mut memory.slice_mut(..image.len())).context("cannot copy to the GPU")?;
        let base = memory.device_ptr(stream).0;
        let addresses: Vec<u64> =
            (0..launch.buffers.len()).map(|buffer| base + arena.start(buffer) as u64).collect();
        self.enqueue(stream, launch, &addresses)?;
        self.gpu.wait(stream)?;
        stream.memcpy_dtoh(&memory.slice(..image.len()), image).context("cannot copy from the GPU")?;
        self.gpu.wait(stream)
    }
}

impl Device for GpuDevice {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        if let Some(executor) = self.rehearser(launch) {
            executor.launch(&mut launch.clone())?;
        }
        self.launch_unrehearsed(launch)
    }

    fn name(&self) -> &'static str {
        "gpu"
    }

    fn hardware(&self) -> String {
        self.gpu.name.clone()
    }

    fn notes(&self) -> Vec<String> {
        let unwatched =
            "races and values that were never written were not looked for: the CPU device cannot run it";
        self.cuda.image.note().into_iter().chain(self.executor.is_none().then(|| unwatched.into())).collect()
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
