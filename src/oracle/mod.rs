//! The truth: the catalog of functions, expressions over them, and their correctly rounded values.

mod catalog;
mod decide;
mod derivative;
mod evaluate;
mod expr;
mod landmarks;
mod leeway;
mod number;
mod parse;
mod real;
mod reference;
mod scanner;
mod spelling;
#[cfg(test)]
mod tests;
mod truth;

pub use catalog::{Argument, Function, MAX_DEGREE, callable, catalog};
pub use evaluate::enclose_with;
pub use expr::{Expr, Operator, Relation, VARIABLES};
pub use parse::differentiate;
pub use real::{Effort, Real};
pub use reference::Reference;
pub use scanner::{Mistake, Scanner};
pub use spelling::nearest_name;
pub use truth::{Truth, Undecided};
