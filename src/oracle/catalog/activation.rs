//! Activation functions. At a kink their derivatives are PyTorch's.

use rug::Rational;

use super::elementary::log_add_exp;
use super::function::{Argument, Function};
use super::normal::ndtr;
use super::piecewise::{max, min};
use crate::oracle::real::{Constant, PI, Real};

const WITH_ALPHA: &[Argument] = &[Argument::Real, Argument::Parameter];

/// Where implementations switch to an asymptote, and where e^x overflows in f16, f32 and f64.
const LOGISTIC: &[f64] =
    &[0.0, 1.0, 11.090_355, 15.0, 17.0, 20.0, 37.0, 44.361_42, 88.722_84, 709.782_712_893_384];

pub const FUNCTIONS: &[Function] = &[
    Function::binary("elu", "x if x > 0, else y (e^x - 1)", elu)
        .taking(WITH_ALPHA)
        .marks(&[-1.0, 0.0])
        .y_marks(&[1.0])
        .seeing_nan()
        .slopes(&["where(x > 0, 1, y * exp(x))", "where(x > 0, 0, expm1(x))"]),
    Function::binary("celu", "x if x > 0, else y (e^(x/y) - 1)", celu)
        .taking(WITH_ALPHA)
        .marks(&[-1.0, 0.0])
        .y_marks(&[1.0])
        .seeing_nan()
        .slopes(&["where(x > 0, 1, exp(x / y))", "where(x > 0, 0, expm1(x / y) - x / y * exp(x / y))"]),
    Function::unary(
        "selu",
        "1.0507009873554804934193349852946 elu(x, 1.6732632423543772848170429916717)",
        selu,
    )
    .marks(&[-1.0, 0.0])
    .slopes(&["1.0507009873554804934193349852946 * elu'(x, 1.6732632423543772848170429916717)"]),
    Function::unary("gelu", "x ndtr(x)", |x| gated(x, ndtr))
        .mirrored_marks(&[0.0, 0.751_791_524_693_564_5, 1.0, std::f64::consts::SQRT_2, 5.5, 8.3])
        .slopes(&["where(abs(x) == inf, ndtr(x), where(x > -1, ndtr(x) + x * ndtr'(x), \
            exp(-x^2 / 2) * (erfcx(-x / sqrt(2)) / 2 + x / sqrt(2 * pi))))"]),
    Function::unary("gelu_tanh", "x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3)))", |x| gated(x, tanh_gate))
        .mirrored_marks(&[0.0, 0.752_461_422_071_016_3, 1.0, 5.0, 7.2, 10.06, 21.16])
        .slopes(&["where(abs(x) == inf, sigmoid(x), sigmoid(sqrt(8/pi) * (x + 0.044715 * x^3)) \
            * (1 + x * sqrt(8/pi) * (1 + 0.134145 * x^2) * sigmoid(-sqrt(8/pi) * (x + 0.044715 * x^3))))"]),
    Function::unary("hardsigmoid", "clamp(x + 3, 0, 6) / 6", |x| ramp(x) / 6.0)
        .mirrored_marks(&[0.0, 3.0])
        .slopes(&["relu'(3 - abs(x)) / 6"]),
    Function::unary("hardswish", "x hardsigmoid(x)", hardswish)
        .mirrored_marks(&[0.0, 1.5, 3.0])
        .slopes(&["where(x <= -3, 0, where(x >= 3, 1, (2 * x + 3) / 6))"]),
    Function::unary("sigmoid", "1 / (1 + e^-x)", sigmoid)
        .mirrored_marks(LOGISTIC)
        .slopes(&["0.25 / cosh(x / 2)^2"]),
    Function::unary("silu", "x sigmoid(x)", |x| gated(x, sigmoid))
        .mirrored_marks(&[
            0.0,
            1.278_464_542_761_073_7,
            11.090_355,
            17.0,
            20.0,
            37.0,
            88.722_84,
            709.782_712_893_384,
        ])
        .slopes(&["where(abs(x) == inf, sigmoid(x), where(x > 0, 1 + sigmoid(-x) * (x * sigmoid(x) - 1), \
            sigmoid(x) * (1 + x * sigmoid(-x))))"]),
    Function::unary("logsigmoid", "ln sigmoid(x)", |x| -softplus(&-x))
        .mirrored_marks(LOGISTIC)
        .slopes(&["sigmoid(-x)"]),
    Function::unary("softplus", "ln(1 + e^x)", softplus).mirrored_marks(LOGISTIC).slopes(&["sigmoid(x)"]),
    Function::unary("mish", "x tanh(softplus(x))", |x| gated(x, mish_gate))
        .mirrored_marks(&[
            0.0,
            0.6,
            1.192_431_214_515_495_2,
            9.0,
            20.0,
            44.361_42,
            88.722_84,
            354.891_356,
            709.782_712_893_384,
        ])
        .slopes(&["where(abs(x) == inf, sigmoid(x), where(x > 0, \
            1 + 2 * (x * sigmoid(x) * (1 + tanh(softplus(x))) - 1) / (1 + exp(2 * softplus(x))), \
            sigmoid(x) * ((2 - sigmoid(x)) / (1 + sigmoid(-x)^2) + x * tanh'(softplus(x)))))"]),
    Function::unary("softsign", "x / (1 + |x|)", softsign)
        .mirrored_marks(&[0.0, 1.0])
        .slopes(&["1 / (1 + abs(x))^2"]),
];

