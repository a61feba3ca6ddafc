//! The measure and the verdict, on results that are made up to sit just inside and just outside each term.

use super::{Cap, Scope};
use crate::elementwise::subject::Sample;
use crate::format::Format::F32;
use crate::judge::Kind::{Flush, Nan, Overflow, Ulp, ZeroSign};
use crate::judge::contract::Verdict::{self, Broken, Known, Pass};

use crate::fixtures::subject;

fn sample(function: &str, terms: &str, x: &str, got: &str) -> Sample {
    let kernel = format!(
        "source = 'field/field.ptx'\nentry = 'sin_unreduced'\ndtype = 'f32'\nfunction = '{function}'\n"
    );
    subject(&(kernel + terms)).judge(&[F32.parse(x).unwrap(), 0, 0], F32.parse(got).unwrap()).unwrap()
}

/// Each row is an input, a result and the verdict that is due.
#[track_caller]
fn expect(function: &str, terms: &str, rows: &[(&str, &str, Verdict)]) {
    for &(x, got, verdict) in rows {
        assert_eq!(
            sample(function, terms, x, got).verdict,
            verdict,
            "{function}({x}) = {got} under `{terms}`"
        );
    }
}

#[test]
fn the_error_is_in_units_of_the_truths_binade() {
    let ulp = |function, x, got| sample(function, "", x, got).measure.ulp;
    assert_eq!(ulp("x", "1", "0x1.000002p0"), 1.0);
    assert_eq!(ulp("x", "1", "0x1.fffffep-1"), 0.5);
    assert_eq!(ulp("x", "0", "0x1p-149"), 1.0);
    assert_eq!(ulp("x/4", "0x1p-149", "0"), 0.25);
    // The truth is a hair under 1, where floats are twice as close as above it.
    assert!((ulp("tanh", "40", "0x1.fffffep-1") - 1.0).abs() < 1e-9);
    assert!((ulp("x/3", "1", "0x1.555556p-2") - 1.0 / 3.0).abs() < 1e-8);
}

#[test]
fn with_no_contract_four_ulp_pass_and_nothing_is_forgiven() {
    expect(
        "1 * x",
        "",
        &[
            ("1", "0x1.000008p0", Pass),
            ("1", "0x1.00000ap0", Broken(Ulp)),
            ("1", "nan", Broken(Nan)),
            ("nan", "1", Broken(Nan)),
            ("nan", "bits:ffc01234", Pass),
            ("inf", "-inf", Broken(Overflow)),
            ("inf", "3.4028235e38", Broken(Overflow)),
            ("-0", "0", Broken(ZeroSign)),
            ("1e-40", "0", Broken(Flush)),
            ("1e-30", "0", Broken(Ulp)),
        ],
    );
    expect("sqrt", "", &[("1e-40", "0", Broken(Flush))]);
    expect("log", "", &[("1e-40", "-inf", Broken(Overflow))]);
    expect("entr", "", &[("1", "0", Pass), ("1", "-0", Pass)]);
}

#[test]
fn an_overflow_is_forgiven_only_near_the_threshold_and_is_still_a_class_error() {
    expect("1 * x", "", &[("0x1.fffffap127", "inf", Pass), ("0x1.fffff4p127", "inf", Broken(Overflow))]);
    expect(
        "2*x",
        "",
        &[("0x1p127", "0x1.fffffep127", Pass), ("0x1.1p127", "0x1.fffffep127", Broken(Overflow))],
    );
    expect("2*x", "max_steps = 1", &[("0x1.8p127", "0x1.fffffep127", Broken(Overflow))]);
    expect(
        "x",
        "max_ulp = inf",
        &[("1", "inf", Broken(Overflow)), ("1", "nan", Broken(Nan)), ("1", "7", Pass)],
    );
    assert_eq!(sample("x", "", "0x1.fffffep127", "inf").measure.class_error, Some(Overflow));
}

#[test]
fn every_stated_bound_must_hold() {
    expect("x/3", "max_steps = 1", &[("1", "0x1.555558p-2", Pass), ("1", "0x1.555552p-2", Broken(Ulp))]);
    expect("x", "max_abs = 0.25", &[("1", "1.25", Pass), ("1", "1.26", Broken(Ulp))]);
    expect(
        "x",
        "max_rel = 0.25",
        &[("4", "5", Pass), ("4", "5.1", Broken(Ulp)), ("0", "1e-45", Broken(Ulp))],
    );
    expect("x", "max_rel = 0.25\nmax_abs = 0.5", &[("4", "5", Broken(Ulp)), ("1", "1.5", Broken(Ulp))]);
    expect(
        "x",
        "max_abs = 'x/4'",
        &[("8", "10", Pass), ("4", "6", Broken(Ulp)), ("-4", "-4.5", Broken(Ulp))],
    );
    expect(
        "1 * x",
        "or_abs = 0.001",
        &[("0", "0.0009", Pass), ("0", "0.002", Broken(Ulp)), ("1e6", "1000000.1", Pass)],
    );
}

