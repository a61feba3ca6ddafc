//! The screen against MPFR, and both against what needs no oracle.

use super::support::{FORMULAS, Trial, draw, sizes, unit};
use crate::format::{Format, Random, Value};
use crate::oracle::{Function, Reference};
use crate::tensor::array::Array;
use crate::tensor::catalog::OPERATORS;
use crate::tensor::formula::Formula;
use crate::tensor::truth::call::{QUICK, QUICK_ERROR};
use crate::tensor::truth::estimate::Rounding;
use crate::tensor::truth::exact::{EFFORTS, Exact};
use crate::tensor::truth::lanes::{Run, decode};
use crate::tensor::truth::number::Number;
use crate::tensor::truth::{Standing, screen};

#[test]
fn the_screen_holds_the_truth_within_its_doubt_and_has_the_same_slack() {
    let mut random = Random::new(14, "formulas");
    for text in OPERATORS.iter().map(|operator| operator.name).chain(FORMULAS) {
        let (formula, mut compared) = (Formula::parse(text).unwrap(), 0);
        for round in 0..24 {
            let dtype = [Format::F32, Format::F16, Format::Bf16][round % 3];
            let sizes = sizes(&formula, if formula.dims.len() > 2 { 4 } else { 11 }, &mut random);
            let trial = Trial::new(text, dtype, draw(&formula, dtype, &sizes, &mut random, false));
            let keep = |all: &mut Vec<_>, output, first, run: Run| {
                all.extend((0..run.len()).map(|lane| (output, first + lane, run.get(lane))))
            };
            let mut exact = Exact::new(&trial.oracle.plan, trial.case(), &[], EFFORTS[1]);
            for (output, index, screened) in screen::outputs(&trial.oracle.plan, trial.case(), keep).concat()
            {
                let truth = exact.element(output, index).estimate;
                let about = || format!("{text} {dtype} {sizes:?} {output} {index}: {screened:?}, {truth:?}");
                // Where a doubt is near the slack, the screen passes nothing.
                let is_sharp = screened.doubt <= screened.slack / 256.0 && screened.slack.is_finite();
                assert!(
                    truth.is_unpromised() == screened.is_unpromised() || screened.doubt > 1e3,
                    "{}",
                    about()
                );
                if truth.is_unpromised() || screened.is_unpromised() {
                    continue;
                } else if !truth.value.is_finite() {
                    assert!(Format::F64.same(truth.value.to_bits(), screened.value.to_bits()), "{}", about());
                    continue;
                }
                assert!(
                    (truth.value - screened.value).abs() <= screened.doubt + truth.value.abs() * 3e-16,
                    "{}",
                    about()
                );
                assert!(
                    !is_sharp || (truth.slack / screened.slack - 1.0).abs() < 6e-5 || truth.slack == 0.0,
                    "{}",
                    about()
                );
                compared += 1;
            }
        }
        assert!(compared > 20, "{text}");
    }
}

