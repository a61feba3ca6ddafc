//! Judges each configuration of an autotuned kernel, since any of them may be the fastest on some day.

use anyhow::{Result, ensure};

use super::job::{Job, Judged, Strategy};
use crate::judge::Kind;
use crate::kernel::Declaration;
use crate::results::Outcome;

/// `judge` gives how many configurations a kernel has, and its result. The snapshot is that of the first.
pub fn judge_each(
    declaration: &Declaration,
    job: &Job,
    judge: impl Fn(&Declaration, &Job) -> Result<(usize, Judged)>,
) -> Result<Judged> {
    let (count, mut first) = judge(declaration, job)?;
    if declaration.spec.config.is_some() || count < 2 {
        return Ok(first);
    }
    ensure!(
        first.outcome.shard.is_none(),
        "a shard is of one configuration: give --config, from 0 to {}",
        count - 1
    );
    let mut job = job.clone();
    if let Strategy::Check { accept, .. } = &mut job.strategy {
        *accept = false;
    }
    for number in 1..count {
        let mut other = declaration.clone();
        (other.spec.config, other.origin.snapshots) = (Some(number), None);
        other.origin.words.extend(["--config".to_owned(), number.to_string()]);
        absorb(&mut first.outcome, judge(&other, &job)?.1.outcome, number);
    }
    Ok(first)
}

fn absorb(all: &mut Outcome, other: Outcome, number: usize) {
    // A known deviation is stale only if no configuration has it.
    all.findings.retain(|finding| finding.kind != Kind::StaleDeviation || other.findings.contains(finding));
    for mut finding in other.findings {
        if finding.kind != Kind::StaleDeviation && all.findings.iter().all(|own| own.kind != finding.kind) {
            let cause = finding.message.map(|message| format!(": {message}")).unwrap_or_default();
            finding.message = Some(format!("in configuration {number}{cause}"));
            all.findings.push(finding);
        }
    }
    if other.max_ulp > all.max_ulp {
        (all.max_ulp, all.worst) = (other.max_ulp, other.worst);
    }
    all.coverage.promised_unjudged += other.coverage.promised_unjudged;
    all.coverage.judged_a_promise &= other.coverage.judged_a_promise;
    let new: Vec<String> = other.notes.into_iter().filter(|note| !all.notes.contains(note)).collect();
    all.notes.extend(new);
}
