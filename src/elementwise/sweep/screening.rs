//! The two-tier sweep: a device screens cells while MPFR confirms the ones before.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::confirm::Confirmation;
use super::gpu::{self, GpuEngine};
use super::host::HostEngine;
use super::plan::Plan;
use super::space::Space;
use super::{Engine, Halt, Options, Partial, Watch};
use crate::device::RunError;
use crate::elementwise::screen::Screen;
use crate::elementwise::subject::{Gap, Subject};
use crate::elementwise::summary::{Summary, Tally, Witness};
use crate::format::Interval;
use crate::kernel::Kernel;

/// The inputs that show whether a screen for several arguments is of any use.
const TRIAL_INPUTS: u64 = 256;

/// The screen for the shard's cells, unless none can be composed for the function.
pub fn screen(kernel: &Kernel, space: &Space, options: &Options) -> Result<Option<Screen>> {
    let cells = options.shard.share(space.cells());
    let screen = Plan::screen(kernel, space, &cells, &options.cache)?;
    let is_decided = |&index: &u32| !screen.enclose(&space.case(index)).is_unknown();
    let trial = space.scatter(space.whole(), TRIAL_INPUTS, 0);
    let is_of_use = kernel.inputs.len() == 1 || trial.is_empty() || trial.iter().any(is_decided);
    Ok(is_of_use.then_some(screen))
}

/// Sweeps the shard's cells with the given screen.
pub fn sweep(
    subject: &Subject,
    space: &Space,
    screen: Screen,
    options: &Options,
    watch: &Watch,
) -> Result<Partial> {
    let kernel = &subject.kernel;
    let cells = options.shard.share(space.cells());
    if cells.is_empty() {
        return Ok(Partial { digest: Some(0), ..Partial::default() });
    }
    let plan = Plan::new(kernel, space.clone(), &cells, screen, &options.cache)?;
    let mut host = HostEngine { kernel, device: &*subject.device, plan: &plan, stop: watch.stop };
    let device = subject.device.gpu().filter(|device| gpu::layout::suits(kernel, device));
    let mut on_gpu = device.map(|device| GpuEngine::new(kernel, device, &plan)).transpose()?;
    let engine: &mut dyn Engine = if let Some(on_gpu) = &mut on_gpu { on_gpu } else { &mut host };

    let total: u64 = cells.iter().map(|&cell| space.count(cell)).sum();
    let confirmation = Confirmation { subject, plan: &plan, seed: options.seed };
    let gathered = Mutex::new(Ok(Partial::default()));
    let lock = || gathered.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let mut done = 0;
    let halt = rayon::in_place_scope(|scope| {
        for cells in cells.chunks(engine.cells_at_once()) {
            if watch.stop.load(Ordering::Relaxed) || lock().is_err() {
                return Some(Halt::Interrupted);
            }
            let harvest = match engine.screen(cells) {
                Ok(harvest) => harvest,
                Err(halt) => return Some(halt),
            };
            let (confirmation, lock) = (&confirmation, &lock);
            scope.spawn(move |_| match (confirmation.confirm(cells, &harvest), &mut *lock()) {
                (Ok(part), Ok(whole)) => whole.merge(part),
                (Err(error), whole @ Ok(_)) => *whole = Err(error),
                (_, Err(_)) => {}
            });
            done += cells.iter().map(|&cell| space.count(cell)).sum::<u64>();
            (watch.progress)(done, total);
        }
        None
    });
    let mut partial = std::mem::replace(&mut *lock(), Err(anyhow!("taken")))?;
    match halt {
        None => return Ok(partial),
        Some(Halt::Interrupted) => partial.was_interrupted = true,
        Some(Halt::Launch(block, error)) => {
            partial.summary.merge(blame(subject, &plan, block, error, watch)?)
        }
    }
    partial.summary.unjudged += total - done;
    partial.digest = None;
    Ok(partial)
}

/// Finds an input of `block` that makes a launch fail. The summary holds that failure, and counts nothing.
fn blame(
    subject: &Subject,
    plan: &Plan,
    mut block: Interval,
    error: RunError,
    watch: &Watch,
) -> Result<Summary> {
    let RunError::Misbehaved(misbehaviour) = error else { return Err(error.into()) };
    // The GPU only tells that one of many cells failed. The executor can go through them.
    if let Some(device) = subject.device.gpu().and(subject.device.executor()) {
        let mut host = HostEngine { kernel: &subject.kernel, device, plan, stop: watch.stop };
        let planned = plan
            .space
            .blocks(block, plan.space.cell_size())
            .filter(|cell| plan.starts_segment(cell.first as u32));
        if let Some(Halt::Launch(launch, _)) = planned.into_iter().find_map(|cell| host.screen(&[cell]).err())
        {
            block = launch;
        }
    }
    let indices =
        (block.first..=block.last).map(|index| index as u32).filter(|&index| plan.space.holds(index));
    let cases = indices.take(1 << 14).map(|index| plan.space.case(index)).collect_vec();
    let outputs = subject.outputs(&cases)?;
    let culprit = outputs.iter().position(|output| matches!(output, Err(Gap::Misbehaved(_))));
    let witness =
        Witness { case: cases[culprit.unwrap_or(0)], sample: None, message: Some(misbehaviour.message) };
    let mut summary = Summary::default();
    Tally::one(plan.space.formats[0], witness).add_to(&mut summary.broken, misbehaviour.kind);
    Ok(summary)
}
