//! The real GPU as a [`Machine`]. Its code, streams and memory last from one sweep to the next.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, CudaModule, CudaSlice, CudaStream, DevicePtr};
use cudarc::nvrtc::Ptx;

use super::layout::suits;
use super::machine::{BLOCK, Machine, STREAMS};
use crate::device::gpu::{Geometry, Gpu, GpuDevice, launch};
use crate::device::{Launch, RunError};
use crate::elementwise::subject::Subject;

static NATIVE: &[u8] = include_bytes!("../../../../kernels/sweep/native.fatbin");
static PORTABLE: &str = include_str!("../../../../kernels/sweep/portable.ptx");

/// They are never freed, which on a GPU that hangs would wait for ever.
struct Resources {
    module: Arc<CudaModule>,
    entries: HashMap<&'static str, CudaFunction>,
    streams: Vec<Arc<CudaStream>>,
    memory: CudaSlice<u8>,
    start: u64,
}

struct Driver<'a> {
    device: &'a GpuDevice,
    resources: MutexGuard<'static, Resources>,
}

/// The kernel's GPU, for one sweep at a time. Without one that suits the kernel and takes our code, the host screens.
pub fn open(subject: &Subject) -> Option<Box<dyn Machine + '_>> {
    static RESOURCES: OnceLock<Option<Mutex<Resources>>> = OnceLock::new();
    let device = subject.device.gpu().filter(|_| suits(&subject.kernel))?;
    let resources = RESOURCES.get_or_init(|| Resources::new(&device.gpu).ok().map(Mutex::new)).as_ref()?;
    Some(Box::new(Driver { device, resources: resources.lock().unwrap_or_else(PoisonError::into_inner) }))
}

impl Resources {
    fn new(gpu: &Gpu) -> Result<Self> {
        let load = |code| gpu.context.load_module(code);
        let module = load(Ptx::from_binary(NATIVE.to_vec())).or_else(|_| load(Ptx::from_src(PORTABLE)))?;
        let streams: Vec<_> = (0..STREAMS).map(|_| gpu.context.new_stream()).collect::<Result<_, _>>()?;
        Ok(Resources { module, entries: HashMap::new(), memory: streams[0].null()?, start: 0, streams })
    }

    fn span(&self, address: u64, len: usize) -> Range<usize> {
        let offset = (address - self.start) as usize;
        offset..offset + len
    }
}

impl Machine for Driver<'_> {
    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let Resources { streams, memory, start, .. } = &mut *self.resources;
        if memory.len() < bytes {
            // The next kernel's tables may be a little larger.
            *memory = streams[0].alloc_zeros(bytes + bytes / 8).context("cannot allocate on the GPU")?;
            *start = memory.device_ptr(&streams[0]).0;
        }
        Ok(*start)
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let span = self.resources.span(address, bytes.len());
        let Resources { streams, memory, .. } = &mut *self.resources;
        streams[0].memcpy_htod(bytes, &mut memory.slice_mut(span)).context("cannot copy to the GPU")
    }

    fn clear(&mut self, address: u64, len: usize) -> Result<()> {
        let span = self.resources.span(address, len);
        let Resources { streams, memory, .. } = &mut *self.resources;
        streams[0].memset_zeros(&mut memory.slice_mut(span)).context("cannot clear the GPU's memory")
    }

    fn download(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let Resources { streams, memory, .. } = &*self.resources;
        let source = memory.slice(self.resources.span(address, bytes.len()));
        streams[0].memcpy_dtoh(&source, bytes).context("cannot copy from the GPU")?;
        Ok(streams[0].synchronize()?)
    }

    unsafe fn launch(
        &mut self,
        entry: &'static str,
        stream: usize,
        grid: u32,
        params: &[&[u8]],
    ) -> Result<()> {
        let Resources { module, entries, streams, .. } = &mut *self.resources;
        if !entries.contains_key(entry) {
            entries.insert(entry, module.load_function(entry)?);
        }
        // Or else our few blocks would wait for all of the thousands that another stream's kernel has.
        let geometry =
            Geometry { grid: [grid, 1, 1], block: [BLOCK, 1, 1], shared_bytes: 0, is_urgent: true };
        // SAFETY: the caller vouches for the parameters.
        unsafe { launch(&entries[entry], &streams[stream], geometry, params) }
    }

    fn launch_subject(&mut self, stream: usize, launch: &Launch, addresses: &[u64]) -> Result<()> {
        self.device.enqueue(&self.resources.streams[stream], launch, addresses)
    }

    fn wait(&mut self) -> Result<(), RunError> {
        self.resources.streams.iter().try_for_each(|stream| self.device.gpu.wait(stream))
    }
}
