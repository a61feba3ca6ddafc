//! Bessel functions of orders 0 and 1.

use std::f64::consts::{LN_2, LOG2_E, PI as HALF_TURN};

use super::function::Function;
use super::hankel::{self, Thirds};
use crate::oracle::real::{EULER, PI, Real, series};

/// Cephes changes method at 8 and others at 3.75 or 7.75. Then come the points where e^x overflows but I
/// does not, in f16, f32 and f64.
const GROWING: &[f64] = &[0.0, 3.75, 7.75, 8.0, 16.0 * LN_2, 128.0 * LN_2, 1024.0 * LN_2];

/// Cephes changes method at 2. Its x / 2 rounds below twice the least normal f32 and f64.
const DECAYING: &[f64] = &[0.0, 2.0 * f64::MIN_POSITIVE, 2.0 * f32::MIN_POSITIVE as f64, 1.0, 2.0];

pub const FUNCTIONS: &[Function] = &[
    Function::unary("i0", "Modified Bessel function I of order 0", |x| modified_i(0, x, false))
        .mirrored_marks(GROWING)
        .slopes(&["i1(x)"]),
    Function::unary("i1", "Modified Bessel function I of order 1", |x| modified_i(1, x, false))
        .mirrored_marks(GROWING)
        .slopes(&["where(x == 0, 0.5, where(abs(x) == inf, inf, i0(x) * (1 - i1e(x) / (x * i0e(x)))))"]),
    Function::unary("i0e", "e^-|x| i0(x)", |x| modified_i(0, x, true))
        .mirrored_marks(GROWING)
        .slopes(&["i1e(x) - sign(x) * i0e(x)"]),
    Function::unary("i1e", "e^-|x| i1(x)", |x| modified_i(1, x, true))
        .mirrored_marks(GROWING)
        .slopes(&["where(x == 0, 0.5, i0e(x) - i1e(x) * (sign(x) + 1 / x))"]),
    Function::unary("modified_bessel_k0", "Modified Bessel function K of order 0", |x| {
        modified_k(0, x, false)
    })
    .marks(DECAYING)
    .slopes(&["-modified_bessel_k1(x)"]),
    Function::unary("modified_bessel_k1", "Modified Bessel function K of order 1", |x| {
        modified_k(1, x, false)
    })
    .marks(DECAYING)
    .slopes(&["-modified_bessel_k0(x) - modified_bessel_k1(x) / abs(x)"]),
    Function::unary("scaled_modified_bessel_k0", "e^x modified_bessel_k0(x)", |x| modified_k(0, x, true))
        .marks(DECAYING)
        .slopes(&["where(x == 0, -inf, scaled_modified_bessel_k0(x) - scaled_modified_bessel_k1(x))"]),
    Function::unary("scaled_modified_bessel_k1", "e^x modified_bessel_k1(x)", |x| modified_k(1, x, true))
        .marks(DECAYING)
        .slopes(&["scaled_modified_bessel_k1(x) * (1 - 1 / abs(x)) - scaled_modified_bessel_k0(x)"]),
    Function::unary("bessel_j0", "Bessel function J of order 0", |x| first_kind(0, x))
        .mirrored_marks(&[
            0.0,
            1e-5,
            5.0,
            8.0,
            2.404825557695773,
            5.520078110286311,
            8.653727912911013,
            11.791534439014281,
            30.634606468431976,
        ])
        .slopes(&["-bessel_j1(x)"]),
    Function::unary("bessel_j1", "Bessel function J of order 1", |x| first_kind(1, x))
        .mirrored_marks(&[
            0.0,
            5.0,
            8.0,
            3.8317059702075125,
            7.015586669815619,
            10.173468135062722,
            13.323691936314223,
            32.189679910974405,
        ])
        .slopes(&["where(x == 0, 0.5, bessel_j0(x) - bessel_j1(x) / x)"]),
    Function::unary("bessel_y0", "Bessel function Y of order 0", |x| second_kind(0, x))
        .marks(&[
            0.0,
            5.0,
            8.0,
            0.8935769662791675,
            3.957678419314858,
            7.086051060301773,
            10.222345043496418,
            29.064030252728397,
        ])
        .slopes(&["-bessel_y1(x)"]),
    Function::unary("bessel_y1", "Bessel function Y of order 1", |x| second_kind(1, x))
        .marks(&[
            0.0,
            5.0,
            8.0,
            2.197141326031017,
            5.429681040794135,
            8.596005868331169,
            11.749154830839881,
            30.618286491641115,
        ])
        .slopes(&["where(x == 0, inf, bessel_y0(x) - bessel_y1(x) / x)"]),
    Function::unary("spherical_bessel_j0", "sin(x) / x. 1 at 0", spherical_j0)
        .mirrored_marks(&[
            0.0,
            0.5,
            HALF_TURN,
            2.0 * HALF_TURN,
            3.0 * HALF_TURN,
            10.0 * HALF_TURN,
            100.0 * HALF_TURN,
        ])
        .slope_function(&Function::unary("spherical_bessel_j0'", "", spherical_j0_slope)),
];

