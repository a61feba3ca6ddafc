//! Derivatives as references.

use crate::format::Format;
use crate::oracle::{Argument, Reference, VARIABLES, callable, catalog};
use rug::Float;

use super::inputs::cases;
use super::{check_table, reference};

#[test]
fn every_formula_matches_a_difference_quotient() {
    let step: Float = Float::with_val(300, 1) >> 60;
    for function in callable() {
        let call = format!("{}({})", function.name, VARIABLES[..function.arguments.len()].join(", "));
        for (index, _) in function.arguments.iter().enumerate().filter(|(_, role)| **role != Argument::Degree)
        {
            if (function.name, index) == ("zeta", 0) {
                continue;
            }
            let (plain, slope) =
                (reference(&call), reference(&format!("diff({call}, {})", VARIABLES[index])));
            let mut compared = 0;
            for (x, y) in
                [(-70.3, 6.0), (-2.7, 5.0), (-0.4, 2.0), (0.3, 1.0), (0.8, 4.0), (1.7, 3.0), (45.1, 7.0)]
            {
                let at = |reference: &Reference, steps: i32| {
                    let mut args = [x, y, 4.5].map(|value| Float::with_val(300, value));
                    args[index] += step.clone() * steps;
                    reference.approximate(&args, 200).unwrap()
                };
                let quotient = (at(&plain, 1) - at(&plain, -1)) / &step / 2u32;
                if quotient.is_finite() {
                    let error = (at(&slope, 0) - &quotient).abs();
                    let allowed = quotient.abs() * 1e-25 + at(&plain, 0).abs() * 1e-40;
                    assert!(error <= allowed, "{slope} at {x}, {y} is off by {error:.3}");
                    compared += 1;
                }
            }
            assert!(compared >= 2, "{slope} was hardly compared");
        }
    }
}

#[test]
fn derivatives_are_decided_over_the_whole_format() {
    for function in catalog().iter().filter(|function| function.name != "zeta") {
        let slope = reference(&format!("{}'", function.name));
        for format in [Format::Bf16, Format::F64] {
            for args in cases(&slope, format, 60) {
                assert!(slope.truth(&args, format).is_ok(), "{slope} at {args:x?} is undecided");
            }
        }
    }
}

#[test]
fn tails_and_limits() {
    check_table(
        Format::F64,
        "tanh'       | 300 -> 1.0601586212017243e-260; 400 -> 0; -1e300 -> 0; inf -> 0; 0 -> 1
         sigmoid'    | 700 -> 9.85967654375977e-305; 800 -> 0; -inf -> 0; 0 -> 0.25
         silu'       | inf -> 1; 1e300 -> 1; -1e300 -> -0; 0 -> 0.5
         gelu'       | inf -> 1; 1e300 -> 1; -1e300 -> -0; 0 -> 0.5; nan -> nan
         gelu_tanh'  | inf -> 1; 1e300 -> 1; -1e300 -> -0; 0 -> 0.5
         mish'       | inf -> 1; 1e300 -> 1; -1e300 -> -0; 0 -> 0.6
         log_ndtr'   | -1e300 -> 1e300; -inf -> inf; inf -> 0
         i1'         | 0 -> 0.5; -inf -> inf; 1e300 -> inf
         sin''       | 1e-300 -> -1e-300
         y * silu'(x)               | 0 3 -> 1.5
         diff(x^3 * y, x)           | 2 5 -> 60
         diff(x^3 * y, y)           | 2 inf -> 8
         legendre_polynomial_p'     | 1 10 -> 55; -inf 2 -> -inf; 3 0 -> ±0",
    );
}

#[test]
fn kinks_follow_pytorch() {
    check_table(
        Format::F32,
        "abs'          | 0 -> ±0; -2 -> -1; nan -> nan
         relu'         | 0 -> ±0; 1e-45 -> 1; -1 -> ±0; nan -> nan
         max'(x, 1)    | 1 -> 0.5; 2 -> 1; 0 -> ±0
         clamp'(x,-1,1)| -1 -> 1; 1 -> 1; 2 -> ±0; nan -> nan
         elu'          | 0 2 -> 2; 1e-45 2 -> 1
         hardsigmoid'  | -3 -> ±0; 3 -> ±0; 0 -> 0.16666667; nan -> nan
         hardswish'    | -3 -> ±0; 3 -> 1; 0 -> 0.5; nan -> nan
         diff(where(x > 0, x, 0.25 * x), x) | 0 -> 0.25; 1 -> 1",
    );
}
