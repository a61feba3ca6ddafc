//! What results add for operators over tensors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The case that an example comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TensorCase {
    pub dims: BTreeMap<String, usize>,
    /// Each input as nested lists of exact numbers, with `"nan"`, `"inf"` and `"-inf"`. Only a smallest case has them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tensors: BTreeMap<String, Value>,
    /// The format of each of `tensors`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub formats: BTreeMap<String, crate::format::Format>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, OutputTensor>,
    /// The result that the example is about, as `out[0,3]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<String>,
    /// The case for a reader: a label and a line each.
    pub lines: Vec<(String, String)>,
    /// Where the wrong results lie, in the output of `element`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map: Option<ErrorMap>,
}

/// Nested lists. `want` has null where nothing is promised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputTensor {
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub got: Value,
    pub want: Value,
}

/// A tensor as rows of its last dimension, with neighbours sharing a cell where they are many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorMap {
    pub rows: usize,
    pub cols: usize,
    /// A cell's worst result: the digit of its histogram bucket, [`ErrorMap::CLASS_ERROR`] or [`ErrorMap::UNPROMISED`].
    pub cells: Vec<String>,
}

impl ErrorMap {
    pub const CLASS_ERROR: char = 'x';
    pub const UNPROMISED: char = '.';
}

/// How an operator's error depends on its cases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OperatorFigures {
    pub cases: u64,
    /// The results for which the formula is undefined or out of range, or allows any value.
    pub unpromised: u64,
    /// For each dimension, the worst error from each power of two to the next.
    pub by_size: BTreeMap<String, BTreeMap<usize, WorstError>>,
    pub by_family: BTreeMap<String, WorstError>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorstError {
    pub ulp: f64,
    /// Whether some case had a fault with no size: a wrong NaN or infinity, or a launch that went wrong.
    pub has_other_fault: bool,
}

impl WorstError {
    pub fn absorb(&mut self, other: WorstError) {
        *self = WorstError {
            ulp: self.ulp.max(other.ulp),
            has_other_fault: self.has_other_fault || other.has_other_fault,
        };
    }
}
