//! Halves boxes until each one's limit is tight.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::cell::{Cell, binade_size, first_boxes, is_special};
use super::isolated;
use super::point::Point;
use super::sizes::{HEADROOM, Sizes, has_sign_change, round_up};
use crate::elementwise::generate::{Axis, Generator};
use crate::elementwise::limits::Limited;
use crate::elementwise::subject::Subject;
use crate::format::{Case, Interval, Random};
use crate::judge::Kind;

/// The boxes that are sampled for one kind of fault, which bounds the time and the size of the file.
const MAX_BOXES: usize = 2500;

/// The new inputs for each box. It also has about half of its parent's.
const SAMPLES: usize = 48;

/// A box is halved if one of this many slices along an argument is much better than its limit.
const SLICES: usize = 8;

/// How much better. With the headroom, nothing may become ten times as wrong as its neighbours were.
const MAX_SLACK: f64 = 3.0;

/// Rounding noise that uses this share of the bound in a sample passes the bound at some rare input.
const NEAR_THE_BOUND: f64 = 0.6;

/// Neighbouring boxes become one if their limits are within this factor.
const ALIKE: f64 = 1.3;

pub struct Survey<'a> {
    pub subject: &'a Subject,
    pub generator: &'a Generator,
    /// What searches have seen.
    pub points: &'a [Point],
    /// Whether those are all the inputs.
    pub is_complete: bool,
    pub kind: Kind,
    /// How often a map of this kind has proved too tight. Each time, margins grow and boxes stay larger.
    pub caution: u32,
}

impl Survey<'_> {
    pub fn boxes(&self) -> Result<Vec<Limited>> {
        let (axes, mut random) = (&self.generator.axes, Random::new(0, "survey"));
        let failing =
            self.points.iter().filter(|point| point.fault == Some(self.kind)).copied().collect_vec();
        let isolated = match self.kind == Kind::Ulp || self.is_complete {
            true => Vec::new(),
            false => isolated::find(self.subject, axes, &failing, &mut random)?,
        };
        let unsized_box = |(sides, worst)| Limited {
            kind: self.kind,
            sides,
            max_ulp: f64::INFINITY,
            max_abs: f64::INFINITY,
            worst: Some(worst),
        };
        let mut boxes =
            isolated::boxes(axes, &isolated, self.caution).into_iter().map(unsized_box).collect_vec();

        let isolated: HashSet<Case> = isolated.iter().map(|point| point.case).collect();
        let points =
            self.points.iter().filter(|point| !isolated.contains(&point.case)).copied().collect_vec();
        let mut level: Vec<Cell> =
            first_boxes(axes).into_par_iter().map(|sides| self.cell(sides, &points)).collect();
        let mut budget = if self.is_complete { usize::MAX } else { MAX_BOXES };
        while !level.is_empty() {
            // A box may be too small to hold any of its parent's points, so it is sampled before it is dropped.
            self.sample(&mut level, &mut random)?;
            budget = budget.saturating_sub(level.len());
            level.retain(|cell| self.needs_limit(cell));
            let mut ranked: Vec<_> = level.into_par_iter().map(|cell| (self.loosest(&cell), cell)).collect();
            ranked.sort_by(|a, b| {
                b.0.map_or(0.0, |(slack, _)| slack).total_cmp(&a.0.map_or(0.0, |(slack, _)| slack))
            });
            // Half of what is left is kept for the levels below.
            let halved = ranked.iter().take(budget / 4).take_while(|(loosest, _)| loosest.is_some()).count();
            boxes.extend(ranked.drain(halved..).map(|(_, cell)| self.limit(&cell)));
            let halves = |(loosest, cell): (Option<(f64, usize)>, Cell)| {
                cell.halves(loosest.expect("only loose boxes are left").1)
                    .map(|sides| self.cell(sides, &cell.points))
            };
            level = ranked.into_par_iter().flat_map_iter(halves).collect();
        }
        Ok(join(boxes, axes))
    }

    fn cell(&self, sides: Vec<Interval>, points: &[Point]) -> Cell {
        let axes = &self.generator.axes;
        let margin =
            if self.is_complete { 0.0 } else { axes.len() as f64 * 1.5f64.powi(self.caution as i32) / 8.0 };
        Cell::new(axes, sides, margin, points)
    }

    fn sample(&self, cells: &mut [Cell], random: &mut Random) -> Result<()> {
        if self.is_complete {
            return Ok(());
        }
        let cases =
            cells.iter().flat_map(|cell| cell.draw(&self.generator.axes, SAMPLES, random)).collect_vec();
        let trials = self.subject.trials(&cases)?;
        for (cell, cases, trials) in itertools::izip!(cells, cases.chunks(SAMPLES), trials.chunks(SAMPLES)) {
            let admitted = cases.iter().zip(trials).filter(|(case, _)| self.generator.admits(case));
            cell.points.extend(admitted.filter_map(|(case, trial)| Point::of(self.subject, case, trial)));
        }
        Ok(())
    }

    fn needs_limit(&self, cell: &Cell) -> bool {
        let may_fail_unseen = || {
            let is_near =
                |point: &Point| point.error.is_some_and(|error| error.ulp > NEAR_THE_BOUND * error.bound);
            cell.points.iter().any(is_near) || self.caution > 0 && has_sign_change(&cell.points)
        };
        cell.points.iter().any(|point| point.fault == Some(self.kind))
            || self.kind == Kind::Ulp && !self.is_complete && may_fail_unseen()
    }

    /// The argument along which the box's limit is loosest, and by how much, if that is worth halving it.
    fn loosest(&self, cell: &Cell) -> Option<(f64, usize)> {
        let axes = &self.generator.axes;
        // Several arguments have curved edges, and a box beside one needs enough points to be sure of its side.
        let enough: usize = if axes.len() == 1 || self.is_complete { 1 } else { 4 << self.caution };
        let failing = cell.points.iter().filter(|point| point.fault == Some(self.kind)).count();
        if failing < enough {
            return None;
        }
        let sizes = (self.kind == Kind::Ulp).then(|| Sizes::of(&cell.points, self.is_complete));
        let slack = |point: &Point| match sizes {
            Some(sizes) => point.error.map_or(f64::MAX, |error| sizes.slack(&error).min(f64::MAX)),
            None => {
                if point.fault == Some(self.kind) {
                    1.0
                } else {
                    f64::MAX
                }
            }
        };
        let is_broad = |(axis, side): (&Axis, &Interval)| side.count() > u128::from(binade_size(axis.format));
        let is_wide = axes.iter().zip(&cell.sides).filter(|&side| is_broad(side)).count() > 1;
        let along = |argument: usize| {
            let (format, side) = (axes[argument].format, cell.sides[argument]);
            let finest = (binade_size(format)
                >> if axes.len() == 1 { 9u32.saturating_sub(self.caution) } else { 2 })
            .max(1);
            if is_special(format, side) || side.count() <= u128::from(finest) {
                return None;
            }
            let mut least = [f64::INFINITY; SLICES];
            for point in &cell.points {
                if let Some(slice) = cell.slice_of(point, argument, SLICES) {
                    least[slice] = least[slice].min(slack(point));
                }
            }
            // A box that is loose only in one corner shows it along no argument, so loose points count too.
            let loose = cell.points.iter().filter(|point| {
                point.is_in(&cell.sides) && point.fault != Some(self.kind) && slack(point) > MAX_SLACK.powi(4)
            });
            let is_loose_inside = is_wide && loose.count() > cell.points.len() / SLICES;
            let worst = least.into_iter().filter(|slack| slack.is_finite()).fold(1.0, f64::max);
            let binades = side.count() as f64 / binade_size(format) as f64;
            (worst > MAX_SLACK || is_loose_inside)
                .then_some((worst.min(MAX_SLACK.powi(4)) * binades.min(4.0) + binades.ln_1p(), argument))
        };
        (0..axes.len()).filter_map(along).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn limit(&self, cell: &Cell) -> Limited {
        let size = |point: &&Point| point.error.map_or(0.0, |error| error.ulp);
        let failing =
            cell.points.iter().filter(|point| point.fault == Some(self.kind) && point.is_in(&cell.sides));
        let worst = failing.max_by(|a, b| size(a).total_cmp(&size(b))).map(|point| point.case);
        let [max_ulp, max_abs] = match self.kind {
            Kind::Ulp => {
                let Sizes { ulp, absolute } = Sizes::of(&cell.points, self.is_complete);
                [ulp, absolute].map(|size| round_up(size * HEADROOM * 1.25f64.powi(self.caution as i32)))
            }
            _ => [f64::INFINITY; 2],
        };
        Limited { kind: self.kind, sides: cell.sides.clone(), max_ulp, max_abs, worst }
    }
}

