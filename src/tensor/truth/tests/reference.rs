//! The catalog against mpmath. tools/operator_vectors.py writes the file.

use std::collections::BTreeSet;

use rug::Float;
use serde::Deserialize;

use super::support::{Trial, array};
use crate::format::Format;
use crate::tensor::catalog::OPERATORS;

#[derive(Deserialize)]
struct Record {
    operator: String,
    inputs: Vec<(Vec<usize>, Vec<f32>)>,
    outputs: Vec<Vec<String>>,
    slacks: Vec<f64>,
}

#[test]
fn every_operator_has_the_values_and_the_slack_that_mpmath_finds() {
    let mut seen = BTreeSet::new();
    for line in include_str!("../../../../tests/fixtures/formulas/operators.jsonl").lines() {
        let Record { operator, inputs, outputs, slacks } = serde_json::from_str(line).unwrap();
        for dtype in [Format::F32, Format::F64] {
            let widen = |values: &[f32]| values.iter().map(|&value| value.into()).collect::<Vec<f64>>();
            let trial = Trial::new(
                &operator,
                dtype,
                inputs.iter().map(|(shape, values)| array(dtype, shape, &widen(values))).collect(),
            );
            let want = trial.want();
            assert_eq!(want.len(), outputs.len(), "{operator}");
            for (array, truths) in want.iter().zip(&outputs) {
                let round = |truth: &String| {
                    array
                        .format
                        .to_f64(array.format.round(&Float::with_val(200, Float::parse(truth).unwrap())))
                };
                let values: Vec<_> = (0..array.len()).map(|index| array.to_f64(index)).collect();
                // Sums of f32s are often ties, which 25 digits put on either side.
                let is_tie = |value: f64, truth: &String| {
                    let middle = (Float::with_val(200, value) + round(truth)) / 2u32;
                    (Float::with_val(200, Float::parse(truth).unwrap()) / middle - 1u32).abs() < 1e-23
                };
                assert_eq!(values.len(), truths.len());
                for (&value, truth) in values.iter().zip(truths) {
                    assert!(
                        value == round(truth) || is_tie(value, truth),
                        "{operator} in {dtype}: {value}, not {truth}"
                    );
                }
            }
            for (index, slack) in slacks.iter().enumerate().filter(|_| dtype == Format::F32) {
                let ours = trial.oracle.confirm(trial.case(), &want, 0, index).slack;
                assert!((ours / slack - 1.0).abs() < 1e-5, "{operator}: {ours}, not {slack}");
            }
        }
        seen.insert(operator);
    }
    assert!(OPERATORS.iter().all(|operator| seen.contains(operator.name)));
}
