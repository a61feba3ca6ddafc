//! The error function and the normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, SQRT_2};

use super::function::Function;
use crate::oracle::real::{Constant, PI, Real, series};

/// Where Cephes, fdlibm and CUDA change method, and where erf reaches 1 in f32 and f64.
const ERF: &[f64] = &[0.0, 0.5, 0.843_75, 1.0, 1.25, 2.0, 1.0 / 0.35, 3.919_205_9, 4.0, 5.921_587_2, 8.0];

/// Those of `ERF` carried over, and where 1 + erf has cancelled entirely in f32 and f64.
const NDTR: &[f64] = &[0.0, FRAC_1_SQRT_2, 1.0, SQRT_2, 3.0, 5.419_983, 6.0, 8.292_361, 8.0 * SQRT_2, 20.0];

pub const FUNCTIONS: &[Function] = &[
    Function::unary("ndtr", "The normal distribution function", ndtr)
        .mirrored_marks(NDTR)
        .slopes(&["exp(-x^2 / 2) / sqrt(2 * pi)"]),
    Function::unary("log_ndtr", "ln ndtr(x)", log_ndtr)
        .mirrored_marks(NDTR)
        .slopes(&["where(x < 0, sqrt(2 / pi) / erfcx(-x / sqrt(2)), ndtr'(x) / ndtr(x))"]),
    Function::unary("erf", "The error function", erf)
        .mirrored_marks(ERF)
        .slopes(&["2 / sqrt(pi) * exp(-x^2)"]),
    Function::unary("erfc", "1 - erf(x)", |x| erfc(x, &x.square())).mirrored_marks(ERF).slopes(&["-erf'(x)"]),
    Function::unary("erfcx", "e^(x^2) erfc(x)", erfcx)
        .mirrored_marks(&[0.0, 0.5, 1.0, 4.0, 6.1, 10.0, 26.7, 50.0, 5e7])
        .slopes(&["where(x == inf, 0, 2 * x * erfcx(x) - 2 / sqrt(pi))"]),
];

pub static TWO_OVER_ROOT_PI: Constant = Constant::new(|one| 2.0 / PI.like(one).sqrt());
pub static ROOT_HALF: Constant = Constant::new(|one| one.like(0.5).sqrt());

/// Whether x^2 is large enough for the continued fraction to beat the series.
pub fn is_far(square: &Real) -> bool {
    square.estimate() > f64::from(square.precision()) / 7.0
}

/// `square` with the bits that are lost when erf is taken from 1.
pub fn before_cancelling(square: &Real) -> Real {
    square.sharper(square.estimate() * LOG2_E)
}

/// e^(x^2) erf(x), by a series of positive terms (DLMF 7.6.2).
pub fn scaled_erf(x: &Real, square: &Real) -> Real {
    TWO_OVER_ROOT_PI.like(square) * x * series::convergent(square, |k| (2, 2 * k + 1))
}

/// erfcx of a positive x, by Laplace's continued fraction (DLMF 7.9.1). Whatever its tail, it exceeds x.
pub fn continued_fraction(x: &Real) -> Real {
    if !(*x > 0.0) || x.is_infinite() {
        return if *x > 0.0 { x.like(0.0) } else { x.undecided() };
    }
    // Step k narrows the enclosure by a factor of (root - x) / (root + x).
    let size = x.estimate();
    let (mut steps, mut width, mut bits) = (0.0, 1.0, 0);
    while bits < x.precision() && steps < 1e4 {
        steps += 1.0;
        width *= 2.0 * steps / (size + (size * size + 2.0 * steps).sqrt()).powi(2);
        while width < 1.0 / 256.0 && bits < x.precision() {
            (width, bits) = (width * 256.0, bits + 8);
        }
    }
    let levels = (1..=steps as u32 + 1).rev();
    let denominator = levels.fold(x.exceeded(), |tail, k| x + f64::from(k) * 0.5 / tail);
    TWO_OVER_ROOT_PI.like(x) * 0.5 / denominator
}

fn erf(x: &Real) -> Real {
    let square = x.square();
    if is_far(&square) {
        (1.0 - erfc(&x.abs(), &square)).negated_if(*x < 0.0)
    } else {
        scaled_erf(x, &square) * (-square).exp()
    }
}

/// The square comes separately because the caller may know it exactly when `x` itself is rounded.
fn erfc(x: &Real, square: &Real) -> Real {
    if !is_far(square) {
        let square = before_cancelling(square);
        return 1.0 - scaled_erf(x, &square) * (-square).exp();
    }
    let tail = continued_fraction(&x.abs()) * (-square).exp();
    if *x < 0.0 { 2.0 - tail } else { tail }
}

fn erfcx(x: &Real) -> Real {
    let square = x.square();
    if x.exponent() < 0 {
        // In this order the tiny part is complete before it meets the 1.
        1.0 + (square.exp_m1() - scaled_erf(x, &square))
    } else if !is_far(&square) {
        let square = before_cancelling(&square);
        square.exp() - scaled_erf(x, &square)
    } else if *x < 0.0 {
        square.exp() * 2.0 - continued_fraction(&-x)
    } else {
        continued_fraction(x)
    }
}

pub fn ndtr(x: &Real) -> Real {
    erfc(&(-x * ROOT_HALF.like(x)), &(x.square() * 0.5)) * 0.5
}

fn log_ndtr(x: &Real) -> Real {
    let square = x.square() * 0.5;
    if *x > 0.0 {
        (-ndtr(&-x)).ln_1p()
    } else if is_far(&square) {
        (continued_fraction(&(-x * ROOT_HALF.like(x))) * 0.5).ln() - square
    } else {
        ndtr(x).ln()
    }
}
