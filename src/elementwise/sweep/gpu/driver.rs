//! The real GPU as a [`Machine`]. Its code, streams and memory last from one sweep to the next.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, CudaModule, CudaSlice, CudaStream, result, sys};
use cudarc::nvrtc::Ptx;

use super::layout::suits;
use super::machine::{BLOCK, Machine, STREAMS};
use crate::device::gpu::{Geometry, Gpu, launch};
use crate::device::{Device, Launch, RunError};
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
    gpu: Arc<Gpu>,
    /// A kernel on that GPU, or an operator whose process can reach its memory.
    device: &'a dyn Device,
    resources: MutexGuard<'static, Resources>,
}

/// The GPU that can screen the kernel's results, with our code loaded, if there is one.
fn resources(subject: &Subject) -> Option<(Arc<Gpu>, &'static Mutex<Resources>)> {
    static RESOURCES: OnceLock<Option<Mutex<Resources>>> = OnceLock::new();
    let is_there = subject.device.gpu().is_some()
        || subject.device.child().is_some_and(|child| child.takes_gpu_memory());
    let gpu = (is_there && suits(&subject.kernel)).then(Gpu::shared)?.ok()??;
    let resources = RESOURCES.get_or_init(|| Resources::new(&gpu).ok().map(Mutex::new)).as_ref()?;
    Some((gpu, resources))
}

/// Does the slow part of [`open`] ahead of it.
pub fn warm_up(subject: &Subject) {
    resources(subject);
}

/// The kernel's GPU, for one sweep at a time. Without one that suits the kernel and takes our code, the host screens.
pub fn open(subject: &Subject) -> Option<Box<dyn Machine + '_>> {
    let (gpu, resources) = resources(subject)?;
    let resources = resources.lock().unwrap_or_else(PoisonError::into_inner);
    Some(Box::new(Driver { gpu, device: &*subject.device, resources }))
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
            let len = bytes + bytes / 8;
            self.gpu.context.bind_to_thread()?;
            // SAFETY: the slice owns the new bytes, and each region is written before it is read. Memory from a
            // stream's pool could not be shared with another process.
            *memory = unsafe {
                *start = result::malloc_sync(len).context("cannot allocate on the GPU")?;
                streams[0].upgrade_device_ptr(*start, len)
            };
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

    fn launch_subject(&mut self, stream: usize, launch: &Launch, addresses: &[u64]) -> Result<(), RunError> {
        let (stream, start) = (&self.resources.streams[stream], self.resources.start);
        if let Some(device) = self.device.gpu() {
            return Ok(device.enqueue(stream, launch, addresses)?);
        }
        let child = self.device.child().context("the kernel is not on the GPU")?;
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: `start` is that of an allocation, and this writes only the handle.
        unsafe { sys::cuIpcGetMemHandle(&mut handle, start) }
            .result()
            .context("cannot share the GPU's memory")?;
        self.gpu.wait(stream)?;
        let offsets: Vec<u64> = addresses.iter().map(|address| address - start).collect();
        child.launch_on_gpu(launch, bytemuck::cast(handle.reserved), &offsets)
    }

    fn is_remote(&self) -> bool {
        self.device.gpu().is_none()
    }

    fn wait(&mut self) -> Result<(), RunError> {
        self.resources.streams.iter().try_for_each(|stream| self.gpu.wait(stream))
    }
}
