//! Derives a formula's backward pass, operation by operation from its outputs, as autograd does.

use anyhow::{Result, anyhow, bail, ensure};

use super::definition::{Formula, Role, Tensor};
use super::graph::{Binary, Dims, Graph, NodeId, Op, Reduction, Step, Unary};
use crate::oracle::{Relation, differentiate};

pub fn of(forward: &Formula) -> Result<Formula> {
    ensure!(forward.outputs.iter().all(|output| output.role != Role::Code), "codes have no gradient");
    let wanted: Vec<_> =
        forward.inputs.iter().enumerate().filter(|(_, input)| input.has_gradient()).collect();
    ensure!(!wanted.is_empty(), "no input is a tensor of floats");
    let added = forward.outputs.len();
    let mut graph = forward.graph.clone();
    let varies = varying(forward);
    for node in &mut graph.nodes {
        match &mut node.op {
            Op::Input(index) => *index += added,
            // The outputs are others now.
            Op::Saved(_) => node.op = Op::Narrow,
            Op::Largest(_) => bail!("`largest` names an output that the backward pass lacks"),
            _ => {}
        }
    }
    let mut pass = Pass { graph, slopes: vec![None; varies.len()] };
    for (index, (output, &root)) in forward.outputs.iter().zip(&forward.roots).enumerate() {
        let grad = pass.graph.input(index, output.dim_set());
        pass.contribute(root, grad, output.dim_set());
    }
    for id in (0..varies.len()).rev() {
        let (Some(slope), node) = (pass.slopes[id], pass.graph.nodes[id].clone()) else { continue };
        for (position, &operand) in node.operands.iter().enumerate().filter(|(_, operand)| varies[**operand])
        {
            if let Some(part) = pass.pull(id, position, slope)? {
                pass.contribute(operand, part, node.dims);
            }
        }
        pass.graph.check_size().map_err(|cause| anyhow!(cause))?;
    }
    let mut roots = Vec::new();
    for (index, _) in &wanted {
        let id = forward.graph.nodes.iter().position(|node| node.op == Op::Input(*index));
        roots.push(id.and_then(|id| pass.slopes[id]).unwrap_or_else(|| pass.graph.number(0)));
    }
    pass.graph.prune(&mut roots);
    let gradient = |of: &Tensor, alone: Option<&str>| {
        let mut name = alone.map_or_else(|| format!("grad_{}", of.name), str::to_owned);
        while forward.inputs.iter().any(|input| input.name == name) || forward.dim_named(&name).is_some() {
            name.push('_');
        }
        Tensor { name, role: Role::Real, ..of.clone() }
    };
    let grads = forward.outputs.iter().map(|output| gradient(output, (added == 1).then_some("grad")));
    Ok(Formula {
        inputs: grads.chain(forward.inputs.iter().cloned()).collect(),
        outputs: wanted
            .iter()
            .map(|(_, input)| gradient(input, (wanted.len() == 1).then_some("out")))
            .collect(),
        graph: pass.graph,
        roots,
        ..forward.clone()
    })
}

/// For each node, whether a gradient flows through it to an input.
fn varying(formula: &Formula) -> Vec<bool> {
    let mut varies: Vec<bool> = Vec::new();
    for node in &formula.graph.nodes {
        varies.push(match node.op {
            Op::Input(index) => formula.inputs[index].has_gradient(),
            Op::Detach | Op::Step(_) => false,
            _ => node.operands.iter().any(|&operand| varies[operand]),
        });
    }
    varies
}

struct Pass {
    graph: Graph,
    /// For each node of the forward pass, the gradient so far.
    slopes: Vec<Option<NodeId>>,
}

impl Pass {
    /// Adds `part`, which stands for one value at each position of `dims`, to a node's gradient.
    fn contribute(&mut self, id: NodeId, part: NodeId, dims: Dims) {
        let part = self.summed(part, dims - self.graph.dims(id));
        self.slopes[id] = Some(self.slopes[id].map_or(part, |sum| self.graph.binary(Binary::Add, sum, part)));
    }

    fn summed(&mut self, value: NodeId, over: Dims) -> NodeId {
        let varying = over & self.graph.dims(value);
        let sum = if varying.is_empty() {
            value
        } else {
            self.graph.add(Op::Reduce(Reduction::Sum, varying), &[value])
        };
        self.graph.by_sizes(sum, Binary::Multiply, over - varying)
    }

