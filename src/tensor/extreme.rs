//! In what way a case's values are extreme. It follows from the values alone, however they were found.

use serde::Deserialize;

use super::array::Array;

/// Rows whose largest value is outside 1/ORDINARY to ORDINARY are tiny or large.
const ORDINARY: f64 = 64.0;

/// A row has an offset if its values differ by less than their size over this.
const OFFSET: f64 = 4.0;

/// A case has the last of these that any of its rows has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Extreme {
    Ordinary,
    Offset,
    Tiny,
    Large,
    /// It holds -inf.
    Masked,
    /// It holds NaN or +inf.
    Special,
}

impl Extreme {
    pub fn of(inputs: &[Array]) -> Extreme {
        let rows = inputs.iter().filter(|array| array.format.is_float()).flat_map(|array| {
            let starts =
                array.shape.last().into_iter().flat_map(|&width| {
                    (0..array.len()).step_by(width).map(move |start| start..start + width)
                });
            starts.map(|row| Extreme::of_row(row.map(|index| array.to_f64(index))))
        });
        rows.max().unwrap_or(Extreme::Ordinary)
    }

    fn of_row(values: impl ExactSizeIterator<Item = f64>) -> Extreme {
        let is_single = values.len() == 1;
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for value in values {
            if value.is_nan() || value == f64::INFINITY {
                return Extreme::Special;
            }
            (low, high) = (low.min(value), high.max(value));
        }
        match low.abs().max(high.abs()) {
            f64::INFINITY => Extreme::Masked,
            size if size > ORDINARY => Extreme::Large,
            size if size > 0.0 && size < 1.0 / ORDINARY => Extreme::Tiny,
            size if high - low < size / OFFSET && !is_single => Extreme::Offset,
            _ => Extreme::Ordinary,
        }
    }
}

impl std::fmt::Display for Extreme {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
