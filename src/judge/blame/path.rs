//! The floating-point dataflow that leads to one result.

use rug::Float;

use crate::format::Value;
use crate::ptx::{Clamp, FloatKind};

/// How a node follows from its operands in exact arithmetic.
#[derive(Clone, Debug)]
pub enum Rule {
    /// An input, a constant, or a value that is rounded on purpose.
    Given(Float),
    /// The operand times this.
    Scaled(Float),
    Arithmetic(FloatKind, Clamp),
    /// The first operand, plus the product of each further pair: a tensor core's sum.
    Dot,
    /// The result of an instruction whose operands are not followed.
    Unfollowed,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub rule: Rule,
    pub operands: Vec<usize>,
    /// What the kernel computed.
    pub actual: Value,
    /// The index of the instruction that computed it.
    pub instruction: usize,
    /// Whether the instruction turns subnormals into zero.
    pub flushes: bool,
    pub thread: u64,
}

pub struct Path {
    /// Each after its operands.
    pub nodes: Vec<Node>,
    pub result: usize,
    /// The instruction at which a NaN was lost, if the result is a number.
    pub nan_dropper: Option<usize>,
}

impl Path {
    /// For each node, whether one of `roots` is computed from it, or is it.
    pub fn leads_to(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut leads = vec![false; self.nodes.len()];
        roots.into_iter().for_each(|root| leads[root] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if leads[index] {
                node.operands.iter().for_each(|&operand| leads[operand] = true);
            }
        }
        leads
    }

    pub fn operands<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = f64> {
        node.operands.iter().map(|&operand| self.nodes[operand].actual.to_f64())
    }

    pub fn overflows(&self, node: &Node) -> bool {
        node.actual.to_f64().is_infinite()
            && !node.operands.is_empty()
            && self.operands(node).all(f64::is_finite)
    }

    /// Whether it is a product or an exponential that came out zero, though it is not.
    pub fn vanishes(&self, node: &Node) -> bool {
        matches!(node.rule, Rule::Arithmetic(FloatKind::Mul | FloatKind::Ex2, _))
            && node.actual.to_f64() == 0.0
            && self.operands(node).all(|operand| operand != 0.0 && operand.is_finite())
    }

    /// Only what leads to the result, and to an overflow or underflow in its thread. A library that meets such a
    /// value often returns a constant, which hides where it came from.
    pub fn pruned(self) -> Path {
        let own = || {
            self.nodes[..self.result]
                .iter()
                .enumerate()
                .filter(|(_, node)| node.thread == self.nodes[self.result].thread)
        };
        let lost =
            [own().find(|(_, node)| self.overflows(node)), own().rfind(|(_, node)| self.vanishes(node))];
        let kept = self.leads_to(lost.into_iter().flatten().map(|(index, _)| index).chain([self.result]));
        let places: Vec<usize> = kept
            .iter()
            .scan(0, |next, &is_kept| Some(std::mem::replace(next, *next + usize::from(is_kept))))
            .collect();
        let renumbered = |node: Node| Node {
            operands: node.operands.iter().map(|&operand| places[operand]).collect(),
            ..node
        };
        let nodes = self
            .nodes
            .into_iter()
            .zip(kept)
            .filter(|(_, is_kept)| *is_kept)
            .map(|(node, _)| renumbered(node));
        Path { nodes: nodes.collect(), result: places[self.result], ..self }
    }
}
