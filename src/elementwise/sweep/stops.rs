//! Launches that fault or hang: which input is to blame, and where the contract allows it.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::box_terms::Overlap;
use super::engine::{Engine, Halt};
use super::host::HostEngine;
use super::plan::Plan;
use crate::device::RunError;
use crate::elementwise::subject::{Gap, Output, Subject};
use crate::elementwise::summary::Summary;
use crate::format::{Case, Interval};

/// The inputs of each cell that show whether launches stop there. What they miss, the sweep meets at greater cost.
const PROBES: u64 = 8;

/// The inputs of a failed launch that are searched at a time for the culprit.
const SUSPECTS: usize = 1 << 14;

/// Of all cells, those in which a few excused inputs already stop a launch, or were not run for that reason.
pub fn stopping_cells(subject: &Subject, plan: &Plan) -> Result<(BTreeSet<Interval>, Summary)> {
    let (kernel, space) = (&subject.kernel, &plan.space);
    let cells =
        space.cells().into_iter().filter(|&cell| plan.terms(cell).excused_launches() != Overlap::None);
    let examples =
        kernel.contract.known.iter().filter_map(|known| known.example).map(|case| space.index(&case));
    let indices = cells.flat_map(|cell| space.scatter(cell, PROBES, 0)).chain(examples);
    let is_excused =
        |&index: &u32| space.holds(index) && kernel.contract.excuses_launch(&kernel.args(&space.case(index)));
    let cases = indices.filter(is_excused).map(|index| space.case(index)).collect_vec();
    let outputs = subject.outputs(&cases)?;
    let stopped =
        cases.iter().zip(&outputs).filter(|(_, output)| is_stop(output) || **output == Err(Gap::NotRun));
    let cells = stopped.map(|(case, _)| space.cell_of(space.index(case).into())).collect();
    Ok((cells, faults(subject, &cases, &outputs)))
}

pub fn is_gpu_lost(subject: &Subject) -> bool {
    subject.device.gpu().is_some_and(|device| device.gpu.is_lost())
}

fn is_stop(output: &Output) -> bool {
    matches!(output, Err(Gap::Misbehaved(how)) if how.kind.stops_a_launch())
}

/// The contract's word on the cases that stopped a launch. The summary counts no input.
fn faults(subject: &Subject, cases: &[Case], outputs: &[Output]) -> Summary {
    let mut summary = Summary::default();
    for (case, output) in cases.iter().zip(outputs).filter(|(_, output)| is_stop(output)) {
        if let Err(gap) = output {
            summary.add(subject, case, &Err(gap.clone()));
        }
    }
    summary.uncounted()
}

/// Finds the inputs of `block` that make a launch fail. Gives their cell, and the contract's word on them.
pub fn blame(
    subject: &Subject,
    host: &HostEngine,
    mut block: Interval,
    error: RunError,
) -> Result<(Interval, Summary)> {
    let RunError::Misbehaved(misbehaviour) = error else { return Err(error.into()) };
    let (kernel, plan, space) = (&subject.kernel, host.plan, &host.plan.space);
    // The GPU only tells that one of many cells failed. The executor can go through them.
    if let Some(device) = subject.device.gpu().and(subject.device.executor()) {
        let mut host = HostEngine { device, ..host.clone() };
        let mut planned =
            space.blocks(block, space.cell_size()).filter(|cell| plan.starts_segment(cell.first as u32));
        if let Some(Halt::Launch(launch, _)) = planned.find_map(|cell| host.screen(&[cell]).err()) {
            block = launch;
        }
    }
    let cell = space.cell_of(block.first);
    let was_run =
        |case: &Case| !host.stopping.contains(&cell) || !kernel.contract.excuses_launch(&kernel.args(case));
    let indices = (block.first..=block.last.min(cell.last))
        .map(|index| index as u32)
        .filter(|&index| space.holds(index));
    let cases = indices.map(|index| space.case(index)).filter(was_run);
    for suspects in &cases.clone().chunks(SUSPECTS) {
        let suspects = suspects.collect_vec();
        let outputs = subject.outputs(&suspects)?;
        if outputs.iter().any(is_stop) {
            return Ok((cell, faults(subject, &suspects, &outputs)));
        }
    }
    // Only a long launch fails, so its first input stands for it.
    let first = cases.take(1).collect_vec();
    Ok((cell, faults(subject, &first, &[Err(Gap::Misbehaved(misbehaviour.into()))])))
}
