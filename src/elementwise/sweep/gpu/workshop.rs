//! What sweeps keep on the GPU from one kernel to the next: their own code, streams and memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, CudaModule, CudaSlice, CudaStream, DevicePtr};
use cudarc::nvrtc::Ptx;

use crate::device::RunError;
use crate::device::gpu::{Geometry, Gpu, launch};

/// The threads in a block of each of our kernels.
pub const BLOCK: u32 = 256;

/// Buffers start at multiples of this, as the driver's own do.
pub const ALIGNMENT: usize = 256;

pub struct Workshop {
    pub gpu: Arc<Gpu>,
    /// Streams that work side by side. The first also does the copying.
    pub lanes: Vec<Arc<CudaStream>>,
    modules: Vec<(&'static [u8], Arc<CudaModule>)>,
    memory: Option<CudaSlice<u8>>,
}

/// The workshop, for one sweep at a time. It is never freed, which on a GPU that hangs would wait for ever.
pub struct Lease(MutexGuard<'static, Option<Workshop>>);

impl Lease {
    pub fn take(gpu: &Arc<Gpu>) -> Self {
        static WORKSHOP: Mutex<Option<Workshop>> = Mutex::new(None);
        let mut slot = WORKSHOP.lock().unwrap_or_else(PoisonError::into_inner);
        slot.get_or_insert_with(|| Workshop {
            gpu: gpu.clone(),
            lanes: Vec::new(),
            modules: Vec::new(),
            memory: None,
        });
        Lease(slot)
    }
}

impl std::ops::Deref for Lease {
    type Target = Workshop;

    fn deref(&self) -> &Workshop {
        self.0.as_ref().expect("`take` filled the slot")
    }
}

impl std::ops::DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Workshop {
        self.0.as_mut().expect("`take` filled the slot")
    }
}

impl Workshop {
    /// An entry of one of our fatbins.
    pub fn function(&mut self, code: &'static [u8], entry: &str) -> Result<CudaFunction> {
        let module = match self.modules.iter().find(|(loaded, _)| std::ptr::eq(*loaded, code)) {
            Some((_, module)) => module.clone(),
            None => {
                let module = self.gpu.context.load_module(Ptx::from_binary(code.to_vec()));
                let module =
                    module.context("the GPU's driver rejects the sweep's own code, which needs CUDA 13")?;
                self.modules.push((code, module.clone()));
                module
            }
        };
        Ok(module.load_function(entry)?)
    }

    /// Makes room for `lanes` streams and for regions of these sizes, and returns the regions' addresses.
    pub fn furnish<const N: usize>(&mut self, lanes: usize, sizes: [usize; N]) -> Result<[u64; N]> {
        while self.lanes.len() < lanes {
            self.lanes.push(self.gpu.context.new_stream()?);
        }
        let sizes = sizes.map(|size| size.next_multiple_of(ALIGNMENT));
        let total: usize = sizes.iter().sum();
        let memory = match &mut self.memory {
            Some(memory) if memory.len() >= total => memory,
            slot => slot
                .insert(self.lanes[0].alloc_zeros(total + total / 8).context("cannot allocate on the GPU")?),
        };
        let mut next = memory.device_ptr(&self.lanes[0]).0;
        Ok(sizes.map(|size| {
            next += size as u64;
            next - size as u64
        }))
    }

    fn span(&self, address: u64, len: usize) -> std::ops::Range<usize> {
        let base = self.memory.as_ref().map_or(0, |memory| memory.device_ptr(&self.lanes[0]).0);
        let start = (address - base) as usize;
        start..start + len
    }

    fn memory(&mut self) -> Result<(&Arc<CudaStream>, &mut CudaSlice<u8>)> {
        Ok((&self.lanes[0], self.memory.as_mut().context("the workshop is not furnished")?))
    }

    pub fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let span = self.span(address, bytes.len());
        let (stream, memory) = self.memory()?;
        stream.memcpy_htod(bytes, &mut memory.slice_mut(span)).context("cannot copy to the GPU")
    }

    pub fn clear(&mut self, address: u64, len: usize) -> Result<()> {
        let span = self.span(address, len);
        let (stream, memory) = self.memory()?;
        stream.memset_zeros(&mut memory.slice_mut(span)).context("cannot clear the GPU's memory")
    }

    pub fn download<T: bytemuck::Pod>(&mut self, address: u64, count: usize) -> Result<Vec<T>> {
        let span = self.span(address, count * size_of::<T>());
        let (stream, memory) = self.memory()?;
        let mut items = vec![T::zeroed(); count];
        if count > 0 {
            stream
                .memcpy_dtoh(&memory.slice(span), bytemuck::cast_slice_mut(&mut items))
                .context("cannot copy from the GPU")?;
            stream.synchronize()?;
        }
        Ok(items)
    }

    /// Queues one of our kernels in a lane.
    ///
    /// # Safety
    ///
    /// `params` must be those that `function` declares, and its grid must stay within the regions they name.
    pub unsafe fn launch(
        &self,
        function: &CudaFunction,
        lane: usize,
        grid: u32,
        params: &[&[u8]],
    ) -> Result<()> {
        // Or else our few blocks would wait for all of the thousands that another lane's kernel has.
        let geometry =
            Geometry { grid: [grid, 1, 1], block: [BLOCK, 1, 1], shared_bytes: 0, is_urgent: true };
        // SAFETY: the caller vouches for the parameters.
        unsafe { launch(function, &self.lanes[lane], geometry, params) }
    }

    pub fn wait(&self) -> Result<(), RunError> {
        self.lanes.iter().try_for_each(|lane| self.gpu.wait(lane))
    }
}
