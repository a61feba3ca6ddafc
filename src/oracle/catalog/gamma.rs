//! Log-gamma, digamma and Hurwitz's zeta. Each moves its argument up until Euler-Maclaurin summation works.

use rug::{Integer, Rational};

use super::function::Function;
use crate::oracle::real::{Constant, PI, Real, Table};

pub const FUNCTIONS: &[Function] = &[
    Function::unary("lgamma", "ln |gamma(x)|", lgamma)
        .marks(&[
            -34.0,
            -4.0,
            -3.0,
            -2.0,
            -1.0,
            0.0,
            0.7,
            1.0,
            1.5,
            2.0,
            3.0,
            7.8,
            8.0,
            13.0,
            -2.4570247382208006,
            -2.7476826467274127,
            -3.14358088834998,
            -3.955294284858598,
        ])
        .slopes(&["digamma(x)"]),
    Function::unary(
        "digamma",
        "The derivative of lgamma. -inf at +0, inf at -0, NaN at negative integers",
        digamma,
    )
    .marks(&[
        -10.0,
        -3.0,
        -2.0,
        -1.0,
        -0.5,
        0.0,
        1.0,
        2.0,
        10.0,
        1e17,
        1.4616321449683622,
        -0.5040830082644554,
        -1.5734984731623904,
        -2.6107208684441447,
        -3.635293366436901,
    ])
    .slopes(&["zeta(2, x)"]),
    Function::binary("zeta", "Hurwitz zeta: the sum of (y + k)^-x over k >= 0", zeta)
        .marks(&[1.0, 2.0, 3.0, 4.0])
        .y_marks(&[-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 9.0, 1e8])
        .slopes(&["", "-x * zeta(x + 1, y)"]),
];

/// Bernoulli numbers take cubic time, so these functions stop gaining accuracy here.
const MAX_PRECISION: u32 = 2000;

static HALF_LN_TAU: Constant = Constant::new(|one| (PI.like(one) * 2.0).ln() * 0.5);

/// B[2k] / (2k)! for k = 1, 2, ..., from the tangent numbers (Brent and Harvey, "Fast computation of
/// Bernoulli, Tangent and Secant numbers").
static BERNOULLI: Table = Table::new(|one| {
    let count = one.precision() / 2;
    let mut tangent: Vec<Integer> = (0..count).map(|k| Integer::factorial(k).into()).collect();
    for k in 1..tangent.len() {
        for j in k..tangent.len() {
            let (before, after) = tangent.split_at_mut(j);
            after[0] *= j - k + 2;
            after[0] += &before[j - 1] * (j - k) as u32;
        }
    }
    let ratios = tangent.into_iter().zip(1u32..).map(|(tangent, k)| {
        let power = Integer::from(1) << (2 * k);
        let below = (power.clone() - 1) * power * Integer::from(Integer::factorial(2 * k - 1));
        Real::rational(&Rational::from((tangent, below)), one.effort()).negated_if(k % 2 == 0)
    });
    ratios.collect()
});

/// `x` with a few spare bits, within what these functions support.
fn prepared(x: &Real) -> Real {
    x.clone().with_precision((x.precision() + 8).min(MAX_PRECISION))
}

/// From where on [`corrections`] reaches the precision of `x`, for a small power.
fn far_enough(x: &Real) -> f64 {
    f64::from(x.precision()) / 7.0 + 2.0
}

/// The sum over k >= 1 of B[2k] / (2k)! * (s + 1) (s + 2) ... (s + 2k - 2) / a^(2k - 1), for s >= 0 and a > 0.
/// In all three functions the error is at most the first term left out (DLMF 5.11(ii), 2.10(i)).
fn corrections(s: &Real, a: &Real) -> Real {
    let mut factor = 1.0 / a;
    let inverse_square = factor.square();
    let table = BERNOULLI.like(a);
    let negligible = -(a.precision() as i32) - s.exponent().max(0);
    let mut sum = &factor * &table[0];
    for (k, bernoulli) in table.iter().enumerate().skip(1) {
        let rising = s + (2 * k) as f64;
        factor = factor * &inverse_square * ((&rising - 1.0) * rising);
        let term = &factor * bernoulli;
        if term.exponent() < negligible || k + 1 == table.len() {
            return sum.widened(term.exponent());
        }
        sum = sum + term;
    }
    a.undecided()
}

/// x, x + 1, ... for as long as they are too small for [`corrections`], and the first that is not.
fn climb(x: &Real) -> (impl Iterator<Item = Real>, Real) {
    let steps = (far_enough(x) - x.estimate()).max(0.0) as u32;
    ((0..steps).map(move |k| x + f64::from(k)), x + f64::from(steps))
}

/// pi times the distance from `x` to the nearest integer.
fn angle_past_integer(x: &Real) -> Real {
    (x - x.nearest_integer()) * PI.like(x)
}

