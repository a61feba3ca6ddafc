//! Chooses how to go through a kernel's inputs, and makes an outcome of what that finds.

use anyhow::{Context, Result, ensure};

use super::merge::Record;
use super::options::{Options, Watch};
use super::partial::Partial;
use super::plan::Plan;
use super::shard::Shard;
use super::space::Space;
use super::{gpu, screening, search, stops, unscreened};
use crate::device::{CpuDevice, RunError};
use crate::elementwise::check::{self, Checked, Effort};
use crate::elementwise::conclude::{conclude, stale_deviations};
use crate::elementwise::generate::Generator;
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::Tally;
use crate::format::{Interval, parse_case};
use crate::judge::Kind;
use crate::judge::contract::Known;
use crate::kernel::Kernel;
use crate::ptx::Fusing;
use crate::results::{Finding, Outcome};

/// MPFR itself judges each input if there are no more than this, which takes less time than fitting a screen, ...
const UNSCREENED_LIMIT: u64 = 1 << 16;

/// ... or than this where no screen applies, which takes about as long as a search.
const UNSCREENABLE_LIMIT: usize = 1 << 20;

pub fn sweep(subject: &Subject, options: &Options, watch: &Watch) -> Result<Outcome> {
    let kernel = &subject.kernel;
    let stand_in = executor_in_place_of_gpu(subject)?;
    if stand_in.is_none() {
        options.turn.wait();
    }
    let plan = || plan(kernel, options).inspect(|plan| plan.iter().for_each(|_| gpu::warm_up(subject)));
    let prepare = || rayon::join(plan, || Generator::new(kernel, options.range.as_deref()));
    let ((plan, generator), checked) =
        rayon::join(prepare, || quick_check(stand_in.as_ref().unwrap_or(subject), options));
    let (plan, generator, checked) = (plan?, generator?, checked?);
    options.turn.wait();
    ensure!(!stops::is_gpu_lost(subject) || stand_in.is_none(), RunError::DeviceLost);
    if let Some((plan, checked)) = plan.as_ref().zip(checked.as_ref()) {
        check_screen(kernel, plan, &checked.outcome)?;
    }
    let mut checked_findings = checked.iter().flat_map(|checked| &checked.outcome.findings);

    let partial = if checked_findings.any(|finding| finding.kind.stops_a_launch()) {
        Partial { was_stopped: true, ..Partial::default() }
    } else if let Some(plan) = &plan {
        screening::sweep(subject, plan, options, watch, || gpu::open(subject))?
    } else if let Some(cases) = generator.all(UNSCREENABLE_LIMIT) {
        unscreened::judge_each(subject, &cases, options.shard, watch)?
    } else {
        search::search(subject, &generator, options, watch)?
    };
    if stops::is_gpu_lost(subject) && !partial.has_fault() && subject.device.executor().is_some() {
        let mut outcome = sweep(&on_executor(kernel)?, options, watch)?;
        outcome.notes.push(
            "swept on the CPU device, after a fault that the contract allows ended the GPU's work".into(),
        );
        return Ok(outcome);
    }
    finish(subject, &generator, partial, checked, options)
}

/// The kernel on the CPU device, if it is on the GPU and all its inputs will be swept there. A check then needs no
/// round trips, and can run while the GPU sweeps another kernel.
fn executor_in_place_of_gpu(subject: &Subject) -> Result<Option<Subject>> {
    let kernel = &subject.kernel;
    let executor = subject.device.gpu().and(subject.device.executor());
    let is_exact = executor.is_some_and(|executor| executor.program.uncertain_fusing().is_empty());
    let is_swept = kernel.inputs.len() == 1 && Space::of(kernel, Interval::all(kernel.inputs[0])).is_some();
    (is_exact && is_swept).then(|| on_executor(kernel)).transpose()
}

fn on_executor(kernel: &Kernel) -> Result<Subject> {
    let cuda = kernel.code.cuda().context("the kernel has no PTX")?;
    Ok(Subject { kernel: kernel.clone(), device: Box::new(CpuDevice::new(cuda, Fusing::Assembler)?) })
}

