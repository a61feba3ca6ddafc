//! Every function that a reference can name, one entry each, in a file for its family.

mod activation;
mod airy;
mod bessel;
mod elementary;
mod function;
mod gamma;
mod hankel;
mod inverse_normal;
mod normal;
mod piecewise;
mod polynomial;
mod rounding;

use std::sync::LazyLock;

pub(super) use function::Derivative;
pub use function::{Argument, Function, MAX_DEGREE};

static CATALOG: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let families = [
        inverse_normal::FUNCTIONS,
        normal::FUNCTIONS,
        bessel::FUNCTIONS,
        airy::FUNCTIONS,
        gamma::FUNCTIONS,
        polynomial::FUNCTIONS,
        elementary::FUNCTIONS,
        rounding::FUNCTIONS,
        activation::FUNCTIONS,
    ];
    families.concat()
});

/// The special functions, the elementary ones, those that round, and the activations.
pub fn catalog() -> &'static [Function] {
    &CATALOG
}

/// All that an expression can call: the catalog, and `abs`, `min` and their like.
pub fn callable() -> impl Iterator<Item = &'static Function> {
    catalog().iter().chain(piecewise::FUNCTIONS)
}

impl Function {
    /// The function with this name, among all that an expression can call.
    pub fn named(name: &str) -> Option<&'static Function> {
        callable().find(|function| function.name == name)
    }
}
