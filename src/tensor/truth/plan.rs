//! All that can be settled about a formula before its sizes and values are known.

use std::sync::Arc;

use super::call;
use super::estimate::{Estimate, Rounding, Spacing};
use super::rule::Rule;
use super::settings::{Operands, Settings};
use crate::format::{Format, ldexp};
use crate::tensor::formula::{
    Binary, Dims, Formula, MAX_DIMS, MAX_ELEMENTS, NodeId, Op, Reduction, Role, Step, Unary,
};

/// A place along each dimension, or a step for each.
pub type Position = [usize; MAX_DIMS];

/// Integer arithmetic is exact in f64 below this.
const WHOLE_LIMIT: f64 = (1u64 << 53) as f64;

/// The significand bits that tensor cores keep of an f32.
const TF32_PRECISION: u32 = 11;

/// How well a kernel knows a value, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    /// An integer, of indices, sizes or integer inputs. It has no slack.
    Whole,
    /// One of the inputs' values, or a constant that the compute format holds.
    Given,
    /// The quotient of two integers, which a kernel can round exactly by dividing integers.
    Ratio,
    Computed,
}

pub struct Plan {
    pub formula: Arc<Formula>,
    pub compute: Format,
    pub input_formats: Vec<Format>,
    pub output_formats: Vec<Format>,
    pub rules: Vec<Rule>,
    /// Whether each node is worth keeping rather than computing for each use.
    pub is_stored: Vec<bool>,
    /// Whether more than one value is computed from each of a node's.
    pub is_shared: Vec<bool>,
}

impl Plan {
    pub fn new(formula: Arc<Formula>, inputs: &[Format], outputs: &[Format], settings: &Settings) -> Plan {
        let mut facts = Facts {
            formula: &formula,
            inputs,
            outputs,
            settings,
            known: Vec::new(),
            positive: Vec::new(),
            mixed: Vec::new(),
        };
        let rules = (0..formula.graph.nodes.len()).map(|id| facts.next(id)).collect();
        let (is_stored, is_shared) = reuse(&formula);
        Plan {
            compute: settings.compute,
            input_formats: inputs.to_vec(),
            output_formats: outputs.to_vec(),
            rules,
            is_stored,
            is_shared,
            formula,
        }
    }

    /// The value of a node that has no operands and no dimensions, and is no input.
    pub fn constant(&self, id: NodeId, sizes: &[usize]) -> Option<Estimate> {
        Some(match &self.formula.graph.nodes[id].op {
            Op::Number(number) => {
                let (value, rule) = (rug::Float::with_val(53, number).to_f64(), &self.rules[id]);
                rule.finish(value, [0.0; 2], value.abs() >= rule.limit)
            }
            Op::Call(body) if self.formula.graph.nodes[id].operands.is_empty() => {
                call::estimate(&self.rules[id], body, &[])
            }
            Op::Infinity => Estimate::exact(f64::INFINITY),
            Op::Undefined => Estimate::unpromised(),
            Op::Size(dim) => Estimate::exact(sizes[*dim] as f64),
            Op::Largest(output) => {
                let format = self.output_formats[*output];
                Estimate::exact(format.to_f64(format.max_finite()))
            }
            _ => return None,
        })
    }

