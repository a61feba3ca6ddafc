//! The functions of C's math library, and a few logarithmic ones of torch.special.

use std::f64::consts::{E, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2, TAU};

use super::function::Function;
use crate::oracle::real::Real;

/// Zeros and poles, and where CUDA's library changes its argument reduction in f32 and in f64.
const ANGLES: &[f64] = &[
    0.0,
    FRAC_PI_4,
    FRAC_PI_2,
    3.0 * FRAC_PI_4,
    PI,
    3.0 * FRAC_PI_2,
    TAU,
    100.0 * PI,
    105_615.0,
    2_147_483_648.0,
];

const LOGARITHM: &[f64] = &[0.0, 0.5, 2.0 / 3.0, FRAC_1_SQRT_2, 1.0, 4.0 / 3.0, SQRT_2, 2.0, E, 10.0];

pub const FUNCTIONS: &[Function] = &[
    Function::unary("entr", "-x ln x. 0 at 0, -inf below it", entr)
        .marks(&[0.0, 1.0 / E, 1.0])
        .slopes(&["-log(x) - 1"]),
    Function::unary("logit", "ln(x / (1 - x))", |x| (x / (1.0 - x)).ln().either_zero())
        .marks(&[0.0, 0.25, 0.5, 0.75, 1.0])
        .slopes(&["where(abs(x - 0.5) <= 0.5, 1 / abs(x * (1 - x)), nan)"]),
    Function::binary("xlogy", "x ln y, and 0 where x is 0", |x, y| times(x, y.ln().either_zero()))
        .marks(&[0.0])
        .y_marks(&[0.0, 1.0])
        .slopes(&["log(y)", "x / y"]),
    Function::binary("xlog1py", "x ln(1 + y), and 0 where x is 0", |x, y| times(x, y.ln_1p()))
        .marks(&[0.0])
        .y_marks(&[-1.0, 0.0])
        .slopes(&["log1p(y)", "x / (1 + y)"]),
    Function::unary("acos", "Inverse cosine", Real::acos)
        .mirrored_marks(&[0.0, 0.5, 0.56, 1.0])
        .slopes(&["-rsqrt((1 - x) * (1 + x))"]),
    Function::unary("acosh", "Inverse hyperbolic cosine", Real::acosh)
        .marks(&[1.0, 2.0])
        .slopes(&["where(x < 1, nan, rsqrt((x - 1) * (x + 1)))"]),
    Function::unary("asin", "Inverse sine", Real::asin)
        .mirrored_marks(&[0.0, 0.5, 0.56, 1.0])
        .slopes(&["rsqrt((1 - x) * (1 + x))"]),
    Function::unary("asinh", "Inverse hyperbolic sine", Real::asinh)
        .mirrored_marks(&[0.0, 1.0, 2.0])
        .slopes(&["rsqrt(1 + x^2)"]),
    Function::unary("atan", "Inverse tangent", Real::atan)
        .mirrored_marks(&[0.0, SQRT_2 - 1.0, 1.0, SQRT_2 + 1.0])
        .slopes(&["1 / (1 + x^2)"]),
    Function::unary("atanh", "Inverse hyperbolic tangent", Real::atanh)
        .mirrored_marks(&[0.0, 0.5, 1.0])
        .slopes(&["1 / ((1 - x) * (1 + x))"]),
    Function::unary("cbrt", "Cube root", Real::cbrt)
        .mirrored_marks(&[0.0, 1.0, 8.0])
        .slopes(&["1 / (3 * cbrt(x)^2)"]),
    Function::unary("cos", "Cosine", Real::cos).mirrored_marks(ANGLES).slopes(&["-sin(x)"]),
    Function::unary("cosh", "Hyperbolic cosine", Real::cosh)
        .mirrored_marks(EXP_OVERFLOWS)
        .slopes(&["sinh(x)"]),
    Function::unary("exp", "e^x", Real::exp)
        .mirrored_marks(&[0.0, LN_2 / 2.0, LN_2, 1.0])
        .slopes(&["exp(x)"]),
    Function::unary("exp2", "2^x", |x| x.like(2.0).pow(x))
        .mirrored_marks(&[0.0, 0.5, 1.0])
        .slopes(&["log(2) * exp2(x)"]),
    Function::unary("exp10", "10^x", |x| x.like(10.0).pow(x))
        .mirrored_marks(&[0.0, 1.0, 2.0, 10.0])
        .slopes(&["log(10) * exp10(x)"]),
    Function::unary("expm1", "e^x - 1", Real::exp_m1)
        .mirrored_marks(&[0.0, LN_2 / 2.0, 0.41, LN_2, 1.0])
        .slopes(&["exp(x)"]),
    Function::unary("log", "Natural logarithm", Real::ln).marks(LOGARITHM).slopes(&["1 / x"]),
    Function::unary("log2", "Logarithm to base 2", Real::log2).marks(LOGARITHM).slopes(&["1 / (x * log(2))"]),
    Function::unary("log10", "Logarithm to base 10", Real::log10)
        .marks(LOGARITHM)
        .slopes(&["1 / (x * log(10))"]),
    Function::unary("log1p", "ln(1 + x)", Real::ln_1p)
        .marks(&[-1.0, -0.5, FRAC_1_SQRT_2 - 1.0, 0.0, SQRT_2 - 1.0, 0.5, 1.0])
        .slopes(&["1 / (1 + x)"]),
    Function::unary("reciprocal", "1 / x", |x| 1.0 / x).mirrored_marks(&[0.0, 1.0]).slopes(&["-1 / x^2"]),
    Function::unary("rsqrt", "1 / sqrt(x)", |x| 1.0 / x.sqrt())
        .marks(&[0.0, 1.0, 2.0, 4.0])
        .slopes(&["-rsqrt(x)^3 / 2"]),
    Function::unary("sin", "Sine", Real::sin).mirrored_marks(ANGLES).slopes(&["cos(x)"]),
    Function::unary("sinh", "Hyperbolic sine", Real::sinh).mirrored_marks(EXP_OVERFLOWS).slopes(&["cosh(x)"]),
    Function::unary("sqrt", "Square root", Real::sqrt).marks(&[0.0, 1.0, 2.0, 4.0]).slopes(&["rsqrt(x) / 2"]),
    Function::unary("tan", "Tangent", Real::tan).mirrored_marks(ANGLES).slopes(&["1 + tan(x)^2"]),
    Function::unary("tanh", "Hyperbolic tangent", Real::tanh)
        .mirrored_marks(&[0.0, 0.55, 0.6, 0.625, 1.0, 9.010_913, 19.061_547, 44.361_42, 354.891_356])
        .slopes(&["1 / cosh(x)^2"]),
    Function::binary("div", "x / y", |x, y| x / y)
        .mirrored_marks(&[0.0, 1.0])
        .y_marks(&[-1.0, 0.0, 1.0])
        .seeing_nan()
        .slopes(&["1 / y", "-x / y^2"]),
    Function::binary("pow", "x^y", Real::pow)
        .mirrored_marks(&[0.0, 1.0, 2.0])
        .y_marks(&[-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0])
        .seeing_nan()
        .slopes(&["where(y == 0, 0, y * x^(y - 1))", "where(x == 0, where(y >= 0, 0, -inf), x^y * log(x))"]),
    Function::binary("atan2", "The angle of the point (y, x): the inverse tangent of x / y", Real::atan2)
        .mirrored_marks(&[0.0, 1.0])
        .y_marks(&[-1.0, 0.0, 1.0])
        .slopes(&[
            "where(hypot(x, y) == inf, 0, y / (x^2 + y^2))",
            "where(hypot(x, y) == inf, 0, -x / (x^2 + y^2))",
        ]),
    Function::binary("hypot", "sqrt(x^2 + y^2)", hypot)
        .mirrored_marks(&[0.0, 1.0, 3.0])
        .y_marks(&[-1.0, 0.0, 1.0, 4.0])
        .seeing_nan()
        .slopes(&["sign(x) * rsqrt(1 + (y / x)^2)", "sign(y) * rsqrt(1 + (x / y)^2)"]),
    Function::binary("logaddexp", "ln(e^x + e^y)", log_add_exp)
        .marks(&[-LN_2, 0.0])
        .y_marks(&[-LN_2, 0.0])
        .slopes(&["sigmoid(x - y)", "sigmoid(y - x)"]),
];

