//! What a snapshot records: no times, no paths, no device, and one fact a line.

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::layout::one_fact_a_line;
use crate::judge::Kind;
use crate::results::Example;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub version: u32,
    pub function: String,
    pub formats: String,
    pub inputs: u64,
    pub exhaustive: bool,
    pub unjudged: u64,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    /// A hash of every result, so that any change of bits shows.
    pub digest: String,
    pub histogram: Vec<Bar>,
    pub worst_by_region: Vec<RegionPeak>,
    pub class_errors: Vec<Fault>,
    pub known_deviations: Vec<Fault>,
    pub counterexamples: Vec<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub up_to_ulp: f64,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegionPeak {
    pub x: String,
    pub ulp: f64,
    pub input: String,
    pub got: String,
    pub want: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    pub count: u64,
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub want: Option<String>,
}

impl Fault {
    pub fn new(kind: Kind, count: u64, example: Example) -> Self {
        let text = example.decimal;
        Fault { kind, count, input: text.input.join(" "), got: text.got, want: text.want }
    }
}

impl Observation {
    pub fn parse(text: &str) -> Result<Self> {
        let version = text.parse::<toml::Table>()?.get("version").and_then(toml::Value::as_integer);
        ensure!(version == Some(VERSION.into()), "this ulpscope reads snapshots of version {VERSION}");
        Ok(toml::from_str(text)?)
    }
}

/// An error to four decimals or five digits, which is as much as a reader needs.
pub fn shorten(ulp: f64) -> f64 {
    let text = if ulp < 10.0 { format!("{ulp:.4}") } else { format!("{ulp:.4e}") };
    text.parse::<f64>().unwrap_or(ulp).min(f64::MAX)
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_fact_a_line(self).map_err(|_| fmt::Error)?)
    }
}
