//! One approximate instruction on the GPU, with nothing around it.

use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::{CudaContext, CudaModule, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::checksums;
use crate::ptx::hardware::Instruction;

const CHECKSUM_THREADS: u32 = 1 << 20;

pub struct Probe {
    module: Arc<CudaModule>,
    stream: Arc<CudaStream>,
}

/// The oldest architecture on which the instruction is probed, as in `sm_90`.
pub fn least_architecture(instruction: &Instruction) -> i32 {
    if instruction.name.contains("bf16") { 90 } else { 75 }
}

fn ptx(instruction: &Instruction) -> String {
    include_str!("probe.ptx")
        .replace("@ARCHITECTURE@", &least_architecture(instruction).to_string())
        .replace("@WIDTH@", &instruction.width().to_string())
        .replace("@LOWER_BITS@", &checksums::lower_bits(instruction).to_string())
        .replace("@INSTRUCTION@", instruction.name)
        .replace("@OPERANDS@", if instruction.is_division() { "first, second" } else { "first" })
}

impl Probe {
    pub fn load(context: &Arc<CudaContext>, instruction: &Instruction) -> Result<Self> {
        let module = context
            .load_module(Ptx::from_src(ptx(instruction)))
            .with_context(|| format!("the GPU's driver rejects {}", instruction.name))?;
        Ok(Probe { module, stream: context.new_stream()? })
    }

    /// The GPU's counterpart of [`Instruction::evaluate`].
    pub fn evaluate(&self, inputs: &[u64]) -> Result<Vec<u64>> {
        self.launch("evaluate", inputs.len().try_into()?, inputs, inputs.len() as u64)
    }

    /// The checksum of every slice, in order.
    pub fn checksums(&self) -> Result<Vec<u64>> {
        let inputs_per_thread = (1 << 32) / u64::from(CHECKSUM_THREADS);
        self.launch("checksum", CHECKSUM_THREADS, &[0; checksums::SLICES], inputs_per_thread)
    }

    fn launch(&self, entry: &str, threads: u32, contents: &[u64], count: u64) -> Result<Vec<u64>> {
        let function = self.module.load_function(entry)?;
        let mut buffer = self.stream.clone_htod(contents)?;
        let config = LaunchConfig::for_num_elems(threads);
        // SAFETY: both entries take a pointer and a count, and the callers size the buffer for them.
        unsafe { self.stream.launch_builder(&function).arg(&mut buffer).arg(&count).launch(config) }?;
        Ok(self.stream.clone_dtoh(&buffer)?)
    }
}
