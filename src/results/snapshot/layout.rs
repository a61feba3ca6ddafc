//! TOML that a reviewer can read as a diff.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use toml_edit::{Item, Value};

use crate::format::decimal;

/// A line for each key, and for each row of a key's list.
pub fn one_fact_a_line(document: &impl Serialize) -> Result<String> {
    let lines = |(key, item): (&str, &Item)| match item.as_array().filter(|rows| !rows.is_empty()) {
        Some(rows) => {
            format!("{key} = [\n{}]\n", rows.iter().map(|row| format!("  {},\n", one_line(row))).join(""))
        }
        None => format!("{key} = {}\n", item.as_value().map(one_line).unwrap_or_default()),
    };
    Ok(toml_edit::ser::to_document(document)?.iter().map(lines).collect())
}

/// A value with an exponent where a float would run to many digits.
fn one_line(value: &Value) -> String {
    match value {
        Value::InlineTable(row) => {
            format!(
                "{{ {} }}",
                row.iter().map(|(key, value)| format!("{key} = {}", one_line(value))).join(", ")
            )
        }
        Value::Float(number) => decimal(*number.value()),
        other => other.to_string().trim().to_owned(),
    }
}
