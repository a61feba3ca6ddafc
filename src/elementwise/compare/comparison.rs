//! What a comparison found, as data. It is the JSON that `compare --json` prints.

use serde::Serialize;

use super::options::Distribution;
use crate::format::Format;
use crate::results::{Example, Finding, Span};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub version: u32,
    pub function: String,
    pub dtype: Format,
    pub out_dtype: Format,
    pub distribution: Distribution,
    /// The range of each argument that has one.
    pub ranges: Vec<String>,
    pub seed: u64,
    pub inputs: u64,
    pub kernels: Vec<Row>,
    /// How each kernel after the first differs from the first.
    pub differences: Vec<Difference>,
    /// What a quick check finds in each kernel, since shared inputs miss narrow faults and those of a launch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Vec<Finding>>,
}

/// One kernel's errors. Class errors stay out of every maximum and mean.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub device: &'static str,
    /// This and the next three are absent where a sweep, which measures in ULP, gave the figures.
    pub max_abs: Option<f64>,
    pub mean_abs: Option<f64>,
    pub max_rel: Option<f64>,
    pub mean_rel: Option<f64>,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    pub worst: Option<Example>,
    pub class_errors: u64,
    pub unjudged: u64,
    /// What went wrong with a launch, if one misbehaved.
    pub fault: Option<String>,
}

/// How the results of kernel `to` differ from those of kernel `from`.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub from: String,
    pub to: String,
    /// The results whose bits differ: the sum of the shares below.
    pub differ: u64,
    pub better: Share,
    pub worse: Share,
    /// As far from the truth as before, as two NaNs are.
    pub equal: Share,
    /// A kernel gave no result, or the oracle could not decide.
    pub unjudged: Share,
}

/// The inputs whose results changed in one way.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Share {
    pub count: u64,
    /// Where their first argument lies.
    pub extent: Vec<Span>,
    /// The simplest of them, with the result of `from` and then that of `to`.
    pub simplest: Option<[Example; 2]>,
    /// The one where the poorer of the two results has its largest error.
    pub largest: Option<[Example; 2]>,
}
