//! `compare`: several kernels of one operator on the same cases.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::case::View;
use super::example::brief;
use super::generate::Generator;
use super::search::{drawn, fixed_shapes, sourced};
use super::subject::{Subject, Trial};
use super::summary::Summary;
use crate::format::{Format, Random};
use crate::results::{Example, VERSION, WorstError};

/// The most bits of a size, and what the cases with them may cost for each kernel.
const STAGES: [(u32, u64); 3] = [(6, 200_000_000), (11, 400_000_000), (15, 400_000_000)];

/// It is the JSON that `compare --json` prints for an operator.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub version: u32,
    pub function: String,
    pub dtype: Format,
    pub seed: u64,
    /// The cases that every kernel takes.
    pub cases: u64,
    pub kernels: Vec<Row>,
    /// How each kernel after the first differs from the first.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub device: &'static str,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    pub worst: Option<Example>,
    pub class_errors: u64,
    pub unjudged: u64,
    /// What went wrong with a launch, if one misbehaved.
    pub fault: Option<String>,
    pub by_family: BTreeMap<String, WorstError>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    pub from: String,
    pub to: String,
    /// The results that both gave, and those among them whose bits differ.
    pub results: u64,
    pub differ: u64,
}

pub fn compare(subjects: &[Subject], seed: u64) -> Result<Comparison> {
    let first = &subjects[0].kernel;
    for Subject { kernel, .. } in subjects {
        let is_alike = kernel.formula.text == first.formula.text
            && kernel.arguments().input_formats == first.arguments().input_formats;
        ensure!(
            is_alike,
            "{} is {} in {}, but {} is {} in {}",
            first.name,
            first.formula,
            first.dtype,
            kernel.name,
            kernel.formula,
            kernel.dtype
        );
    }
    let mut common = first.clone();
    common.shapes.limits = subjects.iter().flat_map(|subject| subject.kernel.shapes.limits.clone()).collect();
    (common.least_sizes, common.views) = (common.shapes.smallest()?, vec![View::Dense]);
    let (generator, random) = (Generator::new(&common, Vec::new()), &mut Random::new(seed, "compare"));
    let compiles = subjects.iter().any(|subject| subject.device.compiles_for_each_shape());
    let few_shapes = compiles.then(|| fixed_shapes(&generator));
    let recipes = STAGES
        .iter()
        .flat_map(|&(bits, cost)| drawn(&generator, random, cost, bits, few_shapes.as_ref()))
        .collect_vec();

    let mut summaries = vec![Summary::default(); subjects.len()];
    let pair = |other: &Subject| Difference {
        from: first.name.clone(),
        to: other.kernel.name.clone(),
        ..Difference::default()
    };
    let mut differences = subjects[1..].iter().map(pair).collect_vec();
    for batch in recipes.chunks(32) {
        let cases: Vec<_> = batch.par_iter().map(|recipe| sourced(&generator, recipe)).collect();
        let cases = cases
            .into_iter()
            .filter(|own| subjects.iter().all(|subject| subject.kernel.takes(&own.case)))
            .collect_vec();
        let trials =
            cases.par_iter().map(|own| subjects.iter().map(|subject| subject.trial(&own.case)).collect());
        for (own, trials) in cases.iter().zip(trials.collect::<Result<Vec<Vec<Trial>>>>()?) {
            if trials.iter().all(|trial| trial.refusal.is_none()) {
                summaries
                    .iter_mut()
                    .zip(&trials)
                    .for_each(|(summary, trial)| summary.add(&first.formula, own, trial));
                differences
                    .iter_mut()
                    .zip(&trials[1..])
                    .for_each(|(difference, trial)| difference.add(&trials[0], trial));
            }
        }
        if summaries.iter().any(Summary::is_stopped) {
            break;
        }
    }
    let cases = summaries[0].figures.cases;
    ensure!(cases > 0, "there is no case that all the kernels take");
    let kernels = subjects.iter().zip(summaries).map(|(subject, summary)| row(subject, summary)).collect();
    Ok(Comparison {
        version: VERSION,
        function: first.formula.to_string(),
        dtype: first.dtype,
        seed,
        cases,
        kernels,
        differences,
    })
}

impl Difference {
    fn add(&mut self, from: &Trial, to: &Trial) {
        for (a, b) in
            from.outputs.iter().zip(&to.outputs).filter(|(a, b)| (a.format, &a.shape) == (b.format, &b.shape))
        {
            self.results += a.len() as u64;
            self.differ +=
                (0..a.len()).filter(|&index| !a.format.same(a.get(index), b.get(index))).count() as u64;
        }
    }
}

fn row(subject: &Subject, summary: Summary) -> Row {
    let worst = summary.worst_of_all();
    let flaws = || summary.flaws.values().map(|tally| (&tally.smallest.1, tally.count));
    Row {
        name: subject.kernel.name.clone(),
        device: subject.device.name(),
        max_ulp: worst.map_or(0.0, |(_, element)| element.measure.ulp),
        mean_ulp: summary.mean_ulp(),
        worst: worst.map(|(sourced, element)| brief(subject, sourced, Some(element))),
        class_errors: flaws()
            .filter(|(flaw, _)| flaw.kind.is_of_a_value() && flaw.ulp().is_none())
            .map(|(_, count)| count)
            .sum(),
        unjudged: summary.undecided,
        fault: flaws().find_map(|(flaw, _)| Some(format!("{}: {}", flaw.kind, flaw.message.as_ref()?))),
        by_family: summary.figures.by_family.clone(),
    }
}
