//! Screens results on the CPU, for any [`Device`].

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::harvest::{CellHarvest, Harvest, Totals};
use super::plan::Plan;
use super::space::TILE;
use super::tile::{self, Scratch};
use super::{Engine, Halt};
use crate::device::Device;
use crate::elementwise::batch::Batch;
use crate::format::{Case, Format, Interval};
use crate::kernel::Kernel;

/// A launch of the executor: its buffers stay in the core's cache.
const EXECUTOR_LAUNCH: u64 = 1 << 14;

/// Other devices may have a process to call and a tensor to build for each launch.
const HOST_LAUNCH: u64 = 1 << 20;

pub struct HostEngine<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a dyn Device,
    pub plan: &'a Plan,
    pub stop: &'a AtomicBool,
}

/// One thread's buffers, and what it has found in one cell.
struct Worker<'a> {
    /// With the arguments that go by value in it.
    batch: Option<(Case, Batch<'a>)>,
    scratch: Box<Scratch>,
    totals: Totals,
    cell: CellHarvest,
}

impl Engine for HostEngine<'_> {
    fn cells_at_once(&self) -> usize {
        rayon::current_num_threads().div_ceil(2)
    }

    fn screen(&mut self, cells: &[Interval]) -> Result<Harvest, Halt> {
        let screened: Vec<_> =
            cells.par_iter().map(|&cell| self.screen_cell(cell)).collect::<Result<_, _>>()?;
        let mut harvest = Harvest::default();
        for (totals, cell) in screened {
            harvest.totals.merge(&totals);
            harvest.cells.push(cell);
        }
        Ok(harvest)
    }
}

impl<'a> HostEngine<'a> {
    fn screen_cell(&self, cell: Interval) -> Result<(Totals, CellHarvest), Halt> {
        let space = &self.plan.space;
        let launch = if self.device.executor().is_some() { EXECUTOR_LAUNCH } else { HOST_LAUNCH };
        let blocks: Vec<Interval> = space.blocks(cell, launch.min(space.longest_launch)).collect();
        let empty = || (Totals::default(), CellHarvest::new(self.plan.tallies()));
        let worker = || {
            let (totals, cell) = empty();
            Worker { batch: None, scratch: Box::default(), totals, cell }
        };
        blocks
            .into_par_iter()
            .try_fold(worker, |mut worker, block| self.screen_block(&mut worker, block).map(|()| worker))
            .map(|worker| worker.map(|worker| (worker.totals, worker.cell)))
            .try_reduce(empty, |(mut totals, mut cell), other| {
                totals.merge(&other.0);
                cell.merge(other.1);
                Ok((totals, cell))
            })
    }

    fn screen_block(&self, worker: &mut Worker<'a>, block: Interval) -> Result<(), Halt> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Halt::Interrupted);
        }
        let (plan, kernel) = (self.plan, self.kernel);
        let (first, count) = (block.first as u32, block.count() as usize);
        let len = count.next_multiple_of(kernel.whole_blocks());
        let scalars = kernel.launch_key(&plan.space.case(first));
        worker.batch.take_if(|(own, batch)| *own != scalars || batch.len != len);
        let (_, batch) = worker.batch.get_or_insert_with(|| (scalars, Batch::new(kernel, len, &scalars)));
        (0..kernel.inputs.len()).for_each(|argument| generate(plan, argument, block, batch));
        batch.launch.run_once(self.device).map_err(|error| Halt::Launch(block, error))?;
        let width = plan.output.bytes();
        for (offset, results) in
            (0..).step_by(TILE as usize).zip(batch.results()[..count * width].chunks(TILE as usize * width))
        {
            tile::screen(
                plan,
                first + offset,
                results,
                &mut worker.scratch,
                &mut worker.totals,
                &mut worker.cell,
            );
        }
        Ok(())
    }
}

/// Fills in an argument's values for `block`, and repeats the last as padding.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn generate(plan: &Plan, argument: usize, block: Interval, batch: &mut Batch) {
    let (space, format) = (&plan.space, plan.space.formats[argument]);
    let (shift, mask, sign) = (space.shifts[argument], format.mask() as u32, format.sign_bit() as u32);
    let swept = if argument == 0 { space.range } else { Interval::all(format) };
    let (least, most) = (swept.first as u32, swept.last as u32);
    let negative_flip = if format.is_float() { mask } else { sign };
    let (first, last_offset) = (block.first as u32, (block.last - block.first) as u32);
    // `Space::case`, in 32 bits and without branches.
    let bits = |offset: usize| {
        let rank =
            (first.wrapping_add((offset as u32).min(last_offset)) >> shift & mask).max(least).min(most);
        rank ^ if rank < sign { negative_flip } else { sign }
    };
    if format == Format::F32 && swept.intersect(block) == Some(block) && batch.len as u128 == block.count() {
        // The usual case, where the bits just count up or down.
        let flip = first ^ bits(0);
        batch.fill(argument, |offset| (first.wrapping_add(offset as u32) ^ flip).into());
    } else {
        batch.fill(argument, |offset| bits(offset).into());
    }
}
