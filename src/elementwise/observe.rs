//! Sums up a check's fixed inputs as a snapshot records them.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::generate::Generator;
use super::subject::{Sample, Subject, Trial};
use super::summary::{Summary, Tally, by_error};
use crate::format::{Case, Format, Interval};
use crate::judge::HISTOGRAM_EDGES;
use crate::results::Finding;
use crate::results::snapshot::{Bar, Fault, Observation, RegionPeak, VERSION, shorten};

/// More rows than this would hide a snapshot's changes from its reviewer.
const MAX_REGIONS: usize = 16;

/// `minimize` gives the findings of the trials' summary.
pub fn observation(
    subject: &Subject,
    generator: &Generator,
    trials: &[(&Case, &Trial)],
    covered_all: bool,
    minimize: impl FnOnce(&Summary) -> Result<Vec<Finding>>,
) -> Result<Observation> {
    let kernel = &subject.kernel;
    let mut summary = Summary::default();
    trials.iter().for_each(|(case, trial)| summary.add(subject, case, trial));
    let samples = trials.iter().filter_map(|(_, trial)| trial.as_ref().ok()).collect_vec();
    let without_payload = |bits| if kernel.output.is_nan(bits) { kernel.output.nan() } else { bits };
    let results = samples.iter().flat_map(|sample| without_payload(sample.got).to_le_bytes()).collect_vec();
    let bars = HISTOGRAM_EDGES.into_iter().chain([f64::INFINITY]).zip(summary.histogram);
    let fault = |kind, tally: &Tally| Fault::new(kind, tally.count, tally.witness.example(kernel));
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
        histogram: bars.filter(|bar| bar.1 > 0).map(|(up_to_ulp, count)| Bar { up_to_ulp, count }).collect(),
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

/// The worst sample between each two neighbouring landmarks of the first argument.
fn peaks(subject: &Subject, generator: &Generator, samples: &[&Sample]) -> Vec<RegionPeak> {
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
        let text = sample.example(&subject.kernel).decimal;
        RegionPeak {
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
