//! The floats of each binade that are nearest to evenly spaced points, such as the multiples of pi.
//!
//! In one binade the floats are m 2^e. The pairs of m and its distance from a point form a lattice, and a reduced
//! basis leads straight to the nearest ones: far nearer, in f64, than any sampling comes.

use itertools::Itertools;
use rug::Float;

use crate::format::{Format, ldexp};

/// Distances are in units of 2^-this of the spacing. That leaves 60 good bits after a multiplication by m.
const UNIT_BITS: i32 = 116;

/// How many steps of each basis vector to look around the nearest point.
const REACH: i128 = 2;

/// The bits of a slope that serve the largest f64.
pub const PRECISION: u32 = 1024 + 64 + UNIT_BITS as u32;

/// A change of m, and the change of the distance that goes with it.
type Vector = [i128; 2];

/// In each binade, up to `count` positive values x of `format` at which `slope` x + `offset` is nearest to an
/// integer. Binades that are far shorter than the spacing, or in which every x is alike, give none.
pub fn nearest(format: Format, slope: &Float, offset: &Float, count: usize) -> Vec<u64> {
    let largest = format.to_f64(format.max_finite());
    let first = slope.get_exp().map_or(i32::MAX, |exponent| (-exponent - 3).max(format.min_exponent()));
    let binades = (first..1024).take_while(|&binade| ldexp(1.0, binade) <= largest);
    let of_binade = |binade: i32| {
        let spacing = format.ulp_exponent(binade);
        let least = 1i128 << (binade - spacing);
        let step = fraction(&(slope.clone() << spacing));
        let found = if step == 0 { Vec::new() } else { nearest_multiples(step, fraction(offset), least) };
        found.into_iter().take(count).map(move |m| format.round(&(Float::with_val(64, m) << spacing)))
    };
    binades.flat_map(of_binade).collect()
}

/// What is left of `x` without its nearest integer.
fn fraction(x: &Float) -> i128 {
    let rest = Float::with_val(PRECISION, x - x.clone().round()) << UNIT_BITS;
    rest.to_integer().and_then(|units| units.to_i128()).unwrap_or(0)
}

/// The m from `least` to twice that for which m `step` + `offset` is nearest to a whole unit, nearest first.
fn nearest_multiples(step: i128, offset: i128, least: i128) -> Vec<i128> {
    // At these scales the binade is 1 long, and one of its points is expected within 1 of a whole unit.
    let scales = [1.0 / least as f64, ldexp(least as f64, -UNIT_BITS)];
    let dot = |a: Vector, b: Vector| {
        (0..2).map(|axis| a[axis] as f64 * scales[axis] * (b[axis] as f64 * scales[axis])).sum::<f64>()
    };
    let cross = |a: Vector, b: Vector| a[0] as f64 * b[1] as f64 - a[1] as f64 * b[0] as f64;
    let plus = |a: Vector, times: i128, b: Vector| {
        [0, 1].map(|axis| a[axis].wrapping_add(b[axis].wrapping_mul(times)))
    };
    let shortened = |a: Vector, by: Vector| plus(a, -(dot(a, by) / dot(by, by)).round() as i128, by);

    // Lagrange's reduction. The quotients are rounded in f64, so a large one takes several turns.
    let (mut short, mut long) = ([1, step], [0, 1 << UNIT_BITS]);
    loop {
        if dot(long, long) < dot(short, short) {
            (short, long) = (long, short);
        }
        let shorter = shortened(long, short);
        if dot(shorter, shorter) >= dot(long, long) {
            break;
        }
        long = shorter;
    }

    // Babai's rounding, from the middle of the binade.
    let middle = least + least / 2;
    let distance = offset.wrapping_add(step.wrapping_mul(middle)) << (128 - UNIT_BITS) >> (128 - UNIT_BITS);
    let mut point = [0, distance];
    for _ in 0..3 {
        point =
            shortened(plus(point, -(cross(short, point) / cross(short, long)).round() as i128, long), short);
    }
    // In a skewed lattice a line's nearest point may lie many short steps away, at an end of the binade.
    let nearest_on_line = |from: Vector| {
        let ends = [least, 2 * least - 1].map(|m| ((m - middle) as f64 - from[0] as f64) / short[0] as f64);
        let steps = (-(from[1] as f64) / short[1] as f64).max(ends[0].min(ends[1])).min(ends[0].max(ends[1]));
        plus(from, steps.round() as i128, short)
    };
    let around = (-REACH..=REACH).cartesian_product(-REACH..=REACH);
    let points = around.map(|(shorts, longs)| plus(nearest_on_line(plus(point, longs, long)), shorts, short));
    let inside = points.filter(|[m, _]| (least - middle..2 * least - middle).contains(m));
    inside.sorted_by_key(|[_, distance]| distance.unsigned_abs()).map(|[m, _]| middle + m).collect()
}

#[cfg(test)]
mod tests {
    use rug::float::Constant;

    use super::*;

    fn over_pi(numerator: u32) -> Float {
        numerator / Float::with_val(PRECISION, Constant::Pi)
    }

    #[test]
    fn the_known_hardest_arguments_of_a_reduction_are_found() {
        // Muller, "Elementary Functions", table 11.2: the floats nearest to a multiple of pi/2.
        let hardest =
            [(Format::F32, ldexp(16_367_173.0, 72)), (Format::F64, ldexp(6_381_956_970_095_103.0, 797))];
        for (format, x) in hardest {
            assert!(nearest(format, &over_pi(2), &Float::new(2), 1).contains(&format.nearest(x)), "{format}");
        }
    }

    #[test]
    fn it_agrees_with_trying_every_value() {
        for (format, offset) in
            [Format::F16, Format::Bf16, Format::I16].into_iter().cartesian_product([0.0, 0.5, 0.3])
        {
            let distance = |bits: &u64| fraction(&(over_pi(1) * format.to_float(*bits) + offset)).abs();
            let found = nearest(format, &over_pi(1), &Float::with_val(53, offset), 1);
            let binades =
                (format.nearest(8.0)..=format.max_finite()).into_group_map_by(|&bits| format.binade(bits));
            let best = binades.values().filter_map(|values| values.iter().copied().min_by_key(distance));
            let missed = best.filter(|bits| !found.contains(bits)).count();
            assert_eq!(missed, 0, "{format} {offset}");
        }
    }
}
