//! Screens results on the GPU, where the inputs are made too.
//!
//! Each lane is a stream with buffers of its own. It runs the kernel on a chunk, then one launch that screens
//! the results and writes the next chunk's inputs. The lanes' chunks together fit the L2 cache, and one
//! lane's screening overlaps another's kernel.

pub mod layout;
pub mod tables;
pub mod workshop;

use anyhow::{Context, Result};
use bytemuck::bytes_of;
use cudarc::driver::CudaFunction;
use itertools::Itertools;

use super::harvest::{CellHarvest, Count, Doubt, Harvest, MAX_DOUBTS, Totals};
use super::plan::Plan;
use super::space::TILE;
use super::{Engine, Halt};
use crate::device::RunError;
use crate::device::gpu::GpuRunner;
use crate::format::{Format, Interval};
use crate::kernel::Kernel;
use layout::Layout;
use tables::{Outputs, Tables};
use workshop::{BLOCK, Lease};

const CODE: &str = include_str!("../../../kernels/sweep/sweep.ptx");

const LANES: usize = 3;
const CHUNK: u64 = 1 << 21;

fn tuned(name: &str, default: u64) -> u64 {
    std::env::var(name).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

/// The chunks between two waits. Their launches must fit the driver's queue, or a kernel that hangs would block us.
const CHUNKS_AT_ONCE: u64 = 256;

const TOTALS_COPIES: usize = 256;

/// Room for several cells' doubts. The cells that find none left are screened again alone.
const DOUBT_CAPACITY: usize = 8 * MAX_DOUBTS as usize;

pub struct GpuEngine<'a> {
    kernel: &'a Kernel,
    runner: &'a GpuRunner,
    plan: &'a Plan,
    workshop: Lease,
    advance: CudaFunction,
    tables: Tables,
    layout: Layout,
    /// Where each lane's buffers start.
    bases: Vec<u64>,
    chunk: u64,
    cells_at_once: usize,
}

/// Loads our code, which takes the driver a while the first time.
pub fn warm_up(runner: &GpuRunner) -> Result<()> {
    Lease::take(&runner.gpu).function(CODE, "advance").map(drop)
}

impl<'a> GpuEngine<'a> {
    pub fn new(kernel: &'a Kernel, runner: &'a GpuRunner, plan: &'a Plan) -> Result<Self> {
        let lanes = tuned("SWEEP_LANES", LANES as u64) as usize;
        let cell = plan.space.cell_size();
        let chunk = tuned("SWEEP_CHUNK", CHUNK).min(cell).min(plan.space.longest_launch);
        let cells_at_once = (tuned("SWEEP_BATCH", CHUNKS_AT_ONCE) * chunk / cell).clamp(1, 256) as usize;
        let signature = &runner.staging.cuda.signature;
        let layout =
            Layout::new(kernel, signature, chunk as usize).context("the kernel's buffers overlap")?;
        let tiles = (plan.space.whole().count() as u64).div_ceil((TILE * BLOCK).into()) as u32 * BLOCK;
        let (packed, offsets) = tables::pack(plan);

        let mut workshop = Lease::take(&runner.gpu);
        let [arrays, tile_segments, totals, doubts, buffers] = workshop.furnish(
            lanes,
            [
                packed.len(),
                4 * tiles as usize,
                Self::sums_size(plan, cells_at_once),
                DOUBT_CAPACITY * size_of::<Doubt>(),
                lanes * layout.size,
            ],
        )?;
        let doubt_count = totals + (TOTALS_COPIES * size_of::<Totals>()) as u64;
        let mut tables = Tables::new(plan, offsets.map(|offset| arrays + offset));
        tables.outputs = Outputs { tile_segments, totals, doubt_count, counts: doubt_count + 8, doubts };
        (tables.columns, tables.output_offset) = (layout.columns, layout.output_offset);
        (tables.doubt_capacity, tables.is_in_place) = (DOUBT_CAPACITY as u32, layout.is_in_place.into());
        let is_whole = plan.space.range == Interval::all(Format::F32);
        tables.is_plain_f32 =
            (kernel.inputs == [Format::F32] && kernel.output == Format::F32 && is_whole).into();

        workshop.upload(arrays, &packed)?;
        workshop.clear(buffers, lanes * layout.size)?;
        let bases = (0..lanes).map(|lane| buffers + (lane * layout.size) as u64).collect_vec();
        bases.iter().try_for_each(|&base| layout.upload_constants(&mut workshop, signature, base))?;
        let index_tiles = workshop.function(CODE, "index_tiles")?;
        // SAFETY: `Tables` is the one parameter, and there is room for a word for each thread.
        unsafe { workshop.launch(&index_tiles, 0, tiles / BLOCK, &[bytes_of(&tables)]) }?;
        let advance = workshop.function(CODE, "advance")?;
        Ok(GpuEngine { kernel, runner, plan, workshop, advance, tables, layout, bases, chunk, cells_at_once })
    }

