//! Runs a job on each of some kernels.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, ensure};

use super::job::{Job, Judged, STOP, Strategy};
use super::{configurations, elementwise, operators};
use crate::device::{Backend, gpu};
use crate::elementwise::subject::Subject;
use crate::elementwise::sweep::{self, Turn};
use crate::kernel::Declaration;
use crate::store::files;
use crate::tensor::{self, is_operator};

/// The same as a main thread's, on which a lone kernel is judged.
const STACK_BYTES: usize = 8 << 20;

/// Preparing a sweep takes the host several times as long as the GPU then needs for it.
const SWEEPS_AT_ONCE: usize = 6;

pub fn judge(declaration: &Declaration, backend: &Backend, job: &Job) -> Result<Judged> {
    let is_check = matches!(job.strategy, Strategy::Check { .. });
    let backend = &if is_check { backend.for_short_runs() } else { *backend };
    let judged = configurations::judge_each(declaration, job, |declaration, job| {
        if is_operator(declaration) {
            let subject = tensor::Subject::new(tensor::Kernel::load(declaration)?, backend)?;
            return Ok((subject.device.configurations(), operators::judge(subject, job)?));
        }
        let subject = Subject::new(declaration.load()?, backend)?;
        Ok((subject.device.configurations(), elementwise::judge(subject, job)?))
    })?;
    ensure!(
        !(gpu::is_lost() && judged.outcome.device == "gpu" && judged.outcome.passed()),
        "a fault or hang that the contract allows ended the GPU's work early; try --device cpu"
    );
    Ok(judged)
}

/// Judges each kernel, and tells `report` of each in order. One that cannot run does not stop the others.
pub fn judge_each(
    declarations: &[Declaration],
    backend: &Backend,
    job: &Job,
    mut report: impl FnMut(&Declaration, Result<Judged>) -> Result<()>,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let line = Turn::default();
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let (_held, job) = match &job.strategy {
            &Strategy::Sweep { ref options, progress } => {
                let held = line.take(index);
                let strategy = Strategy::Sweep {
                    options: sweep::Options { turn: held.0.clone(), ..options.clone() },
                    progress,
                };
                (Some(held), &Job { range: job.range.clone(), strategy, ..*job })
            }
            Strategy::Check { .. } => (None, job),
        };
        let declaration = declarations.get(index).filter(|_| !STOP.load(Ordering::Relaxed))?;
        Some((index, judge(declaration, backend, job)))
    };
    let workers = kernels_at_once(declarations, backend, job);
    if workers == 1 {
        return std::iter::from_fn(take).try_for_each(|(index, judged)| report(&declarations[index], judged));
    }
    thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        for sender in vec![sender; workers] {
            let work = move || std::iter::from_fn(take).try_for_each(|done| sender.send(done).ok());
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, judged) in finished {
            early.insert(index, judged);
            while let Some(judged) = early.remove(&due) {
                report(&declarations[due], judged)?;
                due += 1;
            }
        }
        Ok(())
    })
}

/// Much of a check is serial, so checks run side by side. A sweep fills the CPU alone, a fault on the GPU
/// must be blamed on one kernel, and operators in another process take turns in one child.
fn kernels_at_once(declarations: &[Declaration], backend: &Backend, job: &Job) -> usize {
    let is_ours = |declaration: &Declaration| {
        let is_cubin = |source: &PathBuf| files::ending(source, &["cubin"]).is_some();
        declaration.is_external().is_ok_and(|is| !is)
            && !declaration.spec.source.as_ref().is_some_and(is_cubin)
    };
    let may_prepare = |declaration| is_ours(declaration) && !is_operator(declaration) && !job.accept_known;
    if matches!(job.strategy, Strategy::Sweep { .. })
        && !backend.favours_cpu()
        && declarations.iter().all(may_prepare)
    {
        return SWEEPS_AT_ONCE.min(declarations.len()).max(1);
    }
    match matches!(job.strategy, Strategy::Check { .. })
        && backend.for_short_runs().favours_cpu()
        && declarations.iter().all(is_ours)
    {
        true => rayon::current_num_threads().clamp(1, declarations.len().max(1)),
        false => 1,
    }
}
