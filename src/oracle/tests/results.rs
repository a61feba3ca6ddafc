//! The truth that a given result is held to, and its distance from it.

use super::reference;
use crate::format::{Format, Value};
use crate::judge::{Kind, Measure};
use crate::oracle::{Truth, Undecided};

fn held(text: &str, input: Format, args: &str, out: Format, got: &str) -> (Truth, Measure) {
    let value = |format: Format, text| Value { format, bits: format.parse(text).unwrap() };
    let args: Vec<Value> = args.split(' ').map(|text| value(input, text)).collect();
    let got = value(out, got);
    let truth = reference(text).truth_for(&args, got).unwrap();
    (truth, Measure::of(out, got.bits, &truth))
}

fn is_right(text: &str, args: &str, got: &str) -> bool {
    let (_, measure) = held(text, Format::F32, args, Format::F32, got);
    measure.steps == 0 && measure.ulp <= 0.5
}

#[test]
fn the_width_of_an_enclosure_is_no_error() {
    for (format, x) in [(Format::F32, "4e35"), (Format::F32, "1e20"), (Format::F64, "1e300")] {
        for function in ["softplus", "gelu", "silu", "mish"] {
            assert_eq!(held(function, format, x, format, x).1.absolute, 0.0, "{function}({x})");
        }
    }
    assert_eq!(held("x + 5", Format::F32, "1e30", Format::F32, "1e30").1.absolute, 5.0);
    assert_eq!(held("exp", Format::F32, "-1e30", Format::F32, "0").1.relative, 1.0);
}

#[test]
fn beside_a_tie_both_neighbours_are_given() {
    let (text, format) = ("z * y * gelu_tanh'(x)", Format::Bf16);
    let args = [39.0, 53.0, 5.0].map(|x| Value::nearest(format, x));
    assert_eq!(reference(text).truth(&args, format), Err(Undecided));
    for (got, other) in [("264", 266.0), ("266", 264.0)] {
        let (truth, measure) = held(text, format, "39 53 5", format, got);
        assert_eq!(truth.other_want, Some(format.nearest(other)));
        assert!((measure.ulp - 0.5).abs() < 1e-9);
    }
}

#[test]
fn an_identity_is_a_zero_of_either_sign() {
    for (format, x) in [(Format::F32, "1"), (Format::F32, "1e-40"), (Format::F64, "1e300")] {
        let (truth, measure) = held("sin(x)^2 + cos(x)^2 - 1", format, x, format, "-0");
        assert!(truth.any_zero_sign && measure.ulp == 0.0);
    }
    let (truth, _) = held("sin(x) - x + x^3 / 7", Format::F64, "1e-300", Format::F64, "0");
    assert!(!truth.any_zero_sign && Format::F64.is_negative(truth.want));
}

#[test]
fn at_a_kink_any_value_between_the_two_sides_is_right_and_no_other() {
    let rows = [
        ("diff(clamp(x, -1, 1), x)", "1", ["0", "0.5", "1"], ["-0.1", "1.1"]),
        ("diff(clamp(0.1 * x, -1, 1), x)", "-10", ["0", "0.05", "0.1"], ["-0.1", "1"]),
        ("y * relu'(x)", "0 -3", ["-3", "-1.5", "0"], ["3", "nan"]),
        ("abs'", "-0", ["-1", "0", "1"], ["2", "inf"]),
        ("diff(max(x, 0.25 * x), x)", "0", ["0.25", "0.5", "1"], ["0", "1.25"]),
        ("hardswish'", "3", ["1", "1.25", "1.5"], ["0.5", "2"]),
        ("elu'", "0 2", ["1", "1.5", "2"], ["0", "3"]),
        ("diff(where(x > 2, x, 3 * x - 4), x)", "2", ["1", "2", "3"], ["0", "4"]),
    ];
    for (text, args, right, wrong) in rows {
        right.iter().for_each(|got| assert!(is_right(text, args, got), "{text} at {args} refuses {got}"));
        wrong.iter().for_each(|got| assert!(!is_right(text, args, got), "{text} at {args} allows {got}"));
    }
    assert!(!is_right("relu'", "1e-45", "0") && !is_right("hardswish'", "3.0000002", "1.5"));
    assert!(!is_right("sign(x) * exp'(y)", "0 0", "1") && !is_right("where(x > 0, 1, 0)", "0", "1"));
}

#[test]
fn the_sign_of_a_nan_may_be_copied_either_way() {
    assert!(is_right("copysign", "2 -nan", "2") && is_right("copysign", "2 nan", "-2"));
    assert!(!is_right("copysign", "2 nan", "0") && !is_right("copysign", "2 -0", "2"));
}

#[test]
fn an_integer_is_measured_in_ones_to_its_last_bit() {
    assert_eq!(held("x", Format::F32, "-2.25", Format::I8, "1").1.ulp, 3.25);
    assert_eq!(held("x", Format::F32, "-2.25", Format::I8, "1").1.steps, 3);
    let (_, measure) = held("x", Format::U64, "18446744073709551613", Format::U64, "18446744073709551614");
    assert_eq!((measure.ulp, measure.steps), (1.0, 1));
    assert_eq!(held("exp", Format::F32, "-1e30", Format::Bool, "true").1, Measure::default());
    assert_eq!(held("x", Format::F32, "0.25", Format::Bool, "false").1.ulp, 1.0);
}

#[test]
fn a_format_with_no_infinity_saturates_and_promises_nothing_of_what_it_cannot_hold() {
    let measure = |text, x, out, got| held(text, Format::F32, x, out, got).1;
    assert_eq!(measure("x", "200", Format::I8, "127"), Measure::default());
    assert_eq!(measure("exp", "1e30", Format::I32, "2147483647"), Measure::default());
    assert_eq!(measure("x", "-inf", Format::E2m1, "-6"), Measure::default());
    assert_eq!(measure("x", "0", Format::E8m0, "bits:00"), Measure::default());
    assert_eq!(measure("x", "200", Format::I8, "-56").class_error, Some(Kind::Overflow));
    assert_eq!(measure("x", "-3", Format::U8, "253").class_error, Some(Kind::Overflow));
    assert_eq!(measure("x", "nan", Format::E8m0, "1").class_error, Some(Kind::Nan));
    for (x, out) in [("nan", Format::I8), ("nan", Format::E2m1), ("-4", Format::E8m0)] {
        let (truth, measure) = held("x", Format::F32, x, out, "2");
        assert!(truth.any_result && measure == Measure::default());
    }
}
