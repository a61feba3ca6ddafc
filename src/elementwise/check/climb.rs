//! Climbs from the worst results found towards worse ones.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::tried::Tried;
use crate::elementwise::generate::{Draw, Generator, with};
use crate::elementwise::subject::Sample;
use crate::format::{Case, Format, Random};
use crate::oracle::Argument;

const ROUNDS: usize = 6;
const FIRST_CLIMBERS: usize = 96;

const MAGNIFY_ROUNDS: usize = 3;
const RUNS: usize = 384;
const RUN: u64 = 1 << 14;

/// A district is an eighth of a binade. In f32 this many of the worst are gone through whole.
const COMBED_DISTRICTS: usize = 48;
const COMB_RUN: u64 = 1 << 15;

/// Between these sizes most functions do their work. A survey takes a short run at each step through them.
const BUSY_SIZES: [f64; 2] = [1.0 / 256.0, 128.0];
const SURVEY_STEP: usize = 1 << 17;
const SURVEY_RUN: u64 = 1 << 11;

fn district_bits(format: Format) -> u32 {
    format.precision().saturating_sub(4)
}

/// How much of the contract a sample uses; then, where that is level, its error.
pub fn by_strain(a: &Sample, b: &Sample) -> Ordering {
    a.strain.total_cmp(&b.strain).then(a.measure.ulp.total_cmp(&b.measure.ulp))
}

/// The worst sample of each district, worst first, so that the climbers start apart.
pub fn peaks(tried: &Tried, most: usize) -> Vec<Sample> {
    let format = tried.generator.axes[0].format;
    let shift = district_bits(format);
    let mut cells: BTreeMap<u64, &Sample> = BTreeMap::new();
    for sample in tried.samples().filter(|sample| sample.measure.class_error.is_none()) {
        let best = cells.entry(sample.case[0] >> shift).or_insert(sample);
        if by_strain(sample, best).is_gt() {
            *best = sample;
        }
    }
    // The contract's verdict needs the most strained; the reported maximum needs the least accurate.
    let strained = cells.values().k_largest_by(most, |a, b| by_strain(a, b));
    let inaccurate =
        tried.summary.binades.values().k_largest_by(most / 8, |a, b| a.measure.ulp.total_cmp(&b.measure.ulp));
    inaccurate
        .copied()
        .chain(strained.map(|sample| **sample))
        .unique_by(|sample| sample.case)
        .take(most)
        .collect()
}

/// Spends about `budget` inputs, on half as many climbers each round.
pub fn climb(tried: &mut Tried, random: &mut Random, budget: usize) -> Result<()> {
    for round in 0..ROUNDS {
        let climbers = peaks(tried, (FIRST_CLIMBERS >> round).max(8));
        let each = budget / ROUNDS / climbers.len().max(1);
        let mut cases = Vec::new();
        for climber in climbers {
            cases.extend(
                (0..each).map(|try_number| neighbour(tried.generator, climber.case, random, try_number)),
            );
        }
        tried.run(cases)?;
    }
    Ok(())
}

/// Screens long runs of floats all over the number line, then next to the worst so far. MPFR sees only the
/// worst of each run, so this meets errors that one input in a million has.
pub fn magnify(tried: &mut Tried, random: &mut Random) -> Result<()> {
    let (subject, generator) = (tried.subject, tried.generator);
    // A recurrence, or an operator in another process, costs far more for each input.
    let is_cheap = generator.axes.len() == 1 && subject.kernel.code.cuda().is_some();
    let width = if is_cheap { RUN } else { RUN / 64 };
    let mut centres = generator.random(random, RUNS);
    for _ in 0..MAGNIFY_ROUNDS {
        tried.run(crate::elementwise::local_screen::magnify(subject, generator, &centres, width)?)?;
        if tried.was_stopped() {
            break;
        }
        let peaks = peaks(tried, RUNS / 4);
        centres =
            peaks.iter().cycle().take(RUNS).map(|peak| nearby_run(generator, peak.case, random)).collect();
    }
    if is_cheap && generator.axes[0].format == Format::F32 && !tried.was_stopped() {
        comb(tried, random)?;
    }
    Ok(())
}

/// Screens every input of the worst districts, where a bound that only a few inputs break is likeliest to.
fn comb(tried: &mut Tried, random: &mut Random) -> Result<()> {
    let (format, size) = (Format::F32, 1 << district_bits(Format::F32));
    // A district that was hardly sampled looks better than it is, so the busy ones get an equal look first.
    let [least, most] = BUSY_SIZES.map(|x| format.nearest(x));
    let strata = (least..most).step_by(SURVEY_STEP).cartesian_product([0, format.sign_bit()]);
    let survey =
        strata.map(|(bits, sign)| [sign | (bits + random.below(SURVEY_STEP) as u64), 0, 0]).collect_vec();
    tried.run(crate::elementwise::local_screen::magnify(
        tried.subject,
        tried.generator,
        &survey,
        SURVEY_RUN,
    )?)?;

    let runs = |peak: &Sample| {
        let first = peak.case[0] / size * size;
        (first + COMB_RUN / 2..first + size).step_by(COMB_RUN as usize).map(|bits| [bits, 0, 0])
    };
    let centres = peaks(tried, COMBED_DISTRICTS).iter().flat_map(runs).unique().collect_vec();
    tried.run(crate::elementwise::local_screen::magnify(tried.subject, tried.generator, &centres, COMB_RUN)?)
}

/// A case up to a district away in its first argument.
fn nearby_run(generator: &Generator, case: Case, random: &mut Random) -> Case {
    let format = generator.axes[0].format;
    let reach = 1 << district_bits(format).min(48);
    with(case, 0, format.step(case[0], random.below(2 * reach) as i64 - reach as i64))
}

/// A case at any distance from one float to a binade away, in one argument or in all.
fn neighbour(generator: &Generator, mut case: Case, random: &mut Random, try_number: usize) -> Case {
    let only = random.below(generator.axes.len() + 1);
    for (index, (bits, axis)) in case.iter_mut().zip(&generator.axes).enumerate() {
        // Each new by-value argument costs a launch of its own.
        if only != index && only != generator.axes.len() || axis.by_value && !try_number.is_multiple_of(16) {
            continue;
        }
        let (format, mut draw) = (axis.format, Draw::from(random.word()));
        *bits = match axis.argument {
            Argument::Degree => format.nearest(format.to_f64(*bits) + draw.steps(8) as f64),
            _ => format.step(*bits, draw.steps(format.precision().min(52))),
        };
    }
    case
}