/// (x/2)^order.
fn leading(order: i64, x: &Real) -> Real {
    if order == 0 { x.like(1.0) } else { x * 0.5 }
}

/// The power series of I if `sign` is 1, and of J if it is -1 (DLMF 10.25.2, 10.2.2).
fn regular_series(order: i64, x: &Real, sign: i64) -> Real {
    leading(order, x) * series::convergent(&x.square(), |k| (sign, 4 * k * (k + order)))
}

/// The part of the power series that K (`sign` 1) and Y (`sign` -1) share (DLMF 10.31.1, 10.8.1).
fn logarithmic_series(order: i64, x: &Real, sign: f64) -> Real {
    let half = x * 0.5;
    let (plain, weighted) = series::with_harmonic_weights(&(half.square() * sign), order);
    leading(order, x) * ((half.ln() + EULER.like(x) - order as f64 * 0.5) * plain - weighted * 0.5)
}

/// What a function of x > 0 is elsewhere, given its value at 0. `None` if x is positive.
fn unless_positive(x: &Real, at_zero: f64) -> Option<Real> {
    match x.partial_cmp(&0.0) {
        Some(order) if order.is_gt() => None,
        Some(order) => Some(x.like(if order.is_eq() { at_zero } else { f64::NAN })),
        None => Some(x.undecided()),
    }
}

fn modified_i(order: i64, x: &Real, scaled: bool) -> Real {
    let size = x.abs();
    let value = match hankel::reaches(&size) {
        _ if x.is_infinite() => x.like(if scaled { 0.0 } else { f64::INFINITY }),
        Some(true) => {
            let value = Thirds(3 * order).growing(&size) / (PI.like(x) * 2.0 * &size).sqrt();
            if scaled { value } else { value * size.exp() }
        }
        // Kummer's series (DLMF 10.39.5) shows on which side of its first term the value lies.
        Some(false) if scaled && size.exponent() < -4 => {
            leading(order, &size) * series::convergent(&size, |k| (1 - 2 * (k + order), k * (k + 2 * order)))
        }
        Some(false) if scaled => regular_series(order, &size, 1) * (-size).exp(),
        Some(false) => regular_series(order, &size, 1),
        None => x.undecided(),
    };
    value.negated_if(order == 1 && x.sign_bit() == Some(true))
}

fn modified_k(order: i64, x: &Real, scaled: bool) -> Real {
    unless_positive(x, f64::INFINITY).unwrap_or_else(|| match hankel::reaches(x) {
        Some(true) => {
            let value = Thirds(3 * order).decaying(x) * (PI.like(x) * 0.5 / x).sqrt();
            if scaled { value } else { value * (-x).exp() }
        }
        Some(false) => {
            // The terms reach e^x and leave e^-x.
            let sharp = x.sharper(2.0 * LOG2_E * x.estimate() + 4.0);
            let series = logarithmic_series(order, &sharp, 1.0);
            let value = if order == 0 { -series } else { series + 1.0 / sharp };
            if scaled { value * x.exp() } else { value }
        }
        None => x.undecided(),
    })
}

/// J and Y at a large x.
fn waves(order: i64, x: &Real) -> (Real, Real) {
    let (sine, cosine) = x.sin_cos();
    let turned = if order == 0 { (sine, cosine) } else { (-cosine, sine) };
    let (j, y) = Thirds(3 * order).oscillating(x, turned);
    let envelope = 1.0 / (PI.like(x) * x).sqrt();
    (j * &envelope, y * envelope)
}

fn first_kind(order: i64, x: &Real) -> Real {
    let size = x.abs();
    let value = match hankel::reaches(&size) {
        _ if x.is_infinite() => x.like(0.0).either_zero(),
        Some(true) => waves(order, &size).0,
        Some(false) => regular_series(order, &size.sharper(LOG2_E * size.estimate()), -1),
        None => x.undecided(),
    };
    value.negated_if(order == 1 && x.sign_bit() == Some(true))
}

fn second_kind(order: i64, x: &Real) -> Real {
    unless_positive(x, f64::NEG_INFINITY).unwrap_or_else(|| match hankel::reaches(x) {
        _ if x.is_infinite() => x.like(0.0).either_zero(),
        Some(true) => waves(order, x).1,
        Some(false) => {
            let x = x.sharper(LOG2_E * x.estimate() + 4.0);
            let series = logarithmic_series(order, &x, -1.0);
            (if order == 0 { series } else { series - 1.0 / &x }) * 2.0 / PI.like(&x)
        }
        None => x.undecided(),
    })
}

fn spherical_j0(x: &Real) -> Real {
    match x.exponent() {
        ..0 => series::convergent(&x.square(), |k| (-1, 2 * k * (2 * k + 1))),
        _ if x.is_infinite() => x.like(0.0).either_zero(),
        _ => x.sin() / x,
    }
}

fn spherical_j0_slope(x: &Real) -> Real {
    match x.exponent() {
        ..0 => -x / 3.0 * series::convergent(&x.square(), |k| (-1, 2 * k * (2 * k + 3))),
        _ if x.is_infinite() => x.like(0.0).either_zero(),
        _ => (x.cos() - x.sin() / x) / x,
    }
}
