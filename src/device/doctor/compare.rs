//! Compares the hardware model with a GPU, or with the recorded checksums.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::CudaContext;
use itertools::izip;
use rayon::prelude::*;
use serde::Serialize;

use super::checksums::{self, Slice};
use super::inputs::inputs;
use super::probe::{Probe, least_architecture};
use crate::ptx::hardware::{INSTRUCTIONS, Instruction};

/// How one instruction fared. Bits are in hexadecimal.
#[derive(Debug, Default, Serialize)]
pub struct Agreement {
    pub instruction: &'static str,
    /// Why the instruction was not compared, if it was not.
    pub skipped: Option<String>,
    /// Inputs whose results were compared one by one.
    pub inputs: u64,
    pub mismatches: u64,
    pub first_mismatch: Option<Mismatch>,
    /// Slices whose checksums were compared with the recorded ones.
    pub slices: usize,
    /// The first input of each slice that differs.
    pub mismatched_slices: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Mismatch {
    pub input: Vec<String>,
    pub gpu: String,
    pub model: String,
}

impl Agreement {
    fn of(instruction: &Instruction) -> Self {
        Agreement { instruction: instruction.name, ..Agreement::default() }
    }

    pub fn differs(&self) -> bool {
        self.mismatches > 0 || !self.mismatched_slices.is_empty()
    }

    /// Compares the model with a GPU's `results`.
    pub fn add_results(&mut self, instruction: &Instruction, inputs: &[u64], results: &[u64]) {
        let hex = |bits: u64| format!("{bits:0digits$x}", digits = instruction.width() as usize / 4);
        for (&input, &gpu, model) in izip!(inputs, results, instruction.evaluate(inputs)) {
            self.inputs += 1;
            if gpu != model {
                self.mismatches += 1;
                self.first_mismatch.get_or_insert_with(|| {
                    let input = match instruction.is_division() {
                        true => vec![hex(input & 0xffff_ffff), hex(input >> 32)],
                        false => vec![hex(input)],
                    };
                    Mismatch { input, gpu: hex(gpu), model: hex(model) }
                });
            }
        }
    }

    fn add_slice(&mut self, slice: &Slice, matches: bool) {
        self.slices += 1;
        if !matches {
            self.mismatched_slices.push(format!("{:08x}", slice.first_input));
        }
    }
}

/// Compares the GPU's results with the model's on `rounds` sets of inputs, and its checksums with the
/// recorded ones, for every instruction.
pub fn with_gpu(context: &Arc<CudaContext>, rounds: u64) -> Result<Vec<Agreement>> {
    let (major, minor) = context.compute_capability()?;
    let compare = |instruction: &Instruction| {
        let mut comparison = Agreement::of(instruction);
        if 10 * major + minor < least_architecture(instruction) {
            comparison.skipped = Some(format!("needs sm_{}", least_architecture(instruction)));
            return Ok(comparison);
        }
        let probe = Probe::load(context, instruction)?;
        // One round of a 16-bit instruction has every input.
        for seed in 0..if instruction.width() == 16 { 1 } else { rounds } {
            let inputs = inputs(instruction, seed);
            comparison.add_results(instruction, &inputs, &probe.evaluate(&inputs)?);
        }
        if let Some(slices) =
            checksums::by_instruction().find(|slices| slices[0].instruction.name == instruction.name)
        {
            for (slice, checksum) in slices.iter().zip(probe.checksums()?) {
                comparison.add_slice(slice, slice.checksum == checksum);
            }
        }
        Ok(comparison)
    };
    INSTRUCTIONS.par_iter().map(compare).collect()
}

/// Runs the model on every input of every recorded slice, and calls `slice_done` after each slice.
pub fn with_recordings(slice_done: impl Fn() + Sync) -> Vec<Agreement> {
    let compare = |slices: &[Slice]| {
        let mut comparison = Agreement::of(slices[0].instruction);
        let matches: Vec<bool> =
            slices.par_iter().map(Slice::matches_model).inspect(|_| slice_done()).collect();
        for (slice, matches) in slices.iter().zip(matches) {
            comparison.add_slice(slice, matches);
        }
        comparison
    };
    checksums::by_instruction().map(compare).collect()
}
