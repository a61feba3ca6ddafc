//! Operators over rows and matrices: their formulas, inputs and search.

pub mod accept;
pub mod array;
pub mod case;
pub mod catalog;
pub mod compare;
pub mod conclude;
pub mod contract;
pub mod corpus;
mod domain;
pub mod evaluate;
pub mod example;
pub mod explain;
pub mod extreme;
pub mod formula;
pub mod generate;
pub mod given;
pub mod kernel;
pub mod launching;
pub mod notation;
pub mod observe;
pub mod search;
pub mod shapes;
pub mod shards;
pub mod subject;
pub mod summary;
pub mod truth;

pub use kernel::{Kernel, is_operator};
pub use subject::Subject;