    /// The bytes of the totals, the count of doubts, and the counts of `cells` cells, which lie in that order.
    fn sums_size(plan: &Plan, cells: usize) -> usize {
        TOTALS_COPIES * size_of::<Totals>() + 8 + cells * (plan.tallies() + 1) * size_of::<Count>()
    }

    /// Queues the screening of the chunk that is `done`, given with its cell's number, and the making of the `next`.
    fn advance(
        &self,
        lane: usize,
        done: Option<&(usize, Interval)>,
        next: Option<&(usize, Interval)>,
    ) -> Result<()> {
        let start = |chunk: Option<&(usize, Interval)>| chunk.map_or(-1, |(_, chunk)| chunk.first as i64);
        let (cell, done, next) = (done.map_or(0, |(cell, _)| *cell as u64), start(done), start(next));
        let params = [
            bytes_of(&self.tables),
            bytes_of(&self.bases[lane]),
            bytes_of(&done),
            bytes_of(&cell),
            bytes_of(&next),
        ];
        // SAFETY: these are the entry's parameters, and the lane's buffers hold a chunk.
        unsafe { self.workshop.launch(&self.advance, lane, self.chunk as u32 / TILE, &params) }
    }

    fn run(&mut self, cells: &[Interval]) -> Result<Harvest, RunError> {
        let (plan, outputs, lanes) = (self.plan, self.tables.outputs, self.bases.len());
        let sums_size = Self::sums_size(plan, cells.len());
        self.workshop.clear(outputs.totals, sums_size)?;
        self.workshop.wait()?;
        let chunks_of =
            |(number, &cell)| plan.space.blocks(cell, self.chunk).map(move |chunk| (number, chunk));
        let chunks = cells.iter().enumerate().flat_map(chunks_of).collect_vec();
        let enqueue = || -> Result<()> {
            for (place, chunk) in chunks.iter().enumerate() {
                let lane = place % lanes;
                if place < lanes {
                    self.advance(lane, None, Some(chunk))?;
                }
                let scalars = self.kernel.launch_key(&plan.space.case(chunk.1.first as u32));
                self.runner.enqueue(
                    &self.workshop.lanes[lane],
                    self.layout.len,
                    &scalars,
                    &self.layout.addresses(self.bases[lane]),
                )?;
                self.advance(lane, Some(chunk), chunks.get(place + lanes))?;
            }
            Ok(())
        };
        // After a fault the driver refuses launches, and only the wait tells why.
        let enqueued = enqueue();
        self.workshop.wait()?;
        enqueued?;

        let sums: Vec<u64> = self.workshop.download(outputs.totals, sums_size / 8)?;
        let (totals, rest) = sums.split_at(TOTALS_COPIES * size_of::<Totals>() / 8);
        let mut harvest = Harvest::default();
        bytemuck::cast_slice(totals).iter().for_each(|copy| harvest.totals.merge(copy));
        for counts in bytemuck::cast_slice::<_, Count>(&rest[1..]).chunks(plan.tallies() + 1) {
            let (worst, doubt_count) = (counts[0].worst, counts[0].count);
            harvest.cells.push(CellHarvest {
                worst,
                doubt_count,
                doubts: Vec::new(),
                tallies: counts[1..].to_vec(),
            });
        }
        for doubt in self.workshop.download::<Doubt>(outputs.doubts, DOUBT_CAPACITY.min(rest[0] as usize))? {
            let cell = &mut harvest.cells[cells.partition_point(|cell| cell.last < u64::from(doubt.index))];
            cell.doubts.extend((cell.doubt_count <= MAX_DOUBTS).then_some(doubt));
        }
        Ok(harvest)
    }
}

impl Engine for GpuEngine<'_> {
    fn cells_at_once(&self) -> usize {
        self.cells_at_once
    }

    fn screen(&mut self, cells: &[Interval]) -> Result<Harvest, Halt> {
        let halt = |error| Halt::Launch(cells[0].hull(cells[cells.len() - 1]), error);
        let mut harvest = self.run(cells).map_err(halt)?;
        for (found, &cell) in harvest.cells.iter_mut().zip(cells) {
            if found.doubt_count <= MAX_DOUBTS && found.doubts.len() as u64 != found.doubt_count {
                found.doubts = self.run(&[cell]).map_err(halt)?.cells.swap_remove(0).doubts;
            }
        }
        Ok(harvest)
    }
}
