//! What a formula takes and gives.

use std::fmt;

use anyhow::{Result, bail};

use super::graph::{Binary, Dims, Graph, NodeId, Op, Unary};
use crate::format::Format;

/// An operator over tensors. Sizes always come as one for each of `dims`, in order.
#[derive(Clone, Debug)]
pub struct Formula {
    /// The catalog's name, or the formula as it was written.
    pub text: String,
    pub dims: Vec<Dimension>,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub graph: Graph,
    /// The value of each output.
    pub roots: Vec<NodeId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub name: String,
    /// The size, where it follows from those of free dimensions.
    pub product: Option<Product>,
    /// The size of a free dimension unless the user gives another.
    pub preset: Option<usize>,
}

/// `factor` times the sizes of `dims`.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub factor: usize,
    pub dims: Vec<usize>,
}

/// An input or an output. A scalar has no dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub name: String,
    /// Indices into [`Formula::dims`], outermost first.
    pub dims: Vec<usize>,
    /// The format unless the user gives another. `None` leaves it to the kernel's dtype.
    pub format: Option<Format>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Any value of the domain.
    Real,
    /// An input that may also be masked, by -inf or by any negative number.
    Logits,
    /// An input from the first number to the second.
    Within(f64, f64),
    /// An input that holds positions along this dimension.
    Index(usize),
    /// An output that must be the nearest value of its format, saturating, with ties to even.
    Code,
}

impl Tensor {
    pub fn shape(&self, sizes: &[usize]) -> Vec<usize> {
        self.dims.iter().map(|&dim| sizes[dim]).collect()
    }

    pub fn dim_set(&self) -> Dims {
        self.dims.iter().copied().collect()
    }

    /// Whether this input has a gradient: it is no scalar, and holds floats.
    pub fn has_gradient(&self) -> bool {
        !self.dims.is_empty() && self.format.is_none_or(Format::is_float)
    }
}

impl Formula {
    pub fn dim_named(&self, name: &str) -> Option<usize> {
        self.dims.iter().position(|dim| dim.name == name)
    }

    /// The dimensions along which values are summed, scanned or compared.
    pub fn reduced(&self) -> Dims {
        self.graph.nodes.iter().fold(Dims::default(), |all, node| match node.op {
            Op::Reduce(_, over) => all | over,
            Op::Cumsum { dim, .. } => all | Dims::one(dim),
            _ => all,
        })
    }

    /// The dimensions, such as rows and heads, of which each position is a problem of its own.
    pub fn independent(&self) -> Dims {
        let free: Dims = (0..self.dims.len()).collect();
        let shared = self.outputs.iter().fold(free, |shared, output| shared & output.dim_set());
        let gathered = self.graph.nodes.iter().filter_map(|node| match node.op {
            Op::At(dim) => Some(dim),
            _ => None,
        });
        shared - self.reduced() - gathered.collect()
    }

    /// The same formula with only these outputs, for a kernel that makes no others.
    pub fn only(&self, outputs: &[usize]) -> Result<Formula> {
        let (mut graph, mut roots) =
            (self.graph.clone(), Vec::from_iter(outputs.iter().map(|&kept| self.roots[kept])));
        graph.prune(&mut roots);
        for node in &mut graph.nodes {
            let (Op::Saved(output) | Op::Largest(output)) = node.op else { continue };
            let Tensor { name, format, .. } = &self.outputs[output];
            node.op = match (&node.op, outputs.iter().position(|&kept| kept == output)) {
                (Op::Saved(_), Some(place)) => Op::Saved(place),
                (Op::Saved(_), None) if format.is_none() => Op::Narrow,
                (Op::Saved(_), None) => Op::Detach,
                (_, Some(place)) => Op::Largest(place),
                (_, None) => bail!("the other outputs of `{self}` cannot be judged without `{name}`"),
            };
        }
        let outputs = outputs.iter().map(|&kept| self.outputs[kept].clone()).collect();
        Ok(Formula { outputs, graph, roots, ..self.clone() })
    }

    /// The inputs and outputs, as a formula begins.
    pub fn signature(&self) -> String {
        let list = |tensors: &[Tensor]| {
            let written = tensors.iter().map(|tensor| match self.dim_names(tensor.dims.iter().copied()) {
                dims if dims.is_empty() => tensor.name.clone(),
                dims => format!("{}[{dims}]", tensor.name),
            });
            itertools::join(written, ", ")
        };
        format!("{} -> {}", list(&self.inputs), list(&self.outputs))
    }

    pub(super) fn dim_names(&self, dims: impl Iterator<Item = usize>) -> String {
        itertools::join(dims.map(|dim| &self.dims[dim].name), ",")
    }

    /// Gives their roles to the inputs that are used as positions or as logits.
    pub(super) fn infer_roles(&mut self) {
        let nodes = &self.graph.nodes;
        let mut is_exponent = vec![false; nodes.len()];
        for (id, node) in nodes.iter().enumerate().rev() {
            // A mask passes through these on its way to an exponential.
            let passed = match (&node.op, &node.operands[..]) {
                (Op::Unary(Unary::Exp), all) => all,
                _ if !is_exponent[id] => &[],
                (Op::Binary(Binary::Add) | Op::Narrow | Op::Saved(_), all) => all,
                (Op::Binary(Binary::Subtract), all) => &all[..1],
                (Op::Binary(Binary::Multiply | Binary::Divide), all) if nodes[all[1]].dims.is_empty() => {
                    &all[..1]
                }
                (Op::Binary(Binary::Multiply), all) if nodes[all[0]].dims.is_empty() => &all[1..],
                (Op::Where(_), all) => &all[2..],
                _ => &[],
            };
            passed.iter().for_each(|&operand| is_exponent[operand] = true);
            let (input, role) = match node.op {
                Op::At(dim) => (&nodes[node.operands[1]].op, Role::Index(dim)),
                _ if is_exponent[id] && !node.dims.is_empty() => (&node.op, Role::Logits),
                _ => continue,
            };
            if let Op::Input(index) = *input
                && self.inputs[index].role == Role::Real
            {
                self.inputs[index].role = role;
            }
        }
        for input in self.inputs.iter_mut().filter(|input| matches!(input.role, Role::Index(_))) {
            input.format.get_or_insert(Format::I64);
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
