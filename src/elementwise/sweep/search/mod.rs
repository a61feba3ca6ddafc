//! The time-boxed search for the worst case, where the inputs are too many to go through.
//!
//! Each round puts a [`Lens`] on short runs of inputs, some anywhere and most near the worst results so far.
//! The device screens every input of a run, and MPFR judges the worst of each.

mod elite;
mod gpu;

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::{Options, Partial, Watch};
use crate::device::RunError;
use crate::elementwise::generate::{Axis, Generator, corpus, with};
use crate::elementwise::local_screen::{Lens, look, variable_arguments};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::Summary;
use crate::format::{Case, Format, Random, bisect, ldexp};
use crate::oracle::{Argument, Truth};
use elite::{Elite, uniform};
use gpu::GpuViewer;

/// The lenses of one round, for each core.
const LENSES_PER_CORE: usize = 64;

const EDGES_AT_ONCE: usize = 2048;

/// The inputs under one lens. Screening them should cost about as much as fitting the lens.
const CPU_RUN: u64 = 1 << 13;
const GPU_RUN: u64 = 1 << 18;

/// The share of lenses that are put anywhere, at the start and at the end.
const EXPLORATION: [f64; 2] = [0.7, 0.1];

/// Most functions do most of their work within this many binades of 1.
const BUSY_BINADES: f64 = 12.0;

/// One lens in this many is moved to where the result is about to leave the range.
const PUSHED_ONE_IN: usize = 8;

struct Hunt<'a> {
    subject: &'a Subject,
    generator: &'a Generator,
    random: Random,
    /// By error in ULP, and by share of the contract's bounds. They part where bounds vary.
    elites: [Elite; 2],
    summary: Summary,
}

pub fn search(subject: &Subject, generator: &Generator, options: &Options, watch: &Watch) -> Result<Partial> {
    let (start, kernel) = (Instant::now(), &subject.kernel);
    let round = LENSES_PER_CORE * rayon::current_num_threads().min(16);
    let device = subject.device.gpu().filter(|device| super::gpu::layout::suits(kernel, device));
    // A narrower format's binade is too short for long runs to be smooth.
    let is_wide = kernel.inputs.contains(&Format::F64);
    let run_length = if device.is_some() && is_wide { GPU_RUN } else { CPU_RUN };
    let mut viewer = device.map(|device| GpuViewer::new(kernel, device, round, run_length)).transpose()?;
    let random = Random::new(options.seed, &format!("sweep {}", options.shard));
    let mut hunt =
        Hunt { subject, generator, random, elites: Default::default(), summary: Summary::default() };
    hunt.judge(corpus::load(kernel)?, true)?;
    // The edges come in interleaved parts, so that a slow oracle and a short search still meet all sorts.
    let edges = generator.edges();
    let parts = edges.len().div_ceil(EDGES_AT_ONCE);
    for part in (0..parts).take_while(|&part| part == 0 || start.elapsed() < options.search_time / 4) {
        hunt.judge(edges.iter().copied().skip(part).step_by(parts).collect(), true)?;
    }

    let mut partial = Partial { searched: Some(0), ..Partial::default() };
    while !hunt.summary.broken.keys().any(|kind| kind.stops_a_launch()) {
        let spent = start.elapsed().as_secs_f64() / options.search_time.as_secs_f64();
        partial.was_interrupted = watch.stop.load(Ordering::Relaxed);
        if partial.was_interrupted || start.elapsed() >= options.search_time {
            break;
        }
        (watch.progress)((spent * 1000.0) as u64, 1000);
        // Overflows, NaNs and wild oscillation fit under no lens, so MPFR samples them itself.
        let anywhere = generator.random(&mut hunt.random, round / 2);
        hunt.judge(anywhere, true)?;

        let exploration = EXPLORATION[0] + (EXPLORATION[1] - EXPLORATION[0]) * spent;
        let (lenses, unfitted) = hunt.place_lenses(round, run_length, exploration);
        let worst = match viewer.as_mut().map(|viewer| viewer.look(&lenses)) {
            Some(Ok(worst)) => worst,
            // The executor goes over a failed round again, to name the input.
            Some(Err(RunError::Misbehaved(_))) if subject.device.executor().is_some() => {
                look(subject, &lenses)?
            }
            Some(Err(error)) => return Err(error.into()),
            None => look(subject, &lenses)?,
        };
        // The worst of each run is counted with those that MPFR judged.
        partial.searched =
            partial.searched.map(|count| count + lenses.iter().map(|lens| lens.count - 1).sum::<u64>());
        hunt.judge([worst, unfitted].concat(), false)?;
    }
    Ok(Partial { summary: hunt.summary, ..partial })
}

