//! The sizes that a kernel can be launched with, and what each costs.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::case::{Case, describe_sizes};
use super::formula::{Dims, Formula};
use super::launching::{Arguments, Geometry, SizeLimit};
use crate::device::Launch;

/// Costs are about the nanoseconds that one core takes to run a case on the executor and to judge it. They
/// follow from the sizes alone, so that every machine and both devices try the same cases.
const COST_OF_A_CASE: u64 = 100_000;
const COST_OF_A_THREAD: u64 = 150;
const COST_OF_WORK: u64 = 5;
const COST_OF_A_PRODUCT: u64 = 40;

/// Kernels for products work on whole tiles of at least this width.
const TILE: usize = 16;

/// The threads that code which picks its own grid is taken to spend on each row.
const USUAL_BLOCK: u64 = 128;

/// The instructions that a thread may run: enough for a tile of any size, and for doing all the work alone.
const FUEL_OF_A_CASE: u64 = 500_000;
const FUEL_OF_WORK: u64 = 64;

#[derive(Clone)]
pub struct Shapes {
    pub formula: Arc<Formula>,
    pub arguments: Arguments,
    /// Absent for code that picks its own grid.
    pub geometry: Option<Geometry>,
    pub limits: Vec<SizeLimit>,
    /// The most elements of one tensor that the kernel promises to take.
    pub max_length: Option<u64>,
    pub fuel: Option<u64>,
    /// What the oracle takes for each unit of the formula's work: 1, unless only MPFR can judge.
    pub judging_cost: u64,
}

impl Shapes {
    /// Says why the kernel cannot be launched with these sizes, if it cannot.
    pub fn check(&self, sizes: &[usize]) -> Result<()> {
        let formula = &*self.formula;
        formula.check_sizes(sizes)?;
        if let Some(limit) = self.limits.iter().find(|limit| !limit.holds(sizes)) {
            bail!("`{}` is {}, outside `{limit}`", formula.dims[limit.dim].name, sizes[limit.dim]);
        }
        let (length, most) = (self.longest(sizes), self.max_length.unwrap_or(u64::MAX));
        ensure!(length <= most, "a tensor has {length} elements, and max_length is {most}");
        self.arguments.check_sizes(formula, sizes)?;
        self.geometry.iter().try_for_each(|geometry| geometry.at(sizes).map(drop))
    }

    /// The sizes that the limits leave no choice of, whatever the others are.
    pub fn fixed(&self) -> Vec<Option<usize>> {
        let fixed = |dim| {
            self.limits_of(dim)
                .find(|limit| limit.is_exact() && limit.depends_on().is_empty())?
                .nearest(1, &[])
        };
        (0..self.formula.dims.len()).map(fixed).collect()
    }

    /// The dimensions whose sizes can be chosen.
    pub fn free(&self) -> Vec<usize> {
        let is_free = |&dim: &usize| {
            let own = &self.formula.dims[dim];
            let is_preset = own.preset.is_some() && self.limits_of(dim).next().is_none();
            own.product.is_none() && !is_preset && !self.limits_of(dim).any(SizeLimit::is_exact)
        };
        (0..self.formula.dims.len()).filter(is_free).collect()
    }

    /// The sizes nearest to `wishes` that the limits allow. They may still fail the [check](Shapes::check).
    pub fn nearest(&self, wishes: &[usize]) -> Vec<usize> {
        let dims = &self.formula.dims;
        let preset = |dim: usize| dims[dim].preset.filter(|_| self.limits_of(dim).next().is_none());
        let mut sizes = (0..dims.len()).map(|dim| preset(dim).unwrap_or(wishes[dim])).collect_vec();
        // One limit may depend on another's size, in any order.
        for limit in std::iter::repeat_n(&self.limits, self.limits.len().min(dims.len())).flatten() {
            self.formula.complete(&mut sizes);
            let Some(size) = limit.nearest(sizes[limit.dim], &sizes) else { continue };
            let parts = dims[limit.dim]
                .product
                .as_ref()
                .map_or(std::slice::from_ref(&limit.dim), |product| &product.dims);
            if let Some(&part) = parts
                .iter()
                .filter(|&&part| preset(part).is_none())
                .min_by_key(|&&part| self.limits_of(part).count())
            {
                sizes[part] = size.div_ceil((sizes[limit.dim] / sizes[part]).max(1));
            }
        }
        self.formula.complete(&mut sizes);
        sizes
    }

