//! One case on a device: its buffers, the launches, and what comes back.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::emit::{BLOCK, WARP};
use super::kernels::{Kernel, Module, name};
use super::layout::{BUCKETS, Product, Slot, Tally, loaded_as};
use super::product::{DEPTH, MAX_TERMS, SIZE_STRIDE, TILE};
use crate::tensor::array::Array;
use crate::tensor::formula::{Dims, MAX_DIMS, Node, Op};
use crate::tensor::truth::estimate::Estimate;
use crate::tensor::truth::plan::Plan;
use crate::tensor::truth::settings::Case;
use crate::tensor::truth::sifted::Sifted;
use crate::tensor::truth::target::Target;

/// The blocks that judge an output: four for each of an H100's processors.
const JUDGING_BLOCKS: usize = 528;

/// The room for elements that need a look, at first.
const FIRST_ROOM: usize = 1 << 12;

/// The looks that one of the host's tasks takes.
const LOOKS_TASK: usize = 1 << 15;

/// In a shorter sum, the quick product's slack is too small even for a sound kernel.
const MIN_QUICK_TERMS: usize = 256;

/// Where kernels run: a GPU, or the executor in tests.
pub trait Machine {
    type Buffer;

    /// Whether it has tensor cores for the quick product.
    fn is_quick(&self) -> bool;
    fn allocate(&mut self, bytes: usize) -> Result<Self::Buffer>;
    fn address(&self, buffer: &Self::Buffer) -> u64;
    fn write(&mut self, buffer: &mut Self::Buffer, bytes: &[u8]) -> Result<()>;
    /// The first `count` words, once all launches are done.
    fn read(&mut self, buffer: &Self::Buffer, count: usize) -> Result<Vec<u64>>;
    /// Makes the quick module or the other one current. `ptx` gives its text.
    fn load(&mut self, is_quick: bool, ptx: impl FnOnce() -> String) -> Result<()>;
    fn launch(&mut self, entry: &str, blocks: u32, params: &[u64]) -> Result<()>;
}

/// Whether the GPU has all that a formula needs. It lacks scans, fp8, fp4, and functions with no rule of their own.
pub fn can_screen(plan: &Plan, targets: &[Target]) -> bool {
    let is_on_host = |id: usize| {
        matches!(plan.formula.graph.nodes[id].op, Op::Cumsum { .. } | Op::Call(_))
            && plan.constant(id, &[]).is_none()
    };
    !(0..plan.rules.len()).any(is_on_host)
        && targets.iter().all(|target| target.sieve.max_ulp.is_some())
        && plan.input_formats.iter().chain(&plan.output_formats).all(|&format| loaded_as(format).is_some())
}

pub struct Session<'a, M: Machine> {
    machine: M,
    plan: &'a Plan,
    targets: &'a [Target],
    sizes: &'a [usize],
    outputs: &'a [Array],
    buffers: FxHashMap<Slot, M::Buffer>,
    room: usize,
}

impl<'a, M: Machine> Session<'a, M> {
    /// Copies a case and a kernel's outputs to the device.
    pub fn new(
        machine: M,
        plan: &'a Plan,
        targets: &'a [Target],
        case: Case<'a>,
        outputs: &'a [Array],
    ) -> Result<Self> {
        let mut session = Session {
            machine,
            plan,
            targets,
            sizes: case.sizes,
            outputs,
            buffers: FxHashMap::default(),
            room: FIRST_ROOM,
        };
        let inputs = case.inputs.iter().enumerate().map(|(index, array)| (Slot::Input(index), array));
        for (slot, array) in
            inputs.chain(outputs.iter().enumerate().map(|(index, array)| (Slot::Output(index), array)))
        {
            let mut buffer = session.machine.allocate(array.bytes.len())?;
            session.machine.write(&mut buffer, &array.bytes)?;
            session.buffers.insert(slot, buffer);
        }
        Ok(session)
    }

    /// Screens every output. Where a quick product served, errors under a half may be overstated.
    pub fn sift(&mut self) -> Result<Vec<Sifted>> {
        let products: Vec<_> =
            (0..self.plan.rules.len()).filter_map(|id| Product::of(self.plan, id)).collect();
        let is_long = |product: &Product| (MIN_QUICK_TERMS..=MAX_TERMS).contains(&self.count(product.over));
        if self.machine.is_quick()
            && !products.is_empty()
            && products.iter().all(is_long)
            && let Some(parts) = self.pass(&Module::new(self.plan, true))?
        {
            return Ok(parts);
        }
        Ok(self.pass(&Module::new(self.plan, false))?.unwrap_or_default())
    }

    /// Gives up if the module is the quick one, and any element is not plainly in the histogram's first bucket.
    pub(super) fn pass(&mut self, module: &Module) -> Result<Option<Vec<Sifted>>> {
        self.machine.load(module.is_quick, || module.ptx(self.plan, self.targets))?;
        let mut parts = Vec::new();
        for (index, kernel) in module.kernels.iter().enumerate() {
            let &Kernel::Judge(output) = kernel else {
                self.launch(module, index)?;
                continue;
            };
            let (mut looks, part) = self.judge(module, index, output)?;
            if module.is_quick && part.assessment.histogram[0] < self.outputs[output].len() as u64 {
                return Ok(None);
            }
            if looks > self.room {
                self.room = looks;
                self.buffers.remove(&Slot::Looks);
                looks = self.judge(module, index, output)?.0;
            }
            parts.push(part);
            parts.extend(self.look(output, looks)?);
        }
        Ok(Some(parts))
    }

