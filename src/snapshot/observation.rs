//! What a snapshot records: no times, no paths, no device, and one fact a line.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Kind;
use crate::format::{Case, Format, Interval};
use crate::generate::Generator;
use crate::outcome::{Example, Finding};
use crate::subject::{Sample, Subject, Trial};
use crate::summary::{HISTOGRAM_EDGES, Summary, by_error};

const VERSION: u32 = 1;
const MAX_REGIONS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub version: u32,
    pub function: String,
    pub formats: String,
    pub inputs: u64,
    pub exhaustive: bool,
    pub unjudged: u64,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    /// A hash of every result, so that any change of bits shows.
    pub digest: String,
    pub histogram: Vec<Bar>,
    pub worst_by_region: Vec<Peak>,
    pub class_errors: Vec<Fault>,
    pub known_deviations: Vec<Fault>,
    pub counterexamples: Vec<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub up_to_ulp: f64,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub x: String,
    pub ulp: f64,
    pub input: String,
    pub got: String,
    pub want: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    pub count: u64,
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub want: Option<String>,
}

impl Fault {
    fn new(kind: Kind, count: u64, example: Example) -> Self {
        let text = example.decimal;
        Fault { kind, count, input: text.input.join(" "), got: text.got, want: text.want }
    }
}

impl Observation {
    /// `minimize` gives the findings of the trials' summary.
    pub fn new(
        subject: &Subject,
        generator: &Generator,
        trials: &[(&Case, &Trial)],
        covered_all: bool,
        minimize: impl FnOnce(&Summary) -> Result<Vec<Finding>>,
    ) -> Result<Self> {
        let kernel = &subject.kernel;
        let mut summary = Summary::default();
        trials.iter().for_each(|(case, trial)| summary.add(subject, case, trial));
        let samples = trials.iter().filter_map(|(_, trial)| trial.as_ref().ok()).collect_vec();
        let without_payload = |bits| if kernel.output.is_nan(bits) { kernel.output.nan() } else { bits };
        let results =
            samples.iter().flat_map(|sample| without_payload(sample.got).to_le_bytes()).collect_vec();
        let bars = HISTOGRAM_EDGES.into_iter().chain([f64::INFINITY]).zip(summary.histogram);
        let fault = |kind, tally: &crate::summary::Tally| {
            Fault::new(kind, tally.count, Example::of_witness(kernel, &tally.witness))
        };
        Ok(Observation {
            version: VERSION,
            function: kernel.reference.to_string(),
            formats: format!("{} -> {}", kernel.inputs.iter().join(", "), kernel.output),
            inputs: summary.inputs,
            exhaustive: covered_all && summary.unjudged == 0,
            unjudged: summary.unjudged,
            max_ulp: shorten(summary.max_ulp()),
            mean_ulp: shorten(summary.mean_ulp()),
            digest: format!("{:.16x}", Sha256::digest(results)),
            histogram: bars
                .filter(|bar| bar.1 > 0)
                .map(|(up_to_ulp, count)| Bar { up_to_ulp, count })
                .collect(),
            worst_by_region: peaks(subject, generator, &samples),
            class_errors: summary.class_errors.iter().map(|(kind, tally)| fault(*kind, tally)).collect(),
            known_deviations: summary
                .known
                .iter()
                .map(|(index, tally)| fault(kernel.contract.known[*index].kind, tally))
                .collect(),
            counterexamples: minimize(&summary)?
                .into_iter()
                .map(|found| Fault::new(found.kind, found.count, found.smallest))
                .collect(),
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let version = text.parse::<toml::Table>()?.get("version").and_then(toml::Value::as_integer);
        ensure!(version == Some(VERSION.into()), "this ulpscope reads snapshots of version {VERSION}");
        Ok(toml::from_str(text)?)
    }
}

/// An error to four decimals or five digits, which is as much as a reader needs.
fn shorten(ulp: f64) -> f64 {
    let text = if ulp < 10.0 { format!("{ulp:.4}") } else { format!("{ulp:.4e}") };
    text.parse::<f64>().unwrap_or(ulp).min(f64::MAX)
}

/// The worst sample between each two neighbouring landmarks of the first argument.
fn peaks(subject: &Subject, generator: &Generator, samples: &[&Sample]) -> Vec<Peak> {
    let axis = &generator.axes[0];
    let (format, numbers): (Format, _) = (axis.format, Interval::numbers(axis.format));
    // Landmarks within a fraction of a binade of each other mark one place.
    let apart = 1 << format.precision().saturating_sub(5);
    let zero = format.rank(0);
    let ranks =
        axis.landmarks.iter().map(|&bits| format.rank(bits)).filter(|rank| rank.abs_diff(zero) > apart);
    let distinct = ranks.dedup_by(|a, b| a.abs_diff(*b) <= apart).collect_vec();
    let thinned = distinct.iter().step_by(distinct.len().div_ceil(MAX_REGIONS - 2).max(1)).copied();
    let starts = thinned.chain([numbers.first, zero]).sorted().dedup().collect_vec();

    let mut worst: BTreeMap<usize, &Sample> = BTreeMap::new();
    for &sample in
        samples.iter().filter(|sample| sample.measure.class_error.is_none() && !format.is_nan(sample.case[0]))
    {
        let region = starts.partition_point(|&start| start <= format.rank(sample.case[0])) - 1;
        let peak = worst.entry(region).or_insert(sample);
        *peak = std::cmp::max_by(*peak, sample, |a, b| by_error(a, b));
    }
    let peak = |(region, sample): (usize, &Sample)| {
        let text = Example::of_sample(&subject.kernel, sample).decimal;
        Peak {
            x: Interval { first: starts[region], last: *starts.get(region + 1).unwrap_or(&numbers.last) }
                .text(format),
            ulp: shorten(sample.measure.ulp),
            input: text.input.join(" "),
            got: text.got.unwrap_or_default(),
            want: text.want.unwrap_or_default(),
        }
    };
    worst.into_iter().map(peak).collect()
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let document = toml_edit::ser::to_document(self).map_err(|_| fmt::Error)?;
        for (key, item) in document.iter() {
            match item.as_array().filter(|rows| !rows.is_empty()) {
                Some(rows) => writeln!(
                    f,
                    "{key} = [\n{}]",
                    rows.iter().map(|row| format!("  {},\n", one_line(row))).join("")
                )?,
                None => writeln!(f, "{key} = {}", item.as_value().map(one_line).unwrap_or_default())?,
            }
        }
        Ok(())
    }
}

/// A value as TOML, with an exponent where a float would run to many digits.
fn one_line(value: &toml_edit::Value) -> String {
    match value {
        toml_edit::Value::InlineTable(row) => format!(
            "{{ {} }}",
            row.iter().map(|(key, value)| format!("{key} = {}", one_line(value))).join(", ")
        ),
        toml_edit::Value::Float(number) => crate::format::decimal(*number.value()),
        other => other.to_string().trim().to_owned(),
    }
}
