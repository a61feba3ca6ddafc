//! Cases worth keeping, one a line: hard cases of an operator, and counterexamples of a kernel.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::case::Case;
use super::given;
use super::kernel::Kernel;
use super::summary::Sourced;
use crate::kernel::{StoredPath, bundled};
use crate::results::corpus_file;

/// The examples of the kernel's known deviations, its counterexamples, then the bundled cases of its operator.
pub fn load(kernel: &Kernel) -> Result<Vec<Sourced>> {
    let mut cases = Vec::new();
    for example in kernel.contract.known.iter().filter_map(|known| known.example.as_ref()) {
        cases.push(parse(kernel, example).context("in the example of a known deviation")?);
    }
    if let Some(store) = &kernel.origin.corpus {
        cases.extend(read(kernel, store, &kernel.name)?.into_iter().collect::<Result<Vec<_>>>()?);
    }
    // These serve every format and size, so some do not suit this kernel.
    cases.extend(
        read(kernel, &bundled::corpus().join("operators"), &kernel.formula.text)?.into_iter().flatten(),
    );
    Ok(cases
        .into_iter()
        .filter(|case| kernel.takes(case))
        .map(|case| Sourced { case: Arc::new(case), source: "corpus" })
        .collect())
}

fn parse(kernel: &Kernel, line: &str) -> Result<Case> {
    let words = line.split_whitespace().map(String::from).collect_vec();
    given::Reader { fixed: Vec::new(), ..kernel.reader() }.case(&words, None)
}

fn read(kernel: &Kernel, store: &StoredPath, name: &str) -> Result<Vec<Result<Case>>> {
    let Some((text, file)) = corpus_file::read(store, name)? else { return Ok(Vec::new()) };
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).zip(1..);
    let case =
        |(line, number): (&str, usize)| parse(kernel, line).with_context(|| format!("{file}:{number}"));
    Ok(lines.filter(|(line, _)| !line.is_empty()).map(case).collect())
}

/// Appends the cases that the kernel's file in `store` lacks, each with its comment. Gives the file if it grew.
pub fn save(kernel: &Kernel, store: &StoredPath, cases: &[(Case, String)]) -> Result<Option<PathBuf>> {
    let kept: Vec<Case> = read(kernel, store, &kernel.name)?.into_iter().try_collect()?;
    let line = |(case, comment): &(Case, String)| {
        format!("{}  # {comment}", given::words(&kernel.formula, case, kernel.views[0]).join(" "))
    };
    corpus_file::append(
        store,
        &kernel.name,
        cases.iter().filter(|(case, _)| !kept.contains(case)).map(line).unique().collect(),
    )
}
