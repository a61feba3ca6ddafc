//! What a run found, as data. It is the JSON that `--json` prints, and all that renderers see.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::format::{Case, Format, Interval};
use crate::judge::Kind;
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotRun {
    pub name: String,
    pub message: String,
}

impl Results {
    pub fn new(kernels: Vec<Outcome>) -> Self {
        Results { version: VERSION, kernels, errors: Vec::new() }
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
    }

    pub fn failures(&self) -> usize {
        self.kernels.iter().filter(|outcome| !outcome.passed()).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
}

/// The result for one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub name: String,
    pub function: String,
    pub dtype: Format,
    pub out_dtype: Format,
    pub device: String,
    pub hardware: String,
    pub verdict: Status,
    /// The inputs that were judged.
    pub inputs: u64,
    /// Whether every input, within any `--range`, was judged.
    pub exhaustive: bool,
    pub unjudged: u64,
    /// Whether a GPU may give other bits, because the CPU cannot tell how the assembler fuses.
    #[serde(default)]
    pub inexact: bool,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    pub class_errors: u64,
    pub worst: Option<Example>,
    pub findings: Vec<Finding>,
    pub histogram: Vec<Bucket>,
    /// The worst result in each binade of the first argument.
    pub binades: Vec<Peak>,
    /// The worst result by the first two arguments, a string for each row of cells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heat_map: Vec<String>,
    pub class_error_groups: Vec<Group>,
    pub known_deviations: Vec<Group>,
    /// The contract's `max_ulp`, where that is one number.
    pub bound_ulp: Option<f64>,
    /// The first argument's landmarks, as hex floats.
    pub landmarks: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Drift>,
    /// PTX lines of the branches that no input took both ways.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreached_branches: Vec<u32>,
    /// A hash of all outputs, from a sweep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// What `merge` needs of a sweep's shard. It is text, which tools that round large numbers leave alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    pub notes: Vec<String>,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.verdict == Status::Pass
    }

    /// Sets the verdict from the findings and the snapshot. Call it after changing either.
    pub fn settle(&mut self) {
        let is_worse = self.snapshot.as_ref().is_some_and(|drift| !drift.worse.is_empty());
        self.verdict = if self.findings.is_empty() && !is_worse { Status::Pass } else { Status::Fail };
    }
}

/// One input and its result. Floats are hex floats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub input: Vec<String>,
    pub got: Option<String>,
    pub want: Option<String>,
    pub got_bits: Option<String>,
    /// Absent for a class error, which has no size.
    pub ulp: Option<f64>,
    pub decimal: Decimals,
}

/// An input and its error alone, since f64 has thousands of binades.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub input: Vec<String>,
    pub ulp: f64,
}

/// The same values as the shortest text that reads back as them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decimals {
    pub input: Vec<String>,
    pub got: Option<String>,
    pub want: Option<String>,
}

impl Example {
    pub fn new(inputs: &[Format], output: Format, case: &Case, got: Option<u64>, want: Option<u64>) -> Self {
        let arguments = |text: fn(Format, u64) -> String| {
            inputs.iter().zip(case).map(|(&format, &bits)| text(format, bits)).collect()
        };
        Example {
            input: arguments(Format::hex),
            got: got.map(|bits| output.hex(bits)),
            want: want.map(|bits| output.hex(bits)),
            got_bits: got.map(|bits| output.raw(bits)),
            ulp: None,
            decimal: Decimals {
                input: arguments(Format::replay),
                got: got.map(|bits| output.decimal(bits)),
                want: want.map(|bits| output.decimal(bits)),
            },
        }
    }
}

/// One kind of broken promise, however many inputs show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// The simplest input that fails. It is empty where the finding is about the kernel as a whole.
    #[serde(flatten)]
    pub smallest: Example,
    /// The inputs that were seen to fail.
    pub count: u64,
    pub worst: Option<Example>,
    /// Where the first argument of the failing inputs lies.
    pub extent: Vec<Span>,
    /// The shortest launch that shows it, where the length matters.
    pub length: Option<usize>,
    pub message: Option<String>,
    pub replay: Option<String>,
}

impl Finding {
    /// A finding that no one input shows.
    pub fn general(kind: Kind, message: String) -> Self {
        let smallest = Example::default();
        Finding {
            kind,
            smallest,
            count: 0,
            worst: None,
            extent: Vec::new(),
            length: None,
            message: Some(message),
            replay: None,
        }
    }
}

/// An interval, both ends included, as text that reads back exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: String,
    pub high: String,
}

impl Span {
    pub fn all(format: Format, intervals: &[Interval]) -> Vec<Span> {
        let text = |rank| format.replay(format.unrank(rank));
        intervals.iter().map(|run| Span { low: text(run.first), high: text(run.last) }).collect()
    }
}

/// Inputs that share a class error or a known deviation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub kind: Kind,
    pub count: u64,
    pub extent: Vec<Span>,
    pub example: Example,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    /// The largest error in ULP that the bucket holds. The last bucket has none.
    pub up_to: Option<f64>,
    pub count: u64,
}

/// How a result differs from its snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// Whether anything at all differs, even if nothing is worse or better.
    pub changed: bool,
    pub worse: Vec<String>,
    pub better: Vec<String>,
}
