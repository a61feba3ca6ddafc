//! Inputs worth keeping, as commented text: hard cases of a function, and counterexamples of a kernel.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::values::Reader;
use crate::format::{Case, Format};
use crate::kernel::{Kernel, StoredPath, bundled, file_stem};
use crate::oracle::Expr;

const HEADER: &str = "# ulpscope corpus, version ";
const VERSION: &str = "1";

fn file_of(kernel: &Kernel) -> String {
    format!("{}.txt", file_stem(&kernel.name))
}

fn read(store: &StoredPath, file: &str, reader: &Reader) -> Result<Vec<Case>> {
    let Some(text) = store.read(file)? else { return Ok(Vec::new()) };
    let name = store.folder().join(file).display().to_string();
    let version = text
        .lines()
        .next()
        .and_then(|line| line.strip_prefix(HEADER)?.split_whitespace().next())
        .unwrap_or(VERSION);
    ensure!(version == VERSION, "{name}:1: this ulpscope reads a corpus of version {VERSION}, not {version}");
    reader.text(&text, &name)
}

/// The kernel's own counterexamples, then the bundled hard cases of its function.
pub fn load(kernel: &Kernel) -> Result<Vec<Case>> {
    let reference = &kernel.reference;
    let mut cases = match &kernel.origin.corpus {
        Some(store) => read(store, &file_of(kernel), &Reader { reference, formats: &kernel.inputs })?,
        None => Vec::new(),
    };
    if let Expr::Call(function, operands) = reference.expression()
        && operands.iter().cloned().eq((0..kernel.inputs.len()).map(Expr::Variable))
    {
        let name = function.name;
        // A function's cases serve every format, so they are read as f64 and then rounded.
        let wide = Reader { reference, formats: &vec![Format::F64; kernel.inputs.len()] };
        let narrow = |case: Case| {
            std::array::from_fn(|index| {
                kernel.inputs.get(index).map_or(0, |format| format.nearest(f64::from_bits(case[index])))
            })
        };
        cases.extend(read(&bundled::corpus(), &format!("{name}.txt"), &wide)?.into_iter().map(narrow));
    }
    Ok(cases)
}

/// Appends the cases that the kernel's file in `store` lacks, each with its comment. Gives the file if it grew.
pub fn save(kernel: &Kernel, store: &StoredPath, cases: &[(Case, String)]) -> Result<Option<PathBuf>> {
    let file = file_of(kernel);
    let kept = read(store, &file, &Reader { reference: &kernel.reference, formats: &kernel.inputs })?;
    let new: Vec<_> =
        cases.iter().unique_by(|(case, _)| case).filter(|(case, _)| !kept.contains(case)).collect();
    if new.is_empty() {
        return Ok(None);
    }
    let mut text = store.read(&file)?.unwrap_or_else(|| format!("{HEADER}{VERSION}\n"));
    if !text.ends_with('\n') {
        text.push('\n');
    }
    for (case, comment) in new {
        text += &format!("{}  # {comment}\n", kernel.words_of(case).join(" "));
    }
    store.write(&file, &text).map(Some).context("cannot save counterexamples")
}
