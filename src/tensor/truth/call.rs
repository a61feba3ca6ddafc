//! Functions that have no rule of their own. Their slack is found by moving each operand.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::estimate::{Estimate, Rounding};
use super::number::Number;
use super::rule::{Rule, binary_value, holds};
use crate::format::ldexp;
use crate::oracle::{Effort, Expr, Operator, Real, enclose_with};
use crate::tensor::formula::Binary;

/// The relative error of the quick functions. The worst are those whose argument is rounded and then, deep in a
/// tail, magnified some 1,500 times.
pub const QUICK_ERROR: f64 = 1.0 / (1u64 << 39) as f64;

type Quick = fn(f64) -> f64;

/// The functions that fused kernels use most, in f64. Any other costs microseconds, in the oracle.
pub const QUICK: [(&str, Quick); 23] = [
    ("abs", f64::abs),
    ("sqrt", f64::sqrt),
    ("exp", libm::exp),
    ("exp2", libm::exp2),
    ("expm1", libm::expm1),
    ("log", libm::log),
    ("log2", libm::log2),
    ("log10", libm::log10),
    ("log1p", libm::log1p),
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("atan", libm::atan),
    ("cosh", libm::cosh),
    ("tanh", libm::tanh),
    ("erf", libm::erf),
    ("erfc", libm::erfc),
    ("ndtr", ndtr),
    ("sigmoid", sigmoid),
    ("softplus", softplus),
    ("logsigmoid", |x| -softplus(-x)),
    ("silu", |x| x * sigmoid(x)),
    ("gelu", |x| x * ndtr(x)),
    ("gelu_tanh", |x| x * sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x * x * x))),
];

fn ndtr(x: f64) -> f64 {
    libm::erfc(-x * FRAC_1_SQRT_2) / 2.0
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-x))
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

/// Past this radius a function may turn between the ends, so points within are tried too.
const WIDE: f64 = 0.25;

/// A value past this that moves by a quarter of itself within a narrow radius has a pole near.
const STEEP: f64 = 256.0;

/// Enough for an f64 and what a function may lose.
const SCREEN_EFFORT: Effort = Effort { precision: 80, careful: false };

/// A call in the screen.
pub fn estimate(rule: &Rule, body: &Expr, operands: &[Estimate]) -> Estimate {
    if operands.iter().any(|operand| operand.is_unpromised()) {
        return Estimate::unpromised();
    }
    quickly(rule, body, operands).unwrap_or_else(|| {
        let points: Vec<_> =
            operands.iter().map(|operand| Real::exact(operand.value, SCREEN_EFFORT)).collect();
        let (value, estimate) = enclose(rule, body, &points, operands, SCREEN_EFFORT);
        let widened = |index: usize| match operands[index].doubt {
            0.0 => points[index].clone(),
            f64::INFINITY => value.undecided(),
            doubt => points[index].widened(doubt.exponent() as i32 + 1),
        };
        let range = if operands.iter().all(|operand| operand.doubt == 0.0) {
            value.clone()
        } else {
            enclose_with(body, &widened, SCREEN_EFFORT)
        };
        let doubt = match range.is_exact() {
            true => 0.0,
            false if range.is_unknown() => f64::INFINITY,
            false => ldexp(1.0, range.width_exponent()),
        };
        match estimate.value.is_finite() {
            true => Estimate { doubt: (estimate.doubt + doubt).min(f64::INFINITY), ..estimate },
            false if value.is_unknown() => Estimate { value: 0.0, slack: 0.0, doubt: f64::INFINITY },
            false => estimate,
        }
    })
}

/// A call in the oracle: its enclosure, and its estimate but for the operands' doubt.
pub fn enclose(
    rule: &Rule,
    body: &Expr,
    points: &[Real],
    operands: &[Estimate],
    effort: Effort,
) -> (Real, Estimate) {
    let real = enclose_with(body, &|index| points[index].clone(), effort);
    let value = real.estimate();
    let slacks = operands.iter().map(|operand| operand.slack);
    let slack = if value.is_finite() {
        moved(rule, value, slacks, |index, by| change(body, points, &real, index, by))
    } else {
        0.0
    };
    let is_pole = real.is_infinite() && rule.decides_exactly;
    let fails = operands.iter().any(|operand| operand.is_unpromised())
        || slack.is_nan()
        || value.is_nan() && !operands.iter().any(|operand| operand.value.is_nan())
        || value.abs() >= rule.limit
            && !real.is_unknown()
            && !is_pole
            && operands.iter().all(|operand| operand.value.is_finite());
    (real, rule.finish(value, [slack, 0.0], fails))
}

/// What moving one operand does to `value`.
fn change(body: &Expr, points: &[Real], value: &Real, index: usize, by: f64) -> f64 {
    let point = |each: usize| if each == index { &points[each] + by } else { points[each].clone() };
    (enclose_with(body, &point, value.effort()) - value).estimate()
}

