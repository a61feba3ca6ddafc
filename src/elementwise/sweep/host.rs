//! Screens results on the CPU, for any device.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::box_terms::Overlap;
use super::counts::{CellCounts, Counts, Totals};
use super::engine::{Engine, Halt};
use super::launcher::{Launcher, launch_len};
use super::plan::Plan;
use super::space::TILE;
use super::tile::{self, Scratch};
use crate::device::{Device, RunError};
use crate::format::Interval;
use crate::kernel::Kernel;

#[derive(Clone)]
pub struct HostEngine<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a dyn Device,
    pub plan: &'a Plan,
    pub stop: &'a AtomicBool,
    /// The cells in which a launch stops as the contract allows. The inputs that it excuses there are not run.
    pub stopping: BTreeSet<Interval>,
}

/// One thread's buffers, and what it has found in one cell.
pub struct Worker<'a> {
    launcher: Launcher<'a>,
    scratch: Box<Scratch>,
    pub totals: Totals,
    pub cell: CellCounts,
}

impl Engine for HostEngine<'_> {
    fn cells_at_once(&self) -> usize {
        rayon::current_num_threads().div_ceil(2)
    }

    fn launch_len(&self) -> u64 {
        // Only a launch that is short enough for the executor is tried there before it can fault on a GPU.
        let executor = self.device.executor().filter(|_| !self.stopping.is_empty());
        launch_len(executor.map_or(self.device, |executor| executor), &self.plan.space)
    }

    fn screen(&mut self, cells: &[Interval]) -> Result<Counts, Halt> {
        let screened: Vec<_> =
            cells.par_iter().map(|&cell| self.screen_cell(cell)).collect::<Result<_, _>>()?;
        let mut counts = Counts::default();
        for (totals, cell) in screened {
            counts.totals.merge(&totals);
            counts.cells.push(cell);
        }
        Ok(counts)
    }
}

impl<'a> HostEngine<'a> {
    /// It keeps up to `room` doubts.
    pub fn worker(&self, room: u64) -> Worker<'a> {
        Worker {
            launcher: Launcher::new(self.kernel, self.device, &self.plan.space),
            scratch: Box::default(),
            totals: Totals::default(),
            cell: CellCounts { room, ..CellCounts::new(self.plan.tallies()) },
        }
    }

    fn screen_cell(&self, cell: Interval) -> Result<(Totals, CellCounts), Halt> {
        let blocks: Vec<Interval> = self.plan.space.blocks(cell, self.launch_len()).collect();
        let empty = || (Totals::default(), CellCounts::new(self.plan.tallies()));
        let screen = |mut worker, block| {
            if self.stop.load(Ordering::Relaxed) {
                return Err(Halt::Interrupted);
            }
            self.screen_block(&mut worker, block).map_err(|error| Halt::Launch(block, error))?;
            Ok(worker)
        };
        blocks
            .into_par_iter()
            .try_fold(|| self.worker(empty().1.room), screen)
            .map(|worker| worker.map(|worker| (worker.totals, worker.cell)))
            .try_reduce(empty, |(mut totals, mut cell), other| {
                totals.merge(&other.0);
                cell.merge(other.1);
                Ok((totals, cell))
            })
    }

    pub fn screen_block(&self, worker: &mut Worker, block: Interval) -> Result<(), RunError> {
        let (plan, kernel) = (self.plan, self.kernel);
        let is_stopping = self.stopping.contains(&plan.space.cell_of(block.first));
        let excused = if is_stopping { plan.terms(block).excused_launches() } else { Overlap::None };
        let skipped = |index| {
            excused == Overlap::Part && kernel.contract.excuses_launch(&kernel.args(&plan.space.case(index)))
        };
        let results = match excused {
            Overlap::None => worker.launcher.run(block)?,
            Overlap::Part => &worker.launcher.run_without(block, skipped)?,
            Overlap::All => {
                worker.cell.skipped += plan.space.count(block);
                return Ok(());
            }
        };
        let tiles = results.chunks(plan.output.bytes_for(TILE as usize));
        for (first, results) in (block.first..).step_by(TILE as usize).zip(tiles) {
            let Worker { scratch, totals, cell, .. } = worker;
            tile::screen(plan, first as u32, results, &skipped, scratch, totals, cell);
        }
        Ok(())
    }
}
