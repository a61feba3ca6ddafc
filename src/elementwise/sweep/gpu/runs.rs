//! Goes through the runs of a search on the GPU.

use anyhow::Result;
use bytemuck::{bytes_of, cast_slice};

use super::layout::Layout;
use super::machine::{BLOCK, Machine, Pointer};
use super::tables::SearchTables;
use crate::device::RunError;
use crate::elementwise::batch::bare_launch;
use crate::elementwise::local_screen::LocalScreen;
use crate::elementwise::sweep::score::unpack;
use crate::format::Case;
use crate::kernel::Kernel;

/// The inputs that each thread takes, so that a warp's one atomic operation hardly counts.
pub const RUN_PER_THREAD: u32 = 16;

/// The inputs of one launch: enough to fill the GPU many times over.
const LAUNCH: u64 = 1 << 23;

pub struct GpuRuns<'a> {
    kernel: &'a Kernel,
    machine: Box<dyn Machine + 'a>,
    tables: SearchTables,
    layout: Layout<'a>,
    runs_per_launch: usize,
    screens: Pointer<LocalScreen>,
    records: Pointer<u64>,
}

impl<'a> GpuRuns<'a> {
    /// For up to `most` runs at a time, each of at most `run_length` inputs.
    pub fn new(
        kernel: &'a Kernel,
        mut machine: Box<dyn Machine + 'a>,
        most: usize,
        run_length: u64,
    ) -> Result<Self> {
        let has_scalars = kernel.signature.by_value.contains(&true);
        let runs_per_launch = if has_scalars { 1 } else { most.min((LAUNCH / run_length) as usize) };
        let layout = Layout::new(kernel, runs_per_launch * run_length as usize);
        let [screens, records, buffers] =
            machine.regions([most * size_of::<LocalScreen>(), most * 8, layout.arena.size])?;
        layout.prepare(&mut *machine, buffers)?;
        let tables = SearchTables {
            buffers: Pointer::at(buffers),
            columns: layout.columns,
            output_offset: layout.output_offset,
            widths: std::array::from_fn(|index| {
                kernel.inputs.get(index).map_or(0, |format| format.bytes() as u32)
            }),
            run_length: run_length as u32,
            format: kernel.output.into(),
            padding: 0,
        };
        let (screens, records) = (Pointer::at(screens), Pointer::at(records));
        Ok(GpuRuns { kernel, machine, tables, layout, runs_per_launch, screens, records })
    }

    /// The input with the worst result in each screen's run.
    pub fn worst_inputs(&mut self, screens: &[LocalScreen]) -> Result<Vec<Case>, RunError> {
        if screens.is_empty() {
            return Ok(Vec::new());
        }
        self.machine.upload(self.screens.address, cast_slice(screens))?;
        self.machine.clear(self.records.address, screens.len() * 8)?;
        let mut launches = (0..).step_by(self.runs_per_launch).zip(screens.chunks(self.runs_per_launch));
        // After a fault the driver refuses launches, and only the wait tells why.
        let enqueued = launches.try_for_each(|(first, screens)| self.enqueue(first, screens));
        self.machine.wait()?;
        enqueued?;
        self.layout.check_guards(&mut *self.machine, self.tables.buffers.address)?;
        let records = self.machine.read(self.records, screens.len())?;
        Ok(screens.iter().zip(records).map(|(screen, record)| screen.case(unpack(record).1.into())).collect())
    }

    fn enqueue(&mut self, first: usize, screens: &[LocalScreen]) -> Result<(), RunError> {
        let count = screens.len() as u32 * self.tables.run_length;
        let (own, records) = (self.screens.after(first), self.records.after(first));
        let params = [bytes_of(&self.tables), bytes_of(&own), bytes_of(&records)];
        // SAFETY: both entries take these parameters, and the buffers hold a run for each screen of a launch.
        let launch = |machine: &mut dyn Machine, entry| unsafe {
            machine.launch(entry, 0, count / RUN_PER_THREAD / BLOCK, &params)
        };
        launch(&mut *self.machine, "make_inputs")?;
        let len = (count as usize).next_multiple_of(self.kernel.whole_blocks());
        let subject = bare_launch(self.kernel, len, &self.kernel.launch_key(&screens[0].first));
        self.machine.launch_subject(0, &subject, &self.layout.addresses(self.tables.buffers.address))?;
        Ok(launch(&mut *self.machine, "find_worst")?)
    }
}