/// 0, 1, and where e^x overflows in f16, f32 and f64 while functions that grow like it may not.
const EXP_OVERFLOWS: &[f64] = &[0.0, 1.0, 16.0 * LN_2, 128.0 * LN_2, 1024.0 * LN_2];

fn entr(x: &Real) -> Real {
    if x.is_zero() {
        x.like(0.0)
    } else if *x < 0.0 {
        x.like(f64::NEG_INFINITY)
    } else {
        (-x * x.ln()).either_zero()
    }
}

/// The product, but zero whenever `x` is.
fn times(x: &Real, logarithm: Real) -> Real {
    match x.sign_bit() {
        _ if x.is_zero() => x.like(0.0).either_zero(),
        Some(_) => x * logarithm,
        None => x.undecided(),
    }
}

fn hypot(x: &Real, y: &Real) -> Real {
    if x.is_infinite() || y.is_infinite() { x.like(f64::INFINITY) } else { (x.square() + y.square()).sqrt() }
}

pub fn log_add_exp(x: &Real, y: &Real) -> Real {
    // The formula holds in either order; the larger one in front keeps it from cancelling.
    let (larger, smaller) = if x.compare(y).is_some_and(|order| order.is_lt()) { (y, x) } else { (x, y) };
    if larger.is_infinite() { larger.clone() } else { larger + (smaller - larger).exp().ln_1p() }
}
