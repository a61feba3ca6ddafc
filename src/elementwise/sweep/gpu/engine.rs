//! Screens results on the GPU.
//!
//! Each stream has buffers of its own. It runs the kernel on a chunk, then one launch that screens the results and
//! writes the next chunk's inputs. The streams' chunks together fit the L2 cache.

use anyhow::Result;
use bytemuck::bytes_of;
use itertools::Itertools;

use super::layout::Layout;
use super::machine::{BLOCK, Machine, Pointer, STREAMS};
use super::tables::{Arrays, Queue, SweepTables, TOTALS_COPIES};
use crate::device::{Launch, RunError};
use crate::elementwise::batch::{Batch, bare_launch};
use crate::elementwise::sweep::counts::{CellCounts, Count, Counts, Doubt, MAX_DOUBTS, Totals};
use crate::elementwise::sweep::engine::{Engine, Halt};
use crate::elementwise::sweep::plan::Plan;
use crate::elementwise::sweep::space::TILE;
use crate::format::{Case, Format, Interval};
use crate::kernel::Kernel;

/// In f32, two streams' inputs and results then take 32 MiB of an H100's 50 MB of L2 cache.
const CHUNK: u64 = 1 << 21;

/// The slabs that each warp of `advance_f32` takes. So few blocks leave room for the other stream's kernel.
const SLABS: u32 = 4;

/// The chunks between two waits. Their launches must fit the driver's queue, or a kernel that hangs would block us.
const CHUNKS_AT_ONCE: u64 = 512;

/// The most chunks in one run: a whole cell of the shortest launches.
const MAX_CHUNKS: usize = 2048;

/// Room for several cells' doubts. The cells that find none left are screened again alone.
const DOUBT_CAPACITY: usize = 8 * MAX_DOUBTS as usize;

/// The chunks whose results can wait in a stream for a closer look. They are settled whenever the queue could be full.
const QUEUED_CHUNKS: usize = 8;

/// Enough blocks to fill any GPU. Those that find no work end at once.
const SETTLE_GRID: u32 = 1024;

pub struct GpuEngine<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    machine: Box<dyn Machine + 'a>,
    tables: SweepTables,
    layout: Layout<'a>,
    /// Each stream's buffers, and the results in its queue.
    streams: [(u64, Pointer<Doubt>); STREAMS],
    chunk: u64,
    /// The chunks that a queue holds.
    per_filling: usize,
    /// The entry that screens a chunk, and the slabs that each of its warps takes.
    advance: (&'static str, u32),
    /// The bytes from the totals on that each run starts afresh: the totals, the counts, and the queues' lengths.
    sums_size: usize,
}

