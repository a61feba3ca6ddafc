//! Finds the integer coefficients that reproduce every recorded output of a table.

use std::ops::Range;

use anyhow::{Context, Result};
use itertools::iproduct;
use ulpscope::ptx::hardware::interpolator::{LOW_BITS, truncated_square};

/// Least squares lands this near to the true `c1` and `c2`.
const SEARCH_RADIUS: i64 = 2;

/// One recorded output: at `position`, the interpolator's sum lay within `sum`.
pub struct Sample {
    pub position: u32,
    pub sum: Range<i64>,
}

pub struct Fit {
    pub bias: i64,
    /// `c0`, `c1` and `c2` of each segment.
    pub segments: Vec<[i64; 3]>,
}

struct Point {
    offset: i64,
    square: i64,
    sum: Range<i64>,
}

/// Coefficients that fit a segment with any constant term within `constant`.
struct Solution {
    constant: Range<i64>,
    c1: i64,
    c2: i64,
}

impl Solution {
    fn c0(&self, bias: i64) -> Option<i64> {
        let c0 = (self.constant.end - 1 - bias) >> LOW_BITS;
        self.constant.contains(&((c0 << LOW_BITS) + bias)).then_some(c0)
    }
}

pub fn fit(mut samples: Vec<Sample>, offset_bits: u32) -> Result<Fit> {
    samples.sort_by_key(|sample| sample.position);
    let solutions = samples
        .chunk_by(|a, b| a.position >> offset_bits == b.position >> offset_bits)
        .enumerate()
        .map(|(index, samples)| {
            solve(samples, offset_bits).with_context(|| format!("no quadratic fits segment {index}"))
        })
        .collect::<Result<Vec<_>>>()?;

    let with_bias = |bias| {
        let segments = solutions.iter().map(|solution| Some([solution.c0(bias)?, solution.c1, solution.c2]));
        Some(Fit { bias, segments: segments.collect::<Option<_>>()? })
    };
    (0..1 << LOW_BITS).find_map(with_bias).context("no one bias suits all segments")
}

fn solve(samples: &[Sample], offset_bits: u32) -> Option<Solution> {
    let to_point = |sample: &Sample| {
        let offset = sample.position & ((1 << offset_bits) - 1);
        let square = truncated_square(offset, offset_bits);
        Point { offset: offset.into(), square: square.into(), sum: sample.sum.clone() }
    };
    let points: Vec<Point> = samples.iter().map(to_point).collect();
    let near = |estimate: f64| {
        let nearest = estimate.round() as i64;
        nearest - SEARCH_RADIUS..=nearest + SEARCH_RADIUS
    };
    let (c1, c2) = least_squares(&points);
    iproduct!(near(c1), near(c2)).find_map(|(c1, c2)| {
        let constant = points.iter().try_fold(i64::MIN..i64::MAX, |constant, point| {
            let terms = c1 * point.offset + c2 * point.square;
            let rest = constant.start.max(point.sum.start - terms)..constant.end.min(point.sum.end - terms);
            (!rest.is_empty()).then_some(rest)
        })?;
        Some(Solution { constant, c1, c2 })
    })
}

/// The real `c1` and `c2` that best fit the middles of the points' ranges.
fn least_squares(points: &[Point]) -> (f64, f64) {
    let centred = |value: fn(&Point) -> f64| -> Vec<f64> {
        let mean = points.iter().map(value).sum::<f64>() / points.len() as f64;
        points.iter().map(|point| value(point) - mean).collect()
    };
    let offsets = centred(|point| point.offset as f64);
    let squares = centred(|point| point.square as f64);
    let sums = centred(|point| (point.sum.start + point.sum.end) as f64 / 2.0);

    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (linear, mixed, quadratic) =
        (dot(&offsets, &offsets), dot(&offsets, &squares), dot(&squares, &squares));
    let (along_offsets, along_squares) = (dot(&offsets, &sums), dot(&squares, &sums));
    let determinant = linear * quadratic - mixed * mixed;
    (
        (along_offsets * quadratic - along_squares * mixed) / determinant,
        (along_squares * linear - along_offsets * mixed) / determinant,
    )
}
