//! Tensors as text: `x=[[-inf,0]]`, with `0*1024` for a run of equal items.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::array::Array;
use super::formula::MAX_DIMS;
use crate::format::Format;

/// Shorter runs are spelt out.
const LONG_RUN: usize = 5;

/// Larger tensors belong in a file.
const MAX_WRITTEN: usize = 1 << 24;

/// Nested lists of each element's `text`, with `separator` between items.
pub fn nested(shape: &[usize], separator: &str, text: &dyn Fn(usize) -> String) -> String {
    fold(shape, 0, text, &|items: Vec<String>| {
        let runs = items.into_iter().dedup_with_count().map(|(count, item)| match count < LONG_RUN {
            true => vec![item; count].join(separator),
            false => format!("{item}*{count}"),
        });
        format!("[{}]", { runs }.join(separator))
    })
}

/// Text that reads back as exactly this tensor.
pub fn write(array: &Array, separator: &str) -> String {
    // Finding a value's shortest decimal is slow, and long tensors that get written repeat theirs.
    let texts: rustc_hash::FxHashMap<u64, String> = (0..array.len())
        .map(|index| array.get(index))
        .unique()
        .map(|bits| (bits, array.format.replay(bits)))
        .collect();
    nested(&array.shape, separator, &|index| texts[&array.get(index)].clone())
}

/// Nested lists of numbers. JSON has no NaN or infinity, so those are strings; what is not `shown` is null.
pub fn json(array: &Array, is_shown: impl Fn(usize) -> bool) -> Value {
    let number = |index| match array.to_f64(index) {
        _ if !is_shown(index) => Value::Null,
        _ if !array.format.is_float() => serde_json::json!(array.format.to_integer(array.get(index))),
        x if x.is_finite() => x.into(),
        x => crate::format::decimal(x).into(),
    };
    fold(&array.shape, 0, &number, &Value::Array)
}

fn fold<T>(shape: &[usize], outer: usize, leaf: &dyn Fn(usize) -> T, list: &dyn Fn(Vec<T>) -> T) -> T {
    match shape.split_first() {
        None => leaf(outer),
        Some((&len, inner)) => {
            list((0..len).map(|place| fold(inner, outer * len + place, leaf, list)).collect())
        }
    }
}

pub fn read(text: &str, format: Format) -> Result<Array> {
    let mut rest = text;
    let (shape, values) = item(&mut rest, format, 0)?;
    ensure!(
        rest.trim().is_empty(),
        "`{}` follows the last bracket",
        rest.trim().chars().take(20).collect::<String>()
    );
    let mut array = Array::zeros(format, shape);
    values.into_iter().enumerate().for_each(|(index, bits)| array.set(index, bits));
    Ok(array)
}

/// The shape and the values of a number or a list.
fn item(rest: &mut &str, format: Format, depth: usize) -> Result<(Vec<usize>, Vec<u64>)> {
    if !eat(rest, '[') {
        return Ok((Vec::new(), vec![format.parse(word(rest).trim_matches(['"', '\'']))?]));
    }
    ensure!(depth < MAX_DIMS, "a tensor has at most {MAX_DIMS} dimensions");
    let (mut shape, mut values, mut len) = (None, Vec::new(), 0usize);
    loop {
        let (own, bits) = item(rest, format, depth + 1)?;
        ensure!(*shape.get_or_insert_with(|| own.clone()) == own, "the rows differ in length");
        let count = if eat(rest, '*') {
            word(rest).parse().ok().filter(|&count| count > 0).context("a count from 1 up must follow `*`")?
        } else {
            1
        };
        ensure!(
            bits.len().saturating_mul(count) <= MAX_WRITTEN - values.len(),
            "a tensor in text has at most {MAX_WRITTEN} elements"
        );
        values.extend(bits.repeat(count));
        len += count;
        match (eat(rest, ','), eat(rest, ']')) {
            (_, true) => return Ok(([len].into_iter().chain(shape.into_iter().flatten()).collect(), values)),
            (true, false) => {}
            (false, false) => bail!("a bracket is not closed"),
        }
    }
}

fn eat(rest: &mut &str, token: char) -> bool {
    rest.trim_start().strip_prefix(token).inspect(|after| *rest = after).is_some()
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let word;
    (word, *rest) = rest.split_at(rest.find([',', '[', ']', '*']).unwrap_or(rest.len()));
    word.trim()
}
