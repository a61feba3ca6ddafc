//! Which functions oscillate, where, and the series for their amplitude and phase.

use std::f64::consts::PI;

use bytemuck::Zeroable;

use super::piece::Piece;
use crate::format::{Format, Interval, Value};
use crate::judge::{Enclosure, power_of_two};
use crate::oracle::{Expr, Operator, Reference};

/// Below this, a phase that can only be approximated is better served by polynomials.
const INEXACT_PHASE: f64 = 256.0;

/// Hankel's series are within 2^-56 after this many terms, from 32 on.
const SERIES_TERMS: usize = 8;

/// Where a function has too many zeros or poles for polynomials.
#[derive(Clone, Copy)]
pub struct Tail {
    /// The argument's size is at least this.
    pub start: f64,
    pub has_negative: bool,
    pub has_positive: bool,
}

impl Tail {
    pub fn of(function: &str) -> Option<Tail> {
        let (start, has_negative, has_positive) = match function {
            "sin" | "cos" | "tan" | "spherical_bessel_j0" => (16.0, true, true),
            "bessel_j0" | "bessel_j1" => (32.0, true, true),
            "bessel_y0" | "bessel_y1" => (32.0, false, true),
            "airy_ai" => (16.0, true, false),
            "lgamma" | "digamma" => (8.0, true, false),
            _ => return None,
        };
        Some(Tail { start, has_negative, has_positive })
    }

    fn holds(self, x: f64) -> bool {
        x.abs() >= self.start && if x < 0.0 { self.has_negative } else { self.has_positive }
    }
}

/// Whether a function of one argument is in the tail of one of its parts, somewhere on `stretch`.
pub fn is_rapid(reference: &Reference, grid: Format, stretch: Interval) -> bool {
    let probes = [stretch.first, stretch.first.midpoint(stretch.last), stretch.last];
    let probes = probes.map(|rank| Value { format: grid, bits: grid.unrank(rank) });
    let mut is_rapid = false;
    for node in reference.expression().nodes() {
        if let Expr::Call(function, operands) = node
            && let Some(mut tail) = Tail::of(function.name)
            && !node.is_constant()
        {
            if Linear::of(&operands[0]).variable != Expr::Variable(0) {
                tail.start = INEXACT_PHASE;
            }
            let operand = Reference::from_expression(operands[0].clone());
            let value = |probe| operand.truth(&[probe], Format::F64).map(|truth| f64::from_bits(truth.want));
            is_rapid |= probes.iter().any(|&probe| value(probe).is_ok_and(|x| tail.holds(x)));
        }
    }
    is_rapid && stretch.count() > 1
}

/// Whether every input of an evenly spaced stretch is a pole of the gamma function, and the reference has them too.
pub fn is_all_poles(reference: &Reference, grid: Format, stretch: Interval) -> bool {
    let is_pole = |rank| Some(grid.to_f64(grid.unrank(rank))).is_some_and(|x| x < 0.0 && x.fract() == 0.0);
    let has_poles = matches!(reference.expression(), Expr::Call(function, operands)
        if ["lgamma", "digamma"].contains(&function.name) && operands[..] == [Expr::Variable(0)]);
    has_poles
        && [stretch.first, stretch.last.min(stretch.first.saturating_add(1)), stretch.last]
            .into_iter()
            .all(is_pole)
}

/// An expression as `factor * variable + offset`, of which only `variable` depends on the arguments.
pub struct Linear {
    pub factor: Expr,
    pub variable: Expr,
    pub offset: Expr,
}

impl Linear {
    pub fn of(expression: &Expr) -> Linear {
        let number = |value: i32| Expr::Number(value.into());
        let scaled = |inner: &Expr, scale: &dyn Fn(Expr) -> Expr| {
            let Linear { factor, variable, offset } = Linear::of(inner);
            Linear { factor: scale(factor), variable, offset: scale(offset) }
        };
        let shifted = |inner: Linear, operator, constant: &Expr| Linear {
            offset: Expr::binary(operator, inner.offset, constant.clone()),
            ..inner
        };
        let negated = |inner: &Expr| scaled(inner, &|part| Expr::Negate(Box::new(part)));
        let times = |inner: &Expr, constant: &Expr| {
            scaled(inner, &|part| Expr::binary(Operator::Multiply, part, constant.clone()))
        };
        match expression {
            Expr::Negate(inner) => negated(inner),
            Expr::Binary(Operator::Multiply, left, right) if right.is_constant() => times(left, right),
            Expr::Binary(Operator::Multiply, left, right) if left.is_constant() => times(right, left),
            Expr::Binary(operator, left, right) if right.is_constant() => {
                shifted(Linear::of(left), *operator, right)
            }
            Expr::Binary(operator, left, right) if left.is_constant() => {
                let right = if *operator == Operator::Add { Linear::of(right) } else { negated(right) };
                shifted(right, Operator::Add, left)
            }
            Expr::Call(function, operands) if function.name == "div" && operands[1].is_constant() => {
                scaled(&operands[0], &|part| Expr::Call(function, vec![part, operands[1].clone()]))
            }
            _ => Linear { factor: number(1), variable: expression.clone(), offset: number(0) },
        }
    }
}

/// For a Bessel function of `order`, polynomials S and L in 1/z^2 such that the squared modulus is
/// 2 S / (pi z) and the phase is z - (order/2 + 1/4) pi + pi L / z (DLMF 10.18.17, and 10.18.8 integrated).
pub fn hankel_series(order: f64) -> [Piece; 2] {
    let (mut modulus, mut reciprocal) = ([1.0; SERIES_TERMS + 1], [1.0; SERIES_TERMS + 1]);
    for k in 1..=SERIES_TERMS {
        let odd = (2 * k - 1) as f64;
        modulus[k] = modulus[k - 1] * odd / (odd + 1.0) * (order * order - odd * odd / 4.0);
        reciprocal[k] = -(1..=k).map(|j| modulus[j] * reciprocal[k - j]).sum::<f64>();
    }
    let lag = std::array::from_fn(|k| -reciprocal[k + 1] / (2 * k + 1) as f64 / PI);
    [std::array::from_fn(|k| modulus[k]), lag].map(|terms: [f64; SERIES_TERMS]| {
        let range = Enclosure::around(terms[0], terms[0].abs() / 256.0);
        let mut piece = Piece {
            terms: SERIES_TERMS as u64,
            scale: 1.0,
            tolerance: power_of_two(-48),
            range,
            ..Piece::zeroed()
        };
        piece.coefficients[..SERIES_TERMS].copy_from_slice(&terms);
        piece
    })
}
