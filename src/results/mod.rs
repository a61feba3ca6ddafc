//! Outcomes and snapshots, as plain data.

pub mod corpus_file;
mod document;
mod example;
mod finding;
mod outcome;
pub mod snapshot;
mod tensors;

pub use document::{NotRun, Results, Uncovered, VERSION};
pub use example::{Decimals, Example, Peak};
pub use finding::{Finding, Group, Span};
pub use outcome::{Bucket, Coverage, Drift, Outcome, Verdict};
pub use tensors::{ErrorMap, OperatorFigures, OutputTensor, TensorCase, WorstError};