    /// The nodes to compute, in order, for the elements of `root`. Stored nodes are read, and so is `root` itself
    /// unless it `is_being_stored`.
    pub fn steps(&self, root: NodeId, is_being_stored: bool) -> Vec<NodeId> {
        let nodes = &self.formula.graph.nodes;
        let mut is_needed = vec![false; root + 1];
        is_needed[root] = true;
        for id in (0..=root).rev() {
            if is_needed[id] && (!self.is_stored[id] || id == root && is_being_stored) {
                let read = usize::from(matches!(nodes[id].op, Op::At(_)));
                nodes[id].operands[read..].iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        (0..=root).filter(|&id| is_needed[id]).collect()
    }
}

/// The step along each dimension of a dense tensor whose axes are `order`.
pub fn strides(order: &[usize], sizes: &[usize]) -> Position {
    let (mut strides, mut stride) = (Position::default(), 1);
    for &dim in order.iter().rev() {
        strides[dim] = stride;
        stride *= sizes[dim];
    }
    strides
}

#[inline]
pub fn offset(position: &Position, strides: &Position) -> usize {
    position.iter().zip(strides).map(|(place, stride)| place * stride).sum()
}

/// Sets the places along `order` to those of element `index` of a dense tensor with these axes.
#[inline]
pub fn locate(position: &mut Position, mut index: usize, order: &[usize], sizes: &[usize]) {
    for &dim in order.iter().rev() {
        (index, position[dim]) = (index / sizes[dim], index % sizes[dim]);
    }
}

/// Which nodes are stored, and which are shared.
fn reuse(formula: &Formula) -> (Vec<bool>, Vec<bool>) {
    let graph = &formula.graph;
    let count = graph.nodes.len();
    let (mut uses, mut is_spread, mut is_read) = (vec![0; count], vec![false; count], vec![false; count]);
    let mut used = |operand: NodeId, dims: Dims| {
        uses[operand] += 1;
        is_spread[operand] |= !dims.is_within(graph.dims(operand));
    };
    for (output, &root) in formula.outputs.iter().zip(&formula.roots) {
        used(root, output.dim_set());
    }
    for node in &graph.nodes {
        node.operands.iter().for_each(|&operand| used(operand, node.dims));
        if let Op::At(_) = node.op {
            is_read[node.operands[0]] = true;
        }
    }
    // A matrix product lays out its factors itself.
    let factors: Vec<_> = (0..count).filter_map(|id| graph.factors(id)).flatten().collect();
    let is_stored = graph.nodes.iter().enumerate().map(|(id, node)| match node.op {
        Op::Reduce(..) | Op::Cumsum { .. } => true,
        Op::Input(_) => false,
        Op::Call(_) => uses[id] > 1 || is_spread[id] || is_read[id],
        _ => is_read[id] || is_spread[id] && !node.operands.is_empty() && !factors.contains(&id),
    });
    (is_stored.collect(), (0..count).map(|id| uses[id] > 1 || is_spread[id] || is_read[id]).collect())
}

struct Facts<'a> {
    formula: &'a Formula,
    inputs: &'a [Format],
    outputs: &'a [Format],
    settings: &'a Settings,
    known: Vec<Knowledge>,
    /// Whether each node is made of positive terms alone, so that no rounding error takes it to zero or below.
    positive: Vec<bool>,
    /// Whether each node is a sum of terms of both signs, or a multiple of one.
    mixed: Vec<bool>,
}

impl Facts<'_> {
    fn next(&mut self, id: NodeId) -> Rule {
        let (nodes, compute) = (&self.formula.graph.nodes, self.settings.compute);
        let (op, operands) = (&nodes[id].op, &nodes[id].operands[..]);
        let decided = if let Op::Where(_) = op { &operands[..2] } else { operands };
        let decides_exactly = decided.iter().all(|&operand| self.known[operand] < Knowledge::Computed);
        let knowledge = self.knowledge(op, operands, decides_exactly);
        let (kernel, overflow) = (Rounding::of(compute), Spacing::of(compute).overflow);
        let mut rule =
            Rule { limit: overflow, decides_exactly, safe_divisor: f64::INFINITY, ..Rule::default() };
        match op {
            _ if knowledge == Knowledge::Whole => rule.limit = WHOLE_LIMIT,
            Op::Input(input) => self.read(self.inputs[*input], &mut rule),
            Op::Number(_) if knowledge == Knowledge::Given => {}
            Op::Step(_) => {}
            Op::Binary(Binary::Max | Binary::Min) | Op::Reduce(Reduction::Max, _) => {
                rule.kernel.floor = kernel.floor
            }
            Op::Narrow if self.is_narrow_input(operands[0]) => rule.narrow.overflow = f64::INFINITY,
            Op::Narrow => rule.narrow = self.narrow(),
            Op::Saved(output) => rule.narrow = Spacing::of(self.outputs[*output]),
            _ => (rule.kernel, rule.screen) = (kernel, Rounding::SCREEN),
        }
        if matches!(op, Op::Narrow | Op::Saved(_)) && knowledge == Knowledge::Whole {
            rule.narrow.overflow = f64::INFINITY;
        }
        if operands.last().is_some_and(|&divisor| self.positive[divisor]) {
            // Only underflow can make it zero, and a sum's terms may each underflow.
            rule.safe_divisor = kernel.floor * MAX_ELEMENTS as f64;
        }
        for (position, &operand) in operands.iter().enumerate().take(2) {
            rule.is_computed[position] = !matches!(nodes[operand].op, Op::Input(_));
            rule.may_cancel[position] = self.mixed[operand];
        }
        let is_positive = self.is_positive(op, operands);
        self.mixed.push(match op {
            _ if is_positive => false,
            Op::Binary(Binary::Add | Binary::Subtract)
            | Op::Reduce(Reduction::Sum, _)
            | Op::Cumsum { .. } => true,
            Op::Binary(Binary::Multiply) => operands.iter().any(|&operand| self.mixed[operand]),
            Op::Binary(Binary::Divide) | Op::Unary(Unary::Negate) | Op::Narrow | Op::Saved(_) => {
                self.mixed[operands[0]]
            }
            _ => false,
        });
        self.positive.push(is_positive);
        self.known.push(knowledge);
        rule
    }

