//! Watched launches in which each thread has one case to itself.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use crate::device::{CpuDevice, RunError};
use crate::elementwise::batch::Batch;
use crate::format::Case;
use crate::kernel::Kernel;
use crate::ptx::{Instruction, Observer, Operation, Step};

/// A lane is a thread that stores a result. All of its elements hold the same case.
pub struct Lanes<'a> {
    pub(super) kernel: &'a Kernel,
    executor: &'a CpuDevice,
    lane_of_element: Vec<usize>,
    lane_of_thread: Vec<Option<usize>>,
    pub(super) count: usize,
}

/// Which thread stores each element of a launch of `len` copies of `case`.
pub fn writers(
    kernel: &Kernel,
    executor: &CpuDevice,
    case: &Case,
    len: usize,
) -> Result<Vec<Option<u64>>, RunError> {
    let format = kernel.output;
    let start = CpuDevice::address(kernel.signature.output_buffer());
    let mut writers = vec![None; len];
    let mut watch = |step: &Step| {
        let Operation::Store(access) = step.instruction.operation else { return };
        let bytes = access.ty.bytes() * (step.instruction.sources.len() - 1);
        for (&thread, address) in step.threads.iter().zip(step.addresses) {
            let Some(offset) = address.checked_sub(start) else { continue };
            writers
                .iter_mut()
                .skip(format.len_in(offset as usize))
                .take(format.len_in(bytes).max(1))
                .for_each(|writer| *writer = Some(thread));
        }
    };
    executor.observe(&mut Batch::of(kernel, &[*case], len).launch, &mut watch)?;
    Ok(writers)
}

impl<'a> Lanes<'a> {
    /// `typical` is any case that runs. Gives nothing if it does not.
    pub fn new(kernel: &'a Kernel, executor: &'a CpuDevice, typical: &Case) -> Option<Self> {
        let writers = writers(kernel, executor, typical, kernel.whole_blocks()).ok()?;
        let threads = writers.iter().flatten().copied().sorted().dedup().collect_vec();
        let lane = |thread: u64| threads.binary_search(&thread).ok();
        Some(Lanes {
            kernel,
            executor,
            lane_of_element: writers.iter().map(|writer| writer.and_then(lane).unwrap_or(0)).collect(),
            lane_of_thread: (0..=*threads.last()?).map(lane).collect(),
            count: threads.len(),
        })
    }

    pub(super) fn instructions(&self) -> &'a [Instruction] {
        self.executor.program.instructions()
    }

    /// For each of `threads` whose lane is among the first `cases`: its place in `threads`, and that lane.
    pub(super) fn of(&self, threads: &[u64], cases: usize) -> impl Iterator<Item = (usize, usize)> {
        threads.iter().enumerate().filter_map(move |(place, &thread)| {
            Some((place, (*self.lane_of_thread.get(thread as usize)?).filter(|&lane| lane < cases)?))
        })
    }

    /// Cases share a launch only if this is the same.
    pub fn launch_key(&self, case: &Case) -> Case {
        self.kernel.launch_key(case)
    }

    /// The runs of `cases` that can each share a launch.
    pub fn launches<'c>(&self, cases: &'c [Case]) -> Vec<&'c [Case]> {
        let shared = cases.chunk_by(|a, b| self.kernel.launch_key(a) == self.kernel.launch_key(b));
        shared.flat_map(|cases| cases.chunks(self.count)).collect()
    }

    /// What `watch` makes of each of the launches of `cases`, in order.
    pub(super) fn each<T: Send>(
        &self,
        cases: &[Case],
        watch: impl Fn(&[Case]) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let launches: Vec<Vec<T>> =
            self.launches(cases).into_par_iter().map(&watch).collect::<Result<_>>()?;
        Ok(launches.into_iter().flatten().collect())
    }

    /// Runs one of [`Lanes::launches`]. Tells whether it behaved.
    pub(super) fn observe(&self, cases: &[Case], observer: &mut dyn Observer) -> Result<bool> {
        let elements =
            self.lane_of_element.iter().map(|&lane| cases[lane.min(cases.len() - 1)]).collect_vec();
        self.observe_elements(&elements, observer)
    }

    pub(super) fn observe_elements(&self, elements: &[Case], observer: &mut dyn Observer) -> Result<bool> {
        match self.executor.observe(&mut Batch::of(self.kernel, elements, elements.len()).launch, observer) {
            Err(RunError::Failed(error)) => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    }
}
