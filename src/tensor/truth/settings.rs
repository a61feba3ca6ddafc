//! What an oracle is told: how a kernel computes, what it promises, and one case.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::format::Format;
use crate::judge::contract::{Bounds, DEFAULT_MAX_ULP};
use crate::tensor::array::Array;

/// How far a kernel may move its float inputs before it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operands {
    /// By one rounding in the compute format, so that any backward-stable method passes.
    #[default]
    Rounded,
    /// By a rounding to the 11 bits that tensor cores keep of an f32.
    Tf32,
    Exact,
}

impl FromStr for Operands {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Operands::deserialize(name.into_deserializer())
    }
}

impl fmt::Display for Operands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone)]
pub struct Settings {
    /// The format in which a sound kernel does its arithmetic.
    pub compute: Format,
    pub operands: Operands,
    /// The format to which `narrow` lets a kernel round.
    pub narrow: Format,
    pub bounds: Bounds,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
}

impl Settings {
    /// The defaults for a kernel of `dtype`.
    pub fn of(dtype: Format) -> Self {
        Settings {
            compute: if dtype == Format::F64 { Format::F64 } else { Format::F32 },
            operands: Operands::default(),
            narrow: dtype,
            bounds: Bounds::ulp(DEFAULT_MAX_ULP),
            flush_inputs: false,
            flush_outputs: false,
        }
    }
}

/// The inputs of one call, and a size for each of the formula's dimensions.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub sizes: &'a [usize],
    pub inputs: &'a [Array],
}