    /// Small sizes that the kernel can be launched with.
    pub fn smallest(&self) -> Result<Vec<usize>> {
        let count = self.formula.dims.len();
        let raised = |size: usize| {
            (0..count)
                .map(move |one| (0..count).map(|dim| if dim == one { size } else { 1 }).collect_vec())
                .chain([vec![size; count]])
        };
        let mut candidates =
            (0..=16).flat_map(|power| raised(1 << power)).map(|wishes| self.nearest(&wishes));
        candidates.find(|sizes| self.check(sizes).is_ok()).map_or_else(
            || {
                let sizes = self.nearest(&vec![1; count]);
                let context =
                    format!("no sizes make a launch; with {}", describe_sizes(&self.formula, &sizes));
                self.check(&sizes).context(context).map(|()| sizes)
            },
            Ok,
        )
    }

    /// Refuses a description that leaves the kernel no way to know a size.
    pub fn check_that_sizes_are_told(&self) -> Result<()> {
        let dims = &self.formula.dims;
        let in_geometry = self.geometry.iter().flat_map(Geometry::dims).collect_vec();
        let is_told = |&dim: &usize| {
            let is_settled = dims[dim].product.is_none() && !self.free().contains(&dim)
                || self.limits_of(dim).any(SizeLimit::is_exact);
            is_settled || in_geometry.contains(&dim) || self.arguments.tells(&dims[dim].name, &self.formula)
        };
        let told: Dims = (0..dims.len()).filter(is_told).collect();
        let follows = |dim: usize| {
            told.iter().filter_map(|whole| dims[whole].product.as_ref()).any(|product| {
                product.dims.iter().all(|&part| (part == dim) != told.has(part))
                    && product.dims.contains(&dim)
            })
        };
        match self.free().into_iter().find(|&dim| !told.has(dim) && !follows(dim)) {
            Some(dim) => bail!(
                "the kernel is not told `{0}`: pass it in --args or --grid, or fix it with --dim {0}=N",
                dims[dim].name
            ),
            None => Ok(()),
        }
    }

    pub fn launch(&self, case: &Case) -> Result<Launch> {
        let grid =
            self.geometry.as_ref().map(|geometry| geometry.at(&case.sizes)).transpose()?.unwrap_or_default();
        let needed =
            self.formula.work(&case.sizes).max(self.products(&case.sizes)).saturating_mul(FUEL_OF_WORK);
        Ok(Launch {
            grid: grid.blocks,
            block: grid.block,
            shared_bytes: grid.shared_bytes,
            fuel: self.fuel.unwrap_or(needed.saturating_add(FUEL_OF_A_CASE)),
            ..self.arguments.stage(&self.formula, case)?
        })
    }

    pub fn cost(&self, sizes: &[usize]) -> u64 {
        let threads = match &self.geometry {
            Some(geometry) => geometry.at(sizes).map_or(u64::MAX, |grid| grid.threads()),
            None if self.has_products() => 0,
            None => USUAL_BLOCK * self.formula.independent().count(sizes) as u64,
        };
        threads.saturating_mul(COST_OF_A_THREAD).saturating_add(self.cost_of_any_kernel(sizes))
    }

    /// The part of the cost that does not depend on how the kernel is launched.
    pub fn cost_of_any_kernel(&self, sizes: &[usize]) -> u64 {
        let work = self.formula.work(sizes).saturating_mul(COST_OF_WORK + self.judging_cost);
        work.saturating_add(self.products(sizes).saturating_mul(COST_OF_A_PRODUCT))
            .saturating_add(COST_OF_A_CASE)
    }

    pub fn has_products(&self) -> bool {
        self.products(&vec![1; self.formula.dims.len()]) > 0
    }

    /// The terms of the formula's matrix products, with the padding to whole tiles.
    fn products(&self, sizes: &[usize]) -> u64 {
        let graph = &self.formula.graph;
        let terms = |[left, right]: [usize; 2], kept: Dims| {
            let (left, right) = (graph.dims(left), graph.dims(right));
            let batch = left & right & kept;
            let padded = (left | right)
                .iter()
                .map(|dim| if batch.has(dim) { sizes[dim] } else { sizes[dim].next_multiple_of(TILE) });
            let is_matrix_product = !left.is_within(right) && !right.is_within(left);
            if is_matrix_product {
                padded.fold(1u64, |count, size| count.saturating_mul(size as u64))
            } else {
                0
            }
        };
        (0..graph.nodes.len())
            .filter_map(|id| Some(terms(graph.factors(id)?, graph.dims(id))))
            .fold(0, u64::saturating_add)
    }

    /// The elements of the largest tensor.
    pub fn longest(&self, sizes: &[usize]) -> u64 {
        let tensors = self.formula.inputs.iter().chain(&self.formula.outputs);
        tensors.map(|tensor| tensor.dim_set().count(sizes) as u64).max().unwrap_or(0)
    }

    fn limits_of(&self, dim: usize) -> impl Iterator<Item = &SizeLimit> {
        self.limits.iter().filter(move |limit| limit.dim == dim)
    }
}
