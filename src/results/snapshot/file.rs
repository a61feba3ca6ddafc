//! Snapshots on disk.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Observation;
use crate::kernel::{StoredPath, file_stem};

const FENCE: &str = "---";

fn file_of(name: &str) -> String {
    format!("{}.snap", file_stem(name))
}

/// The accepted observation of the kernel with this name, if `folder` has one.
pub fn load(folder: &StoredPath, name: &str) -> Result<Option<Observation>> {
    let file = file_of(name);
    let Some(text) = folder.read(&file)? else { return Ok(None) };
    // insta's header becomes blank lines, so that errors give the line in the file.
    let header_lines =
        text.lines().skip(1).position(|line| line.trim() == FENCE).filter(|_| text.starts_with(FENCE));
    let skipped = header_lines.map_or(0, |lines| lines + 2);
    let body = "\n".repeat(skipped) + &text.lines().skip(skipped).collect::<Vec<_>>().join("\n");
    let path = folder.folder().join(file);
    Observation::parse(&body)
        .map(Some)
        .with_context(|| format!("cannot read the snapshot {}", path.display()))
}

/// Makes `observation` the snapshot of the kernel with this name.
pub fn accept(folder: &StoredPath, name: &str, observation: &Observation) -> Result<PathBuf> {
    folder.write(&file_of(name), &format!("{FENCE}\nsource: ulpscope check --accept\n{FENCE}\n{observation}"))
}