    /// How many elements need a look, and all the others.
    fn judge(&mut self, module: &Module, kernel: usize, output: usize) -> Result<(usize, Sifted)> {
        self.allocate(Slot::Tallies)?;
        self.machine.write(self.buffers.get_mut(&Slot::Tallies).expect("it was just made"), &[0; 8])?;
        let warps = self.launch(module, kernel)? * BLOCK / WARP;
        let words = self.machine.read(&self.buffers[&Slot::Tallies], 1 + warps * Tally::LEN)?;
        let tallies = bytemuck::cast_slice::<u64, f64>(&words[1..]).as_chunks::<{ Tally::LEN }>().0;
        let sum = |place: usize| tallies.iter().map(|tally| tally[place]).sum::<f64>();
        let mut part = Sifted::default();
        let assessment = &mut part.assessment;
        (0..BUCKETS).for_each(|bucket| assessment.histogram[bucket] = sum(bucket) as u64);
        assessment.judged = assessment.histogram.iter().sum();
        (assessment.unpromised, assessment.vacuous) =
            (sum(Tally::UNPROMISED) as u64, sum(Tally::VACUOUS) as u64);
        assessment.error_sum = sum(Tally::ERROR_SUM);
        let records = tallies.iter().map(|tally| &tally[Tally::WORST..]).filter(|record| record[0] >= 0.0);
        assessment.worst =
            records.max_by(|a, b| a[0].total_cmp(&b[0]).then(b[1].total_cmp(&a[1]))).map(|record| {
                let (index, truth) = element(&record[1..]);
                self.targets[output].screened(index, truth, self.outputs[output].get(index)).0
            });
        Ok((words[0] as usize, part))
    }

    fn look(&mut self, output: usize, count: usize) -> Result<Vec<Sifted>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut words = self.machine.read(&self.buffers[&Slot::Looks], 4 * count)?;
        let records = bytemuck::cast_slice_mut::<u64, f64>(&mut words).as_chunks_mut::<4>().0;
        records.par_sort_unstable_by_key(|record| record[0] as usize);
        let (target, got) = (&self.targets[output], &self.outputs[output]);
        let task = |records: &[[f64; 4]]| {
            let mut part = Sifted::default();
            for (index, truth) in records.iter().map(|record| element(record)) {
                part.look(target, index, truth, got.get(index));
            }
            part
        };
        Ok(records.par_chunks(LOOKS_TASK).map(task).collect())
    }

    fn count(&self, dims: Dims) -> usize {
        dims.count(self.sizes)
    }

    /// The elements of a product's factor or result, with the padding.
    fn padded(&self, product: &Product, sides: &[usize]) -> usize {
        let terms = if sides.len() == 1 { self.count(product.over).next_multiple_of(DEPTH) } else { 1 };
        let lengths = sides.iter().map(|&side| self.count(product.own[side]).next_multiple_of(TILE));
        lengths.fold(self.count(product.batch).saturating_mul(terms), usize::saturating_mul)
    }

    fn allocate(&mut self, slot: Slot) -> Result<u64> {
        let product = |id| Product::of(self.plan, id).expect("only a product has such a buffer");
        let (count, bytes) = match slot {
            _ if self.buffers.contains_key(&slot) => return Ok(self.machine.address(&self.buffers[&slot])),
            Slot::Stored(id) => (self.count(self.plan.formula.graph.dims(id)), 24),
            Slot::Packed(id, side) => {
                (self.padded(&product(id), &[side]).saturating_add(SIZE_STRIDE * TILE * DEPTH), 4)
            }
            Slot::Norms(id, side) => (self.count(product(id).batch | product(id).own[side]), 16),
            Slot::Values(id) => (self.padded(&product(id), &[0, 1]), 8),
            Slot::Sizes(id) => (self.padded(&product(id), &[0, 1]), 4),
            Slot::Looks => (self.room, 32),
            _ => (1 + JUDGING_BLOCKS * BLOCK / WARP * Tally::LEN, 8),
        };
        ensure!(count <= i32::MAX as usize, "a step has too many elements for the GPU's screen");
        let buffer = self.machine.allocate(count * bytes)?;
        Ok(self.machine.address(self.buffers.entry(slot).or_insert(buffer)))
    }

    /// Gives the number of blocks.
    fn launch(&mut self, module: &Module, kernel: usize) -> Result<usize> {
        let mut params: Vec<_> =
            (0..MAX_DIMS).map(|dim| self.sizes.get(dim).map_or(1, |&size| size as u64)).collect();
        params.push(self.room as u64);
        for &slot in &module.slots {
            params.push(self.allocate(slot)?);
        }
        let graph = &self.plan.formula.graph;
        let threads = match &module.kernels[kernel] {
            &Kernel::Store(id, lanes) => self.count(graph.dims(id)) * lanes,
            Kernel::Pack(product, side) => self.padded(product, &[*side]),
            Kernel::Norms(product, side) => self.count(product.batch | product.own[*side]) * WARP,
            Kernel::Multiply(product, _) => self.padded(product, &[0, 1]) / (TILE * TILE) * BLOCK,
            &Kernel::Judge(output) => self.outputs[output].len().min(JUDGING_BLOCKS * BLOCK),
        };
        let is_too_long =
            |node: &Node| matches!(node.op, Op::Reduce(_, over) if self.count(over) > i32::MAX as usize);
        ensure!(
            threads <= i32::MAX as usize && !graph.nodes.iter().any(is_too_long),
            "a step is too large for the GPU's screen"
        );
        let blocks = threads.div_ceil(BLOCK);
        self.machine.launch(&name(kernel), blocks as u32, &params).map(|()| blocks)
    }
}

/// An element's index and estimate, as a kernel records them.
fn element(record: &[f64]) -> (usize, Estimate) {
    (record[0] as usize, Estimate { value: record[1], slack: record[2], doubt: record[3] })
}
