//! The worst result in each cell of a coarse grid over the first two arguments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::elementwise::subject::Sample;
use crate::format::{Format, ldexp};
use crate::judge::{HISTOGRAM_EDGES, histogram_bucket};

/// The powers of two that part the cells on each side of zero. They crowd where most functions change.
const EXPONENTS: [i32; 17] = [-64, -24, -12, -8, -4, -2, -1, 0, 1, 2, 3, 4, 6, 8, 12, 24, 64];

/// The cells on one side of zero.
const HALF: usize = EXPONENTS.len() + 1;

/// The level of a class error, above those of the histogram's buckets.
const CLASS_ERROR: usize = HISTOGRAM_EDGES.len() + 1;

/// The worst level of each cell that has a sample, by row and then column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeatMap(BTreeMap<usize, usize>);

impl HeatMap {
    /// The cells along each argument.
    pub const SIDE: usize = 2 * HALF;

    /// How [`HeatMap::rows`] writes each level: a histogram bucket's number, or a class error.
    pub const SYMBOLS: &[u8; CLASS_ERROR + 1] = b"0123456789!";

    /// The value at the low edge of a cell. Cell [`HeatMap::SIDE`] starts where the last one ends.
    pub fn edge(cell: usize) -> f64 {
        let size = match cell.abs_diff(HALF) {
            0 => 0.0,
            steps => EXPONENTS.get(steps - 1).map_or(f64::INFINITY, |&exponent| ldexp(1.0, exponent)),
        };
        if cell < HALF { -size } else { size }
    }

    fn cell(x: f64) -> usize {
        let steps = EXPONENTS.partition_point(|&exponent| ldexp(1.0, exponent) <= x.abs());
        if x.is_sign_negative() { HALF - 1 - steps } else { HALF + steps }
    }

    /// Marks a sample's cell. A kernel of one argument has no map, and a NaN no place on it.
    pub fn add(&mut self, inputs: &[Format], sample: &Sample) {
        let [x_format, y_format, ..] = inputs else { return };
        let (x, y) = (x_format.to_f64(sample.case[0]), y_format.to_f64(sample.case[1]));
        if !x.is_nan() && !y.is_nan() {
            let level = sample.measure.finite_ulp().map_or(CLASS_ERROR, histogram_bucket);
            self.raise(Self::cell(y) * Self::SIDE + Self::cell(x), level);
        }
    }

    fn raise(&mut self, place: usize, level: usize) {
        let worst = self.0.entry(place).or_default();
        *worst = level.max(*worst);
    }

    pub fn merge(&mut self, other: HeatMap) {
        other.0.into_iter().for_each(|(place, level)| self.raise(place, level));
    }

    /// One string for each cell of y, lowest first, with a symbol for each cell of x. `.` had no sample.
    pub fn rows(&self) -> Vec<String> {
        let symbol = |place| {
            self.0.get(&place).and_then(|&level| Self::SYMBOLS.get(level)).map_or('.', |&byte| byte.into())
        };
        let row = |y| (0..Self::SIDE).map(|x| symbol(y * Self::SIDE + x)).collect();
        if self.0.is_empty() { Vec::new() } else { (0..Self::SIDE).map(row).collect() }
    }
}