static SELU_SCALE: Constant =
    Constant::new(|one| decimal(one, 10_507_009_873_554_804_934_193_349_852_946, 31));
static SELU_ALPHA: Constant =
    Constant::new(|one| decimal(one, 16_732_632_423_543_772_848_170_429_916_717, 31));
static GELU_CUBIC: Constant = Constant::new(|one| decimal(one, 44_715, 6));
static GELU_SCALE: Constant = Constant::new(|one| (8.0 / PI.like(one)).sqrt());

fn decimal(one: &Real, digits: u128, places: u32) -> Real {
    Real::rational(&Rational::from((digits, 10u128.pow(places))), one.effort())
}

/// x times a gate that falls to zero faster than x grows.
fn gated(x: &Real, gate: fn(&Real) -> Real) -> Real {
    if *x == f64::NEG_INFINITY { x.like(-0.0) } else { x * gate(x) }
}

/// `x` where it is positive, else what `otherwise` gives.
fn rectified(x: &Real, alpha: &Real, otherwise: impl FnOnce() -> Real) -> Real {
    match x.partial_cmp(&0.0) {
        _ if x.is_nan() => x.clone(),
        Some(order) if order.is_gt() => x.clone(),
        // With no positive slope on the left, the function rests at zero or turns back there.
        Some(_) if x.is_zero() && *alpha <= 0.0 || alpha.is_zero() => otherwise().either_zero(),
        Some(_) => otherwise(),
        None => x.undecided(),
    }
}

fn elu(x: &Real, alpha: &Real) -> Real {
    rectified(x, alpha, || alpha * x.exp_m1())
}

fn celu(x: &Real, alpha: &Real) -> Real {
    rectified(x, alpha, || {
        let ratio = x / alpha;
        if !alpha.is_nan() && (x.is_zero() || alpha.is_infinite()) {
            x.clone()
        } else if ratio == f64::INFINITY {
            -ratio
        } else if ratio.exponent() < -8 {
            x * ratio.exp_m1_over_self()
        } else {
            alpha * ratio.exp_m1()
        }
    })
}

fn selu(x: &Real) -> Real {
    SELU_SCALE.like(x) * elu(x, &SELU_ALPHA.like(x))
}

/// (1 + tanh u) / 2 is sigmoid(2u), which does not cancel.
fn tanh_gate(x: &Real) -> Real {
    sigmoid(&(GELU_SCALE.like(x) * x * (GELU_CUBIC.like(x) * x.square() + 1.0)))
}

fn ramp(x: &Real) -> Real {
    min(&max(&(x + 3.0), &x.like(0.0)), &x.like(6.0)).either_zero()
}

fn hardswish(x: &Real) -> Real {
    if *x <= -3.0 { x.like(-0.0).either_zero() } else { x * ramp(x) / 6.0 }
}

fn sigmoid(x: &Real) -> Real {
    1.0 / ((-x).exp() + 1.0)
}

fn softplus(x: &Real) -> Real {
    log_add_exp(x, &x.like(0.0))
}

/// tanh(ln(1 + g)) is 1 / (1 + 2 / (g (g + 2))).
fn mish_gate(x: &Real) -> Real {
    let grown = x.exp();
    1.0 / (2.0 / (&grown * (&grown + 2.0)) + 1.0)
}

fn softsign(x: &Real) -> Real {
    if x.is_infinite() { x.like(1.0).negated_if(*x < 0.0) } else { x / (x.abs() + 1.0) }
}
