//! Inputs and their results, as text that reads back exactly.

use serde::{Deserialize, Serialize};

use super::tensors::TensorCase;
use crate::format::{Case, Format};
use crate::judge::Measure;

/// One input and its result. Floats are hex floats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub input: Vec<String>,
    pub got: Option<String>,
    pub want: Option<String>,
    pub got_bits: Option<String>,
    /// Absent for a class error, which has no size.
    pub ulp: Option<f64>,
    /// The absolute and the relative error, where there is an `ulp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abs: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rel: Option<f64>,
    pub decimal: Decimals,
    /// For an operator over tensors, whose `input` is empty.
    #[serde(flatten)]
    pub case: Option<Box<TensorCase>>,
}

/// An input and its error alone, since f64 has thousands of binades.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub input: Vec<String>,
    pub ulp: f64,
}

/// The same values as the shortest text that reads back as them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decimals {
    pub input: Vec<String>,
    pub got: Option<String>,
    pub want: Option<String>,
}

impl Example {
    pub fn measured(self, measure: &Measure) -> Self {
        let ulp = measure.finite_ulp();
        Example { ulp, abs: ulp.map(|_| measure.absolute), rel: ulp.map(|_| measure.relative), ..self }
    }

    pub fn new(inputs: &[Format], output: Format, case: &Case, got: Option<u64>, want: Option<u64>) -> Self {
        let arguments = |text: fn(Format, u64) -> String| {
            inputs.iter().zip(case).map(|(&format, &bits)| text(format, bits)).collect()
        };
        Example {
            input: arguments(Format::hex),
            got: got.map(|bits| output.hex(bits)),
            want: want.map(|bits| output.hex(bits)),
            got_bits: got.map(|bits| output.raw(bits)),
            ulp: None,
            abs: None,
            rel: None,
            case: None,
            decimal: Decimals {
                input: arguments(Format::replay),
                got: got.map(|bits| output.decimal(bits)),
                want: want.map(|bits| output.decimal(bits)),
            },
        }
    }
}
