//! A formula as a list of operations, each after its operands. Equal terms are one node.

use std::ops::{BitAnd, BitOr, Sub};

use rug::Rational;

use crate::oracle::{Expr, Relation};

pub const MAX_DIMS: usize = 8;

/// Ten times the largest of the catalog.
const MAX_NODES: usize = 600;

/// MPFR's evaluation recurses this deep.
const MAX_HEIGHT: usize = 200;

/// A set of dimensions, by their indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dims(u8);

impl Dims {
    pub fn one(dim: usize) -> Self {
        Dims(1 << dim)
    }

    pub fn has(self, dim: usize) -> bool {
        self.0 >> dim & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn is_within(self, other: Dims) -> bool {
        (self - other).is_empty()
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..MAX_DIMS).filter(move |&dim| self.has(dim))
    }

    /// How many elements a tensor over these dimensions has.
    pub fn count(self, sizes: &[usize]) -> usize {
        self.iter().fold(1, |count, dim| count.saturating_mul(sizes[dim]))
    }
}

impl FromIterator<usize> for Dims {
    fn from_iter<I: IntoIterator<Item = usize>>(dims: I) -> Self {
        dims.into_iter().map(Dims::one).fold(Dims::default(), BitOr::bitor)
    }
}

impl BitOr for Dims {
    type Output = Dims;

    fn bitor(self, other: Dims) -> Dims {
        Dims(self.0 | other.0)
    }
}

impl BitAnd for Dims {
    type Output = Dims;

    fn bitand(self, other: Dims) -> Dims {
        Dims(self.0 & other.0)
    }
}

impl Sub for Dims {
    type Output = Dims;

    fn sub(self, other: Dims) -> Dims {
        Dims(self.0 & !other.0)
    }
}

pub type NodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Abs,
    Square,
    Sqrt,
    Rsqrt,
    Exp,
    Log,
    Sigmoid,
    Tanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
    Min,
}