/// The plan for screening the shard's inputs, unless they are few or no screen applies.
pub fn plan(kernel: &Kernel, options: &Options) -> Result<Option<Plan>> {
    let format = kernel.inputs[0];
    let range =
        options.range.as_ref().map(|text| Interval::parse(format, text).context("--range")).transpose()?;
    let space = Space::of(kernel, range.unwrap_or(Interval::all(format)));
    let space = space.filter(|space| space.count(space.whole()) > UNSCREENED_LIMIT);
    space.map_or(Ok(None), |space| screening::plan(kernel, space, options))
}

/// A quick check varies the launches, as a sweep does not, and it meets a kernel that faults or hangs on the CPU's
/// executor, where that does no harm.
fn quick_check(subject: &Subject, options: &Options) -> Result<Option<Checked>> {
    let quick =
        check::Options { range: options.range.clone(), effort: Effort::Quick, ..check::Options::default() };
    options.checks_first.then(|| check::check(subject, &quick)).transpose()
}

/// Fails if the screen is wrong at an input that MPFR alone has singled out.
pub fn check_screen(kernel: &Kernel, plan: &Plan, checked: &Outcome) -> Result<()> {
    let findings =
        checked.findings.iter().flat_map(|finding| finding.worst.iter().chain([&finding.smallest]));
    let groups =
        checked.known_deviations.iter().chain(&checked.class_error_groups).map(|group| &group.example);
    for example in findings.chain(groups).chain(&checked.worst).filter(|example| !example.input.is_empty()) {
        let case = parse_case(
            &kernel.inputs,
            &example.decimal.input.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        let index = plan.space.index(&case);
        if plan.space.holds(index) && plan.cells.contains(&plan.space.cell_of(index.into())) {
            plan.judge.screen.verify(&case)?;
        }
    }
    Ok(())
}

pub fn finish(
    subject: &Subject,
    generator: &Generator,
    mut partial: Partial,
    checked: Option<Checked>,
    options: &Options,
) -> Result<Outcome> {
    let (kernel, format) = (&subject.kernel, subject.kernel.inputs[0]);
    // Minimizing from the worst input alone gives the shard that holds it the same counterexample as the whole.
    let mut narrowed = partial.summary.clone();
    narrowed.broken.values_mut().for_each(|tally| *tally = Tally::one(format, tally.witness.clone()));
    // `describe` puts in the true extents and coverage.
    let mut outcome = conclude(subject, generator, &narrowed, true)?;
    partial.notes.append(&mut outcome.notes);
    partial.not_tried = outcome.coverage.not_tried.clone();
    if let Some(Checked { outcome: checked, fusing_note, .. }) = checked {
        for finding in checked.findings.into_iter().filter(|finding| !finding.kind.is_of_the_contract()) {
            let is_swept = narrowed.broken.contains_key(&finding.kind);
            match outcome.findings.iter_mut().find(|own| is_swept && own.kind == finding.kind) {
                // The largest error in ULP need not be the one that matters most.
                Some(own) if finding.impact > own.impact => *own = finding,
                // Another GPU than the modelled one may give other values, and the sweep has seen those.
                _ if is_swept || finding.kind.is_of_a_value() && checked.device != outcome.device => {}
                _ => outcome.findings.push(finding),
            }
        }
        partial.summary.judged_a_promise |= checked.coverage.judged_a_promise;
        partial.is_inexact = fusing_note.is_some();
        partial.notes.extend(fusing_note);
    }

    let saw_all = partial.is_complete() && partial.sampled.is_empty() && partial.skipped == 0;
    // A sweep does not vary its launches, so it cannot tell that a flaw in launching is gone.
    let may_occur = |index, known: &Known| {
        !saw_all || !known.kind.is_of_a_value() || partial.summary.known.contains_key(&index)
    };
    let mut stale = stale_deviations(kernel, generator, may_occur);
    if options.shard == Shard::WHOLE {
        outcome.findings.append(&mut stale);
    }
    if options.is_mergeable {
        outcome.shard = Some(Record::text(subject, generator.axes[0].range, options.shard, &partial, stale)?);
    }
    partial.describe(format, options.shard, &mut outcome);
    if partial.was_interrupted {
        let message = "interrupted; this is what was known by then";
        outcome.findings.push(Finding::general(Kind::Unjudged, message.into()));
    }
    Ok(outcome)
}