#[test]
fn relatively_equal_is_strict_and_has_its_floor() {
    let terms = "relatively_equal = { epsilon = 0.25, nonzero_floor = 0.5 }";
    expect(
        "x",
        terms,
        &[("3", "4.9", Pass), ("3", "5", Broken(Ulp)), ("0", "0.12", Pass), ("0", "0.125", Broken(Ulp))],
    );
    // A difference under the floor is held to the floor's tolerance, however large the numbers.
    expect("x", terms, &[("3", "3.25", Broken(Ulp))]);
}

#[test]
fn policies_forgive_only_what_they_name() {
    expect(
        "x",
        "flush_outputs = true",
        &[("1e-40", "0", Pass), ("-1e-40", "0", Broken(ZeroSign)), ("1e-37", "0", Broken(Ulp))],
    );
    expect(
        "log",
        "flush_inputs = true",
        &[("1e-40", "-inf", Pass), ("1e-40", "-80", Broken(Ulp)), ("1e-37", "-inf", Broken(Overflow))],
    );
    expect("exp", "flush_inputs = true", &[("-100", "0", Broken(Flush))]);
    expect("sqrt", "flush_outputs = true", &[("1e-40", "0", Broken(Flush))]);
    expect("x", "zero_sign = false", &[("-0", "0", Pass)]);
    expect("x", "domain = '0..1'", &[("2", "nan", Pass), ("1", "nan", Broken(Nan))]);
}

#[test]
fn regions_and_known_deviations_end_where_they_say() {
    let region = "[[region]]\nx = '1..2'\nmax_abs = 1";
    expect("x", region, &[("2", "3", Pass), ("2.0000002", "3", Broken(Ulp)), ("2", "3.5", Broken(Ulp))]);
    let known = "[[known]]\nkind = 'ulp'\nx = '1..2'\nmax_ulp = 8\nreason = 'a test'";
    expect(
        "x",
        known,
        &[("1", "0x1.00001p0", Known(0)), ("1", "0x1.00002p0", Broken(Ulp)), ("1", "nan", Broken(Nan))],
    );
    expect("x", known, &[("4", "0x1.00001p2", Broken(Ulp))]);
}

#[test]
fn a_bound_of_minus_zero_allows_nothing() {
    for terms in ["max_ulp = -0.0", "max_ulp = 1\nor_abs = -0.0", "max_abs = '-0 * x'"] {
        expect("x", terms, &[("1", "1", Pass), ("1", "7", Broken(Ulp))]);
    }
}

#[test]
fn caps_confine_a_deviation_to_their_boxes_and_sizes() {
    let known = |kind| format!("[[known]]\nkind = '{kind}'\nreason = 'a test'\n");
    let kernel = "source = 'field/field.ptx'\nentry = 'sin_unreduced'\ndtype = 'f32'\nfunction = 'x'\n";
    let mut subject = subject(&format!("{kernel}{}{}", known("ulp"), known("nan")));
    let cap = |(range, max_ulp): (&str, f64)| Cap {
        scope: Scope::parse(&[F32], [&[range.into()], &[], &[]]).unwrap(),
        max_ulp,
        max_abs: 3e-6,
    };
    for known in &mut subject.kernel.contract.known {
        known.caps = Vec::from([("1..2", 8.0), ("2..4", 16.0)].map(cap)).into();
    }
    for (x, got, verdict) in [
        ("1", "0x1.00001p0", Known(0)),
        ("1", "0x1.00002p0", Broken(Ulp)),
        ("2", "0x1.000018p1", Known(0)),
        ("4", "0x1.00002p2", Broken(Ulp)),
        ("8", "0x1.00001p3", Broken(Ulp)),
        ("1", "nan", Known(1)),
        ("8", "nan", Broken(Nan)),
    ] {
        let sample = subject.judge(&[F32.parse(x).unwrap(), 0, 0], F32.parse(got).unwrap()).unwrap();
        assert_eq!(sample.verdict, verdict, "{got} for {x}");
    }
}

#[test]
fn what_only_selects_or_rounds_must_be_correctly_rounded() {
    expect("abs", "", &[("-1", "1", Pass), ("-1", "0x1.000002p0", Broken(Ulp))]);
}

#[test]
fn or_rel_passes_what_the_other_bounds_do_not() {
    let terms = "max_ulp = 1\nor_rel = 0.01";
    expect("x", terms, &[("100", "100.9", Pass), ("100", "101.1", Broken(Ulp)), ("1", "nan", Broken(Nan))]);
}

#[test]
fn an_error_a_hair_from_the_bound_is_on_its_true_side() {
    // i1(x) is x / 2 * (1 + x^2 / 8 + ...), which here is about 2^-40 ULP over x / 2.
    let rows = [("0x1p-30", "0x1.000002p-31", Pass), ("0x1.8p-30", "0x1.7ffffep-31", Broken(Ulp))];
    expect("i1", "max_ulp = 1", &rows);
}
