//! The tensor cores, and the instructions that arrange their operands.
//!
//! The decoder builds every matrix instruction from the few [`Op`]s here and from ordinary loads and
//! stores, much as the assembler does. The machine gives each warp or warpgroup to [`run`].

mod descriptor;
mod dot;
mod double;
mod fragment;
mod integer;
mod op;
mod product;
mod run;
#[cfg(test)]
mod tests;
mod threads;
mod undefined;

pub use op::{Element, Op, Product, Warpgroup};
pub use run::run;
pub use threads::Threads;
