//! Screens results on the GPU, where the inputs are made too.
//!
//! Each lane is a stream with buffers of its own. It runs the kernel on a chunk, then one launch that screens
//! the results and writes the next chunk's inputs. The lanes' chunks together fit the L2 cache, and one
//! lane's screening overlaps another's kernel.

mod contract;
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
use crate::device::gpu::GpuDevice;
use crate::elementwise::batch::bare_launch;
use crate::format::{Format, Interval};
use crate::kernel::Kernel;
use layout::Layout;
use tables::{Outputs, Queue, Tables};
use workshop::{BLOCK, Lease};

static ADVANCE: &[u8] = include_bytes!("../../../../kernels/sweep/advance.fatbin");
static SETTLE: &[u8] = include_bytes!("../../../../kernels/sweep/settle.fatbin");

const LANES: usize = 2;
const CHUNK: u64 = 1 << 21;

/// The slabs that each warp of `advance_f32` takes. So few blocks leave room for the other lane's kernel.
const SLABS: u32 = 4;

/// The chunks between two waits. Their launches must fit the driver's queue, or a kernel that hangs would block us.
const CHUNKS_AT_ONCE: u64 = 512;

/// The most chunks in one run: a whole cell of the shortest launches.
const MAX_CHUNKS: usize = 2048;

/// Warps add to copies of the totals, so that few meet at one address.
const TOTALS_SIZE: usize = 256 * size_of::<Totals>();

/// Room for several cells' doubts. The cells that find none left are screened again alone.
const DOUBT_CAPACITY: usize = 8 * MAX_DOUBTS as usize;

/// The results that can wait in a lane for a closer look. They are settled whenever the queue could be full.
const QUEUE_CAPACITY: u64 = 1 << 24;

/// Enough blocks to fill any GPU. Those that find no work end at once.
const SETTLE_GRID: u32 = 1024;

pub struct GpuEngine<'a> {
    kernel: &'a Kernel,
    device: &'a GpuDevice,
    plan: &'a Plan,
    workshop: Lease,
    advance: CudaFunction,
    settle: CudaFunction,
    tables: Tables,
    layout: Layout,
    lanes: Vec<Lane>,
    chunk: u64,
    /// The slabs that each warp of `advance` takes.
    slabs: u32,
    /// The bytes from the totals on that each run starts afresh: the totals, the counts, and the queues' lengths.
    sums_size: usize,
}

struct Lane {
    buffers: u64,
    queue: u64,
}

impl<'a> GpuEngine<'a> {
    pub fn new(kernel: &'a Kernel, device: &'a GpuDevice, plan: &'a Plan) -> Result<Self> {
        let chunk = CHUNK.min(plan.space.cell_size()).min(plan.space.longest_launch);
        let signature = &kernel.signature;
        let layout =
            Layout::new(kernel, signature, chunk as usize).context("the kernel's buffers overlap")?;
        let tiles = (plan.space.whole().count() as u64).div_ceil((TILE * BLOCK).into()) as u32 * BLOCK;
        let flat = contract::FlatContract::of(&plan.screened);
        let (packed, offsets) = tables::pack(plan, &flat);
        // A new length for each filling of a queue saves clearing one in between.
        let sums_size = TOTALS_SIZE + counts_size(plan) + 8 + 4 * MAX_CHUNKS;
        let queue_size = QUEUE_CAPACITY as usize * size_of::<Doubt>();
        let doubts_size = DOUBT_CAPACITY * size_of::<Doubt>();

        let mut workshop = Lease::take(&device.gpu);
        let sizes = [
            packed.len(),
            4 * tiles as usize,
            sums_size,
            doubts_size,
            LANES * layout.size,
            LANES * queue_size,
        ];
        let [arrays, tile_segments, totals, doubts, buffers, queues] = workshop.furnish(LANES, sizes)?;
        let counts = totals + TOTALS_SIZE as u64;
        let mut tables = Tables::new(plan, &flat, offsets.map(|offset| arrays + offset));
        let doubts = Queue { length: counts + counts_size(plan) as u64, results: doubts };
        tables.outputs = Outputs { tile_segments, totals, counts, doubts };
        (tables.columns, tables.output_offset) = (layout.columns, layout.output_offset);
        (tables.doubt_capacity, tables.is_in_place) = (DOUBT_CAPACITY as u32, layout.is_in_place.into());

        workshop.upload(arrays, &packed)?;
        workshop.clear(buffers, LANES * layout.size)?;
        let lane = |number| Lane {
            buffers: buffers + (number * layout.size) as u64,
            queue: queues + (number * queue_size) as u64,
        };
        let lanes = (0..LANES).map(lane).collect_vec();
        lanes.iter().try_for_each(|lane| layout.upload_constants(&mut workshop, signature, lane.buffers))?;
        let index_tiles = workshop.function(ADVANCE, "index_tiles")?;
        // SAFETY: `Tables` is the one parameter, and there is room for a word for each thread.
        unsafe { workshop.launch(&index_tiles, 0, tiles / BLOCK, &[bytes_of(&tables)]) }?;
        let is_f32 = kernel.inputs == [Format::F32] && kernel.output == Format::F32;
        let is_plain = is_f32 && plan.space.range == Interval::all(Format::F32);
        let advance = workshop.function(ADVANCE, if is_plain { "advance_f32" } else { "advance" })?;
        let settle = workshop.function(SETTLE, "settle")?;
        Ok(GpuEngine {
            kernel,
            device,
            plan,
            workshop,
            advance,
            settle,
            tables,
            layout,
            lanes,
            chunk,
            slabs: if is_plain { SLABS } else { 1 },
            sums_size,
        })
    }

