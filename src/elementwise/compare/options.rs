//! What a caller asks of a comparison.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Options {
    pub distribution: Distribution,
    /// `LO..HI` for each argument in turn. Those left out are not confined.
    pub ranges: Vec<String>,
    pub count: u64,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Distribution {
    /// Special values, landmarks and binade edges, then random inputs that favour them.
    #[default]
    Edges,
    /// Uniform in value. Each argument needs a finite range.
    Uniform,
    /// Uniform in the logarithm of the size.
    LogUniform,
    /// Every input.
    Exhaustive,
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