impl<'a> GpuEngine<'a> {
    pub fn new(kernel: &'a Kernel, plan: &'a Plan, mut machine: Box<dyn Machine + 'a>) -> Result<Self> {
        let space = &plan.space;
        // A chunk at an end of the range is run whole, so a narrow range has short ones.
        let longest = if machine.is_remote() { space.cell_size() } else { CHUNK };
        let longest = longest.min((space.count(space.whole()) / 8).next_power_of_two());
        let chunk = longest.max(u64::from(TILE * SLABS)).min(space.cell_size()).min(space.longest_launch);
        let layout = Layout::new(kernel, chunk as usize);
        let tiles = (space.whole().count() as u64).div_ceil((TILE * BLOCK).into()) as usize * BLOCK as usize;
        let arrays = Arrays::of(plan);
        let totals_size = TOTALS_COPIES * size_of::<Totals>();
        // A new length for each filling of a queue saves clearing one in between.
        let sums_size = totals_size + count_of_counts(plan) * size_of::<Count>() + 8 + 4 * MAX_CHUNKS;
        let queue_len = (QUEUED_CHUNKS * CHUNK.min(longest) as usize).max(chunk as usize);

        let [at_arrays, tile_segments, totals, doubts, buffers, queues] = machine.regions([
            arrays.bytes.len(),
            4 * tiles,
            sums_size,
            DOUBT_CAPACITY * size_of::<Doubt>(),
            STREAMS * layout.arena.size,
            STREAMS * queue_len * size_of::<Doubt>(),
        ])?;
        let counts = Pointer::<Count>::at(totals + totals_size as u64);
        let doubt_count = Pointer::at(counts.after(count_of_counts(plan)).address);
        let tables = SweepTables {
            tile_segments: Pointer::at(tile_segments),
            totals: Pointer::at(totals),
            counts,
            doubts: Queue { length: doubt_count, results: Pointer::at(doubts) },
            columns: layout.columns,
            output_offset: layout.output_offset,
            doubt_capacity: DOUBT_CAPACITY as u32,
            is_in_place: layout.is_in_place.into(),
            ..arrays.tables(plan, at_arrays)
        };
        machine.upload(at_arrays, &arrays.bytes)?;
        let streams = std::array::from_fn(|stream| {
            (buffers + (stream * layout.arena.size) as u64, Pointer::at(queues).after(stream * queue_len))
        });
        streams.iter().try_for_each(|&(base, _)| layout.prepare(&mut *machine, base))?;

        let planned = plan.cells.iter().copied().reduce(Interval::hull).unwrap_or(space.whole());
        let [first, last] = [planned.first, planned.last].map(|index| index as u32 / TILE / BLOCK);
        // SAFETY: these are the entry's parameters, and there is room for a word for each thread.
        unsafe {
            machine.launch(
                "index_tiles",
                0,
                last - first + 1,
                &[bytes_of(&tables), bytes_of(&(first * BLOCK))],
            )
        }?;
        let is_f32 = kernel.inputs == [Format::F32] && kernel.output == Format::F32;
        let is_aligned =
            space.range.first.is_multiple_of(chunk) && (space.range.last + 1).is_multiple_of(chunk);
        let advance = if is_f32 && is_aligned && chunk >= u64::from(TILE * SLABS) {
            ("advance_f32", SLABS)
        } else {
            ("advance", 1)
        };
        let per_filling = queue_len / chunk as usize;
        Ok(GpuEngine {
            kernel,
            plan,
            machine,
            tables,
            layout,
            streams,
            chunk,
            per_filling,
            advance,
            sums_size,
        })
    }

    /// Queues the screening of the chunk that is `done`, and the making of the `next`.
    fn advance(
        &mut self,
        stream: usize,
        queue: Queue,
        done: Option<&Interval>,
        next: Option<&Interval>,
    ) -> Result<()> {
        let [done, next] = [done, next].map(|chunk| chunk.map_or(-1, |chunk| chunk.first as i64));
        let ((buffers, _), (entry, slabs)) = (self.streams[stream], self.advance);
        let params = [
            bytes_of(&self.tables),
            bytes_of(&queue),
            bytes_of(&buffers),
            bytes_of(&done),
            bytes_of(&next),
            bytes_of(&slabs),
        ];
        // SAFETY: these are the entry's parameters, and the stream's buffers and queue have room for a chunk.
        unsafe { self.machine.launch(entry, stream, self.chunk as u32 / TILE / slabs, &params) }
    }

    /// A launch of the kernel on one chunk. Another process must be told of the buffers too, but not what is in them.
    fn describe_launch(&self, scalars: &Case) -> Launch {
        if !self.machine.is_remote() {
            return bare_launch(self.kernel, self.layout.len, scalars);
        }
        let mut launch = Batch::new(self.kernel, self.layout.len, scalars).launch;
        launch.buffers.iter_mut().for_each(|buffer| buffer.bytes = Vec::new());
        launch
    }

