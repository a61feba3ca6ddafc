//! The screen's way to a real GPU.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaModule, CudaSlice, CudaStream, DevicePtr};
use cudarc::nvrtc::Ptx;

use super::emit::BLOCK;
use super::session::Machine;
use crate::device::gpu::{Geometry, Gpu, launch};

/// One formula's modules on the process's GPU, which are assembled when they are first needed.
#[derive(Default)]
pub struct Modules {
    loaded: Mutex<[Option<Arc<CudaModule>>; 2]>,
}

pub struct Cuda<'a> {
    gpu: Arc<Gpu>,
    modules: &'a Modules,
    stream: Arc<CudaStream>,
    current: Option<Arc<CudaModule>>,
}

impl<'a> Cuda<'a> {
    pub fn new(modules: &'a Modules) -> Result<Self> {
        let gpu = Gpu::shared()?.context("there is no GPU")?;
        ensure!(!gpu.is_lost(), "an earlier fault or timeout left the GPU unusable");
        Ok(Cuda { modules, stream: gpu.context.new_stream()?, gpu, current: None })
    }
}

impl Machine for Cuda<'_> {
    type Buffer = CudaSlice<u8>;

    fn is_quick(&self) -> bool {
        self.gpu.context.compute_capability().is_ok_and(|(major, _)| major >= 9)
    }

    fn allocate(&mut self, bytes: usize) -> Result<CudaSlice<u8>> {
        Ok(self.stream.alloc_zeros(bytes)?)
    }

    fn address(&self, buffer: &CudaSlice<u8>) -> u64 {
        buffer.device_ptr(&self.stream).0
    }

    fn write(&mut self, buffer: &mut CudaSlice<u8>, bytes: &[u8]) -> Result<()> {
        Ok(self.stream.memcpy_htod(bytes, &mut buffer.slice_mut(..bytes.len()))?)
    }

    fn read(&mut self, buffer: &CudaSlice<u8>, count: usize) -> Result<Vec<u64>> {
        let mut words = vec![0; count];
        self.stream
            .memcpy_dtoh(&buffer.slice(..8 * count), bytemuck::cast_slice_mut::<u64, u8>(&mut words))?;
        self.stream.synchronize()?;
        Ok(words)
    }

    fn load(&mut self, is_quick: bool, ptx: impl FnOnce() -> String) -> Result<()> {
        let module =
            &mut self.modules.loaded.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_quick)];
        if module.is_none() {
            *module = Some(self.gpu.context.load_module(Ptx::from_src(ptx()))?);
        }
        self.current = module.clone();
        Ok(())
    }

    fn launch(&mut self, entry: &str, blocks: u32, params: &[u64]) -> Result<()> {
        let function = self.current.as_ref().context("no module is loaded")?.load_function(entry)?;
        let geometry =
            Geometry { grid: [blocks, 1, 1], block: [BLOCK as u32, 1, 1], shared_bytes: 0, is_urgent: false };
        let params: Vec<_> = params.iter().map(|param| param.to_le_bytes()).collect();
        // SAFETY: the module declares one 64-bit parameter for each that the session passes.
        unsafe { launch(&function, &self.stream, geometry, &params) }
    }
}
