//! The file of a corpus: a version, then a case on each line.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::kernel::{StoredPath, file_stem};

const HEADER: &str = "# ulpscope corpus, version ";
const VERSION: &str = "1";

fn file_of(name: &str) -> String {
    format!("{}.txt", file_stem(name))
}

/// The text that `store` keeps for a kernel or a function, and its file's name for messages.
pub fn read(store: &StoredPath, name: &str) -> Result<Option<(String, String)>> {
    let Some(text) = store.read(&file_of(name))? else { return Ok(None) };
    let file = store.folder().join(file_of(name)).display().to_string();
    let stated = text.lines().next().and_then(|line| line.strip_prefix(HEADER)?.split_whitespace().next());
    let version = stated.unwrap_or(VERSION);
    ensure!(version == VERSION, "{file}:1: this ulpscope reads a corpus of version {VERSION}, not {version}");
    Ok(Some((text, file)))
}

/// Gives the file, unless there are no `lines` to add.
pub fn append(store: &StoredPath, name: &str, lines: Vec<String>) -> Result<Option<PathBuf>> {
    if lines.is_empty() {
        return Ok(None);
    }
    let kept = read(store, name)?.map_or_else(|| format!("{HEADER}{VERSION}"), |(text, _)| text);
    let text = format!("{}\n{}\n", kept.strip_suffix('\n').unwrap_or(&kept), lines.join("\n"));
    store.write(&file_of(name), &text).map(Some).context("cannot save counterexamples")
}
