//! Snapshots: what was last measured and accepted. They never excuse a broken contract.
//!
//! A snapshot is an insta text snapshot whose body is TOML, so `cargo insta review` and the command line
//! share the same files.

mod drift;
mod observation;

pub use observation::{Bar, Fault, Observation, RegionPeak, VERSION, shorten};

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::kernel::{Kernel, StoredPath, file_stem};
use crate::results::Drift;

const FENCE: &str = "---";

fn file_of(kernel: &Kernel) -> String {
    format!("{}.snap", file_stem(&kernel.name))
}

/// The kernel's accepted observation, if it has one.
pub fn load(kernel: &Kernel) -> Result<Option<Observation>> {
    let Some(store) = &kernel.origin.snapshots else { return Ok(None) };
    let file = file_of(kernel);
    let Some(text) = store.read(&file)? else { return Ok(None) };
    // insta's header becomes blank lines, so that errors give the line in the file.
    let header_lines =
        text.lines().skip(1).position(|line| line.trim() == FENCE).filter(|_| text.starts_with(FENCE));
    let skipped = header_lines.map_or(0, |lines| lines + 2);
    let body = "\n".repeat(skipped) + &text.lines().skip(skipped).collect::<Vec<_>>().join("\n");
    let path = store.folder().join(file);
    Observation::parse(&body)
        .map(Some)
        .with_context(|| format!("cannot read the snapshot {}", path.display()))
}

/// How `observation` differs from the kernel's snapshot, if it has one.
pub fn compare(kernel: &Kernel, observation: &Observation) -> Result<Option<Drift>> {
    Ok(load(kernel)?.map(|accepted| drift::between(&accepted, observation)))
}

/// Makes `observation` the kernel's snapshot.
pub fn accept(kernel: &Kernel, observation: &Observation) -> Result<PathBuf> {
    let store: &StoredPath = kernel
        .origin
        .snapshots
        .as_ref()
        .context("only a manifest's kernels have snapshots; see `ulpscope init`")?;
    store
        .write(&file_of(kernel), &format!("{FENCE}\nsource: ulpscope check --accept\n{FENCE}\n{observation}"))
}