#[test]
fn the_rounded_truth_passes_and_a_slip_in_one_element_is_found_there() {
    let mut random = Random::new(15, "formulas");
    for text in OPERATORS.iter().map(|operator| operator.name).chain(FORMULAS) {
        let formula = Formula::parse(text).unwrap();
        for (round, dtype) in
            [Format::F32, Format::F16, Format::F64, Format::Bf16, Format::F32].into_iter().enumerate()
        {
            let sizes = sizes(&formula, 5, &mut random);
            let trial = Trial::new(text, dtype, draw(&formula, dtype, &sizes, &mut random, round < 3));
            let mut outputs = trial.want();
            let assessment = trial.oracle.assess(trial.case(), &outputs);
            assert!(
                assessment.broken.is_empty() && assessment.undecided == 0,
                "{text} {dtype}: {assessment:?}"
            );
            assert!(
                assessment.worst.is_none_or(|worst| worst.measure.ulp <= 0.501),
                "{text} {dtype}: {assessment:?}"
            );
            let index = random.word() as usize % outputs[0].len();
            let right = trial.oracle.confirm(trial.case(), &outputs, 0, index);
            assert!(
                outputs[0].format.same(right.want, right.got)
                    || right.standing != Standing::Within
                    || outputs[0].to_f64(index) == 0.0
            );
            if round < 3 && right.standing == Standing::Within && right.truth.abs() < 1e3 {
                let wrong =
                    outputs[0].format.nearest(right.truth - (9.0 + 9.0 * right.slack).copysign(right.truth));
                outputs[0].set(index, wrong);
                let broken = trial.oracle.assess(trial.case(), &outputs).broken;
                assert_eq!(
                    Vec::from_iter(broken.values().map(|breach| (breach.count, breach.worst.index))),
                    [(1, index)],
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_case_that_is_cut_into_windows_and_tasks_agrees_with_mpfr() {
    let mut random = Random::new(16, "formulas");
    for (text, sizes) in
        [("causal_attention", &[2, 700, 2, 900][..]), ("matmul", &[900, 3, 700]), ("cumsum", &[7, 90_001])]
    {
        let formula = Formula::parse(text).unwrap();
        let trial = Trial::new(text, Format::F16, draw(&formula, Format::F16, sizes, &mut random, true));
        let want = trial.want();
        for index in [0, random.word() as usize % want[0].len(), want[0].len() - 1] {
            assert_eq!(
                trial.oracle.confirm(trial.case(), &want, 0, index).want,
                want[0].get(index),
                "{text}"
            );
        }
        assert_eq!(trial.oracle.assess(trial.case(), &want).histogram[0], want[0].len() as u64);
    }
}

#[test]
fn the_screens_functions_are_as_accurate_as_it_assumes() {
    type Screened = fn(f64) -> f64;
    let own: [(&str, Screened); 4] = [
        ("exp", Number::exponential),
        ("log", Number::logarithm),
        ("sigmoid", Number::logistic),
        ("tanh", Number::hyperbolic_tangent),
    ];
    let own = own.map(|(name, function)| (name, function, Rounding::SCREEN.unit / 2.0));
    let mut random = Random::new(17, "formulas");
    for (name, function, error) in
        QUICK.map(|(name, function)| (name, function, QUICK_ERROR)).into_iter().chain(own)
    {
        assert!(Function::named(name).is_some());
        let reference = Reference::parse(&format!("{name}(x)")).unwrap();
        for round in 0..1500 {
            let size = [
                unit(&mut random) * 2.0,
                unit(&mut random) * 40.0,
                2f64.powf(unit(&mut random) * 60.0 - 50.0),
            ];
            let x = size[round % 3] * if round % 2 == 0 { 1.0 } else { -1.0 };
            let truth =
                f64::from_bits(reference.truth(&[Value::nearest(Format::F64, x)], Format::F64).unwrap().want);
            let is_near = (function(x) - truth).abs() <= truth.abs() * error * 0.8 + 1e-300;
            assert!(
                is_near || !function(x).is_finite() && (truth.is_nan() || truth.abs() > 1e307),
                "{name}({x})"
            );
        }
    }
}

#[test]
fn every_16_bit_value_is_decoded() {
    for format in [Format::F16, Format::Bf16] {
        let array =
            Array::from_bytes(format, vec![1 << 16], (0..=u16::MAX).flat_map(u16::to_le_bytes).collect())
                .unwrap();
        let mut values = vec![0.0; array.len()];
        decode(&array, 0, 1, &mut values);
        assert!(
            values
                .iter()
                .enumerate()
                .all(|(index, value)| Format::F64.same(value.to_bits(), array.to_f64(index).to_bits()))
        );
    }
}

#[test]
fn derived_gradients_equal_the_catalogs() {
    let mut random = Random::new(18, "formulas");
    let catalog = OPERATORS.iter().filter(|operator| !operator.name.starts_with("rope"));
    for name in catalog.filter_map(|operator| operator.name.strip_suffix("_backward")) {
        let forward = crate::tensor::catalog::operator(name).unwrap().formula;
        let written = Formula::backward(name).unwrap();
        let inputs = draw(&written, Format::F64, &vec![3; written.dims.len()], &mut random, true);
        // With no `detach`, the gradient through the maximum must cancel.
        for derived in [forward.into(), forward.replace("detach", "")]
            .map(|text: String| Formula::backward(&text).unwrap())
        {
            let [a, b] = [&written, &derived]
                .map(|formula| Trial::new(&formula.text, Format::F64, inputs.clone()).want());
            for (a, b) in a.iter().zip(&b) {
                assert!((0..a.len()).all(|index| a.to_f64(index) == b.to_f64(index)), "{name}");
            }
        }
    }
}
