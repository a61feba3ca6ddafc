//! A program's steps on many enclosures at once, in loops with no branches. They give the same bits as the
//! general operations, provided that every operand is [ordinary](are_ordinary).

use super::piece::{NARROW, Piece, locate};
use crate::format::Format;
use crate::judge::{Enclosure, power_of_two};

/// Products and quotients of sizes up to this, and down to its reciprocal, stay clear of underflow and overflow.
const MOST: f64 = power_of_two(440);

/// The polynomials that advance together, enough to hide the latency of each multiply-add.
const LANES: usize = 16;

/// Whether each enclosure has one sign, and ends of moderate size.
#[inline(always)]
pub fn are_ordinary(values: &[Enclosure]) -> bool {
    let is_moderate = |x: f64| (x.abs() > 1.0 / MOST) & (x.abs() < MOST);
    let mut all = true;
    for value in values {
        all &= is_moderate(value.low) & is_moderate(value.high) & value.has_one_sign();
    }
    all
}

/// Sets each result from the operands in its lane.
#[inline(always)]
pub fn each(
    results: &mut [Enclosure],
    [a, b]: [&[Enclosure]; 2],
    operation: impl Fn(Enclosure, Enclosure) -> Enclosure,
) {
    for ((result, &a), &b) in results.iter_mut().zip(a).zip(b) {
        *result = operation(a, b);
    }
}

#[inline(always)]
fn pick(condition: bool, then: f64, otherwise: f64) -> f64 {
    if condition { then } else { otherwise }
}

#[inline(always)]
pub fn size(a: Enclosure) -> Enclosure {
    with_sign(a, a.low < 0.0)
}

#[inline(always)]
fn with_sign(a: Enclosure, negate: bool) -> Enclosure {
    Enclosure { low: pick(negate, -a.high, a.low), high: pick(negate, -a.low, a.high) }
}

#[inline(always)]
fn rounded(low: f64, high: f64, is_exact: bool) -> Enclosure {
    let slack = pick(is_exact, 0.0, f64::EPSILON);
    Enclosure { low: low * (1.0 - slack), high: high * (1.0 + slack) }
}

#[inline(always)]
pub fn times(a: Enclosure, b: Enclosure) -> Enclosure {
    let (is_negative, a, b) = ((a.low < 0.0) != (b.low < 0.0), size(a), size(b));
    let low = a.low * b.low;
    with_sign(
        rounded(low, a.high * b.high, a.is_point() & b.is_point() & (a.low.mul_add(b.low, -low) == 0.0)),
        is_negative,
    )
}

#[inline(always)]
pub fn over(a: Enclosure, b: Enclosure) -> Enclosure {
    let (is_negative, a, b) = ((a.low < 0.0) != (b.low < 0.0), size(a), size(b));
    let low = a.low / b.high;
    with_sign(
        rounded(low, a.high / b.low, a.is_point() & b.is_point() & (low.mul_add(b.low, -a.low) == 0.0)),
        is_negative,
    )
}

/// Both ends of the root of a negative number are NaN, as they should be.
#[inline(always)]
pub fn root(a: Enclosure) -> Enclosure {
    let low = a.low.sqrt();
    rounded(low, a.high.sqrt(), a.is_point() & (low.mul_add(low, -a.low) == 0.0))
}

/// Evaluates a curve, if the operands are narrow and all lie in one polynomial piece.
#[inline(always)]
pub fn curve(curve: &[Piece], operands: &[Enclosure], results: &mut [Enclosure]) -> bool {
    let rank = |x: f64| Format::F64.rank(x.to_bits());
    let place = locate(curve, rank(operands[0].low));
    let (piece, end) = (&curve[place], curve.get(place + 1).map_or(u64::MAX, |next| next.first));
    let mut fits = piece.terms > 0 && operands.len().is_multiple_of(LANES) && are_ordinary(&[piece.range]);
    for operand in operands {
        let (low, high) = (rank(operand.low), rank(operand.high));
        fits &= (low >= piece.first) & (high < end) & (high.wrapping_sub(low) <= NARROW);
    }
    if !fits {
        return false;
    }
    let clamp =
        |x: f64| pick(x < piece.range.low, piece.range.low, pick(x > piece.range.high, piece.range.high, x));
    for (results, operands) in
        results.as_chunks_mut::<LANES>().0.iter_mut().zip(operands.as_chunks::<LANES>().0)
    {
        let (mut variables, mut sums) = ([[0.0; LANES]; 2], [[0.0; LANES]; 2]);
        for lane in 0..LANES {
            variables[0][lane] = piece.variable(operands[lane].low);
            variables[1][lane] = piece.variable(operands[lane].high);
        }
        for &coefficient in piece.coefficients[..piece.terms as usize].iter().rev() {
            for (sum, variable) in sums.as_flattened_mut().iter_mut().zip(variables.as_flattened()) {
                *sum = variable.mul_add(*sum, coefficient);
            }
        }
        for lane in 0..LANES {
            let (a, b) = (sums[0][lane], sums[1][lane]);
            let (least, most) = (pick(a < b, a, b), pick(a < b, b, a));
            let (low, high) = (least - least.abs() * piece.tolerance, most + most.abs() * piece.tolerance);
            results[lane] = Enclosure { low: clamp(low), high: clamp(high) };
        }
    }
    true
}
