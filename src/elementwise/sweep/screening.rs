//! The two-tier sweep: a device screens cells while MPFR confirms the ones before.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use anyhow::Result;

use super::box_terms::Overlap;
use super::confirm::Confirmation;
use super::counts::{CellCounts, Counts};
use super::doubts::Doubts;
use super::engine::{Engine, Halt};
use super::gpu::GpuEngine;
use super::gpu::machine::Machine;
use super::host::HostEngine;
use super::options::{Options, Watch};
use super::partial::Partial;
use super::plan::Plan;
use super::space::Space;
use super::stops;
use crate::device::RunError;
use crate::elementwise::screen::Screen;
use crate::elementwise::subject::Subject;
use crate::format::Interval;
use crate::kernel::Kernel;

/// The inputs that show whether a screen for several arguments is of any use.
const TRIAL_INPUTS: u64 = 256;

/// The plan for the shard's cells, unless no screen can be composed for the function.
pub fn plan(kernel: &Kernel, space: Space, options: &Options) -> Result<Option<Plan>> {
    let cells = options.shard.share(space.cells());
    let wanted = Interval::join(cells.iter().filter_map(|&cell| space.ranks(cell, 0).intersect(space.range)));
    // Several arguments take one program for all cells, and every shard must come to the same view of it.
    let wanted = if kernel.inputs.len() == 1 { wanted } else { vec![space.range] };
    let screen = Screen::new(&kernel.reference, &kernel.inputs, kernel.output, &wanted, &options.cache)?;
    let is_decided = |&index: &u32| !screen.enclose(&space.case(index)).is_unknown();
    let trial = space.scatter(space.whole(), TRIAL_INPUTS, 0);
    let is_of_use = kernel.inputs.len() == 1 || trial.is_empty() || trial.iter().any(is_decided);
    is_of_use.then(|| Plan::new(kernel, space, cells, screen, &options.cache)).transpose()
}

/// Sweeps the plan's cells. The host screens the results unless `gpu` gives a machine for that.
pub fn sweep<'a>(
    subject: &'a Subject,
    plan: &'a Plan,
    options: &Options,
    watch: &Watch,
    gpu: impl FnOnce() -> Option<Box<dyn Machine + 'a>>,
) -> Result<Partial> {
    let (stopping, allowed_stops) = stops::stopping_cells(subject, plan)?;
    let mut partial = Partial { summary: allowed_stops, digest: Some(0), ..Partial::default() };
    let mut host =
        HostEngine { kernel: &subject.kernel, device: &*subject.device, plan, stop: watch.stop, stopping };
    // A fault costs the process its GPU, so only the host's way of launching goes where one is to be expected.
    let is_risky =
        |cell: &Interval| !host.stopping.is_empty() && plan.terms(*cell).excused_launches() != Overlap::None;
    let (risky, safe): (Vec<Interval>, Vec<Interval>) = plan.cells.iter().partition(|cell| is_risky(cell));
    let count = |cells: &[Interval]| cells.iter().map(|&cell| plan.space.count(cell)).sum::<u64>();
    let (total, mut done) = (count(&plan.cells), 0);

    let (sender, confirmed) = mpsc::channel();
    let has_failed = &AtomicBool::new(false);
    rayon::in_place_scope(|scope| {
        let mut on_gpu = gpu().map(|machine| GpuEngine::new(&subject.kernel, plan, machine)).transpose()?;
        let is_on_gpu = on_gpu.is_some() || subject.device.gpu().is_some();
        for mut left in [&safe[..], &risky[..]] {
            while !left.is_empty() && partial.is_complete() && !has_failed.load(Ordering::Relaxed) {
                let engine: &mut dyn Engine = if let Some(on_gpu) = &mut on_gpu { on_gpu } else { &mut host };
                let (cells, launch_len) =
                    (&left[..engine.cells_at_once().min(left.len())], engine.launch_len());
                let goes_on = !watch.stop.load(Ordering::Relaxed);
                match if goes_on { engine.screen(cells) } else { Err(Halt::Interrupted) } {
                    Ok(counts) => {
                        if is_on_gpu && on_gpu.is_none() {
                            partial.notes = vec![
                                "the host screened results that came from the GPU, which is slow".into(),
                            ];
                        }
                        let (sender, host) = (sender.clone(), host.clone());
                        scope.spawn(move |_| {
                            let part = confirm(subject, &host, launch_len, options, cells, counts);
                            has_failed.fetch_or(part.is_err(), Ordering::Relaxed);
                            sender.send(part).expect("the receiver outlives the scope");
                        });
                        (left, done) = (&left[cells.len()..], done + count(cells));
                        (watch.progress)(done, total);
                    }
                    Err(Halt::Interrupted) => partial.was_interrupted = true,
                    // Another launch was the first to meet the fault. The CPU device will find its input.
                    Err(Halt::Launch(_, RunError::DeviceLost)) => partial.was_stopped = true,
                    // What our own code cannot do on this GPU, the host still can.
                    Err(Halt::Launch(_, RunError::Failed(_))) if on_gpu.is_some() => on_gpu = None,
                    Err(Halt::Launch(block, error)) => {
                        let (cell, faults) = stops::blame(subject, &host, block, error)?;
                        partial.summary.merge(faults);
                        // If the contract allows the fault, the cells are tried again without the inputs it excuses.
                        partial.was_stopped = match on_gpu.take() {
                            Some(_) => stops::is_gpu_lost(subject),
                            None => !host.stopping.insert(cell),
                        };
                    }
                }
            }
            on_gpu = None;
        }
        anyhow::Ok(())
    })?;
    for part in confirmed.try_iter() {
        partial.merge(part?);
    }
    partial.summary.unjudged += total - done;
    Ok(partial)
}

fn confirm(
    subject: &Subject,
    host: &HostEngine,
    launch_len: u64,
    options: &Options,
    cells: &[Interval],
    counts: Counts,
) -> Result<Partial> {
    let (plan, space) = (host.plan, &host.plan.space);
    let confirmation = Confirmation { subject, plan, launch_len };
    let skipped: u64 = counts.cells.iter().map(|found| found.skipped).sum();
    let screened = |(&cell, found): (&Interval, &CellCounts)| space.count(cell) - found.doubt_count;
    let screened = cells.iter().zip(&counts.cells).map(screened).sum::<u64>() - skipped;
    let (checked, summary) = rayon::join(
        || confirmation.check_screen(cells, options.seed),
        || confirmation.summarize(&counts, screened),
    );
    checked?;
    let mut partial =
        Partial { summary: summary?, digest: Some(counts.totals.digest), skipped, ..Partial::default() };
    partial.summary.unjudged += skipped;
    partial.summary.excused += skipped;
    for (&cell, found) in cells.iter().zip(counts.cells) {
        let has_results = space.count(cell) > found.doubt_count + found.skipped;
        partial.summary.judged_a_promise |=
            has_results && found.skipped == 0 && plan.terms(cell).in_domain == Overlap::All;
        partial.merge(Doubts { confirmation: &confirmation, host, cell }.settle(found)?);
    }
    Ok(partial)
}
