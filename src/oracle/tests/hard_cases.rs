//! Ties, values a hair from a tie or a power of two, and values far outside MPFR's range.

use crate::format::{Format, Value};
use crate::oracle::Undecided;

use super::{check_table, reference, truth_in};

#[test]
fn ties_go_to_even() {
    check_table(
        Format::F16,
        "x * y   | 0x1p-24 0.5 -> 0; 0x3p-24 0.5 -> 0x2p-24; 683 3 -> 2048
         pow     | 47 2 -> 2208; 169 1.5 -> 2196; 2 -25 -> 0
         exp2    | -25 -> 0
         hypot   | 1233 1644 -> 2056
         0.01 * x               | 0x32p-24 -> 0; 0x96p-24 -> 0x2p-24
         y * hardsigmoid(x)     | -2 0x9p-24 -> 0x2p-24
         sqrt(x)^2 / 2          | 0x3p-24 -> 0x2p-24
         chebyshev_polynomial_t | 33 2 -> 2176
         laguerre_polynomial_l  | -2048 1 -> 2048",
    );
    check_table(Format::F64, "exp10 | 23 -> 1e23; 22 -> 1e22");
}

#[test]
fn a_hair_decides_next_to_a_tie() {
    // Each is x/2 plus a term in x^2 or x^3, at an odd multiple of the least subnormal.
    check_table(
        Format::F64,
        "gelu      | 0x1p-1074 -> 0x1p-1074; -0x1p-1074 -> -0; -0x3p-1074 -> -0x1p-1074
         gelu_tanh | 0x1p-1074 -> 0x1p-1074; -0x3p-1074 -> -0x1p-1074
         silu      | 0x1p-1074 -> 0x1p-1074; -0x3p-1074 -> -0x1p-1074
         hardswish | 0x1p-1074 -> 0x1p-1074; -0x3p-1074 -> -0x1p-1074
         i1        | 0x1p-1074 -> 0x1p-1074; 0x5p-1074 -> 0x3p-1074
         i1e       | 0x1p-1074 -> 0; 0x3p-1074 -> 0x1p-1074
         bessel_j1 | 0x1p-1074 -> 0; 0x3p-1074 -> 0x1p-1074
         legendre_polynomial_p | 0x1p-1074 3 -> -0x1p-1074",
    );
    // These f32 values lie halfway between two of bf16.
    let narrowed = |text, x| Format::Bf16.hex(truth_in(&reference(text), x, Format::F32, Format::Bf16).want);
    assert_eq!(narrowed("silu", "0x1.03p100"), "0x1.02p+100");
    assert_eq!(narrowed("softplus", "0x1.01p100"), "0x1.02p+100");
    assert_eq!(narrowed("log(1 + exp(x))", "0x1.01p100"), "0x1.02p+100");
    assert_eq!(narrowed("x", "0x1.01p100"), "0x1p+100");
}

#[test]
fn the_binade_is_right_next_to_a_power_of_two() {
    let cases = [
        ("tanh", "40", -1),
        ("tanh", "1e300", -1),
        ("erf", "1e300", -1),
        ("erfc", "-1e300", 0),
        ("sin", "0x1p-100", -101),
        ("tan", "0x1p-100", -100),
        ("exp", "-1e-300", -1),
        ("exp", "1e-300", 0),
        ("silu", "0x1p900", 899),
        ("softplus", "0x1p900", 900),
        ("log(1 + exp(x))", "0x1p900", 900),
        ("exp(x) / (1 + exp(x))", "1e300", -1),
        ("exp(x) / (1 + exp(x))", "-1e-300", -2),
        ("zeta", "1e300 1", 0),
        ("zeta", "1000 -7.5", 1001),
        ("zeta", "3 -0x1p-300", 899),
        ("modified_bessel_k1", "0x1p-900", 899),
        ("chebyshev_polynomial_t", "1e-300 1024", -1),
        ("shifted_chebyshev_polynomial_t", "1 1024", 0),
        ("log2", "256", 3),
        ("sqrt(x)^2", "2", 1),
        ("x^(1/3)", "8", 1),
        ("0.1 * x", "10", 0),
        ("sin(pi * x / 6)", "1", -1),
    ];
    for (text, args, exponent) in cases {
        let truth = truth_in(&reference(text), args, Format::F64, Format::F64);
        assert_eq!(truth.exponent, exponent, "{text} at {args}");
        assert!((1.0..=2.0).contains(&truth.hi.abs()));
    }
}

/// The values that are not limits come from Arb.
#[test]
fn far_out_of_range() {
    check_table(
        Format::F64,
        "exp     | 1e30 -> inf; -1e30 -> 0
         airy_ai | -1e300 -> -5.332398852824959e-76; -1e4 -> 0.02705738360464258; 1e300 -> 0
         i0e     | 1e300 -> 3.9894228040143264e-151
         erfcx   | 1e300 -> 5.641895835477562e-301; -1e300 -> inf
         x * exp(-x)           | 1e300 -> 0; -1e300 -> -inf
         exp(x) / (1 + exp(x)) | 1e300 -> 1; -1e300 -> 0
         log(1 + exp(x))       | 1e300 -> 1e300; -1e300 -> 0
         log(cosh(x))          | -1e300 -> 1e300
         exp(x^2) * erfc(x)    | 1e300 -> 5.641895835477562e-301
         i0(x) * exp(-x)       | 1e300 -> 3.9894228040143264e-151
         exp(-exp(-x))         | -1e300 -> 0; 1e300 -> 1",
    );
}

#[test]
fn cancellation_costs_no_accuracy() {
    check_table(
        Format::F64,
        "(exp(x) - 1 - x) / x^2 | 5e-324 -> 0.5
         (1 + x) - 1            | 1e-300 -> 1e-300
         (sin(x) - x) / x^3     | 1e-300 -> -0.16666666666666666
         sqrt(x^2 + 1) - x      | 0x1p1000 -> 0x1p-1001
         sin(x) - sin(x)        | 1 -> ±0
         sqrt(x)^2 - x          | 3 -> ±0
         x / 3 * 3 - x          | 1 -> ±0
         sin(pi * x)            | 3 -> ±0; 1e300 -> ±0; 0.5 -> 1
         tan(x * pi / 180)      | 45 -> 1; 135 -> -1",
    );
}

#[test]
fn what_cannot_be_decided_is_not_guessed() {
    let at_one = [Value::nearest(Format::F64, 1.0)];
    for text in [
        "sign(sin(x)^2 + cos(x)^2 - 1)",
        "sin(exp(exp(exp(4 * x))))",
        "airy_ai(-exp(1e6 * x)) * exp(1e6 * x)",
    ] {
        assert_eq!(reference(text).truth(&at_one, Format::F64), Err(Undecided), "{text}");
    }
}

#[test]
fn integers_go_in_and_small_formats_come_out() {
    let want =
        |text, args, input, out: Format| out.decimal(truth_in(&reference(text), args, input, out).want);
    assert_eq!(want("x - 2^64", "18446744073709551615", Format::U64, Format::F32), "-1");
    assert_eq!(want("sqrt", "-4", Format::I8, Format::F16), "nan");
    assert_eq!(want("exp", "true", Format::Bool, Format::E5m2), "2.5");
    assert_eq!(want("exp", "6", Format::F32, Format::E4m3), "416");
    assert_eq!(want("exp", "7", Format::F32, Format::E4m3), "nan");
}