impl Hunt<'_> {
    /// Only `is_sample` cases go into the histogram and the mean: the others were chosen for being bad.
    fn judge(&mut self, mut cases: Vec<Case>, is_sample: bool) -> Result<()> {
        cases.retain(|case| self.generator.admits(case));
        let trials = self.subject.trials(&cases)?;
        let found = Summary::of(self.subject, &cases, &trials);
        self.summary.merge(if is_sample {
            found
        } else {
            Summary { histogram: Default::default(), error_sum: 0, ..found }
        });
        for sample in trials.iter().flatten().filter(|sample| sample.measure.class_error.is_none()) {
            for (elite, badness) in self.elites.iter_mut().zip([sample.measure.ulp, sample.strain]) {
                elite.offer(&self.subject.kernel.inputs, &sample.case, badness);
            }
        }
        Ok(())
    }

    /// The lenses, and the centres at which none would fit.
    fn place_lenses(&mut self, count: usize, run_length: u64, exploration: f64) -> (Vec<Lens>, Vec<Case>) {
        self.elites.iter_mut().for_each(Elite::rank);
        let (subject, generator) = (self.subject, self.generator);
        let variable = variable_arguments(&subject.kernel);
        let mut places = Vec::new();
        for drawn in generator.random(&mut self.random, count) {
            let centre = self.centre(drawn, exploration);
            let varying = variable.get(self.random.below(variable.len().max(1))).copied();
            // About 2^-20 of a binade is as wide as a cheap lens can be.
            let widest =
                varying.map_or(0, |index| subject.kernel.inputs[index].precision().saturating_sub(20));
            let span_bits = widest.saturating_sub(self.random.below(12) as u32).max(run_length.ilog2());
            // With one argument the generator already knows where results leave the range.
            let is_pushed = variable.len() > 1 && self.random.below(PUSHED_ONE_IN) == 0;
            let push =
                is_pushed.then(|| (variable[self.random.below(variable.len())], uniform(&mut self.random)));
            places.push((centre, push, varying, span_bits));
        }
        places.into_par_iter().partition_map(|(centre, push, varying, span_bits)| {
            let centre = push.map_or(centre, |(index, slack)| push_outwards(subject, centre, index, slack));
            let lens = varying.and_then(|varying| {
                Lens::around(subject, &centre, varying, run_length, span_bits, |case| generator.admits(case))
            });
            lens.map_or(rayon::iter::Either::Right(centre), rayon::iter::Either::Left)
        })
    }

    /// Where to put a lens: near a bad result, at the generator's case, among ordinary numbers, or at any bits.
    fn centre(&mut self, drawn: Case, exploration: f64) -> Case {
        let random = &mut self.random;
        let parent =
            (uniform(random) > exploration).then(|| self.elites[random.below(2)].pick(random)).flatten();
        let (mut centre, way) = (parent.unwrap_or(drawn), random.below(3));
        for (bits, axis) in centre.iter_mut().zip(&self.generator.axes) {
            let format = axis.format;
            let moved = match (parent, way) {
                (Some(_), _) => nudge(axis, *bits, random),
                (None, 0) => *bits,
                (None, 1) => {
                    let size = ((2.0 * uniform(random) - 1.0) * BUSY_BINADES).exp2();
                    format.nearest(if random.below(2) == 0 { size } else { -size })
                }
                (None, _) => format.unrank(axis.range.pick(random.word())),
            };
            if axis.admits(moved) && format.is_finite(moved) {
                *bits = moved;
            }
        }
        centre
    }
}

/// Grows one argument until the result is about to overflow or underflow, and backs off by `slack` of a
/// binade. There an exponential magnifies the error of its argument the most.
fn push_outwards(subject: &Subject, case: Case, index: usize, slack: f64) -> Case {
    let (format, output) = (subject.kernel.inputs[index], subject.kernel.output);
    // A 64th of a binade is fine enough.
    let (sign, shift) = (case[index] & format.sign_bit(), format.precision().saturating_sub(7));
    let is_normal = |size: u64| {
        subject.truth(&with(case, index, sign | size << shift)).is_ok_and(|Truth { want, .. }| {
            output.is_finite(want) && !output.is_zero(want) && !output.is_subnormal(want)
        })
    };
    let [inside, outside] = [format.magnitude(case[index]), format.max_finite()].map(|size| size >> shift);
    if inside >= outside || !is_normal(inside) || is_normal(outside) {
        return case;
    }
    let Ok(edge) = bisect(inside, outside, |size| Ok::<_, Infallible>(is_normal(size)));
    let back = ldexp(slack * slack, format.precision() as i32 - 1) as u64;
    with(case, index, sign | (edge << shift).saturating_sub(back))
}

/// A value near `bits`: mostly from 2^-14 of a binade to a few binades away, and sometimes much nearer.
fn nudge(axis: &Axis, bits: u64, random: &mut Random) -> u64 {
    let format = axis.format;
    if axis.argument == Argument::Degree {
        return format.nearest((format.to_f64(bits) * (uniform(random) + 0.5)).round());
    }
    let farthest = f64::from(format.precision() + 1);
    let nearest = if random.below(4) == 0 { 0.0 } else { (farthest - 16.0).max(0.0) };
    let distance = (nearest + (farthest - nearest) * uniform(random)).exp2() as i64;
    // A double has too few bits to make the low ones of a long step random.
    let steps = distance ^ (random.word() as i64 & (distance >> 8));
    format.step(bits, if random.below(2) == 0 { steps } else { -steps })
}
