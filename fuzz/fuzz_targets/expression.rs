//! Fuzzes the expression parser and the oracle behind it: `cargo fuzz run expression`.

#![no_main]

use ulpscope::internals::format::{Format, Value};
use ulpscope::internals::oracle::{Reference, callable};

const ARGUMENTS: [f64; 12] =
    [0.0, -0.0, 1.0, -2.5, 0.3, 7.0, 40.0, 1e-300, 1e30, -1e300, f64::INFINITY, f64::NAN];

/// Bytes past ASCII stand for the start of a call, so that the fuzzer needs no seeds to find the names.
fn spell(bytes: &[u8]) -> String {
    let names: Vec<&str> = callable().map(|function| function.name).chain(["where", "diff"]).collect();
    let piece = |&byte: &u8| match byte.checked_sub(0x80).and_then(|index| names.get(usize::from(index))) {
        Some(name) => format!("{name}("),
        None => char::from(byte).to_string(),
    };
    bytes.iter().map(piece).collect()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((choices, text)) = data.split_first_chunk::<3>() else { return };
    let Ok(reference) = Reference::parse(&spell(text)) else { return };
    let args =
        choices.map(|choice| Value::nearest(Format::F64, ARGUMENTS[usize::from(choice) % ARGUMENTS.len()]));
    // The two formats take different precisions and often different methods, so an unsound step shows.
    if let Ok(wide) = reference.truth(&args, Format::F64)
        && let Ok(narrow) = reference.truth(&args, Format::Bf16)
    {
        let twice_rounded = Format::Bf16.nearest(f64::from_bits(wide.want));
        assert!(Format::Bf16.steps_between(narrow.want, twice_rounded) <= 1, "{reference} at {args:?}");
    }
});
