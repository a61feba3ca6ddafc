//! A recording holds an instruction's outputs for consecutive inputs: one binade, or all of 16 bits.
//!
//! The file `INSTRUCTION_FIRSTINPUT.xz` has each output's wrapping difference from the one before, as a
//! little-endian `u32`.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use lzma_rust2::{XzOptions, XzReader, XzWriter};

fn path(folder: &Path, instruction: &str, first_input: u32) -> PathBuf {
    folder.join(format!("{instruction}_{first_input:08x}.xz"))
}

pub fn read(folder: &Path, instruction: &str, first_input: u32) -> Result<Vec<u32>> {
    let path = path(folder, instruction, first_input);
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| XzReader::new(BufReader::new(file), false).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let outputs = bytes.as_chunks().0.iter().scan(0u32, |output, &difference| {
        *output = output.wrapping_add(u32::from_le_bytes(difference));
        Some(*output)
    });
    Ok(outputs.collect())
}

pub fn write(folder: &Path, instruction: &str, first_input: u32, outputs: &[u64]) -> Result<()> {
    let pairs = iter::once(0).chain(outputs.iter().map(|&output| output as u32)).tuple_windows();
    let bytes: Vec<u8> =
        pairs.flat_map(|(before, output)| output.wrapping_sub(before).to_le_bytes()).collect();
    let path = path(folder, instruction, first_input);
    let compress = || -> io::Result<()> {
        let mut writer = XzWriter::new(Vec::new(), XzOptions::with_preset(1))?;
        writer.write_all(&bytes)?;
        fs::write(&path, writer.finish()?)
    };
    compress().with_context(|| format!("cannot write {}", path.display()))
}
