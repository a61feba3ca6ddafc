//! A recording holds an instruction's outputs for consecutive inputs: one binade, or all of 16 bits.
//!
//! The file `INSTRUCTION_FIRSTINPUT.xz` has each output's wrapping difference from the one before, as a
//! little-endian `u32`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn path(folder: &Path, instruction: &str, first_input: u32) -> PathBuf {
    folder.join(format!("{instruction}_{first_input:08x}.xz"))
}

pub fn read(folder: &Path, instruction: &str, first_input: u32) -> Result<Vec<u32>> {
    let path = path(folder, instruction, first_input);
    let cannot_read = || format!("cannot read {}", path.display());
    let mut bytes = Vec::new();
    lzma_rs::xz_decompress(&mut &fs::read(&path).with_context(cannot_read)?[..], &mut bytes)
        .with_context(cannot_read)?;
    let outputs = bytes.as_chunks().0.iter().scan(0u32, |output, &difference| {
        *output = output.wrapping_add(u32::from_le_bytes(difference));
        Some(*output)
    });
    Ok(outputs.collect())
}
