//! Where the CPU cannot tell whether the assembler fuses a `mul` with an `add`, both answers are judged.

use anyhow::Result;
use itertools::Itertools;

use super::tried::Tried;
use crate::elementwise::conclude::findings;
use crate::elementwise::summary::Summary;
use crate::results::Outcome;

/// Adds the findings that only fusing shows. Gives a note on how much the results depend on it.
pub fn weigh(tried: &Tried, outcome: &mut Outcome) -> Result<Option<String>> {
    let (subject, kernel) = (tried.subject, &tried.subject.kernel);
    let Some(fused) = subject.fused()? else { return Ok(None) };
    let (cases, results): (Vec<_>, Vec<_>) = tried.samples().map(|sample| (sample.case, sample.got)).unzip();
    let outputs = fused.outputs(&cases)?;
    let (mut summary, mut most_steps) = (Summary::default(), 0);
    for (case, &was, output) in itertools::izip!(&cases, &results, outputs) {
        if output.as_ref().is_ok_and(|&got| kernel.output.same(got, was)) {
            continue;
        }
        most_steps = most_steps.max(output.as_ref().map_or(0, |&got| kernel.output.steps_between(got, was)));
        summary.add(&fused, case, &output.and_then(|got| fused.judge(case, got)));
    }
    let changed = summary.inputs + summary.unjudged;
    let max_ulp = outcome.max_ulp.max(summary.max_ulp());
    summary.broken.retain(|kind, _| outcome.findings.iter().all(|finding| finding.kind != *kind));
    for mut finding in findings(&fused, tried.generator, &summary, false)? {
        finding.message = Some("only if the uncertain pairs are fused; a GPU settles it".into());
        outcome.findings.push(finding);
    }
    Ok((changed > 0).then(|| {
        format!(
            "inexact: {changed} of {} results depend on whether the assembler fuses PTX lines {}, by up to \
             {most_steps} floats; their maximum error may be {max_ulp:.4} ULP",
            cases.len(),
            subject.uncertain_lines().iter().join(", ")
        )
    }))
}