    /// What node `id`, whose gradient is `slope`, passes to the operand at `position`.
    fn pull(&mut self, id: NodeId, position: usize, slope: NodeId) -> Result<Option<NodeId>> {
        use Binary::{Divide, Multiply};
        let node = self.graph.nodes[id].clone();
        let graph = &mut self.graph;
        let [zero, one, two] = [0, 1, 2].map(|number| graph.number(number));
        let own = node.operands[position];
        let other = node.operands[(position + 1) % node.operands.len()];
        let times = |graph: &mut Graph, factor| graph.binary(Multiply, slope, factor);
        Ok(Some(match node.op {
            Op::Unary(Unary::Negate) => graph.unary(Unary::Negate, slope),
            Op::Binary(Binary::Subtract) if position == 1 => graph.unary(Unary::Negate, slope),
            Op::Binary(Binary::Add | Binary::Subtract) | Op::Reduce(Reduction::Sum, _) => slope,
            Op::Narrow => graph.add(Op::Narrow, &[slope]),
            Op::Unary(Unary::Abs) => {
                let sign = graph.add(Op::Step(Step::Sign), &[own]);
                times(graph, sign)
            }
            Op::Unary(Unary::Square) => {
                let twice = graph.binary(Multiply, two, own);
                times(graph, twice)
            }
            Op::Unary(Unary::Sqrt) => {
                let twice = graph.binary(Multiply, two, id);
                graph.binary(Divide, slope, twice)
            }
            Op::Unary(Unary::Rsqrt) => {
                let (scaled, twice) = (times(graph, id), graph.binary(Multiply, two, own));
                let size = graph.binary(Divide, scaled, twice);
                graph.unary(Unary::Negate, size)
            }
            Op::Unary(Unary::Exp) => times(graph, id),
            Op::Unary(Unary::Sigmoid) => {
                let rest = graph.binary(Binary::Subtract, one, id);
                let slope = graph.binary(Multiply, id, rest);
                times(graph, slope)
            }
            Op::Unary(Unary::Tanh) => {
                let square = graph.unary(Unary::Square, id);
                let slope = graph.binary(Binary::Subtract, one, square);
                times(graph, slope)
            }
            Op::Unary(Unary::Log) => graph.binary(Divide, slope, own),
            Op::Binary(Multiply) => times(graph, other),
            Op::Binary(Divide) if position == 0 => graph.binary(Divide, slope, other),
            Op::Binary(Divide) => {
                let scaled = times(graph, id);
                let size = graph.binary(Divide, scaled, own);
                graph.unary(Unary::Negate, size)
            }
            Op::Binary(extreme @ (Binary::Max | Binary::Min)) => {
                let loses = if extreme == Binary::Max { Relation::Less } else { Relation::Greater };
                let half = graph.binary(Divide, slope, two);
                let share = graph.add(Op::Where(Relation::Equal), &[own, other, half, slope]);
                graph.add(Op::Where(loses), &[own, other, zero, share])
            }
            Op::Call(body) => {
                let partial = differentiate(&body, position).map_err(|cause| anyhow!(cause))?;
                let partial = graph.call(partial, &node.operands);
                times(graph, partial)
            }
            Op::Where(relation) if position >= 2 => {
                let [then, otherwise] = if position == 2 { [slope, zero] } else { [zero, slope] };
                graph.add(Op::Where(relation), &[node.operands[0], node.operands[1], then, otherwise])
            }
            Op::Reduce(Reduction::Max, over) => {
                let is_top = graph.add(Op::Where(Relation::Equal), &[own, id, one, zero]);
                let ties = graph.add(Op::Reduce(Reduction::Sum, over), &[is_top]);
                let share = graph.binary(Divide, slope, ties);
                graph.binary(Multiply, share, is_top)
            }
            Op::Cumsum { dim, is_reversed } => {
                let spread = spread(graph, slope, dim);
                graph.add(Op::Cumsum { dim, is_reversed: !is_reversed }, &[spread])
            }
            Op::At(dim) if position == 0 => {
                ensure!(!graph.dims(other).has(dim), "`at` moves values along the dimension that it reads");
                let index = graph.add(Op::Index(dim), &[]);
                graph.add(Op::Where(Relation::Equal), &[index, other, slope, zero])
            }
            _ => return Ok(None),
        }))
    }
}

/// `value`, in a form that varies along `dim`.
fn spread(graph: &mut Graph, value: NodeId, dim: usize) -> NodeId {
    if graph.dims(value).has(dim) {
        return value;
    }
    let index = graph.add(Op::Index(dim), &[]);
    graph.add(Op::Where(Relation::Equal), &[index, index, value, value])
}
