//! Climbs from the worst results found towards worse ones.

use anyhow::Result;
use itertools::Itertools;

use super::tried::Tried;
use crate::elementwise::generate::{Generator, with};
use crate::elementwise::local_screen::worst_near;
use crate::elementwise::peaks::{Peaks, district_bits, step_away};
use crate::format::{Case, Format, Random};

/// Each round keeps the better half of the climbers. These many leave a few for the last.
const ROUNDS: usize = 6;
const FIRST_CLIMBERS: usize = 96;
const FEWEST_CLIMBERS: usize = 8;

/// Three rounds of this many runs screen 19 million inputs, which is a third of a second of the executor.
const SCREENING_ROUNDS: usize = 3;
const RUNS: usize = 384;
const RUN: u64 = 1 << 14;

/// In f32 this many of the worst districts are gone through whole, which is 50 million inputs more.
const COMBED_DISTRICTS: usize = 48;
const COMB_RUN: u64 = 1 << 15;

/// Between these sizes most functions do their work. A survey takes a short run at each step through them: eight
/// in a district.
const BUSY_SIZES: [f64; 2] = [1.0 / 256.0, 128.0];
const SURVEY_STEP: usize = 1 << 17;
const SURVEY_RUN: u64 = 1 << 11;

/// One try in this many moves an argument that goes by value, since each new value costs a launch of its own.
const SCALAR_MOVES_ONE_IN: usize = 16;

/// The worst input of each district of the first argument, worst first, so that the climbers start apart.
pub fn peaks(tried: &Tried, most: usize) -> Vec<Case> {
    let mut peaks = Peaks::new(&tried.subject.kernel.inputs[..1]);
    for sample in tried.samples().filter(|sample| sample.measure.class_error.is_none()) {
        peaks.offer(&sample.case, [sample.strain, sample.measure.ulp]);
    }
    // The contract's verdict needs the most strained; the reported maximum needs the least accurate.
    let inaccurate =
        tried.summary.binades.values().k_largest_by(most / 8, |a, b| a.measure.ulp.total_cmp(&b.measure.ulp));
    inaccurate.map(|sample| sample.case).chain(peaks.keep_highest(most)).unique().take(most).collect()
}

/// Spends about `budget` inputs, on half as many climbers each round.
pub fn climb(tried: &mut Tried, random: &mut Random, budget: usize) -> Result<()> {
    for round in 0..ROUNDS {
        let climbers = peaks(tried, (FIRST_CLIMBERS >> round).max(FEWEST_CLIMBERS));
        let each = budget / ROUNDS / climbers.len().max(1);
        let mut cases = Vec::new();
        for climber in climbers {
            cases.extend((0..each).map(|try_number| neighbour(tried.generator, climber, random, try_number)));
        }
        tried.run(cases)?;
    }
    Ok(())
}

/// Screens long runs of floats all over the number line, then next to the worst so far. MPFR sees only the
/// worst of each run, so this meets errors that one input in a million has.
pub fn screen_runs(tried: &mut Tried, random: &mut Random) -> Result<()> {
    let (subject, generator) = (tried.subject, tried.generator);
    // A recurrence, or an operator in another process, costs far more for each input.
    let is_cheap = generator.axes.len() == 1 && subject.kernel.code.cuda().is_some();
    let width = if is_cheap { RUN } else { RUN / 64 };
    let mut centres = generator.random(random, RUNS);
    for _ in 0..SCREENING_ROUNDS {
        tried.run(worst_near(subject, generator, &centres, width)?)?;
        if tried.was_stopped() {
            break;
        }
        let peaks = peaks(tried, RUNS / 4);
        centres = peaks.iter().cycle().take(RUNS).map(|&peak| nearby_run(generator, peak, random)).collect();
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
    tried.run(worst_near(tried.subject, tried.generator, &survey, SURVEY_RUN)?)?;

    let runs = |peak: &Case| {
        let first = peak[0] / size * size;
        (first + COMB_RUN / 2..first + size).step_by(COMB_RUN as usize).map(|bits| [bits, 0, 0])
    };
    let centres = peaks(tried, COMBED_DISTRICTS).iter().flat_map(runs).unique().collect_vec();
    tried.run(worst_near(tried.subject, tried.generator, &centres, COMB_RUN)?)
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
        if only != index && only != generator.axes.len()
            || axis.by_value && !try_number.is_multiple_of(SCALAR_MOVES_ONE_IN)
        {
            continue;
        }
        *bits = step_away(axis, *bits, 0, random);
    }
    case
}