/// A function that is constant between its jumps, and never falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Rint,
    /// Ties go away from zero.
    RoundAway,
    Sign,
    /// The nearest power of two towards zero, with the sign.
    Binade,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Max,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Input(usize),
    Number(Rational),
    Infinity,
    /// Nothing is promised of what depends on it.
    Undefined,
    Index(usize),
    Size(usize),
    /// The largest finite value of an output's format.
    Largest(usize),
    Unary(Unary),
    Binary(Binary),
    Step(Step),
    /// Any other function, as an expression in the operands.
    Call(Expr),
    /// Its operands are the two that are compared, then the two choices.
    Where(Relation),
    /// A kernel may round the operand to the inputs' format.
    Narrow,
    /// A kernel may read the operand back from this output.
    Saved(usize),
    /// The operand, with no gradient.
    Detach,
    Reduce(Reduction, Dims),
    Cumsum {
        dim: usize,
        is_reversed: bool,
    },
    /// The first operand, where the second says along this dimension.
    At(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub operands: Vec<NodeId>,
    /// The dimensions along which its value varies.
    pub dims: Dims,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    pub fn dims(&self, id: NodeId) -> Dims {
        self.nodes[id].dims
    }

    pub(super) fn input(&mut self, index: usize, dims: Dims) -> NodeId {
        self.intern(Node { op: Op::Input(index), operands: Vec::new(), dims })
    }

    pub(super) fn add(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let all = operands.iter().fold(Dims::default(), |all, &operand| all | self.dims(operand));
        let dims = match op {
            Op::Binary(Binary::Multiply) if operands[0] == operands[1] => {
                return self.unary(Unary::Square, operands[0]);
            }
            Op::Index(dim) => Dims::one(dim),
            Op::Reduce(_, over) => all - over,
            Op::At(dim) => (self.dims(operands[0]) - Dims::one(dim)) | self.dims(operands[1]),
            _ => all,
        };
        self.intern(Node { op, operands: operands.to_vec(), dims })
    }

    fn intern(&mut self, node: Node) -> NodeId {
        self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub(super) fn number(&mut self, value: impl Into<Rational>) -> NodeId {
        self.add(Op::Number(value.into()), &[])
    }

    pub(super) fn unary(&mut self, op: Unary, operand: NodeId) -> NodeId {
        self.add(Op::Unary(op), &[operand])
    }

    pub(super) fn binary(&mut self, op: Binary, left: NodeId, right: NodeId) -> NodeId {
        self.add(Op::Binary(op), &[left, right])
    }

    /// Applies `body` to `args`. Plain numbers among them go into the body, so that an exponent has no slack.
    pub(super) fn call(&mut self, body: Expr, args: &[NodeId]) -> NodeId {
        let mut operands = Vec::new();
        let values = args.iter().enumerate().map(|(position, &arg)| {
            let node = &self.nodes[arg];
            match (&node.op, node.operands.first().map(|&operand| &self.nodes[operand].op)) {
                (Op::Number(number), _) => Expr::Number(number.clone()),
                (Op::Unary(Unary::Negate), Some(Op::Number(number))) => Expr::Number(-number.clone()),
                _ if !body.uses(position) => Expr::Number(0.into()),
                _ => {
                    operands.push(arg);
                    Expr::Variable(operands.len() - 1)
                }
            }
        });
        let body = body.substitute(&values.collect::<Vec<_>>());
        self.add(Op::Call(body), &operands)
    }

    /// `value`, times or over each of the sizes of `dims`.
    pub(super) fn by_sizes(&mut self, value: NodeId, op: Binary, dims: Dims) -> NodeId {
        dims.iter().fold(value, |value, dim| {
            let size = self.add(Op::Size(dim), &[]);
            self.binary(op, value, size)
        })
    }

    pub(super) fn check_size(&self) -> Result<(), String> {
        let mut heights: Vec<usize> = Vec::new();
        for node in &self.nodes {
            heights.push(1 + node.operands.iter().map(|&operand| heights[operand]).max().unwrap_or(0));
        }
        if heights.iter().any(|&height| height > MAX_HEIGHT) {
            return Err(format!("a formula may chain at most {MAX_HEIGHT} operations"));
        }
        if self.nodes.len() > MAX_NODES {
            return Err(format!("a formula may have at most {MAX_NODES} different terms"));
        }
        Ok(())
    }

    /// For each node, whether one of `roots` depends on it.
    pub fn needed_by(&self, roots: &[NodeId]) -> Vec<bool> {
        let mut is_needed = vec![false; self.nodes.len()];
        roots.iter().for_each(|&root| is_needed[root] = true);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if is_needed[id] {
                node.operands.iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        is_needed
    }

    /// Drops all that `roots` do not depend on, and renumbers them.
    pub(super) fn prune(&mut self, roots: &mut [NodeId]) {
        let is_needed = self.needed_by(roots);
        let renumbered = |id: NodeId| is_needed[..id].iter().filter(|&&is_needed| is_needed).count();
        let mut flags = is_needed.iter();
        self.nodes.retain(|_| flags.next() == Some(&true));
        for id in self.nodes.iter_mut().flat_map(|node| &mut node.operands).chain(roots) {
            *id = renumbered(*id);
        }
    }

    /// The factors of a sum of products that is a matrix product: each has a dimension that the other lacks.
    pub fn factors(&self, id: NodeId) -> Option<[NodeId; 2]> {
        let Op::Reduce(Reduction::Sum, over) = self.nodes[id].op else { return None };
        let term = &self.nodes[self.nodes[id].operands[0]];
        let (Op::Binary(Binary::Multiply), &[a, b]) = (&term.op, &term.operands[..]) else { return None };
        let is_factor = |factor| over.is_within(self.dims(factor)) && self.dims(factor) != term.dims;
        (is_factor(a) && is_factor(b)).then_some([a, b])
    }
}