/// How far `value` moves while each operand moves within its radius. It is NaN if it may be undefined there.
fn moved(
    rule: &Rule,
    value: f64,
    radii: impl Iterator<Item = f64>,
    mut change: impl FnMut(usize, f64) -> f64,
) -> f64 {
    let mut total = 0.0;
    for (index, radius) in radii.enumerate().filter(|(_, radius)| *radius > 0.0) {
        if radius.is_infinite() {
            return radius;
        }
        // The inner points are no simple fractions, so that no period matches them all.
        let shares = &[1.0, -1.0, 0.618, -0.618, 0.27, -0.27][..if radius > WIDE { 6 } else { 2 }];
        let mut most: f64 = 0.0;
        for share in shares {
            match change(index, share * radius).abs() {
                // A kernel has an input itself, so it need not cope with what lies past a domain's end.
                change if !change.is_finite() && rule.decides_exactly => {}
                change if !change.is_finite() => return f64::NAN,
                change => most = most.max(change),
            }
        }
        if radius <= WIDE && value.abs() > STEEP && most > value.abs() / 4.0 && !rule.decides_exactly {
            return f64::NAN;
        }
        total += most;
    }
    total
}

fn quickly(rule: &Rule, body: &Expr, operands: &[Estimate]) -> Option<Estimate> {
    let Estimate { value, doubt, .. } = quick(body, &|index| operands[index])?;
    let mut is_quick = true;
    let slack = moved(rule, value, operands.iter().map(|operand| operand.slack), |index, by| {
        let point =
            |each: usize| Estimate::exact(operands[each].value + if each == index { by } else { 0.0 });
        let there = quick(body, &point);
        is_quick &= there.is_some();
        there.map_or(0.0, |there| there.value - value)
    });
    is_quick.then(|| rule.finish(value, [slack, doubt], slack.is_nan() || value.abs() >= rule.limit))
}

/// The value of `body` in f64, with its doubt, if every step is finite and has a quick form.
fn quick(body: &Expr, variable: &impl Fn(usize) -> Estimate) -> Option<Estimate> {
    let rule = Rule { screen: Rounding::SCREEN, limit: f64::INFINITY, ..Rule::default() };
    let of = |operand: &Expr| quick(operand, variable);
    let binary = |op, a: Estimate, b: Estimate| rule.binary(op, a, b, binary_value(op, a.value, b.value));
    let result = match body {
        Expr::Variable(index) => Estimate { slack: 0.0, ..variable(*index) },
        Expr::Number(number) if number.is_integer() => Estimate::exact(number.numer().to_i32()?),
        Expr::Number(number) => rule.finish(number.to_f64(), [0.0; 2], false),
        Expr::Pi => rule.finish(PI, [0.0; 2], false),
        Expr::Infinity => return None,
        Expr::Negate(operand) => of(operand).map(|operand| Estimate { value: -operand.value, ..operand })?,
        Expr::Binary(Operator::Add, a, b) => binary(Binary::Add, of(a)?, of(b)?),
        Expr::Binary(Operator::Subtract, a, b) => binary(Binary::Subtract, of(a)?, of(b)?),
        Expr::Binary(Operator::Multiply, a, b) => binary(Binary::Multiply, of(a)?, of(b)?),
        Expr::Call(function, args) => match (function.name, &args[..]) {
            ("div", [a, b]) => binary(Binary::Divide, of(a)?, of(b)?),
            ("pow", [base, power]) => {
                let power = of(power).filter(|power| power.doubt == 0.0)?.value;
                through(of(base)?, |base| libm::pow(base, power))?
            }
            (name, [x]) => through(of(x)?, QUICK.iter().find(|(known, _)| *known == name)?.1)?,
            _ => return None,
        },
        Expr::Where(relation, operands) => {
            let [left, right, then, otherwise] = &**operands;
            let right = if *right == Expr::Infinity { Estimate::exact(f64::INFINITY) } else { of(right)? };
            let left = of(left)
                .filter(|left| (left.value - right.value).abs() >= 2.0 * (left.doubt + right.doubt))?;
            of(if holds(*relation, left.value, right.value) { then } else { otherwise })?
        }
    };
    (result.value.is_finite() && result.doubt.is_finite()).then_some(result)
}

/// Applies a quick function. Within a narrow doubt none of them turns by more than it moves at the ends.
fn through(x: Estimate, function: impl Fn(f64) -> f64) -> Option<Estimate> {
    let value = function(x.value);
    let mut doubt = value.abs() * QUICK_ERROR + Rounding::SCREEN.floor;
    if x.doubt > 0.0 {
        let moves = [-2.0, 2.0].map(|side| (function(x.value + side * x.doubt) - value).abs());
        let is_smooth = x.doubt < WIDE / 2.0 && (2.0 * x.doubt < x.value.abs() || function(0.0).is_finite());
        let is_flat = moves == [0.0; 2] && function(2.0 * x.value) == value;
        doubt = (is_smooth || is_flat).then_some(3.0 * doubt + 1.01 * (moves[0] + moves[1]))?;
    }
    Some(Estimate { value, slack: 0.0, doubt })
}
