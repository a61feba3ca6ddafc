//! Operators over rows and matrices: their formulas, inputs and search.

pub mod array;
pub mod catalog;
pub mod formula;
pub mod truth;