/// Joins boxes that lie side by side and have like limits.
#[allow(clippy::result_large_err, reason = "`coalesce` takes back the pair that does not join")]
fn join(boxes: Vec<Limited>, axes: &[Axis]) -> Vec<Limited> {
    // Each box keeps the least limits that went into it, so that a slow rise does not join into one.
    let mut boxes = boxes.into_iter().map(|own| ([own.max_ulp, own.max_abs], own)).collect_vec();
    for argument in (0..axes.len()).rev() {
        let others = |own: &Limited| [&own.sides[..argument], &own.sides[argument + 1..]].concat();
        boxes.sort_by_cached_key(|(_, own)| (others(own), own.sides[argument]));
        let join = |(low_least, low): ([f64; 2], Limited), (high_least, high): ([f64; 2], Limited)| {
            let least = [0, 1].map(|which| low_least[which].min(high_least[which]));
            let [max_ulp, max_abs] = [low.max_ulp.max(high.max_ulp), low.max_abs.max(high.max_abs)];
            let touches = low.sides[argument].last.checked_add(1) == Some(high.sides[argument].first)
                && Interval::numbers(axes[argument].format).contains(high.sides[argument].first);
            if !touches
                || others(&low) != others(&high)
                || max_ulp > ALIKE * least[0]
                || max_abs > ALIKE * least[1]
            {
                return Err(((low_least, low), (high_least, high)));
            }
            let mut sides = low.sides;
            sides[argument] = sides[argument].hull(high.sides[argument]);
            let worst =
                if high.max_ulp > low.max_ulp { high.worst.or(low.worst) } else { low.worst.or(high.worst) };
            Ok((least, Limited { sides, max_ulp, max_abs, worst, ..low }))
        };
        boxes = boxes.into_iter().coalesce(join).collect();
    }
    boxes.into_iter().map(|(_, own)| own).collect()
}
