//! Finds a kernel's region boundaries, and picks inputs on both sides of each.
//!
//! Along one argument at a time, it closes in on every place where the [`Trace`] changes.

use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::elementwise::generate::{Axis, Draw, Generator, with};
use crate::elementwise::trace::{Site, Trace, Traced, Tracer};
use crate::format::{Case, Interval, Random};
use crate::oracle::Argument;

/// A gap that holds a boundary is cut into this many parts each round.
const PARTS: u64 = 4;

/// The starting points for each argument of a function that has several.
const MAX_BASES: usize = 6;

/// A case that makes more decisions than this takes more than one case's share of the budget.
const DECISIONS_PER_CASE: usize = 128;

/// How far past its budget the search goes to close in on the boundaries of comparisons.
const OVERDRAFT: isize = 16384;

/// How many of a site's flips are followed. A site that flips in every period of a sine has no end of them.
fn quota(site: Site) -> u8 {
    match site {
        Site::Choice => 12,
        Site::Class => 3,
    }
}

#[derive(Clone)]
struct Point {
    rank: u64,
    trace: Rc<Trace>,
}

/// Two points between which each of `sites` flips.
struct Gap {
    low: Point,
    high: Point,
    sites: Vec<usize>,
}

pub struct Boundaries<'a> {
    tracer: &'a Tracer<'a>,
    generator: &'a Generator,
    seen: Traced,
    /// The cases that the search may still trace. Below zero, it only finishes what it has begun.
    budget: isize,
    /// The cases to judge, with those whose launch misbehaved.
    pub probes: Vec<Case>,
}

/// The rank after which the trace changes, and the kind of site that changes it.
type Boundary = (u64, Site);

impl<'a> Boundaries<'a> {
    pub fn new(tracer: &'a Tracer<'a>, generator: &'a Generator, typical: &Case) -> Result<Self> {
        Ok(Boundaries {
            tracer,
            generator,
            seen: tracer.short_launch(typical)?,
            budget: 0,
            probes: Vec::new(),
        })
    }

    /// The PTX lines of branches that have gone only one way, or have not been reached.
    pub fn unreached(&self) -> Vec<u32> {
        let went_both_ways = |line: &u32| self.seen.branches.get(line) == Some(&[true; 2]);
        self.tracer.branch_lines().filter(|line| !went_both_ways(line)).sorted().dedup().collect()
    }

    fn axes(&self) -> Vec<(usize, &'a Axis)> {
        self.generator.axes.iter().enumerate().filter(|(_, axis)| axis.argument != Argument::Degree).collect()
    }

    fn allow(&mut self, axis: &Axis, cases: usize) {
        // Each value of a by-value argument costs a whole launch.
        self.budget = (if axis.by_value { cases / 64 } else { cases }) as isize;
    }

    /// Searches all of each argument, from `typical` and from the rarest paths of `survey`. Gives the cases on
    /// both sides of each boundary.
    pub fn everywhere(
        &mut self,
        typical: &Case,
        survey: &[Case],
        random: &mut Random,
        budget: usize,
    ) -> Result<Vec<Case>> {
        let traces = self.trace(survey)?;
        let mut bases = vec![*typical];
        if self.generator.axes.len() > 1 {
            bases.extend(self.rare_paths(survey, &traces));
        }
        let axes = self.axes();
        let share = budget / (bases.len() * axes.len()).max(1);
        let (mut sides, mut chosen) = (Vec::new(), typical.map(|bits| vec![bits]));
        for (base, &(index, axis)) in bases.iter().cartesian_product(&axes) {
            self.allow(axis, share);
            let grid = grid(axis, &self.tracer.constants(), self.budget as usize / 8, random);
            for (case, site) in self.along(base, index, &grid, random)? {
                sides.push(case);
                if site == Site::Choice && !chosen[index].contains(&case[index]) {
                    chosen[index].push(case[index]);
                }
            }
        }
        if axes.len() > 1 {
            // Conditions on several arguments can be joined with no branch between them to show the way.
            let mut corner = |_| chosen.each_ref().map(|values| values[random.below(values.len())]);
            let combinations = chosen.iter().map(Vec::len).product::<usize>();
            self.probes.extend((0..(8 * combinations).min(budget / 4)).map(&mut corner));
        }
        Ok(sides)
    }

