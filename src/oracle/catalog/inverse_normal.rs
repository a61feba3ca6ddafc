//! The inverses of the error function and of the normal distribution.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use super::function::Function;
use super::normal::{ROOT_HALF, TWO_OVER_ROOT_PI, before_cancelling, continued_fraction, is_far, scaled_erf};
use crate::oracle::real::Real;

const EXP_MINUS_2: f64 = 0.135_335_283_236_612_7;
const EXP_MINUS_32: f64 = 1.266_416_554_909_417_6e-14;

pub const FUNCTIONS: &[Function] = &[
    Function::unary("ndtri", "The inverse of ndtr. -inf at 0, inf at 1, NaN outside", ndtri)
        .marks(&[
            0.0,
            EXP_MINUS_32,
            0.075,
            EXP_MINUS_2,
            0.5,
            1.0 - EXP_MINUS_2,
            0.925,
            1.0 - EXP_MINUS_32,
            1.0,
        ])
        .slopes(&["sqrt(2 * pi) * exp(ndtri(x)^2 / 2)"]),
    Function::unary("erfinv", "The inverse of erf", |x| {
        inverse(&x.abs(), &(1.0 - x.abs())).negated_if(x.sign_bit() == Some(true))
    })
    .mirrored_marks(&[0.0, 0.5, 0.7, 0.85, 0.996_625_3, 1.0])
    .slopes(&["sqrt(pi) / 2 * exp(erfinv(x)^2)"]),
];

fn ndtri(p: &Real) -> Real {
    let lower = *p < 0.5;
    let complement = if lower { p * 2.0 } else { (1.0 - p) * 2.0 };
    (inverse(&(1.0 - &complement), &complement) / ROOT_HALF.like(p)).negated_if(lower).either_zero()
}

/// The y >= 0 whose erf is `value`. The `complement` is 1 - `value`, with all its digits.
fn inverse(value: &Real, complement: &Real) -> Real {
    if value.is_zero() {
        return value.clone();
    }
    if !(*complement > 0.0) {
        return match complement.partial_cmp(&0.0) {
            Some(order) => value.like(if order.is_eq() { f64::INFINITY } else { f64::NAN }),
            None => value.undecided(),
        };
    }
    let mut y = first_guess(value, complement);
    // Each step doubles the correct digits, and the guess has nearly 53.
    for _ in 0..10 {
        let step = newton_step(&y, value, complement);
        // The integral of exp(y^2 - t^2) from y to the root is `step`. Within 2 |step| of y, the exponent
        // stays under `bend`; if that is small, the root is there, at y + step (1 ± 2 bend).
        let bend = y.exponent().max(step.exponent()).saturating_add(step.exponent()).saturating_add(3);
        if bend > -2 {
            break;
        }
        let error = bend.saturating_add(step.exponent() + 1);
        let root = (&y + &step).widened(error);
        if error < step.width_exponent().max(y.exponent() - y.precision() as i32) {
            return root;
        }
        y = root.point();
    }
    value.undecided()
}

fn newton_step(y: &Real, value: &Real, complement: &Real) -> Real {
    let square = y.square();
    if is_far(&square) {
        return (continued_fraction(y) - complement * square.exp()) / TWO_OVER_ROOT_PI.like(y);
    }
    let square = before_cancelling(&square);
    let value = if value.exponent() < 0 { value.clone() } else { square.like(1.0) - complement };
    (value * square.exp() - scaled_erf(y, &square)) / TWO_OVER_ROOT_PI.like(&square)
}

/// The root as far as f64 can find it. Nothing rests on its accuracy but speed.
fn first_guess(value: &Real, complement: &Real) -> Real {
    if value.exponent() < -30 {
        return (value / TWO_OVER_ROOT_PI.like(value)).point();
    }
    let (wanted, tail) = (value.estimate(), complement.estimate());
    let log_tail = if tail > 1e-300 { tail.ln() } else { complement.ln().estimate() };
    // Winitzki's approximation, good to three digits.
    let (log, shape) = (log_tail + wanted.ln_1p(), 0.147);
    let middle = 2.0 / (PI * shape) + log / 2.0;
    let mut y = if wanted < 0.01 {
        wanted / FRAC_2_SQRT_PI
    } else {
        ((middle * middle - log / shape).sqrt() - middle).sqrt()
    };
    for _ in 0..3 {
        y += if wanted < 0.5 {
            (wanted - libm::erf(y)) * (y * y).exp() / FRAC_2_SQRT_PI
        } else {
            let scaled = erfcx(y);
            (scaled.ln() - y * y - log_tail) * scaled / FRAC_2_SQRT_PI
        };
    }
    value.like(y)
}

fn erfcx(y: f64) -> f64 {
    if y < 25.0 {
        return libm::erfc(y) * (y * y).exp();
    }
    FRAC_2_SQRT_PI / 2.0 / (1..8).rev().fold(y, |tail, k| y + f64::from(k) / 2.0 / tail)
}