    fn knowledge(&self, op: &Op, operands: &[NodeId], decides_exactly: bool) -> Knowledge {
        use Knowledge::*;
        let worst =
            |operands: &[NodeId]| operands.iter().map(|&operand| self.known[operand]).max().unwrap_or(Whole);
        let is_whole = worst(operands) == Whole;
        let compute = self.settings.compute;
        match op {
            Op::Input(input) if !self.inputs[*input].is_float() => Whole,
            Op::Input(_) if self.settings.flush_inputs => Computed,
            Op::Input(_) | Op::Infinity | Op::Undefined | Op::Largest(_) => Given,
            Op::Index(_) | Op::Size(_) => Whole,
            Op::Number(number) if number.is_integer() && number.to_f64().abs() <= f64::from(u32::MAX) => {
                Whole
            }
            Op::Number(number) if *number == compute.to_f64(compute.nearest(number.to_f64())) => Given,
            Op::Unary(Unary::Negate | Unary::Abs) | Op::Detach | Op::At(_) => worst(&operands[..1]),
            Op::Binary(Binary::Max | Binary::Min) | Op::Reduce(Reduction::Max, _) => worst(operands),
            Op::Where(_) if decides_exactly => worst(&operands[2..]),
            Op::Step(Step::Sign) if decides_exactly => Whole,
            Op::Step(step) if decides_exactly && *step != Step::Binade && worst(operands) != Given => Whole,
            Op::Step(_) if decides_exactly => Given,
            Op::Binary(Binary::Divide) if is_whole => Ratio,
            Op::Binary(_) | Op::Unary(Unary::Square) | Op::Reduce(..) | Op::Cumsum { .. } if is_whole => {
                Whole
            }
            Op::Saved(output) if is_whole && !self.outputs[*output].is_float() => Whole,
            _ => Computed,
        }
    }

    fn is_positive(&self, op: &Op, operands: &[NodeId]) -> bool {
        let all = |operands: &[NodeId]| operands.iter().all(|&operand| self.positive[operand]);
        match op {
            Op::Input(input) => {
                matches!(self.formula.inputs[*input].role, Role::Within(least, _) if least >= 0.0)
            }
            Op::Number(number) => *number >= 0,
            Op::Unary(
                Unary::Abs | Unary::Square | Unary::Sqrt | Unary::Rsqrt | Unary::Exp | Unary::Sigmoid,
            ) => true,
            Op::Unary(_)
            | Op::Binary(Binary::Subtract)
            | Op::Call(_)
            | Op::Step(_)
            | Op::Narrow
            | Op::Saved(_) => false,
            Op::Binary(Binary::Max) => operands.iter().any(|&operand| self.positive[operand]),
            Op::Where(_) => all(&operands[2..]),
            Op::At(_) => all(&operands[..1]),
            _ => all(operands),
        }
    }

    /// Sets the slack of a float input.
    fn read(&self, format: Format, rule: &mut Rule) {
        let Settings { compute, operands, flush_inputs, .. } = *self.settings;
        let kernel = Rounding::of(compute);
        rule.kernel.unit = match operands {
            Operands::Exact => 0.0,
            Operands::Tf32 if format.precision() > TF32_PRECISION => ldexp(1.0, -(TF32_PRECISION as i32)),
            _ => kernel.unit,
        };
        if format.min_exponent() < compute.min_exponent() || rule.kernel.unit > kernel.unit {
            rule.kernel.floor = kernel.floor;
        }
        if flush_inputs {
            rule.flushes_below = Rounding::of(format).floor;
        }
    }

    fn is_narrow_input(&self, id: NodeId) -> bool {
        matches!(self.formula.graph.nodes[id].op, Op::Input(input) if self.inputs[input] == self.settings.narrow)
    }

    fn narrow(&self) -> Spacing {
        let Settings { narrow, compute, operands, .. } = *self.settings;
        let spacing = Spacing::of(if narrow.is_float() { narrow } else { compute });
        match operands {
            Operands::Tf32 => {
                Spacing { relative: spacing.relative.max(ldexp(2.0, -(TF32_PRECISION as i32))), ..spacing }
            }
            _ => spacing,
        }
    }
}
