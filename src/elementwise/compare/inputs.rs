//! The inputs of a comparison.

use std::vec;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::options::{Distribution, Options};
use crate::elementwise::generate::{Axis, Generator};
use crate::elementwise::peaks::uniform;
use crate::elementwise::subject::Subject;
use crate::format::{Case, Interval, Random, ldexp};
use crate::oracle::{Argument, MAX_DEGREE, VARIABLES};

/// The cases that are run together, which bounds the memory that any count takes.
const BATCH: usize = 1 << 17;

/// Up to this many, every input goes to the oracle.
pub const ORACLE_LIMIT: usize = 1 << 20;

/// A generator whose cases suit every subject, with each argument confined to its range.
pub fn generator(subjects: &[Subject], ranges: &[String]) -> Result<Generator> {
    let mut generator = Generator::new(&subjects[0].kernel, None)?;
    let arity = generator.axes.len();
    ensure!(ranges.len() <= arity, "{} ranges were given for {arity} argument(s)", ranges.len());
    for (index, axis) in generator.axes.iter_mut().enumerate() {
        axis.by_value = subjects.iter().any(|subject| subject.kernel.is_by_value(index));
        if let Some(range) = ranges.get(index) {
            axis.range = Interval::parse(axis.format, range).context("--range")?;
        }
    }
    Ok(generator)
}

pub struct Inputs<'a> {
    generator: &'a Generator,
    /// Cases that come before any random one.
    listed: vec::IntoIter<Case>,
    /// How each argument is drawn. With none, the generator draws.
    spreads: Vec<Spread>,
    random: Random,
    left_to_draw: u64,
}

impl<'a> Inputs<'a> {
    pub fn new(generator: &'a Generator, options: &Options) -> Result<Self> {
        let mut random = Random::new(options.seed, "compare");
        let count = usize::try_from(options.count).unwrap_or(usize::MAX);
        let (mut listed, mut spreads, mut left_to_draw) = (Vec::new(), Vec::new(), options.count);
        match options.distribution {
            Distribution::Exhaustive => {
                listed = generator.all(ORACLE_LIMIT).context(
                    "there are too many inputs to try them all: narrow each argument with --range",
                )?;
                left_to_draw = 0;
            }
            Distribution::Edges => match generator.all(count.min(ORACLE_LIMIT)) {
                Some(all) => (listed, left_to_draw) = (all, 0),
                None => {
                    listed = edges(generator, count.div_ceil(2), &mut random);
                    left_to_draw -= listed.len() as u64;
                }
            },
            Distribution::Uniform | Distribution::LogUniform => {
                let spread = |(index, axis)| Spread::new(axis, index, options);
                spreads = generator.axes.iter().enumerate().map(spread).try_collect()?;
            }
        }
        Ok(Inputs { generator, listed: listed.into_iter(), spreads, random, left_to_draw })
    }

    pub fn next_batch(&mut self) -> Option<Vec<Case>> {
        let mut cases = self.listed.by_ref().take(BATCH).collect_vec();
        let drawn = self.left_to_draw.min((BATCH - cases.len()) as u64);
        self.left_to_draw -= drawn;
        cases.extend(self.draw(drawn as usize));
        let is_over = cases.is_empty();
        // Only a degree can be drawn outside its range.
        cases.retain(|case| self.generator.admits(case));
        (!is_over).then_some(cases)
    }

    fn draw(&mut self, count: usize) -> Vec<Case> {
        if self.spreads.is_empty() {
            return self.generator.random(&mut self.random, count);
        }
        let mut cases = vec![Case::default(); count];
        for case in &mut cases {
            for (bits, spread, axis) in itertools::izip!(case, &self.spreads, &self.generator.axes) {
                let rank = axis.format.rank(axis.format.nearest(spread.draw(&mut self.random)));
                *bits = axis.format.unrank(rank.clamp(axis.range.first, axis.range.last));
            }
        }
        self.generator.share_launches(&mut cases);
        cases
    }
}

/// At most `most` edge cases: the special values, and a random choice of the others.
fn edges(generator: &Generator, most: usize, random: &mut Random) -> Vec<Case> {
    let (mut edges, specials) =
        (generator.edges().into_iter().unique().collect_vec(), generator.specials().len());
    if let Some(others) = edges.get_mut(specials..) {
        others.sort_by_cached_key(|_| random.word());
    }
    edges.truncate(most);
    edges
}

/// How one argument's values are spread between two finite numbers.
struct Spread {
    low: f64,
    high: f64,
    is_whole: bool,
    /// For a log-uniform spread, the least size: the logarithm of zero is of no use.
    least_size: Option<f64>,
}

impl Spread {
    fn new(axis: &Axis, index: usize, options: &Options) -> Result<Self> {
        let (format, name) = (axis.format, VARIABLES[index]);
        let is_logarithmic = options.distribution == Distribution::LogUniform;
        let range = axis.range.intersect(Interval::numbers(format)).unwrap_or(axis.range);
        let [mut low, mut high] = [range.first, range.last].map(|rank| format.to_f64(format.unrank(rank)));
        if axis.argument == Argument::Degree {
            (low, high) = (low.max(0.0).ceil(), high.min(MAX_DEGREE.into()).floor());
        } else if is_logarithmic {
            let largest = format.to_f64(format.max_finite());
            (low, high) = (low.max(-largest), high.min(largest));
        }
        ensure!(
            low.is_finite() && high.is_finite() && low <= high,
            "{} inputs need a finite range for {name}: give one --range LO..HI for each argument",
            options.distribution
        );
        let is_whole = axis.argument == Argument::Degree || !format.is_float();
        let least = if is_whole { 1.0 } else { format.to_f64(1) };
        Ok(Spread { low, high, is_whole, least_size: is_logarithmic.then_some(least) })
    }

    fn draw(&self, random: &mut Random) -> f64 {
        let share = uniform(random);
        let Some(least) = self.least_size else {
            let past_high = if self.is_whole { self.high + 1.0 } else { self.high };
            let x = self.low * (1.0 - share) + past_high * share;
            return if self.is_whole { x.floor() } else { x };
        };
        // On this scale sizes are logarithmic, and both signs meet at the least size.
        let place = |x: f64| (x.abs().max(least).log2() - least.log2()).copysign(x);
        let at = place(self.low) * (1.0 - share) + place(self.high) * share;
        // The exponent takes some of the draw's bits, so the low bits of an f64 come from another.
        let size = (at.abs() + least.log2()).exp2() * (1.0 + ldexp(uniform(random) - 0.5, -40));
        let x = size.copysign(at).clamp(self.low, self.high);
        if self.is_whole { x.round() } else { x }
    }
}