fn lgamma(x: &Real) -> Real {
    let x = &prepared(x);
    if x.is_infinite() || x.is_zero() {
        x.like(f64::INFINITY)
    } else if *x == 1.0 || *x == 2.0 {
        x.like(0.0)
    } else if *x > 0.0 {
        let (below, a) = climb(x);
        let stirling = (&a - 0.5) * a.ln() - &a + HALF_LN_TAU.like(x) + corrections(&x.like(0.0), &a);
        below
            .reduce(|product, factor| product * factor)
            .map_or(stirling.clone(), |product| stirling - product.ln())
    } else if *x < 0.0 && x.is_integer() == Some(true) {
        x.like(f64::INFINITY)
    } else if *x < 0.0 {
        (PI.like(x) / angle_past_integer(x).sin().abs()).ln() - lgamma(&(1.0 - x))
    } else {
        x.undecided()
    }
}

fn digamma(x: &Real) -> Real {
    let x = &prepared(x);
    if *x == f64::INFINITY {
        x.clone()
    } else if x.exponent() < 0 {
        // The pole comes last, so that it is known on which side of -1/x the value lies.
        digamma(&(x + 1.0)) - 1.0 / x
    } else if *x > 0.0 {
        let (below, a) = climb(x);
        let asymptotic = a.ln() - (corrections(&x.like(1.0), &a) + 0.5) / &a;
        below.fold(asymptotic, |sum, x| sum - 1.0 / x)
    } else if *x < 0.0 && (x.is_infinite() || x.is_integer() == Some(true)) {
        x.nan()
    } else if *x < 0.0 {
        let (sine, cosine) = angle_past_integer(x).sin_cos();
        digamma(&(1.0 - x)) - PI.like(x) * cosine / sine
    } else {
        x.undecided()
    }
}

fn zeta(s: &Real, q: &Real) -> Real {
    let (s, q) = (&prepared(s), &prepared(q));
    if *s <= 1.0 {
        return s.like(if *s == 1.0 { f64::INFINITY } else { f64::NAN });
    }
    if !(*s > 1.0) {
        return s.undecided();
    }
    if *q > 0.0 {
        return positive_zeta(s, q);
    }
    match (q.is_integer(), s.is_integer()) {
        (Some(true), _) => s.like(f64::INFINITY),
        _ if q.is_infinite() => s.nan(),
        (Some(false), Some(false)) => s.nan(),
        (Some(false), Some(true)) => negative_zeta(s, q),
        _ => s.undecided(),
    }
}

/// The terms on each side of zero form a sum with positive bases. On the left it ends, after `beyond` is taken off.
fn negative_zeta(s: &Real, q: &Real) -> Real {
    let odd = (s * 0.5).is_integer() == Some(false);
    let (nearest, beyond) = (q - q.nearest_integer(), positive_zeta(s, &(1.0 - q)).negated_if(odd));
    let (distance, is_left) = (nearest.abs(), nearest < 0.0);
    let same_side = positive_zeta(s, &(&distance + 1.0)).negated_if(odd && is_left);
    // The largest terms come last, so that a value just beside them is seen to be so.
    let largest = nearest.pow(&-s);
    if distance == 0.5 {
        // The two sides mirror each other.
        return if odd { -beyond } else { largest * 2.0 + (same_side * 2.0 - beyond) };
    }
    let other_side = positive_zeta(s, &(1.0 - distance)).negated_if(odd && !is_left);
    largest + (same_side + other_side - beyond)
}

fn positive_zeta(s: &Real, q: &Real) -> Real {
    let minus_s = -s;
    if s.is_infinite() || q.is_infinite() {
        return q.pow(&minus_s);
    }
    let start = s.estimate() * 0.4 + far_enough(s);
    let mut terms = Vec::new();
    // The terms shrink by e^(-s/a), so with a large s they become negligible before `start` is reached.
    for k in 0..MAX_PRECISION {
        let a = q + f64::from(k);
        let term = a.pow(&minus_s);
        let integral = &a / (s - 1.0);
        let negligible = |first: &Real| {
            let bound = term.exponent().saturating_add(integral.exponent().max(0));
            bound < first.exponent().saturating_sub(s.precision() as i32)
                || term.exponent() < -(1 << 28)
                || first.exponent() > 1 << 28
        };
        let rest = if a.estimate() >= start {
            term * (integral + (s * corrections(s, &a) + 0.5))
        } else if terms.first().is_some_and(negligible) {
            // The rest of the sum is this term and some fraction of the integral.
            term * (integral / s.like(1.0).exceeded() + 1.0)
        } else {
            terms.push(term);
            continue;
        };
        // The largest term comes last, so that a value just above it is seen to be so.
        return terms.iter().rev().fold(rest, |sum, term| sum + term);
    }
    s.undecided()
}
