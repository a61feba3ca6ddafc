//! What a run found about one kernel, and the verdict that follows from it.

use std::cmp::Reverse;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Example, Finding, Group, Impact, OperatorFigures, Peak};
use crate::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
}

/// The result for one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Outcome {
    pub name: String,
    pub function: String,
    pub dtype: Format,
    pub out_dtype: Format,
    pub device: String,
    pub hardware: String,
    /// The inputs that were judged.
    pub inputs: u64,
    /// Whether every input, within any `--range`, was judged.
    pub exhaustive: bool,
    pub unjudged: u64,
    #[serde(default = "Coverage::unrecorded")]
    pub coverage: Coverage,
    /// Whether a GPU may give other bits, because the CPU cannot tell how the assembler fuses.
    #[serde(default)]
    pub inexact: bool,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    pub class_errors: u64,
    pub worst: Option<Example>,
    pub findings: Vec<Finding>,
    pub histogram: Vec<Bucket>,
    /// The worst result in each binade of the first argument. A check joins binades that are far from 1.
    #[serde(serialize_with = "on_one_line")]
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
    /// For an operator over tensors, whose `inputs` count results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<OperatorFigures>,
    pub notes: Vec<String>,
}

/// How much of the promise a run put to the test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// Whether anything that the contract promises was judged.
    pub judged_a_promise: bool,
    /// The unjudged inputs that the contract promises something for, and does not excuse.
    pub promised_unjudged: u64,
    /// What the run left out, a phrase each.
    pub not_tried: Vec<String>,
}

impl Coverage {
    /// For stored results that have no such field, whose verdict must stay as it was.
    fn unrecorded() -> Self {
        Coverage { judged_a_promise: true, ..Coverage::default() }
    }
}

impl Outcome {
    /// The only place where a verdict is made.
    pub fn verdict(&self) -> Verdict {
        let is_worse = self.snapshot.as_ref().is_some_and(|drift| !drift.worse.is_empty());
        match self.findings.is_empty() && !is_worse && self.shortfall().is_none() {
            true => Verdict::Pass,
            false => Verdict::Fail,
        }
    }

    pub fn passed(&self) -> bool {
        self.verdict() == Verdict::Pass
    }

    /// The impact of what fails it, if anything does.
    pub fn impact(&self) -> Option<Impact> {
        let unexplained = if self.shortfall().is_some() { Impact::Medium } else { Impact::Low };
        (!self.passed())
            .then(|| self.findings.iter().map(|finding| finding.impact).max().unwrap_or(unexplained))
    }

    /// Whether it fails though an earlier state was accepted, so that what fails is new or worse.
    pub fn has_regressed(&self) -> bool {
        !self.passed() && (self.snapshot.is_some() || !self.known_deviations.is_empty())
    }

    /// Puts the findings that matter most first.
    pub fn rank_findings(&mut self) {
        self.findings.sort_by_key(|finding| Reverse(finding.severity()));
    }

    /// Why the run covered too little to pass, if it did.
    pub fn shortfall(&self) -> Option<String> {
        match self.coverage {
            Coverage { promised_unjudged: count @ 1.., .. } => {
                Some(format!("{count} input(s) that the contract covers were not judged"))
            }
            Coverage { judged_a_promise: false, .. } => {
                Some("nothing that the contract promises was judged".into())
            }
            _ => None,
        }
    }
}

/// Indented, a list of hundreds would be most of the file.
fn on_one_line<S: Serializer>(peaks: &[Peak], serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::value::to_raw_value(peaks).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct WithVerdict<'a> {
            verdict: Verdict,
            #[serde(flatten, serialize_with = "Outcome::serialize")]
            outcome: &'a Outcome,
        }
        WithVerdict { verdict: self.verdict(), outcome: self }.serialize(serializer)
    }
}

/// A stored verdict is not read: it follows from the rest.
impl<'de> Deserialize<'de> for Outcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Outcome::deserialize(deserializer)
    }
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