    fn enqueue(&mut self, chunks: &[Interval]) -> Result<(), RunError> {
        let addresses = self.streams.map(|(base, _)| self.layout.addresses(base));
        let mut launch = None;
        for (place, chunk) in chunks.iter().enumerate() {
            let (stream, turn, next) = (place % STREAMS, place / STREAMS, chunks.get(place + STREAMS));
            let filling = turn / self.per_filling * STREAMS + stream;
            let queue = Queue {
                length: self.tables.doubts.length.after(2 + filling),
                results: self.streams[stream].1,
            };
            if turn == 0 {
                self.advance(stream, queue, None, Some(chunk))?;
            }
            let scalars = self.kernel.launch_key(&self.plan.space.case(chunk.first as u32));
            launch.take_if(|(own, _)| *own != scalars);
            let (_, launch) = launch.get_or_insert_with(|| (scalars, self.describe_launch(&scalars)));
            self.machine.launch_subject(stream, launch, &addresses[stream])?;
            self.advance(stream, queue, Some(chunk), next)?;
            if next.is_none() || (turn + 1) % self.per_filling == 0 {
                let grid = SETTLE_GRID.min(self.chunk as u32 / BLOCK);
                // SAFETY: these are the entry's parameters, and it reads no further than the queue was written.
                unsafe {
                    self.machine.launch("settle", stream, grid, &[bytes_of(&self.tables), bytes_of(&queue)])
                }?;
            }
        }
        Ok(())
    }

    fn run(&mut self, cells: &[Interval]) -> Result<Counts, RunError> {
        let (plan, tables) = (self.plan, self.tables);
        self.machine.clear(tables.totals.address, self.sums_size)?;
        self.machine.wait()?;
        let chunks = cells.iter().flat_map(|&cell| plan.space.blocks(cell, self.chunk)).collect_vec();
        // After a fault the driver refuses launches, and only the wait tells why.
        let enqueued = self.enqueue(&chunks);
        self.machine.wait()?;
        enqueued?;
        self.streams.iter().try_for_each(|&(base, _)| self.layout.check_guards(&mut *self.machine, base))?;

        let words = (tables.doubts.length.address - tables.totals.address) as usize / 8;
        let sums: Vec<u64> = self.machine.read(Pointer::at(tables.totals.address), words + 1)?;
        let (totals, by_cell) = sums[..words].split_at(TOTALS_COPIES * size_of::<Totals>() / 8);
        let mut counts = Counts::default();
        bytemuck::cast_slice(totals).iter().for_each(|copy| counts.totals.merge(copy));
        for cell in cells {
            let start = (cell.first / plan.space.cell_size()) as usize * (plan.tallies() + 1);
            let own = &bytemuck::cast_slice::<_, Count>(by_cell)[start..][..plan.tallies() + 1];
            let (worst, doubt_count, tallies) = (own[0].worst, own[0].count, own[1..].to_vec());
            counts.cells.push(CellCounts { worst, doubt_count, tallies, ..CellCounts::new(0) });
        }
        for doubt in self.machine.read(tables.doubts.results, DOUBT_CAPACITY.min(sums[words] as usize))? {
            let cell = &mut counts.cells[cells.partition_point(|cell| cell.last < u64::from(doubt.index))];
            cell.doubts.extend((cell.doubt_count <= MAX_DOUBTS).then_some(doubt));
        }
        Ok(counts)
    }
}

/// Each cell has one count for its doubts and its worst, then its tallies.
fn count_of_counts(plan: &Plan) -> usize {
    let cells = (plan.space.whole().count() as u64).div_ceil(plan.space.cell_size());
    cells as usize * (plan.tallies() + 1)
}

impl Engine for GpuEngine<'_> {
    fn cells_at_once(&self) -> usize {
        // Special values of a second argument leave doubts in every cell. MPFR takes those of one batch during the next.
        let chunks = CHUNKS_AT_ONCE / if self.kernel.inputs.len() > 1 { 8 } else { 1 };
        (chunks * self.chunk.min(CHUNK) / self.plan.space.cell_size()).max(1) as usize
    }

    fn launch_len(&self) -> u64 {
        self.chunk
    }

    fn screen(&mut self, cells: &[Interval]) -> Result<Counts, Halt> {
        let halt = |error| Halt::Launch(cells[0].hull(cells[cells.len() - 1]), error);
        let mut counts = self.run(cells).map_err(halt)?;
        for (found, &cell) in counts.cells.iter_mut().zip(cells) {
            if found.doubt_count <= MAX_DOUBTS && found.doubts.len() as u64 != found.doubt_count {
                found.doubts = self.run(&[cell]).map_err(halt)?.cells.swap_remove(0).doubts;
            }
        }
        Ok(counts)
    }
}
