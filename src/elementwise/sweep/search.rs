//! The time-boxed search for the worst case, where the inputs are too many to go through.
//!
//! Each round puts a [`LocalScreen`] on short runs of inputs, some anywhere and most near the worst results so far.
//! The device screens every input of a run, and MPFR judges the worst of each.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::gpu::{self, GpuRuns};
use super::options::{Options, Watch};
use super::partial::Partial;
use crate::device::RunError;
use crate::elementwise::generate::{Generator, corpus, with};
use crate::elementwise::local_screen::{LocalScreen, variable_arguments, worst_inputs};
use crate::elementwise::peaks::{Peaks, step_away, uniform};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::Summary;
use crate::format::{Case, Format, Random, bisect, ldexp};
use crate::oracle::Truth;

/// The runs of one round, for each core: short enough for the search to learn often, and to keep to its time.
const RUNS_PER_CORE: usize = 64;

/// More cores than this would only make the rounds longer, since the GPU is then the limit.
const MAX_CORES: usize = 16;

/// The edge cases between two looks at the clock: a second of the slowest oracle.
const EDGES_AT_ONCE: usize = 2048;

/// The inputs of one run. Screening them should cost about as much as fitting its screen.
const CPU_RUN: u64 = 1 << 13;
const GPU_RUN: u64 = 1 << 18;

/// The share of runs that are put anywhere: most at the start, when little is known, and few at the end.
const EXPLORATION: [f64; 2] = [0.7, 0.1];

/// Most functions do most of their work within this many binades of 1.
const BUSY_BINADES: f64 = 12.0;

/// One run in this many is moved to where the result is about to leave the range, which chance would seldom hit.
const PUSHED_ONE_IN: usize = 8;

/// The districts that are remembered: all that one f32 argument has.
const MAX_DISTRICTS: usize = 4096;

/// A run spans at most 2^-this of a binade, or a few terms would not fit it, and down to `SPAN_CHOICES` bits less.
const WIDEST_SPAN_BITS: u32 = 20;
const SPAN_CHOICES: usize = 12;

/// Most steps go at least 2^-this of a binade, since the run around a peak has covered much of what is nearer.
const NEAREST_STEP_BITS: u32 = 15;

struct Search<'a> {
    subject: &'a Subject,
    generator: &'a Generator,
    random: Random,
    /// By error in ULP, and by share of the contract's bounds. They part where bounds vary.
    peaks: [Peaks<'a>; 2],
    summary: Summary,
}

pub fn search(subject: &Subject, generator: &Generator, options: &Options, watch: &Watch) -> Result<Partial> {
    let (start, kernel) = (Instant::now(), &subject.kernel);
    let round = RUNS_PER_CORE * rayon::current_num_threads().min(MAX_CORES);
    // Another process would take longer over each small launch than the host takes to screen it.
    let machine = subject
        .device
        .gpu()
        .filter(|_| kernel.contract.max_length.is_none())
        .and_then(|_| gpu::open(subject));
    // A narrower format's binade is too short for long runs to be smooth.
    let is_wide = kernel.inputs.contains(&Format::F64);
    let run_length = if machine.is_some() && is_wide { GPU_RUN } else { CPU_RUN };
    let mut on_gpu = machine.map(|machine| GpuRuns::new(kernel, machine, round, run_length)).transpose()?;
    let random = Random::new(options.seed, &format!("sweep {}", options.shard));
    let mut search = Search {
        subject,
        generator,
        random,
        peaks: [(); 2].map(|()| Peaks::new(&kernel.inputs)),
        summary: Summary::default(),
    };
    search.judge(corpus::load(kernel)?, true)?;
    // The edges come in interleaved parts, so that a slow oracle and a short search still meet all sorts.
    let edges = generator.edges();
    let parts = edges.len().div_ceil(EDGES_AT_ONCE);
    for part in (0..parts).take_while(|&part| part == 0 || start.elapsed() < options.search_time / 4) {
        search.judge(edges.iter().copied().skip(part).step_by(parts).collect(), true)?;
    }

    let mut partial = Partial { searched: Some(0), ..Partial::default() };
    while !search.summary.broken.keys().any(|kind| kind.stops_a_launch()) {
        let spent = start.elapsed().as_secs_f64() / options.search_time.as_secs_f64();
        partial.was_interrupted = watch.stop.load(Ordering::Relaxed);
        if partial.was_interrupted || start.elapsed() >= options.search_time {
            break;
        }
        (watch.progress)((spent * 1000.0) as u64, 1000);
        // Overflows, NaNs and wild oscillation fit no screen, so MPFR samples them itself.
        let anywhere = generator.random(&mut search.random, round / 2);
        search.judge(anywhere, true)?;

        let exploration = EXPLORATION[0] + (EXPLORATION[1] - EXPLORATION[0]) * spent;
        let (screens, unfitted) = search.place_screens(round, run_length, exploration);
        let worst = match on_gpu.as_mut().map(|on_gpu| on_gpu.worst_inputs(&screens)) {
            Some(Ok(worst)) => worst,
            // The executor goes over a failed round again, to name the input.
            Some(Err(RunError::Misbehaved(_))) if subject.device.executor().is_some() => {
                worst_inputs(subject, &screens)?
            }
            Some(Err(error)) => return Err(error.into()),
            None => worst_inputs(subject, &screens)?,
        };
        // The worst of each run is counted with those that MPFR judged.
        partial.searched =
            partial.searched.map(|count| count + screens.iter().map(|screen| screen.count - 1).sum::<u64>());
        search.judge([worst, unfitted].concat(), false)?;
    }
    Ok(Partial { summary: search.summary, ..partial })
}

