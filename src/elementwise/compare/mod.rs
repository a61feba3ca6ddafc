//! `compare`: several implementations of one function on the same inputs, with the truth computed once.

mod changes;
mod comparison;
mod errors;
mod inputs;
mod options;
mod run;
mod swept;

pub use comparison::{Comparison, Difference, Row, Share};
pub use options::{Distribution, Options};
pub use run::compare;
