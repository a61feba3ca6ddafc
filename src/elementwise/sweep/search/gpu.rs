//! Looks through lenses on the GPU, where the inputs are made too.

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable, bytes_of};
use cudarc::driver::CudaFunction;

use crate::device::RunError;
use crate::device::gpu::GpuDevice;
use crate::elementwise::batch::bare_launch;
use crate::elementwise::local_screen::Lens;
use crate::elementwise::sweep::gpu::layout::Layout;
use crate::elementwise::sweep::gpu::tables::{Column, FormatTable};
use crate::elementwise::sweep::gpu::workshop::{BLOCK, Lease};
use crate::format::{Case, MAX_ARITY};
use crate::kernel::Kernel;

static CODE: &[u8] = include_bytes!("../../../../kernels/sweep/search.fatbin");

/// The inputs that each thread takes.
const PER_THREAD: u64 = 16;

/// The inputs of one launch.
const LAUNCH: u64 = 1 << 23;

/// Its twin is in `kernels/sweep/search.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Search {
    buffers: u64,
    columns: [Column; MAX_ARITY],
    output_offset: u64,
    widths: [u32; MAX_ARITY],
    run_length: u32,
    format: FormatTable,
    padding: u32,
}

pub struct GpuViewer<'a> {
    kernel: &'a Kernel,
    device: &'a GpuDevice,
    workshop: Lease,
    entries: [CudaFunction; 2],
    search: Search,
    layout: Layout,
    lenses_per_launch: usize,
    lenses: u64,
    records: u64,
}

impl<'a> GpuViewer<'a> {
    /// For up to `most` lenses at a time, each on at most `run_length` inputs.
    pub fn new(kernel: &'a Kernel, device: &'a GpuDevice, most: usize, run_length: u64) -> Result<Self> {
        let signature = &kernel.signature;
        let lenses_per_launch =
            if signature.by_value.contains(&true) { 1 } else { (LAUNCH / run_length) as usize };
        let layout = Layout::new(kernel, signature, lenses_per_launch * run_length as usize)
            .context("the kernel's buffers overlap")?;
        let mut workshop = Lease::take(&device.gpu);
        let [lenses, records, buffers] =
            workshop.furnish(1, [most * size_of::<Lens>(), most * 8, layout.size])?;
        workshop.clear(buffers, layout.size)?;
        layout.upload_constants(&mut workshop, signature, buffers)?;
        let search = Search {
            buffers,
            columns: layout.columns,
            output_offset: layout.output_offset,
            widths: std::array::from_fn(|index| {
                kernel.inputs.get(index).map_or(0, |format| format.bytes() as u32)
            }),
            run_length: run_length as u32,
            format: kernel.output.into(),
            padding: 0,
        };
        let entries = [workshop.function(CODE, "make_inputs")?, workshop.function(CODE, "find_worst")?];
        Ok(GpuViewer {
            kernel,
            device,
            workshop,
            entries,
            search,
            layout,
            lenses_per_launch,
            lenses,
            records,
        })
    }

    /// The input with the worst result under each lens.
    pub fn look(&mut self, lenses: &[Lens]) -> Result<Vec<Case>, RunError> {
        if lenses.is_empty() {
            return Ok(Vec::new());
        }
        self.workshop.upload(self.lenses, bytemuck::cast_slice(lenses))?;
        self.workshop.clear(self.records, lenses.len() * 8)?;
        let mut launches = (0..).step_by(self.lenses_per_launch).zip(lenses.chunks(self.lenses_per_launch));
        // After a fault the driver refuses launches, and only the wait tells why.
        let enqueued = launches.try_for_each(|(first, lenses)| self.enqueue(first, lenses));
        self.workshop.wait()?;
        enqueued?;
        let records: Vec<u64> = self.workshop.download(self.records, lenses.len())?;
        Ok(lenses
            .iter()
            .zip(records)
            .map(|(lens, record)| lens.case(!record & u64::from(u32::MAX)))
            .collect())
    }

    fn enqueue(&self, first: u64, lenses: &[Lens]) -> Result<()> {
        let count = lenses.len() as u64 * u64::from(self.search.run_length);
        let addresses = [self.lenses + first * size_of::<Lens>() as u64, self.records + first * 8];
        let params = [bytes_of(&self.search), bytes_of(&addresses[0]), bytes_of(&addresses[1])];
        let grid = (count / PER_THREAD) as u32 / BLOCK;
        // SAFETY: both entries take these parameters, and the buffers hold a run for each lens of a launch.
        let launch = |entry| unsafe { self.workshop.launch(entry, 0, grid, &params) };
        launch(&self.entries[0])?;
        let (len, scalars) = (
            (count as usize).next_multiple_of(self.kernel.whole_blocks()),
            self.kernel.launch_key(&lenses[0].first),
        );
        self.device.enqueue(
            &self.workshop.lanes[0],
            &bare_launch(self.kernel, len, &scalars),
            &self.layout.addresses(self.search.buffers),
        )?;
        launch(&self.entries[1])
    }
}
