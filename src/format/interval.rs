//! Runs of consecutive values of one format.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::layout::Format;

/// The last rank that `holds` on the way from `inside`, where it does, to `outside`, where it does not.
pub fn bisect<E>(
    mut inside: u64,
    mut outside: u64,
    mut holds: impl FnMut(u64) -> Result<bool, E>,
) -> Result<u64, E> {
    while inside.abs_diff(outside) > 1 {
        let middle = inside.midpoint(outside);
        *(if holds(middle)? { &mut inside } else { &mut outside }) = middle;
    }
    Ok(inside)
}

/// The values whose [ranks](Format::rank) are `first..=last`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interval {
    pub first: u64,
    pub last: u64,
}

impl Interval {
    /// Every bit pattern, NaNs included.
    pub fn all(format: Format) -> Self {
        Interval { first: 0, last: format.mask() }
    }

    /// Every value but the NaNs.
    pub fn numbers(format: Format) -> Self {
        let [first, last] = format.end_ranks();
        Interval { first, last }
    }

    pub fn point(rank: u64) -> Self {
        Interval { first: rank, last: rank }
    }

    /// Reads `LO..HI`, both ends included. An end rounds to the format as any value does, one left out is
    /// infinite, and a zero at either end takes in both zeros.
    pub fn parse(format: Format, text: &str) -> Result<Self> {
        let (low, high) = text.split_once("..").with_context(|| format!("`{text}` is not a range LO..HI"))?;
        let numbers = Interval::numbers(format);
        let end = |text: &str, open: u64, zero: u64| -> Result<u64> {
            if text.trim().is_empty() {
                return Ok(open);
            }
            let bits = format.parse_range_end(text)?;
            ensure!(!format.is_nan(bits), "a range cannot end at NaN");
            Ok(format.rank(if format.is_float() && format.is_zero(bits) { zero } else { bits }))
        };
        let first = end(low, numbers.first, format.sign_bit())?;
        let last = end(high.strip_prefix('=').unwrap_or(high), numbers.last, 0)?;
        ensure!(first <= last, "the range `{text}` is empty: its low end is above its high end");
        Ok(Interval { first, last })
    }

    /// The range as [`Interval::parse`] reads it.
    pub fn text(self, format: Format) -> String {
        let [low, high] = [self.first, self.last].map(|rank| format.decimal(format.unrank(rank)));
        format!("{low}..{high}")
    }

    pub fn count(self) -> u128 {
        u128::from(self.last - self.first) + 1
    }

    #[inline]
    pub fn contains(self, rank: u64) -> bool {
        (self.first..=self.last).contains(&rank)
    }

    /// One of the ranks, spread evenly as `choice` varies.
    pub fn pick(self, choice: u64) -> u64 {
        self.first + (u128::from(choice) % self.count()) as u64
    }

    pub fn intersect(self, other: Interval) -> Option<Interval> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Interval { first, last })
    }

    /// The same ranks as the fewest intervals, in order.
    pub fn join(intervals: impl IntoIterator<Item = Interval>) -> Vec<Interval> {
        let join = |low: Interval, high: Interval| match high.first <= low.last.saturating_add(1) {
            true => Ok(low.hull(high)),
            false => Err((low, high)),
        };
        intervals.into_iter().sorted().coalesce(join).collect()
    }

    /// The smallest interval that holds both.
    pub fn hull(self, other: Interval) -> Interval {
        Interval { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}
