//! Runs a job on the GPU.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use crate::job::Job;

pub fn run(context: &Arc<CudaContext>, job: &Job) -> Result<Vec<u64>> {
    let function = context.load_module(Ptx::from_src(job.ptx()))?.load_function("test")?;
    let stream = context.default_stream();
    // A buffer cannot be empty.
    let input = stream.clone_htod(&[job.input(), vec![0]].concat())?;
    let mut output = stream.alloc_zeros::<u64>((job.threads * job.columns.len()).max(1))?;
    let (grid, block) = ((job.threads / job.block) as u32, job.block as u32);
    let geometry = LaunchConfig { grid_dim: (grid, 1, 1), block_dim: (block, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: these are the parameters that every job declares, and it stays within its columns.
    unsafe { stream.launch_builder(&function).arg(&input).arg(&mut output).arg(&0u32).launch(geometry) }?;
    Ok(stream.clone_dtoh(&output)?[..job.threads * job.columns.len()].to_vec())
}