    /// Finds the ends of the regions that `cases` are the first to lie in. Gives the cases on both sides of each.
    pub fn around_new_paths(
        &mut self,
        cases: &[Case],
        random: &mut Random,
        budget: usize,
    ) -> Result<Vec<Case>> {
        self.trace(cases)?;
        // The last to be reached lie deepest.
        let places = cases.iter().rev().take(MAX_BASES).cartesian_product(self.axes()).collect_vec();
        let mut sides = Vec::new();
        for &(base, (index, axis)) in &places {
            self.allow(axis, budget / places.len());
            let steps =
                (0..axis.format.precision().min(53)).step_by(3).flat_map(|bits| [1 << bits, -1 << bits]);
            let near = steps.chain([0]).map(|steps| axis.format.step(base[index], steps));
            sides.extend(
                self.along(base, index, &ranks(axis, near), random)?.into_iter().map(|(case, _)| case),
            );
        }
        Ok(sides)
    }

    /// Adds probes for the boundaries between the points of `grid`, and gives the cases on both sides of each.
    fn along(
        &mut self,
        base: &Case,
        index: usize,
        grid: &[u64],
        random: &mut Random,
    ) -> Result<Vec<(Case, Site)>> {
        let axis = &self.generator.axes[index];
        let found = self.boundaries(base, index, axis, grid, random)?;
        self.probes.extend(around(&found, axis, random).into_iter().map(|bits| with(*base, index, bits)));
        let side = |rank| with(*base, index, axis.format.unrank(rank));
        Ok(found.into_iter().flat_map(|(rank, site)| [(side(rank), site), (side(rank + 1), site)]).collect())
    }

    fn trace(&mut self, cases: &[Case]) -> Result<Vec<Trace>> {
        let tracer = self.tracer;
        let launches: Vec<Traced> =
            tracer.launches(cases).par_iter().map(|cases| tracer.launch(cases)).collect::<Result<_>>()?;
        launches.into_iter().for_each(|traced| self.seen.extend(traced));
        let traces = std::mem::take(&mut self.seen.traces);
        self.budget -=
            cases.len().max(std::mem::take(&mut self.seen.decisions) / DECISIONS_PER_CASE) as isize;
        if !self.tracer.sites.is_empty() && traces.iter().any(Trace::is_empty) {
            self.probes.extend(
                cases.iter().zip(&traces).filter(|(_, trace)| trace.is_empty()).map(|(case, _)| *case),
            );
            self.budget = -OVERDRAFT;
        }
        Ok(traces)
    }

    /// A few cases that together reach as many sites as they can.
    fn rare_paths(&self, cases: &[Case], traces: &[Trace]) -> Vec<Case> {
        let mut reached = FxHashSet::default();
        let mut bases = Vec::new();
        while bases.len() + 1 < MAX_BASES {
            let news = |trace: &Trace| {
                trace
                    .iter()
                    .positions(|&outcome| outcome != 0)
                    .filter(|site| !reached.contains(site))
                    .collect_vec()
            };
            let best = cases
                .iter()
                .zip(traces)
                .map(|(case, trace)| (case, news(trace)))
                .max_by_key(|(_, news)| news.len());
            let Some((case, news)) = best.filter(|(_, news)| !news.is_empty()) else { break };
            reached.extend(news);
            bases.push(*case);
        }
        bases
    }

    fn points(&mut self, base: &Case, index: usize, axis: &Axis, ranks: &[u64]) -> Result<Vec<Point>> {
        let cases = ranks.iter().map(|&rank| with(*base, index, axis.format.unrank(rank))).collect_vec();
        let traces = self.trace(&cases)?;
        Ok(ranks.iter().zip(traces).map(|(&rank, trace)| Point { rank, trace: Rc::new(trace) }).collect())
    }

