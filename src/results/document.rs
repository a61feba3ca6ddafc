//! The results of a run, as `--json` prints them.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Finding, Outcome};
use crate::store::files::{self, MIB};

pub const VERSION: u32 = 1;

const MAX_BYTES: u64 = 1024 * MIB;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub version: u32,
    pub kernels: Vec<Outcome>,
    /// The kernels that could not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<NotRun>,
    /// The entries of a manifest's sources that none of its kernels names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<Uncovered>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotRun {
    pub name: String,
    pub message: String,
}

impl NotRun {
    pub fn new(name: &str, error: &anyhow::Error) -> Self {
        NotRun { name: name.into(), message: format!("{error:#}") }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Uncovered {
    pub source: String,
    pub entries: Vec<String>,
}

impl Results {
    pub fn new(kernels: Vec<Outcome>) -> Self {
        Results { version: VERSION, kernels, errors: Vec::new(), uncovered: Vec::new() }
    }

    /// Reads what `check --json` or `sweep --json` printed.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let (text, name) = (files::read_text(path, MAX_BYTES)?, path.display());
        let not_results = || format!("{name} is not what `check --json` or `sweep --json` prints");
        let Versioned { version } = serde_json::from_str(&text).with_context(not_results)?;
        ensure!(
            version == VERSION,
            "{name}: this ulpscope reads results of version {VERSION}, not {version}"
        );
        let results: Results = serde_json::from_str(&text).with_context(not_results)?;
        ensure!(results.kernels.len() + results.errors.len() > 0, "{name} holds no results");
        Ok(results)
    }

    pub fn append(&mut self, other: Results) {
        self.kernels.extend(other.kernels);
        self.errors.extend(other.errors);
        self.uncovered.extend(other.uncovered);
    }

    /// Puts the kernels, and the findings, that matter most first.
    pub fn rank(&mut self) {
        self.kernels.iter_mut().for_each(Outcome::rank_findings);
        self.kernels.sort_by_key(|outcome| {
            Reverse((outcome.impact(), outcome.findings.first().map(Finding::severity)))
        });
    }

    pub fn failures(&self) -> usize {
        self.kernels.iter().filter(|outcome| !outcome.passed()).count()
    }
}
