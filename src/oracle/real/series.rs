//! Sums whose terms follow `t[k] = t[k-1] * z * p / q`, where `(p, q) = ratio(k)` for k = 1, 2, ...
//!
//! The terms are added as plain floats at one end of `z`, which takes half the work of intervals, and a bound
//! on all errors is added afterwards. A `p` of zero ends the series.

use rug::float::Round;

use super::bound::{BEYOND, Bound};
use super::enclosure::Real;
use super::short::Short;

/// Enough for every series at every precision that is tried, and few enough for ratios to fit in 64 bits.
const MAX_TERMS: i64 = 4096;

/// Within 2^±this, no term can leave MPFR's range.
pub const MAX_EXPONENT: i32 = 1 << 16;

/// What bounds the terms that are left out.
#[derive(Clone, Copy)]
enum Remainder {
    /// After two terms in a row that are at most half of the one before, all are.
    Geometric,
    /// They come to at most 2^`slack` times the first of them, wherever the sum stops.
    Asymptotic { slack: i32 },
}

/// The sum of all terms after the first.
struct Tail {
    sum: Bound,
    /// The error is at most 2 to this power; `None` if there is none.
    error: Option<i32>,
}

/// The sum of a series that starts with 1. Either |ratio(k + 2)| <= |ratio(k)| for all k, or no term is more
/// than half of the one before.
#[inline]
pub fn convergent(z: &Real, ratio: impl Fn(i64) -> (i64, i64)) -> Real {
    sum(&z.like(1.0), z, ratio, Remainder::Geometric)
}

/// As [`convergent`], but starting with `first`. A finite sum is exact if its terms fit in the precision.
pub fn starting_with(first: &Real, z: &Real, ratio: impl Fn(i64) -> (i64, i64)) -> Real {
    if first.is_exact() { sum(first, z, ratio, Remainder::Geometric) } else { first * convergent(z, ratio) }
}

/// The value of an expansion that starts with 1, and errs by at most 2^`slack` times the first term left out.
pub fn asymptotic(z: &Real, slack: i32, ratio: impl Fn(i64) -> (i64, i64)) -> Real {
    sum(&z.like(1.0), z, ratio, Remainder::Asymptotic { slack })
}

/// The two sums in Bessel functions of the second kind, for an order n of 0 or 1: that of
/// t[k] = z^k / (k! (k+n)!), and that of t[k] * (H[k] + H[k+n] - H[n]), where H are the harmonic numbers.
pub fn with_harmonic_weights(z: &Real, order: i64) -> (Real, Real) {
    if z.exponent() < -MAX_EXPONENT {
        return (z.like(1.0).widened(z.exponent()), z.like(0.0).widened(z.exponent() + 2));
    }
    let bits = z.effort.bits();
    let (mut weight, mut weighted) = (Bound::from(0.0), Bound::from(0.0));
    let weigh = |k: i64, term: &Bound| {
        let [above, below] = [2 * k + order, k * (k + order)].map(|n| Bound::Short(Short::from_integer(n)));
        weight.accumulate(&above.divide(&below, bits, Round::Zero).0, bits);
        weighted.accumulate(&term.multiply(&weight, bits, Round::Zero).0, bits);
    };
    let Some(tail) = tail(&1.0.into(), z, |k| (1, k * (k + order)), Remainder::Geometric, weigh) else {
        return (z.undecided(), z.undecided());
    };
    // Weights stay under 2^5, and their own rounding errors are no more than those of the terms.
    let error = tail.error.unwrap_or(BEYOND);
    (Real::exact(tail.sum, z.effort).widened(error) + 1.0, Real::exact(weighted, z.effort).widened(error + 7))
}

#[inline]
fn sum(first: &Real, z: &Real, ratio: impl Fn(i64) -> (i64, i64), remainder: Remainder) -> Real {
    if z.is_nan() {
        return z.nan();
    }
    let (p, q) = ratio(1);
    if z.is_zero() || p == 0 {
        return first.clone();
    }
    if z.exponent() < -MAX_EXPONENT {
        return first + first * z * (z.like(p as f64) / q as f64 * z.like(1.0).widened(-40));
    }
    match tail(&first.lo, z, ratio, remainder, |_, _| {}) {
        Some(Tail { sum, error: Some(error) }) => first + Real::exact(sum, z.effort).widened(error),
        Some(Tail { sum, error: None }) => first + Real::exact(sum, z.effort),
        None => z.undecided(),
    }
}

/// Adds up the terms after `first`, and shows each to `visit`. The error is small next to the largest of
/// them, however tiny that is, so the side of `first` on which the total lies is not lost.
#[inline]
fn tail(
    first: &Bound,
    z: &Real,
    ratio: impl Fn(i64) -> (i64, i64),
    remainder: Remainder,
    mut visit: impl FnMut(i64, &Bound),
) -> Option<Tail> {
    if z.exponent() > MAX_EXPONENT {
        return None;
    }
    let (bits, point) = (z.effort.bits(), z.outer_end());
    let (mut term, mut sum) = (first.clone(), Bound::from(0.0));
    let (mut exact, mut largest, mut halvings) = (z.is_exact(), -BEYOND, 0);
    for k in 1..=MAX_TERMS {
        let (p, q) = ratio(k);
        let left_out = if p == 0 {
            None
        } else {
            let before = term.exponent();
            exact &= term.advance(point, (p, q), bits);
            let size = term.exponent();
            halvings = if size <= before - 2 { halvings + 1 } else { 0 };
            let negligible = largest.max(first.exponent()) - z.precision() as i32 - 4;
            match remainder {
                Remainder::Geometric if halvings >= 2 && size < negligible => Some(size + 2),
                Remainder::Asymptotic { slack } if k > 1 && (size + slack < negligible || size > before) => {
                    Some(size + slack + 1)
                }
                _ => {
                    largest = largest.max(size);
                    exact &= sum.accumulate(&term, bits);
                    visit(k, &term);
                    continue;
                }
            }
        };
        // Term j is off by 3j roundings and by j times the relative width of z. With the additions, the k
        // terms err by less than 2 k^2 (width + 4 roundings) times the largest.
        let relative = (z.width_exponent() - z.exponent() + 1).max(3 - bits as i32);
        let rounding = largest + 2 * (k.ilog2() as i32 + 1) + relative + 2;
        let error = left_out.map(|left_out| left_out.max(rounding) + 1);
        return Some(Tail { sum, error: error.or((!exact).then_some(rounding)) });
    }
    None
}
