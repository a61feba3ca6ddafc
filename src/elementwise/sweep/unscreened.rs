//! The sweep of inputs that are few enough for MPFR to judge each.

use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;

use super::options::Watch;
use super::partial::Partial;
use super::score;
use super::shard::Shard;
use crate::elementwise::subject::{Gap, Sample, Subject};
use crate::elementwise::summary::Summary;
use crate::format::Case;

/// The inputs that MPFR judges between two looks at the clock and at Ctrl-C.
const BATCH: usize = 1 << 12;

pub fn judge_each(subject: &Subject, cases: &[Case], shard: Shard, watch: &Watch) -> Result<Partial> {
    let batches = shard.share(cases.chunks(BATCH).enumerate().collect_vec());
    let mut partial = Partial { digest: Some(0), ..Partial::default() };
    for (done, &(number, cases)) in batches.iter().enumerate() {
        partial.was_interrupted |= watch.stop.load(Ordering::Relaxed);
        if !partial.is_complete() {
            partial.summary.unjudged += cases.len() as u64;
            continue;
        }
        let trials = subject.trials(cases)?;
        let digests = (number * BATCH..).zip(&trials).map(|(index, trial)| match trial {
            Ok(Sample { got, .. }) | Err(Gap::Undecided { got }) => score::digest(index as u32, *got as u32)
                .wrapping_add(score::digest(!(index as u32), (got >> 32) as u32)),
            Err(_) => 0,
        });
        let digest = digests.reduce(u64::wrapping_add);
        partial.merge(Partial {
            summary: Summary::of(subject, cases, &trials),
            digest,
            ..Partial::default()
        });
        (watch.progress)(done as u64 + 1, batches.len() as u64);
    }
    Ok(partial)
}
