//! Outcomes and snapshots, as plain data.

pub mod corpus_file;
mod document;
mod example;
mod finding;
mod impact;
mod outcome;
pub mod snapshot;
mod tensors;

pub use document::{NotRun, Results, Uncovered, VERSION};
pub use example::{Decimals, Example, Peak};
pub use finding::{Finding, FindingCause, Group, Span};
pub use impact::Impact;
pub use outcome::{Bucket, Coverage, Drift, Outcome, Verdict};
pub use tensors::{ErrorMap, OperatorFigures, OutputTensor, TensorCase, WorstError};
