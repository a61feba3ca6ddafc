//! Learns where a kernel may go wrong: from its reference, and from what its PTX does.
//!
//! Watching the executor is cheap, so the oracle is spent only on the inputs that this finds.

mod boundaries;
mod branches;
mod tables;

use anyhow::Result;
use itertools::Itertools;

use super::tried::Tried;
use crate::elementwise::generate::{ties, zeros};
use crate::elementwise::trace::Tracer;
use crate::format::{Case, Random};
use boundaries::Boundaries;

#[derive(Default)]
pub struct Learned {
    pub probes: Vec<Case>,
    /// The PTX lines of branches that went only one way, or were never reached.
    pub unreached: Vec<u32>,
}

/// `budget` is about how many cases each part may trace.
pub fn learn(tried: &Tried, random: &mut Random, budget: usize) -> Result<Learned> {
    let (kernel, generator) = (&tried.subject.kernel, tried.generator);
    let mut learned = from_code(tried, random, budget)?;
    learned.probes.extend(zeros::cases(kernel, generator, random, budget / 2));
    learned.probes.extend(ties::cases(kernel, generator, random));
    Ok(learned)
}

fn from_code(tried: &Tried, random: &mut Random, budget: usize) -> Result<Learned> {
    let twin = tried.subject.twin();
    let (subject, generator) = (twin.as_ref().unwrap_or(tried.subject), tried.generator);
    let kernel = &subject.kernel;
    let runs = |case: &Case| generator.admits(case) && tried.is_fit_to_repeat(case);
    let tried = tried.samples().map(|sample| sample.case).filter(runs).collect_vec();
    let typical = [generator.typical()].into_iter().filter(runs).chain(tried.first().copied()).next();
    let tracer = subject
        .device
        .executor()
        .zip(typical)
        .and_then(|(executor, case)| Tracer::new(kernel, executor, &case));
    let (Some(tracer), Some(typical)) = (tracer, typical) else { return Ok(Learned::default()) };

    let survey = generator
        .specials()
        .into_iter()
        .filter(runs)
        .chain(tried.iter().step_by(tried.len().div_ceil(budget / 8).max(1)).copied());
    let survey = survey.sorted_by_key(|case| kernel.launch_key(case)).collect_vec();
    let mut boundaries = Boundaries::new(&tracer, generator, &typical)?;
    let mut sides = boundaries.everywhere(&typical, &survey, random, budget)?;

    let seeds = [&survey[..], &sides].concat();
    let driven = branches::drive(&tracer.lanes, generator, &runs, &typical, &seeds, random, budget)?;
    sides.extend(boundaries.around_new_paths(&driven.reached, random, budget / 4)?);
    sides.extend(&driven.reached);

    let entries =
        tables::cover(&tracer.lanes, generator, &runs, &typical, [&survey, &sides], random, budget)?;
    let unreached = boundaries.unreached();
    let probes = [boundaries.probes, driven.reached, driven.stopped, entries].concat();
    Ok(Learned { probes, unreached })
}
