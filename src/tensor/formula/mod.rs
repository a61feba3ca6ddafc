//! The language in which operators over tensors are written.

mod definition;
mod gradient;
mod graph;
mod parse;
mod read;
mod sizes;
mod term;
#[cfg(test)]
mod tests;

pub use definition::{Dimension, Formula, Product, Role, Tensor};
pub use graph::{Binary, Dims, Graph, MAX_DIMS, Node, NodeId, Op, Reduction, Step, Unary};
pub use sizes::{MAX_ELEMENTS, MAX_WORK};
