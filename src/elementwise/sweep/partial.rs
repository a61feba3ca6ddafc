//! What a part of a sweep found. Parts merge in any order to the same whole.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::shard::Shard;
use crate::elementwise::minimize::MAX_INTERVALS;
use crate::elementwise::summary::{Summary, Tally};
use crate::format::{Format, Interval};
use crate::results::{Outcome, Span};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Partial {
    pub summary: Summary,
    /// The sum of a hash of each output and its input's index, if all were run.
    pub digest: Option<u64>,
    /// The first argument's ranks where the screen left too much in doubt, so that MPFR only took a sample.
    pub sampled: Vec<Interval>,
    /// The inputs that a search screened beyond those in the summary, if it took a search.
    pub searched: Option<u64>,
    pub was_interrupted: bool,
    /// Whether a launch faulted or hung, and the sweep could not go on.
    pub was_stopped: bool,
    /// The inputs that were not run, because the contract lets them stop a launch and some near them do.
    pub skipped: u64,
    /// Whether the results depend on what the assembler fuses.
    pub is_inexact: bool,
    /// What the outcome says whichever inputs the part has.
    pub notes: Vec<String>,
    pub not_tried: Vec<String>,
}

impl Partial {
    pub fn merge(&mut self, other: Partial) {
        self.summary.merge(other.summary);
        self.digest = self.digest.into_iter().chain(other.digest).reduce(u64::wrapping_add);
        self.searched = self.searched.into_iter().chain(other.searched).reduce(u64::saturating_add);
        self.sampled.extend(other.sampled);
        self.sampled.sort_unstable();
        self.was_interrupted |= other.was_interrupted;
        self.was_stopped |= other.was_stopped;
        self.skipped += other.skipped;
        self.is_inexact |= other.is_inexact;
        for (own, others) in [(&mut self.notes, other.notes), (&mut self.not_tried, other.not_tried)] {
            *own = own.drain(..).chain(others).unique().collect();
        }
    }

    /// Whether every input of the part was run.
    pub fn is_complete(&self) -> bool {
        self.searched.is_none() && !self.was_interrupted && !self.was_stopped && !self.has_fault()
    }

    /// Whether a launch stopped, against the contract.
    pub fn has_fault(&self) -> bool {
        self.summary.broken.keys().any(|kind| kind.stops_a_launch())
    }

    /// Fills in all of `outcome` that takes no kernel to work out. The first argument is of `format`.
    pub(super) fn describe(&self, format: Format, shard: Shard, outcome: &mut Outcome) {
        let summary = &self.summary;
        let totals = |tally: &Tally| (tally.count, Span::all(format, &tally.extent(format, MAX_INTERVALS)));
        for finding in &mut outcome.findings {
            if let Some(tally) = summary.broken.get(&finding.kind) {
                (finding.count, finding.extent) = totals(tally);
            }
        }
        let class_errors = outcome.class_error_groups.iter_mut().zip(summary.class_errors.values());
        for (group, tally) in
            class_errors.chain(outcome.known_deviations.iter_mut().zip(summary.known.values()))
        {
            (group.count, group.extent) = totals(tally);
        }
        outcome.histogram.iter_mut().zip(summary.histogram).for_each(|(bucket, count)| bucket.count = count);
        outcome.heat_map = summary.heat_map.rows();
        (outcome.inputs, outcome.unjudged) =
            (summary.inputs.saturating_add(self.searched.unwrap_or(0)), summary.unjudged);
        (outcome.max_ulp, outcome.mean_ulp) = (summary.max_ulp(), summary.mean_ulp());
        outcome.class_errors = summary.class_error_count();
        outcome.exhaustive = self.is_complete() && summary.unjudged == 0 && shard == Shard::WHOLE;
        outcome.digest = self.digest.filter(|_| self.is_complete()).map(|digest| format!("{digest:016x}"));
        outcome.inexact = self.is_inexact;
        outcome.notes = self.notes(format, shard);
        outcome.coverage = summary.coverage(self.not_tried(shard));
    }

    fn not_tried(&self, shard: Shard) -> Vec<String> {
        let left = [
            (shard != Shard::WHOLE, "the other shards"),
            (self.searched.is_some(), "the inputs that the search did not draw"),
            (self.searched.is_none() && !self.is_complete(), "the inputs after the sweep stopped"),
            (self.skipped > 0, "the inputs that may stop a launch, where some do"),
        ];
        let own = left.iter().filter(|(applies, _)| *applies).map(|(_, what)| what.to_string());
        self.not_tried.iter().cloned().chain(own).collect()
    }

    fn notes(&self, format: Format, shard: Shard) -> Vec<String> {
        let mut notes = self.notes.clone();
        if shard != Shard::WHOLE {
            notes.push(format!("shard {shard}; `ulpscope merge` joins the shards' JSON"));
        }
        if self.searched.is_some() {
            notes.push(
                "the maximum is a lower bound, from a search; the histogram and mean are of a sample".into(),
            );
        }
        if !self.sampled.is_empty() {
            let ranges = Interval::join(self.sampled.clone()).iter().map(|run| run.text(format)).join(", ");
            notes.push(format!("the maximum is a lower bound: no screen decides every input of {ranges}, so MPFR took samples"));
        }
        notes
    }
}
