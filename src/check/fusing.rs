//! Where the CPU cannot tell whether the assembler fuses a `mul` with an `add`, both answers are judged.

use anyhow::Result;
use itertools::Itertools;

use super::ledger::Ledger;
use crate::conclude::findings;
use crate::device::CpuRunner;
use crate::outcome::Outcome;
use crate::ptx::Fusing;
use crate::subject::Subject;
use crate::summary::Summary;

/// Says how much the results depend on fusing, and adds the findings that only one way of fusing shows.
pub fn weigh(ledger: &Ledger, outcome: &mut Outcome) -> Result<()> {
    let (kernel, runner) = (&ledger.subject.kernel, &ledger.subject.runner);
    let executor = runner.executor().filter(|_| runner.gpu().is_none());
    let Some(executor) = executor.filter(|executor| !executor.program.uncertain_fusing().is_empty()) else {
        return Ok(());
    };
    let (cases, results): (Vec<_>, Vec<_>) = ledger.samples().map(|sample| (sample.case, sample.got)).unzip();
    let (mut changed, mut most_steps, mut max_ulp) = (0, 0, outcome.max_ulp);
    for (fusing, way) in [(Fusing::Never, "not fused"), (Fusing::Always, "fused")] {
        let runner = Box::new(CpuRunner::new(&executor.staging.cuda, kernel, fusing)?);
        let variant = Subject { kernel: kernel.clone(), runner };
        let outputs = variant.outputs(&cases)?;
        let mut summary = Summary::default();
        for (case, &was, output) in itertools::izip!(&cases, &results, outputs) {
            if output.as_ref().is_ok_and(|&got| kernel.output.same(got, was)) {
                continue;
            }
            most_steps =
                most_steps.max(output.as_ref().map_or(0, |&got| kernel.output.steps_between(got, was)));
            summary.add(&variant, case, &output.and_then(|got| variant.judge(case, got)));
        }
        changed = changed.max(summary.inputs + summary.unjudged);
        max_ulp = max_ulp.max(summary.max_ulp());
        summary.broken.retain(|kind, _| outcome.findings.iter().all(|finding| finding.kind != *kind));
        for mut finding in findings(&variant, ledger.generator, &summary, false)? {
            finding.message = Some(format!("only if the uncertain pairs are {way}; a GPU settles it"));
            outcome.findings.push(finding);
        }
    }
    if changed > 0 {
        outcome.inexact = true;
        outcome.notes.push(format!(
            "inexact: {changed} of {} results depend on whether the assembler fuses PTX lines {}, by up to \
             {most_steps} floats; the maximum error may be {max_ulp:.4} ULP",
            cases.len(),
            executor.program.uncertain_fusing().iter().join(", ")
        ));
    }
    Ok(())
}
