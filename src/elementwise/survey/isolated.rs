//! Faults at inputs whose neighbours are sound, such as whole numbers or y = -x. No sampling of a box meets
//! them, so the few that a search found have to stand for all.

use anyhow::Result;
use itertools::Itertools;

use super::cell::{binade_size, continuum_of, is_special};
use super::point::Point;
use crate::elementwise::generate::Axis;
use crate::elementwise::subject::Subject;
use crate::format::{Case, Interval, Random};
use crate::oracle::Argument;

/// The failing points that are tested. The rest count as part of a whole region.
const MAX_TESTED: usize = 2048;

/// Neighbours lie up to this many floats away.
const NEAR: usize = 32;

/// Those of the `failing` points that no neighbour, in any direction, fails like.
pub fn find(subject: &Subject, axes: &[Axis], failing: &[Point], random: &mut Random) -> Result<Vec<Point>> {
    let tested = failing.iter().step_by(failing.len().div_ceil(MAX_TESTED).max(1)).collect_vec();
    let corners = 1 << axes.len();
    let neighbours = tested
        .iter()
        .cartesian_product(0..corners)
        .map(|(point, corner)| neighbour(axes, point, corner, random));
    let cases = neighbours.collect_vec();
    let trials = subject.trials(&cases)?;
    let faults = cases
        .iter()
        .zip(&trials)
        .map(|(case, trial)| Point::of(subject, case, trial).map(|point| point.fault))
        .collect_vec();
    let is_isolated = |(point, around): &(&&Point, &[Option<_>])| {
        around.iter().all(|fault| fault.is_some_and(|fault| fault != point.fault))
    };
    Ok(tested.iter().zip(faults.chunks(corners)).filter(is_isolated).map(|(point, _)| **point).collect())
}

fn neighbour(axes: &[Axis], point: &Point, corner: usize, random: &mut Random) -> Case {
    let mut case = point.case;
    for (argument, axis) in axes.iter().enumerate() {
        let (rank, most) = (point.ranks[argument], continuum_of(axis.format, point.ranks[argument]));
        if axis.format.is_float() && axis.argument != Argument::Degree && !is_special(axis.format, most) {
            // An argument that goes by value moves alike for all points, so that they still share launches.
            let steps = 1 + 2 * if axis.by_value { argument } else { random.below(NEAR / 2) } as u64;
            let moved = if corner >> argument & 1 == 0 {
                rank.saturating_sub(steps)
            } else {
                rank.saturating_add(steps)
            };
            case[argument] = axis.format.unrank(moved.clamp(most.first, most.last));
        }
    }
    case
}

/// A box around the isolated points of each combination of signs and special values. Along an argument in
/// which they are scattered it reaches further, and further yet the more `caution` there is.
pub fn boxes(axes: &[Axis], isolated: &[Point], caution: u32) -> Vec<(Vec<Interval>, Case)> {
    let continua = |point: &&Point| {
        axes.iter().zip(point.ranks).map(|(axis, rank)| continuum_of(axis.format, rank)).collect_vec()
    };
    let around = |(continua, points): (Vec<Interval>, Vec<&Point>)| {
        let side = |(argument, (axis, most)): (usize, (&Axis, Interval))| {
            let ranks = points.iter().map(|point| point.ranks[argument]);
            let (first, last) = ranks.minmax().into_option().expect("a group has a point");
            let is_scattered = last - first > NEAR as u64 || caution > 0;
            let more = if is_scattered {
                ((last - first) / 2).saturating_add(binade_size(axis.format)).saturating_mul(1 << caution)
            } else {
                0
            };
            match is_special(axis.format, most) {
                true => most,
                false => Interval {
                    first: first.saturating_sub(more).max(most.first),
                    last: last.saturating_add(more).min(most.last),
                },
            }
        };
        (axes.iter().zip(continua).enumerate().map(side).collect(), points[0].case)
    };
    isolated
        .iter()
        .into_group_map_by(continua)
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0))
        .map(around)
        .collect()
}
