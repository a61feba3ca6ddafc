//! Runs a kernel on blocks of a space, from the host.

use super::space::Space;
use crate::device::{Device, RunError, poison};
use crate::elementwise::batch::Batch;
use crate::format::{Case, Format, Interval};
use crate::kernel::Kernel;

/// A launch of the executor: its buffers stay in the core's cache.
const EXECUTOR_LAUNCH: u64 = 1 << 14;

/// Other devices may have a process to call, a tensor to build or a copy to make for each launch.
const OTHER_LAUNCH: u64 = 1 << 20;

/// The size of the blocks that suit a device.
pub fn launch_len(device: &dyn Device, space: &Space) -> u64 {
    let is_executor = device.executor().is_some() && device.gpu().is_none();
    space.longest_launch.min(if is_executor { EXECUTOR_LAUNCH } else { OTHER_LAUNCH })
}

/// It keeps its buffers from one launch to the next.
pub struct Launcher<'a> {
    kernel: &'a Kernel,
    device: &'a dyn Device,
    space: &'a Space,
    /// With the arguments that go by value in it.
    batch: Option<(Case, Batch<'a>)>,
}

impl<'a> Launcher<'a> {
    pub fn new(kernel: &'a Kernel, device: &'a dyn Device, space: &'a Space) -> Self {
        Launcher { kernel, device, space, batch: None }
    }

    /// The results for an aligned block, packed. One that was not written is poison.
    pub fn run(&mut self, block: Interval) -> Result<&[u8], RunError> {
        let space = self.space;
        self.launch(block, |argument, batch| fill(space, argument, block, batch))
    }

    /// As [`Launcher::run`], but the kernel sees none of the inputs that are `skipped`. Their results are poison.
    pub fn run_without(
        &mut self,
        block: Interval,
        skipped: impl Fn(u32) -> bool,
    ) -> Result<Vec<u8>, RunError> {
        let (space, output) = (self.space, self.kernel.output);
        let kept: Vec<Option<u32>> = (block.first..=block.last)
            .map(|index| Some(index as u32).filter(|&index| !skipped(index)))
            .collect();
        let mut results = match kept.iter().flatten().next() {
            None => vec![0; output.bytes_for(kept.len())],
            Some(&stand_in) => {
                let case =
                    |offset: usize| space.case(kept.get(offset).copied().flatten().unwrap_or(stand_in));
                self.launch(block, |argument, batch| batch.fill(argument, |offset| case(offset)[argument]))?
                    .to_vec()
            }
        };
        for offset in (0..kept.len()).filter(|&offset| kept[offset].is_none()) {
            output.store(&mut results, offset, poison(output));
        }
        Ok(results)
    }

    fn launch(&mut self, block: Interval, fill: impl Fn(usize, &mut Batch)) -> Result<&[u8], RunError> {
        let (kernel, count) = (self.kernel, block.count() as usize);
        let len = count.next_multiple_of(kernel.whole_blocks());
        let scalars = kernel.launch_key(&self.space.case(block.first as u32));
        self.batch.take_if(|(own, batch)| *own != scalars || batch.len != len);
        let (_, batch) = self.batch.get_or_insert_with(|| (scalars, Batch::new(kernel, len, &scalars)));
        (0..kernel.inputs.len()).for_each(|argument| fill(argument, batch));
        batch.launch.run_once(self.device)?;
        Ok(&batch.results()[..kernel.output.bytes_for(count)])
    }
}

/// Fills in an argument's values for `block`, and repeats the last as padding.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn fill(space: &Space, argument: usize, block: Interval, batch: &mut Batch) {
    let format = space.formats[argument];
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
    if format == Format::F32
        && shift == 0
        && swept.intersect(block) == Some(block)
        && batch.len as u128 == block.count()
    {
        // The usual case, where the bits just count up or down.
        let flip = first ^ bits(0);
        batch.fill(argument, |offset| (first.wrapping_add(offset as u32) ^ flip).into());
    } else {
        batch.fill(argument, |offset| bits(offset).into());
    }
}
