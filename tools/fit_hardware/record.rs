//! Makes, on a GPU, every recording that the project uses.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::CudaContext;
use rayon::prelude::*;
use ulpscope::internals::device::doctor::checksums::{self, SLICE_INPUTS};
use ulpscope::internals::device::doctor::inputs::inputs;
use ulpscope::internals::device::doctor::probe::Probe;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::hardware::{INSTRUCTIONS, Instruction};

use crate::{BINADE, Source, recording};

/// All edge values, and some random ones.
const DOUBLE_CASES: usize = 200;
const PACKED_CASES: usize = 16;
const DIVISION_STRIDE: usize = 307;

pub fn record(folder: &Path, sources: &[Source]) -> Result<()> {
    let gpu = Gpu::shared()?.context("found no NVIDIA GPU and driver to record")?;
    println!("recording {}", gpu.name);
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;

    let narrow = INSTRUCTIONS.iter().filter(|instruction| instruction.width() == 16);
    let mut wanted: Vec<(&Instruction, u32, u32)> =
        narrow.map(|instruction| (instruction, 0, 1 << 16)).collect();
    for source in sources {
        let instruction =
            Instruction::named(source.instruction).context("a table's source is not modelled")?;
        wanted.extend(source.binades().map(|first_input| (instruction, first_input, BINADE)));
    }
    wanted.into_par_iter().try_for_each(|(instruction, first_input, count)| {
        let inputs: Vec<u64> = (first_input..first_input + count).map(u64::from).collect();
        let outputs = Probe::load(&gpu.context, instruction)?.evaluate(&inputs)?;
        recording::write(folder, instruction.name, first_input, &outputs)
    })?;

    for (name, table) in
        [("approx_checksums.tsv", checksum_table(&gpu.context)?), ("cases.tsv", case_table(&gpu.context)?)]
    {
        let path = folder.join(name);
        fs::write(&path, table).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Single results of the instructions that have more inputs than their checksums cover.
fn case_table(context: &Arc<CudaContext>) -> Result<String> {
    let mut table = "instruction\tinput\toutput\n".to_owned();
    for instruction in &INSTRUCTIONS {
        let all = inputs(instruction, 0);
        let chosen: Vec<u64> = match instruction.width() {
            64 => all[..DOUBLE_CASES].to_vec(),
            _ if instruction.is_division() => all.into_iter().step_by(DIVISION_STRIDE).collect(),
            _ if instruction.name.ends_with("x2") => all[all.len() - PACKED_CASES..].to_vec(),
            _ => continue,
        };
        for (input, output) in chosen.iter().zip(Probe::load(context, instruction)?.evaluate(&chosen)?) {
            writeln!(table, "{}\t{input:x}\t{output:x}", instruction.name)?;
        }
    }
    Ok(table)
}

fn checksum_table(context: &Arc<CudaContext>) -> Result<String> {
    let mut table = "instruction\tfirst_input\tchecksum\n".to_owned();
    for instruction in checksums::by_instruction().map(|slices| slices[0].instruction) {
        for (slice, checksum) in (0..).zip(Probe::load(context, instruction)?.checksums()?) {
            writeln!(table, "{}\t{:08x}\t{checksum:016x}", instruction.name, slice * SLICE_INPUTS)?;
        }
    }
    Ok(table)
}
