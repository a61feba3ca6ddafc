//! The sizes that a formula can be evaluated at, and what that costs.

use anyhow::{Context, Result, bail, ensure};

use super::definition::{Formula, Product, Role};
use super::graph::{Op, Unary};
use crate::tensor::array::Array;

/// The most elements of one tensor.
pub const MAX_ELEMENTS: usize = 1 << 28;

/// The most [work](Formula::work) of one case: a product of two matrices of 8,192 by 8,192 is within it.
pub const MAX_WORK: u64 = 1 << 40;

/// Each takes 24 bytes.
const MAX_STEP: usize = 1 << 26;

impl Product {
    fn size(&self, sizes: &[usize]) -> usize {
        self.dims.iter().fold(self.factor, |size, &dim| size.saturating_mul(sizes[dim]))
    }
}

impl Formula {
    /// Sets each size that follows from the others.
    pub fn complete(&self, sizes: &mut [usize]) {
        for (index, dim) in self.dims.iter().enumerate() {
            if let Some(product) = &dim.product {
                sizes[index] = product.size(sizes);
            }
        }
    }

    /// The sizes that the inputs' shapes give. `given` holds those that the user chose, which may fill gaps.
    pub fn sizes_of(&self, inputs: &[Array], given: &[Option<usize>]) -> Result<Vec<usize>> {
        ensure!(inputs.len() == self.inputs.len(), "`{self}` takes {} inputs", self.inputs.len());
        let mut known: Vec<_> = (0..self.dims.len()).map(|dim| given.get(dim).copied().flatten()).collect();
        for (input, array) in self.inputs.iter().zip(inputs) {
            let (name, shape) = (&input.name, &array.shape);
            let dims = || self.dim_names(input.dims.iter().copied());
            ensure!(shape.len() == input.dims.len(), "`{name}` has the shape {shape:?}, not [{}]", dims());
            for (&dim, &length) in input.dims.iter().zip(shape) {
                let (size, dim) = (*known[dim].get_or_insert(length), &self.dims[dim].name);
                ensure!(size == length, "`{name}` has {length} for `{dim}`, which is {size} elsewhere");
            }
        }
        for (size, dim) in known.iter_mut().zip(&self.dims) {
            *size = size.or(dim.preset);
        }
        for (index, dim) in self.dims.iter().enumerate() {
            let (Some(product), Some(whole)) = (&dim.product, known[index]) else { continue };
            if let [open] = product.dims.iter().filter(|&&part| known[part].is_none()).collect::<Vec<_>>()[..]
            {
                let rest = product.size(&known.iter().map(|size| size.unwrap_or(1)).collect::<Vec<_>>());
                ensure!(whole.is_multiple_of(rest), "`{}` is {whole}, not a multiple of {rest}", dim.name);
                known[*open] = Some(whole / rest.max(1));
            }
        }
        let mut sizes = Vec::new();
        for (size, dim) in known.iter().zip(&self.dims) {
            let size = size.or(dim.product.as_ref().map(|_| 0));
            sizes.push(size.with_context(|| format!("no input gives the size of `{}`", dim.name))?);
        }
        self.complete(&mut sizes);
        for ((size, known), dim) in sizes.iter().zip(known).zip(&self.dims) {
            if let Some(known) = known.filter(|known| known != size) {
                bail!("`{}` is {known}, but the other sizes make it {size}", dim.name);
            }
        }
        self.check_sizes(&sizes).map(|()| sizes)
    }

    /// Refuses sizes that are zero, that disagree, or that are past the limits.
    pub fn check_sizes(&self, sizes: &[usize]) -> Result<()> {
        ensure!(sizes.len() == self.dims.len(), "`{self}` has {} dimensions", self.dims.len());
        for (dim, &size) in self.dims.iter().zip(sizes) {
            ensure!(size > 0, "`{}` is 0, and a size is at least 1", dim.name);
            let due = dim.product.as_ref().map_or(size, |product| product.size(sizes));
            ensure!(size == due, "`{}` is {size}, but the other sizes make it {due}", dim.name);
        }
        for tensor in self.inputs.iter().chain(&self.outputs) {
            let count = tensor.dim_set().count(sizes);
            ensure!(count <= MAX_ELEMENTS, "`{}` may have at most {MAX_ELEMENTS} elements", tensor.name);
        }
        ensure!(
            self.largest_step(sizes) <= MAX_STEP,
            "these sizes give a step of `{self}` more than {MAX_STEP} elements that must be held at once"
        );
        ensure!(self.work(sizes) <= MAX_WORK, "these sizes take more than 2^40 operations to judge");
        Ok(())
    }

    /// The most terms of one sum, or results that others share, at one position of the independent dimensions.
    fn largest_step(&self, sizes: &[usize]) -> usize {
        let (graph, independent) = (&self.graph, self.independent());
        let held = graph.nodes.iter().enumerate().flat_map(|(id, node)| match node.op {
            Op::Reduce(_, over) => graph
                .factors(id)
                .into_iter()
                .flatten()
                .map(|factor| graph.dims(factor))
                .chain([over, node.dims])
                .collect(),
            Op::Cumsum { .. } => vec![node.dims],
            _ => {
                let computed = node
                    .operands
                    .iter()
                    .map(|&operand| &graph.nodes[operand])
                    .filter(|operand| !operand.operands.is_empty());
                computed
                    .map(|operand| operand.dims)
                    .filter(|&dims| dims != node.dims || matches!(node.op, Op::At(_)))
                    .collect::<Vec<_>>()
            }
        });
        held.map(|dims| (dims - independent).count(sizes)).max().unwrap_or(0)
    }

    /// Roughly the nanoseconds that one core takes to judge a case in f32, and the operations of a kernel.
    pub fn work(&self, sizes: &[usize]) -> u64 {
        let graph = &self.graph;
        let count = |id| graph.dims(id).count(sizes) as u64;
        let mut work: Vec<u64> = Vec::new();
        for (id, node) in graph.nodes.iter().enumerate() {
            let (elements, each) = match &node.op {
                Op::Reduce(..) if graph.factors(id).is_some() => (count(id), 20),
                Op::Reduce(..) | Op::Cumsum { .. } => (count(node.operands[0]), 2),
                Op::Unary(Unary::Exp | Unary::Log | Unary::Sigmoid | Unary::Tanh) | Op::At(_) => {
                    (count(id), 5)
                }
                Op::Call(body) => (count(id), 100 * body.size() as u64),
                _ => (count(id), 1),
            };
            // Each run along the innermost dimension has a cost of its own.
            let runs = node.dims.iter().next_back().map_or(1, |dim| count(id) / sizes[dim].max(1) as u64);
            let is_term = graph
                .nodes
                .iter()
                .enumerate()
                .any(|(sum, next)| next.operands == [id] && graph.factors(sum).is_some());
            work.push(elements.saturating_mul(each).saturating_add(if is_term {
                0
            } else {
                runs.saturating_mul(40)
            }));
        }
        let judging = self.outputs.iter().map(|output| {
            (output.dim_set().count(sizes) as u64).saturating_mul(if output.role == Role::Code {
                10
            } else {
                4
            })
        });
        work.into_iter().chain(judging).fold(0, u64::saturating_add)
    }
}