    /// The boundaries along argument `index` from `base`, in order.
    fn boundaries(
        &mut self,
        base: &Case,
        index: usize,
        axis: &Axis,
        grid: &[u64],
        random: &mut Random,
    ) -> Result<Vec<Boundary>> {
        let points = self.points(base, index, axis, grid)?;
        let mut quotas = self.tracer.sites.iter().map(|&site| quota(site)).collect_vec();
        // A site with more flips than its quota spends it on a random few, not on the most negative.
        // Infinities and NaNs differ from their neighbours at nearly every site, and are tried anyway.
        let is_finite = |point: &Point| axis.format.is_finite(axis.format.unrank(point.rank));
        let pairs = points
            .into_iter()
            .filter(is_finite)
            .tuple_windows()
            .sorted_by_cached_key(|_: &(Point, Point)| random.word());
        let mut gaps =
            pairs.filter_map(|(low, high)| Gap::claim(low, high, &mut Vec::new(), &mut quotas)).collect_vec();
        let mut found = Vec::new();
        while !gaps.is_empty() {
            let is_choice = |gap: &Gap| gap.sites.iter().any(|&site| self.tracer.sites[site] == Site::Choice);
            let (closed, open): (Vec<Gap>, Vec<Gap>) = gaps.into_iter().partition(|gap| {
                gap.high.rank - gap.low.rank == 1
                    || self.budget <= if is_choice(gap) { -OVERDRAFT } else { 0 }
            });
            found.extend(
                closed
                    .iter()
                    .map(|gap| (gap.low.rank, if is_choice(gap) { Site::Choice } else { Site::Class })),
            );
            let ranks = open.iter().flat_map(Gap::cuts).collect_vec();
            let mut inner = self.points(base, index, axis, &ranks)?.into_iter();
            gaps = Vec::new();
            for mut gap in open {
                let points = [gap.low.clone()]
                    .into_iter()
                    .chain(inner.by_ref().take(gap.cuts().count()))
                    .chain([gap.high]);
                gaps.extend(
                    points
                        .tuple_windows()
                        .filter_map(|(low, high)| Gap::claim(low, high, &mut gap.sites, &mut quotas)),
                );
            }
        }
        Ok(found.into_iter().sorted_by_key(|(rank, _)| *rank).collect())
    }
}

impl Gap {
    /// The gap between two points, if a site flips there that is `inherited` or has quota left.
    fn claim(low: Point, high: Point, inherited: &mut Vec<usize>, quotas: &mut [u8]) -> Option<Gap> {
        let flips = low.trace.iter().zip(high.trace.iter()).positions(|(&a, &b)| a != b && a != 0 && b != 0);
        let claim = |site: &usize| match inherited.iter().position(|own| own == site) {
            Some(place) => inherited.swap_remove(place) == *site,
            None => quotas[*site].checked_sub(1).map(|left| quotas[*site] = left).is_some(),
        };
        let sites = flips.filter(claim).collect_vec();
        (!sites.is_empty()).then_some(Gap { low, high, sites })
    }

    fn cuts(&self) -> impl Iterator<Item = u64> + use<> {
        let (low, width) = (self.low.rank, self.high.rank - self.low.rank);
        (low..low + width).step_by(width.div_ceil(PARTS) as usize).skip(1)
    }
}

/// Ranks to start from: the constants that the kernel compares with, the landmarks, and `count` random ones.
fn grid(axis: &Axis, constants: &[f64], count: usize, random: &mut Random) -> Vec<u64> {
    let format = axis.format;
    let constants = constants.iter().flat_map(|&x| [x, -x]).map(|x| format.nearest(x));
    let drawn = (0..count).map(|_| axis.value(Draw::random(random), None));
    ranks(axis, constants.chain(axis.specials()).chain(axis.landmarks.iter().copied()).chain(drawn))
}

fn ranks(axis: &Axis, values: impl Iterator<Item = u64>) -> Vec<u64> {
    values.filter(|&bits| axis.admits(bits)).map(|bits| axis.format.rank(bits)).sorted().dedup().collect()
}

/// Inputs at each boundary, at growing distances from it, and spread over each region between choices.
fn around(boundaries: &[Boundary], axis: &Axis, random: &mut Random) -> Vec<u64> {
    let format = axis.format;
    let mut ranks = Vec::new();
    for &(rank, site) in boundaries {
        let stride = if site == Site::Choice { 1 + format.precision() as usize / 24 } else { 6 };
        let far = (2..format.precision().min(53))
            .step_by(stride)
            .map(|bits| (1 << bits) + random.below(1 << bits) as u64);
        for distance in [0, 1, 2].into_iter().chain(far) {
            ranks.extend([
                rank.saturating_sub(distance),
                rank.saturating_add(distance + 1).min(format.mask()),
            ]);
        }
    }
    let choices = boundaries.iter().filter(|(_, site)| *site == Site::Choice).map(|(rank, _)| *rank).dedup();
    for (low, high) in choices.tuple_windows() {
        ranks.extend((0..32).map(|_| Interval { first: low + 1, last: high }.pick(random.word())));
    }
    ranks.into_iter().map(|rank| format.unrank(rank)).collect()
}
