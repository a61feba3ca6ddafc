//! Hands a launch to the driver.

use std::ffi::c_void;
use std::ptr;

use anyhow::{Result, anyhow};
use cudarc::driver::{CudaFunction, CudaStream, sys};

/// How a launch is spread over the GPU.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether its blocks go ahead of those that other streams have waiting.
    pub is_urgent: bool,
}

/// Queues a launch whose parameters are raw bytes.
///
/// # Safety
///
/// `params` must have the number and sizes that `function` declares.
pub unsafe fn launch(
    function: &CudaFunction,
    stream: &CudaStream,
    geometry: Geometry,
    params: &[impl AsRef<[u8]>],
) -> Result<()> {
    let mut pointers: Vec<*mut c_void> =
        params.iter().map(|bytes| bytes.as_ref().as_ptr().cast_mut().cast()).collect();
    let Geometry { grid, block, shared_bytes, is_urgent } = geometry;
    let mut priority = sys::CUlaunchAttribute {
        id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PRIORITY,
        pad: [0; 4],
        value: sys::CUlaunchAttributeValue { priority: -1 },
    };
    let config = sys::CUlaunchConfig {
        gridDimX: grid[0],
        gridDimY: grid[1],
        gridDimZ: grid[2],
        blockDimX: block[0],
        blockDimY: block[1],
        blockDimZ: block[2],
        sharedMemBytes: shared_bytes,
        hStream: stream.cu_stream(),
        attrs: &mut priority,
        numAttrs: is_urgent.into(),
    };
    stream.context().bind_to_thread()?;
    // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
    unsafe { sys::cuLaunchKernelEx(&config, function.cu_function(), pointers.as_mut_ptr(), ptr::null_mut()) }
        .result()
        .map_err(|error| anyhow!("the GPU refused a launch of {grid:?} blocks of {block:?} threads: {error}"))
}
