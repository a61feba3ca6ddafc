//! Finds where a function overflows, underflows, saturates, changes sign or leaves its domain.
//!
//! These depend on the format, and for an expression nobody has listed them, so the oracle is asked.

use std::convert::Infallible;

use rayon::prelude::*;

use super::axis::{Axis, with};
use crate::format::{Case, bisect, ldexp};
use crate::kernel::Kernel;
use crate::oracle::Argument;

/// Signs are compared only up to here, or an oscillating tail would be all thresholds.
const SIGN_REACH: f64 = 16.0;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Undecided,
    Nan,
    Infinite,
    Zero,
    Subnormal,
    One,
    Other { negative: bool },
}

/// The thresholds along argument `index`, with the others as in `base`.
pub fn find(kernel: &Kernel, base: &Case, index: usize, axis: &Axis) -> Vec<u64> {
    if axis.argument != Argument::Real {
        return Vec::new();
    }
    let (format, out) = (axis.format, kernel.output);
    let class = |rank: u64, signs_count: bool| {
        let args = kernel.args(&with(*base, index, format.unrank(rank)));
        match kernel.reference.truth(&args[..kernel.reference.arity()], out).map(|truth| truth.want) {
            Err(_) => Class::Undecided,
            Ok(want) if out.is_nan(want) => Class::Nan,
            Ok(want) if out.is_infinite(want) => Class::Infinite,
            Ok(want) if out.is_zero(want) => Class::Zero,
            Ok(want) if out.is_subnormal(want) => Class::Subnormal,
            Ok(want) if out.to_f64(want).abs() == 1.0 => Class::One,
            Ok(want) => Class::Other { negative: signs_count && out.is_negative(want) },
        }
    };
    let exponents = [-1074, -149, -24, -4, -2, -1, 0, 1, 2, 3, 4, 15, 127, 1023];
    let probes =
        exponents.into_iter().flat_map(|exponent| [1.1, -1.1].map(|x| format.nearest(ldexp(x, exponent))));
    let mut ranks: Vec<u64> =
        probes.filter(|&bits| format.is_finite(bits)).map(|bits| format.rank(bits)).collect();
    ranks
        .extend([format.max_finite(), format.max_finite() | format.sign_bit()].map(|bits| format.rank(bits)));
    ranks.sort_unstable();
    ranks.dedup();

    let thresholds_between = |ends: &[u64]| {
        let signs_count =
            ends.iter().all(|&rank| format.to_f64(format.unrank(rank)).abs() < 2.0 * SIGN_REACH);
        let (mut start, end, last_class) = (ends[0], ends[1], class(ends[1], signs_count));
        let mut found = Vec::new();
        // A result passes through at most a few classes on its way from normal to zero.
        while found.len() < 3 && class(start, signs_count) != last_class {
            let first_class = class(start, signs_count);
            let Ok(edge) =
                bisect(start, end, |rank| Ok::<_, Infallible>(class(rank, signs_count) == first_class));
            found.push(format.unrank(edge));
            start = edge + 1;
        }
        found
    };
    ranks.par_windows(2).flat_map(thresholds_between).collect()
}
