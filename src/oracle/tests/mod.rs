//! The oracle against values from Arb, against MPFR's own functions, and against itself.

mod agreement;
mod derivatives;
mod expressions;
mod hard_cases;
mod inputs;
mod results;
mod rounding;
mod special_values;

use crate::format::{Format, Value};
use crate::oracle::{Argument, Reference, Truth, callable};

fn reference(text: &str) -> Reference {
    Reference::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// The truth at arguments given as text, apart by blanks.
fn truth_in(reference: &Reference, args: &str, input: Format, out: Format) -> Truth {
    let value = |(index, text)| {
        let format = if reference.argument(index) == Argument::Degree { Format::I32 } else { input };
        Value { format, bits: format.parse(text).unwrap() }
    };
    let values: Vec<Value> = args.split(' ').enumerate().map(value).collect();
    reference.validate(&values).unwrap();
    reference.truth(&values, out).unwrap_or_else(|_| panic!("{reference}({args}) in {out} is undecided"))
}

/// Checks rows of `reference | arguments -> want; arguments -> want`. A zero of either sign is `±0`.
fn check_table(format: Format, table: &str) {
    let mut wrong = Vec::new();
    for (text, cases) in table.lines().filter_map(|row| row.split_once('|')) {
        let reference = reference(text);
        for (args, want) in cases.split(';').map(|case| case.split_once("->").unwrap()) {
            let truth = truth_in(&reference, args.trim(), format, format);
            let got = if truth.any_zero_sign { "±0".to_owned() } else { format.hex(truth.want) };
            let want = format.parse(want).map_or(want.trim().to_owned(), |bits| format.hex(bits));
            if got != want {
                wrong.push(format!("{reference} at {}: got {got}, want {want}", args.trim()));
            }
        }
    }
    assert!(wrong.is_empty(), "in {format}:\n{}", wrong.join("\n"));
}

#[test]
fn every_value_from_arb_matches() {
    let lines = include_str!("../../../tests/fixtures/correctly_rounded.tsv").lines();
    let rows: Vec<Vec<&str>> = lines.skip(2).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 9660);
    for row in &rows {
        let format: Format = row[1].parse().unwrap();
        let truth = truth_in(&reference(row[0]), row[2], format, format);
        assert_eq!(format.hex(truth.want), format.hex(format.parse(row[3]).unwrap()), "{row:?}");
    }
}

#[test]
fn the_manual_lists_every_function() {
    let manual = include_str!("../../../docs/functions.md");
    for function in callable() {
        assert!(
            manual.contains(&format!("`{}`", function.name)),
            "docs/functions.md lacks {}",
            function.name
        );
    }
}