    /// Queues the screening of the chunk that is `done`, and the making of the `next`.
    fn advance(
        &self,
        lane: usize,
        queue: Queue,
        done: Option<&Interval>,
        next: Option<&Interval>,
    ) -> Result<()> {
        let [done, next] = [done, next].map(|chunk| chunk.map_or(-1, |chunk| chunk.first as i64));
        let buffers = self.lanes[lane].buffers;
        let params = [
            bytes_of(&self.tables),
            bytes_of(&queue),
            bytes_of(&buffers),
            bytes_of(&done),
            bytes_of(&next),
            bytes_of(&self.slabs),
        ];
        // SAFETY: these are the entry's parameters, and the lane's buffers and queue have room for a chunk.
        unsafe { self.workshop.launch(&self.advance, lane, self.chunk as u32 / TILE / self.slabs, &params) }
    }

    fn enqueue(&self, chunks: &[Interval]) -> Result<()> {
        let per_filling = (QUEUE_CAPACITY / self.chunk) as usize;
        let addresses = self.lanes.iter().map(|lane| self.layout.addresses(lane.buffers)).collect_vec();
        for (place, chunk) in chunks.iter().enumerate() {
            let (lane, turn, next) = (place % LANES, place / LANES, chunks.get(place + LANES));
            let filling = (turn / per_filling * LANES + lane) as u64;
            let queue = Queue {
                length: self.tables.outputs.doubts.length + 8 + 4 * filling,
                results: self.lanes[lane].queue,
            };
            if turn == 0 {
                self.advance(lane, queue, None, Some(chunk))?;
            }
            let scalars = self.kernel.launch_key(&self.plan.space.case(chunk.first as u32));
            self.device.enqueue(
                &self.workshop.lanes[lane],
                &bare_launch(self.kernel, self.layout.len, &scalars),
                &addresses[lane],
            )?;
            self.advance(lane, queue, Some(chunk), next)?;
            if next.is_none() || (turn + 1) % per_filling == 0 {
                let params = [bytes_of(&self.tables), bytes_of(&queue)];
                // SAFETY: these are the entry's parameters, and it reads no further than the queue was written.
                unsafe { self.workshop.launch(&self.settle, lane, SETTLE_GRID, &params) }?;
            }
        }
        Ok(())
    }

    fn run(&mut self, cells: &[Interval]) -> Result<Harvest, RunError> {
        let (plan, outputs) = (self.plan, self.tables.outputs);
        self.workshop.clear(outputs.totals, self.sums_size)?;
        self.workshop.wait()?;
        let chunks = cells.iter().flat_map(|&cell| plan.space.blocks(cell, self.chunk)).collect_vec();
        // After a fault the driver refuses launches, and only the wait tells why.
        let enqueued = self.enqueue(&chunks);
        self.workshop.wait()?;
        enqueued?;

        let sums: Vec<u64> =
            self.workshop.download(outputs.totals, (TOTALS_SIZE + counts_size(plan)) / 8 + 1)?;
        let (totals, rest) = sums.split_at(TOTALS_SIZE / 8);
        let (counts, doubt_count) = rest.split_at(rest.len() - 1);
        let mut harvest = Harvest::default();
        bytemuck::cast_slice(totals).iter().for_each(|copy| harvest.totals.merge(copy));
        for cell in cells {
            let start = (cell.first / plan.space.cell_size()) as usize * (plan.tallies() + 1);
            let counts = &bytemuck::cast_slice::<_, Count>(counts)[start..][..plan.tallies() + 1];
            let (worst, doubt_count) = (counts[0].worst, counts[0].count);
            harvest.cells.push(CellHarvest {
                worst,
                doubt_count,
                doubts: Vec::new(),
                tallies: counts[1..].to_vec(),
            });
        }
        for doubt in self
            .workshop
            .download::<Doubt>(outputs.doubts.results, DOUBT_CAPACITY.min(doubt_count[0] as usize))?
        {
            let cell = &mut harvest.cells[cells.partition_point(|cell| cell.last < u64::from(doubt.index))];
            cell.doubts.extend((cell.doubt_count <= MAX_DOUBTS).then_some(doubt));
        }
        Ok(harvest)
    }
}

/// Each cell has one count for its doubts and its worst, then its tallies.
fn counts_size(plan: &Plan) -> usize {
    let cells = (plan.space.whole().count() as u64).div_ceil(plan.space.cell_size());
    cells as usize * (plan.tallies() + 1) * size_of::<Count>()
}

impl Engine for GpuEngine<'_> {
    fn cells_at_once(&self) -> usize {
        // Special values of a second argument leave doubts in every cell. MPFR takes those of one batch during the next.
        let chunks = CHUNKS_AT_ONCE / if self.kernel.inputs.len() > 1 { 8 } else { 1 };
        (chunks * self.chunk / self.plan.space.cell_size()).max(1) as usize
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
