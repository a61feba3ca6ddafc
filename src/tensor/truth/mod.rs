//! The truth of a formula, its slack, and the judging of whole tensors.
//!
//! A screen in f64 bounds its own error, and settles nearly every element. MPFR settles the rest, one by one.

mod assessment;
mod call;
mod estimate;
mod exact;
mod gpu;
mod lanes;
mod number;
mod oracle;
mod plan;
mod rule;
mod screen;
mod settings;
mod settle;
mod sieve;
mod sifted;
mod target;
#[cfg(test)]
mod tests;
mod total;

pub use assessment::{Assessment, Breach, Element, Standing};
pub use oracle::{Oracle, Want};
pub use settings::{Case, Operands, Settings};