impl Search<'_> {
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
            for (peaks, height) in self.peaks.iter_mut().zip([sample.measure.ulp, sample.strain]) {
                peaks.offer(&sample.case, [height, 0.0]);
            }
        }
        Ok(())
    }

    /// The screens, and the centres at which none would fit.
    fn place_screens(
        &mut self,
        count: usize,
        run_length: u64,
        exploration: f64,
    ) -> (Vec<LocalScreen>, Vec<Case>) {
        let rankings = self.peaks.each_mut().map(|peaks| peaks.keep_highest(MAX_DISTRICTS));
        let (subject, generator) = (self.subject, self.generator);
        let variable = variable_arguments(&subject.kernel);
        let mut places = Vec::new();
        for drawn in generator.random(&mut self.random, count) {
            let ranking = &rankings[self.random.below(rankings.len())];
            // Ranks are even on a logarithmic scale: the top ten are as likely as the next ninety.
            let rank = (ranking.len() as f64 + 1.0).powf(uniform(&mut self.random)) as usize - 1;
            let parent = ranking.get(rank).copied().filter(|_| uniform(&mut self.random) > exploration);
            let centre = self.centre(drawn, parent);
            let varying = variable.get(self.random.below(variable.len().max(1))).copied();
            let widest = varying
                .map_or(0, |index| subject.kernel.inputs[index].precision().saturating_sub(WIDEST_SPAN_BITS));
            let span_bits =
                widest.saturating_sub(self.random.below(SPAN_CHOICES) as u32).max(run_length.ilog2());
            // With one argument the generator already knows where results leave the range.
            let is_pushed = variable.len() > 1 && self.random.below(PUSHED_ONE_IN) == 0;
            let push =
                is_pushed.then(|| (variable[self.random.below(variable.len())], uniform(&mut self.random)));
            places.push((centre, push, varying, span_bits));
        }
        places.into_par_iter().partition_map(|(centre, push, varying, span_bits)| {
            let centre = push.map_or(centre, |(index, slack)| push_outwards(subject, centre, index, slack));
            let screen = varying.and_then(|varying| {
                LocalScreen::around(subject, &centre, varying, run_length, span_bits, |case| {
                    generator.admits(case)
                })
            });
            screen.map_or(rayon::iter::Either::Right(centre), rayon::iter::Either::Left)
        })
    }

    /// Where to put a screen: near a bad result, at the generator's case, among ordinary numbers, or at any bits.
    fn centre(&mut self, drawn: Case, parent: Option<Case>) -> Case {
        let random = &mut self.random;
        let (mut centre, way) = (parent.unwrap_or(drawn), random.below(3));
        for (bits, axis) in centre.iter_mut().zip(&self.generator.axes) {
            let format = axis.format;
            let moved = match (parent, way) {
                (Some(_), _) => {
                    let nearest = if random.below(4) == 0 {
                        0
                    } else {
                        format.precision().saturating_sub(NEAREST_STEP_BITS)
                    };
                    step_away(axis, *bits, nearest, random)
                }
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
