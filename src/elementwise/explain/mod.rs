//! `explain`: which instruction loses the accuracy.
//!
//! The path that the kernel took is run again in MPFR, once exactly and then once for each instruction with
//! only that instruction's error put back. What each of those runs changes in the result is its share.

mod advice;
mod explanation;
mod path;
mod patterns;
mod replay;
mod shares;

pub use advice::Advice;
pub use explanation::{Blame, Cause, Diagnosis, Explanation, Location};

use anyhow::{Context, Result, bail};

use crate::device::CpuDevice;
use crate::elementwise::batch::Batch;
use crate::elementwise::flush::reported_kind;
use crate::elementwise::subject::Subject;
use crate::elementwise::trace::writers;
use crate::format::{Case, Value};
use crate::judge::contract::Verdict;
use crate::oracle::Undecided;
use path::Path;
use patterns::Patterns;
use replay::Replay;
use shares::Analysis;

pub fn explain(subject: &Subject, case: &Case) -> Result<Explanation> {
    if let Some(twin) = subject.twin()
        && twin.outputs(&[*case])? == subject.outputs(&[*case])?
    {
        return explain(&twin, case);
    }
    let (kernel, args) = (&subject.kernel, subject.kernel.args(case));
    let executor = subject.device.executor().context("explain needs PTX that the CPU device can run, or code that only hands its arguments to one launch of some")?;
    let path = record(subject, executor, case)?;
    let result = path.result.context("the kernel did not write its result")?;
    let (output, nodes, instructions) = (kernel.output, &path.nodes[..], executor.program.instructions());
    let got = nodes[result].actual.bits;
    let truth = kernel.reference.truth_for(&args, Value { format: output, bits: got })?;
    let analysis = Analysis { output, truth, nodes, instructions, replay: Replay::new(nodes), result };

    let judge = |bits| subject.judge(case, bits).map_err(|_| Undecided);
    let (sample, exact) = (judge(got)?, judge(output.round(&analysis.replay.exact[result]))?);
    let patterns = Patterns::new(&path, result, instructions, kernel.reference.expression(), &args);
    let is_wrong = sample.verdict != Verdict::Pass;
    let spoiler = patterns.spoiler(truth.hi.is_nan()).filter(|_| is_wrong && exact.verdict != Verdict::Pass);
    let (blames, formula_share) = spoiler.map_or_else(
        || analysis.shares(),
        |(index, cause)| {
            let (location, ulp) = (Location::of(&instructions[index]), sample.measure.finite_ulp());
            (vec![Blame { location, cause, share: 1.0, ulp, magnified_by: None }], 0.0)
        },
    );
    Ok(Explanation {
        kernel: kernel.name.clone(),
        example: sample.example(kernel),
        kind: sample.verdict.broken().map(|kind| reported_kind(subject, case, kind)),
        exact_arithmetic: exact.example(kernel),
        formula_is_wrong: exact.verdict != Verdict::Pass && spoiler.is_none(),
        path_is_spoiled: spoiler.is_some(),
        formula_share,
        advice: blames.first().filter(|_| is_wrong).and_then(|blame| patterns.advice(blame)),
        instructions: blames,
    })
}

/// What is most to blame for the result of `case`. Nothing where [`explain`] cannot work, as without PTX.
pub fn diagnose(subject: &Subject, case: &Case) -> Option<Diagnosis> {
    Some(explain(subject, case).ok()?.diagnosis())
}

fn record(subject: &Subject, executor: &CpuDevice, case: &Case) -> Result<Path> {
    let (kernel, signature) = (&subject.kernel, &subject.kernel.signature);
    let len = kernel.whole_blocks();
    let Some(thread) = writers(kernel, executor, case, len)?[0] else {
        bail!("the kernel did not write its result")
    };
    let mut path = Path::new(thread, CpuDevice::address(signature.output_buffer()), kernel.output);
    executor.observe(&mut Batch::of(kernel, &[*case], len).launch, &mut path)?;
    Ok(path)
}
