//! Runs a comparison.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::changes::{Changes, judge_all};
use super::comparison::{Comparison, Row};
use super::errors::Errors;
use super::inputs::{self, Inputs};
use super::options::{Distribution, Options};
use super::swept;
use crate::device::gpu;
use crate::elementwise::check::{self, Effort};
use crate::elementwise::generate::Generator;
use crate::elementwise::subject::{Output, Subject};
use crate::format::Case;
use crate::kernel::Kernel;
use crate::results::{Finding, VERSION};

/// The cases whose errors one thread adds up. It is fixed, so that sums do not depend on the threads.
const CASES_PER_SUM: usize = 512;

/// Measures each subject, and tells how each of the others differs from the first.
pub fn compare(subjects: &[Subject], options: &Options) -> Result<Comparison> {
    ensure!(!subjects.is_empty(), "there is no kernel to compare");
    let first = &subjects[0].kernel;
    subjects.iter().try_for_each(|subject| ensure_comparable(first, &subject.kernel))?;
    let generator = inputs::generator(subjects, &options.ranges)?;
    if let Some(space) =
        swept::space(first, &generator).filter(|_| options.distribution == Distribution::Exhaustive)
    {
        let rows: Vec<Row> =
            subjects.iter().map(|subject| swept::row(subject, options.ranges.first())).try_collect()?;
        // A kernel that faults or hangs has no results to set against another's.
        let others = if rows.iter().any(|row| row.fault.is_some()) { &[] } else { &subjects[1..] };
        let changes: Vec<Changes> =
            others.iter().map(|other| swept::changes([&subjects[0], other], &space)).try_collect()?;
        return describe(subjects, &generator, options, space.count(space.whole()), rows, &changes);
    }
    let mut inputs = Inputs::new(&generator, options)?;
    let mut totals = Totals::new(subjects.len());
    while let Some(cases) = inputs.next_batch() {
        totals.add(subjects, &cases)?;
    }
    ensure!(totals.inputs > 0, "the ranges hold no valid input");
    let rows = totals.errors.iter().zip(subjects).map(|(errors, subject)| errors.row(subject)).collect();
    let comparison = describe(subjects, &generator, options, totals.inputs, rows, &totals.changes)?;
    let is_open_ended = options.distribution == Distribution::Edges && options.ranges.is_empty();
    let findings =
        if is_open_ended && subjects.len() > 1 { findings(subjects, options.seed)? } else { Vec::new() };
    Ok(Comparison { findings, ..comparison })
}

/// Those of each subject, until one leaves the GPU unusable.
fn findings(subjects: &[Subject], seed: u64) -> Result<Vec<Vec<Finding>>> {
    let options = check::Options { seed, range: None, effort: Effort::Quick };
    let usable = subjects.iter().take_while(|_| !gpu::is_lost());
    usable.map(|subject| Ok(check::check(subject, &options)?.outcome.findings)).collect()
}

fn ensure_comparable(first: &Kernel, other: &Kernel) -> Result<()> {
    let formats = |kernel: &Kernel| format!("{} to {}", kernel.inputs.iter().join(", "), kernel.output);
    let (a, b) = (&first.name, &other.name);
    ensure!(
        first.reference.expression() == other.reference.expression(),
        "{a} computes {} and {b} computes {}: compare takes implementations of one function",
        first.reference,
        other.reference
    );
    ensure!(
        formats(first) == formats(other),
        "{a} takes {} and {b} takes {}, so they share no inputs",
        formats(first),
        formats(other)
    );
    Ok(())
}

fn describe(
    subjects: &[Subject],
    generator: &Generator,
    options: &Options,
    inputs: u64,
    kernels: Vec<Row>,
    changes: &[Changes],
) -> Result<Comparison> {
    let first = &subjects[0];
    let differences = changes
        .iter()
        .zip(&subjects[1..])
        .map(|(changes, other)| changes.describe([first, other], generator));
    let confined = &generator.axes[..options.ranges.len()];
    Ok(Comparison {
        version: VERSION,
        function: first.kernel.reference.to_string(),
        dtype: first.kernel.dtype,
        out_dtype: first.kernel.output,
        distribution: options.distribution,
        ranges: confined.iter().map(|axis| axis.range.text(axis.format)).collect(),
        seed: options.seed,
        inputs,
        kernels,
        differences: differences.collect::<Result<_>>()?,
        findings: Vec::new(),
    })
}

struct Totals {
    inputs: u64,
    errors: Vec<Errors>,
    /// From the first subject to each of the others.
    changes: Vec<Changes>,
}

impl Totals {
    fn new(subjects: usize) -> Self {
        let (errors, changes) = (vec![Errors::default(); subjects], vec![Changes::default(); subjects - 1]);
        Totals { inputs: 0, errors, changes }
    }

    fn add(&mut self, subjects: &[Subject], cases: &[Case]) -> Result<()> {
        let outputs: Vec<Vec<Output>> =
            subjects.iter().map(|subject| subject.outputs(cases)).try_collect()?;
        let subjects = subjects.iter().collect_vec();
        let sum = |(chunk, cases): (usize, &[Case])| {
            let mut totals = Totals::new(subjects.len());
            for (index, case) in (chunk * CASES_PER_SUM..).zip(cases) {
                let trials = judge_all(&subjects, case, outputs.iter().map(|outputs| outputs[index].clone()));
                for (errors, trial) in totals.errors.iter_mut().zip(&trials) {
                    errors.add(subjects[0], case, trial);
                }
                for (changes, other) in totals.changes.iter_mut().zip(&trials[1..]) {
                    changes.add(subjects[0], case, [&trials[0], other]);
                }
            }
            totals
        };
        let sums: Vec<Totals> = cases.par_chunks(CASES_PER_SUM).enumerate().map(sum).collect();
        for sum in sums {
            self.errors.iter_mut().zip(sum.errors).for_each(|(own, other)| own.merge(other));
            self.changes.iter_mut().zip(sum.changes).for_each(|(own, other)| own.merge(other));
        }
        self.inputs += cases.len() as u64;
        Ok(())
    }
}
