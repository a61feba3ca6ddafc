//! Whole numbers, remainders and signs.

use super::inputs::cases;
use super::{check_table, reference};
use crate::format::Format;

#[test]
fn ties_zeros_and_infinities() {
    check_table(
        Format::F32,
        "floor      | -0.5 -> -1; 0.5 -> 0; -0 -> -0; -1e-45 -> -1; inf -> inf; nan -> nan
         ceil       | -0.5 -> -0; 1e-45 -> 1; -inf -> -inf
         trunc      | -0.9 -> -0; 2.9 -> 2; 3e38 -> 3e38
         round      | 0.5 -> 0; -0.5 -> -0; 1.5 -> 2; 2.5 -> 2
         round_away | 0.5 -> 1; -2.5 -> -3; 0.49999997 -> 0; -0.2 -> -0; 8388609 -> 8388609
         fmod       | -7 3 -> -1; -6 3 -> -0; 1 0 -> nan; inf 1 -> nan; -1 inf -> -1
         remainder  | 1e9 3 -> 1; -7 3 -> 2; 7 -3 -> -2; -6 3 -> ±0; -1e-30 1 -> 1; -1 inf -> inf; 1 0 -> nan
         copysign   | 2 -0 -> -2; -0 1 -> 0; nan 1 -> nan; 1 -nan -> -1; 1 nan -> 1",
    );
}

#[test]
fn inexact_operands_are_decided() {
    check_table(
        Format::F64,
        "floor(log2(x))      | 8 -> 3; 7.999999999999999 -> 2; 5e-324 -> -1074
         rint(0.1 * x)       | 25 -> 2; 35 -> 4; -5 -> -0; 1e300 -> 1e299
         floor(tanh(x))      | 1e30 -> 0; -1e30 -> -1
         floor(exp(x))       | 1 -> 2; 700 -> 1.0142320547350045e304; 1e9 -> inf
         fmod(x, 0.1)        | -1 -> -0; 0.25 -> 0.05
         remainder(x, 2*pi)  | 1e22 -> 5.263007914620499
         x - y * rint(x / y) | 5 2 -> 1; 7 2 -> -1; 0x1p1000 3 -> 1
         copysign(0, x)      | -1 -> -0; 1 -> 0
         x > y               | 2 1 -> 1; nan 1 -> ±0
         3 * (x != x)        | nan -> 3",
    );
}

#[test]
fn they_agree_with_the_standard_library() {
    type Native = fn(f64, f64) -> f64;
    let natives: [(&str, Native); 7] = [
        ("floor", |x, _| x.floor()),
        ("ceil", |x, _| x.ceil()),
        ("trunc", |x, _| x.trunc()),
        ("rint", |x, _| x.round_ties_even()),
        ("round_away", |x, _| x.round()),
        ("fmod", |x, y| x % y),
        ("copysign", f64::copysign),
    ];
    for (name, native) in natives {
        let reference = reference(name);
        for args in cases(&reference, Format::F64, 2000) {
            let want = native(args[0].to_f64(), args[args.len() - 1].to_f64()).to_bits();
            let truth = reference.truth(&args, Format::F64).unwrap();
            assert!(Format::F64.same(truth.want, want), "{name} at {args:x?}");
        }
    }
}

#[test]
fn only_references_without_arithmetic_count_as_selecting_or_rounding() {
    for text in ["x", "-abs(x)", "clamp(rint(x), -2^7, 127)", "where(x * y > 1, x, 0.1)", "copysign", "x > 0"]
    {
        assert!(reference(text).only_selects_or_rounds(), "{text}");
    }
    for text in ["x + 0", "floor(x / y)", "where(x > 0, x, 0.01 * x)", "max(exp(x), 1)", "fmod"] {
        assert!(!reference(text).only_selects_or_rounds(), "{text}");
    }
}
