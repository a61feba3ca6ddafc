//! Inputs worth keeping, as commented text: hard cases of a function, and counterexamples of a kernel.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::values::Reader;
use crate::format::{Case, Format};
use crate::kernel::{Kernel, StoredPath, bundled};
use crate::oracle::Expr;
use crate::results::corpus_file;

fn read(store: &StoredPath, name: &str, reader: &Reader) -> Result<Vec<Case>> {
    corpus_file::read(store, name)?.map_or(Ok(Vec::new()), |(text, file)| reader.text(&text, &file))
}

/// The kernel's own counterexamples, then the bundled hard cases of its function.
pub fn load(kernel: &Kernel) -> Result<Vec<Case>> {
    let reference = &kernel.reference;
    let mut cases = match &kernel.origin.corpus {
        Some(store) => read(store, &kernel.name, &Reader { reference, formats: &kernel.inputs })?,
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
        cases.extend(read(&bundled::corpus(), name, &wide)?.into_iter().map(narrow));
    }
    Ok(cases)
}

/// Appends the cases that the kernel's file in `store` lacks, each with its comment. Gives the file if it grew.
pub fn save(kernel: &Kernel, store: &StoredPath, cases: &[(Case, String)]) -> Result<Option<PathBuf>> {
    let kept = read(store, &kernel.name, &Reader { reference: &kernel.reference, formats: &kernel.inputs })?;
    let new = cases.iter().unique_by(|(case, _)| case).filter(|(case, _)| !kept.contains(case));
    let lines = new.map(|(case, comment)| format!("{}  # {comment}", kernel.words_of(case).join(" ")));
    corpus_file::append(store, &kernel.name, lines.collect())
}
