//! A box of inputs in a survey, and its geometry.

use itertools::Itertools;

use super::point::Point;
use crate::elementwise::generate::Axis;
use crate::format::{Case, Format, Interval, Random, ldexp};
use crate::oracle::{Argument, MAX_DEGREE};

/// The powers of two, either way from 1, at which the first boxes meet, by the number of arguments.
/// They crowd where functions do their work, so that halving spends most of its budget there.
const FIRST_CUTS: [&[i32]; 3] = [&[0, 2, 4, 8, 16, 32, 64, 256], &[2, 8, 32], &[6]];

/// Each new value of an argument that goes by value costs a launch.
const VALUES_BY_VALUE: usize = 4;

pub struct Cell {
    pub sides: Vec<Interval>,
    /// What it is measured over: its sides and a margin.
    pub reach: Vec<Interval>,
    /// The points within its reach.
    pub points: Vec<Point>,
}

/// The runs of values that behave as one continuum: each sign's finite numbers, the zeros, each infinity, NaN.
pub fn continua(format: Format) -> Vec<Interval> {
    let numbers = Interval::numbers(format);
    let mut starts = vec![numbers.first];
    if format.is_signed_float() {
        starts.extend([format.rank(format.sign_bit()), format.rank(0) + 1]);
        starts.extend(format.infinity().into_iter().flat_map(|_| [numbers.first + 1, numbers.last]));
    }
    starts.extend((numbers.last < format.mask()).then(|| numbers.last + 1));
    cut(Interval::all(format), starts).into_iter().filter(|run| run.first >= numbers.first).collect()
}

pub fn continuum_of(format: Format, rank: u64) -> Interval {
    continua(format).into_iter().find(|run| run.contains(rank)).unwrap_or(Interval::point(rank))
}

/// The floats in a binade. Of integers, one counts as that.
pub fn binade_size(format: Format) -> u64 {
    if format.is_float() { 1 << (format.precision() - 1) } else { 1 }
}

/// Whether a side holds only zeros, an infinity or NaNs, which nothing tells apart.
pub fn is_special(format: Format, side: Interval) -> bool {
    let bits = format.unrank(side.last);
    format.is_signed_float() && (format.is_zero(bits) || !format.is_finite(bits))
}

/// `whole` in parts that begin at `starts`.
fn cut(whole: Interval, starts: impl IntoIterator<Item = u64>) -> Vec<Interval> {
    let starts = starts
        .into_iter()
        .filter(|&start| whole.contains(start))
        .chain([whole.first])
        .sorted()
        .dedup()
        .collect_vec();
    let ends = starts[1..].iter().map(|start| start - 1).chain([whole.last]);
    starts.iter().zip(ends).map(|(&first, last)| Interval { first, last }).collect()
}

/// The boxes that a survey starts from.
pub fn first_boxes(axes: &[Axis]) -> Vec<Vec<Interval>> {
    let sides = |axis: &Axis| {
        let format = axis.format;
        let sizes =
            FIRST_CUTS[axes.len() - 1].iter().flat_map(|&power| [ldexp(1.0, power), ldexp(1.0, -power)]);
        let values = sizes
            .flat_map(|size| [size, -size])
            .map(|x| format.nearest(x))
            .filter(|&bits| format.is_finite(bits) && !format.is_zero(bits));
        // A binade of negative floats ends at its power of two.
        let starts = values
            .map(|bits| format.rank(bits) + u64::from(format.is_float() && format.is_negative(bits)))
            .collect_vec();
        let whole = match axis.argument {
            Argument::Degree => {
                Interval { first: format.rank(0), last: format.rank(format.nearest(MAX_DEGREE.into())) }
            }
            _ => axis.range,
        };
        let parts = continua(format).into_iter().flat_map(|run| cut(run, starts.iter().copied()));
        let is_wanted = |part: &Interval| part.intersect(whole).is_some();
        parts
            .filter(is_wanted)
            .map(|part| if is_special(format, part) { part } else { part.intersect(whole).unwrap_or(part) })
            .collect_vec()
    };
    axes.iter().map(sides).multi_cartesian_product().collect()
}

impl Cell {
    /// `margin` is the share of each side that is added at both its ends.
    pub fn new(axes: &[Axis], sides: Vec<Interval>, margin: f64, points: &[Point]) -> Self {
        let widen = |(side, axis): (&Interval, &Axis)| {
            let (more, most) =
                ((side.count() as f64 * margin).ceil() as u64, continuum_of(axis.format, side.first));
            Interval {
                first: side.first.saturating_sub(more).max(most.first),
                last: side.last.saturating_add(more).min(most.last),
            }
        };
        let reach = sides.iter().zip(axes).map(widen).collect_vec();
        let points = points.iter().filter(|point| point.is_in(&reach)).copied().collect();
        Cell { sides, reach, points }
    }

    /// The two halves along an argument. They meet at the roundest value near the middle.
    pub fn halves(&self, argument: usize) -> [Vec<Interval>; 2] {
        let Interval { first, last } = self.sides[argument];
        let slack = (last - first) / 3;
        let (low, high) = (first + slack, last - slack);
        let start = high >> (low ^ high).ilog2() << (low ^ high).ilog2();
        [Interval { first, last: start - 1 }, Interval { first: start, last }].map(|half| {
            let mut sides = self.sides.clone();
            sides[argument] = half;
            sides
        })
    }

    /// Cases spread over the reach. Some lie on its faces and corners, where a fault that grows is worst.
    pub fn draw(&self, axes: &[Axis], count: usize, random: &mut Random) -> Vec<Case> {
        let mut cases = vec![Case::default(); count];
        for (argument, (axis, reach)) in axes.iter().zip(&self.reach).enumerate() {
            let format = axis.format;
            let mut value = |number: usize, is_near_an_end: bool| {
                let inside = reach.pick(random.word());
                let near = (inside - reach.first) >> 6;
                let rank = match (is_near_an_end, number >> argument & 1) {
                    (false, _) => inside,
                    (true, 0) => reach.first + near,
                    (true, _) => reach.last - near,
                };
                let bits = format.unrank(rank);
                if axis.argument == Argument::Degree {
                    format.nearest(format.to_f64(bits).round())
                } else {
                    bits
                }
            };
            let distinct = if axis.by_value { VALUES_BY_VALUE } else { count };
            let values = (0..distinct)
                .map(|number| {
                    value(if axis.by_value { number << argument } else { number }, number < distinct / 2)
                })
                .collect_vec();
            for (number, case) in cases.iter_mut().enumerate() {
                case[argument] = values[(if axis.by_value { number >> argument } else { number }) % distinct];
            }
        }
        cases
    }

    /// Which of `count` equal slices along an argument a point lies in, unless it is in the margin.
    pub fn slice_of(&self, point: &Point, argument: usize, count: usize) -> Option<usize> {
        let side = self.sides[argument];
        let offset = point.is_in(&self.sides).then(|| u128::from(point.ranks[argument] - side.first))?;
        Some((offset * count as u128 / side.count()) as usize)
    }
}
