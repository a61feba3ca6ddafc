//! What a part of a sweep found. Parts merge in any order to the same whole.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Shard;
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
    /// Whether a launch faulted or hung before the sweep proper.
    pub was_stopped: bool,
    /// How much the results of the check before the sweep depended on fusing.
    pub fusing_note: Option<String>,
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
        self.fusing_note = self.fusing_note.take().or(other.fusing_note);
    }

    /// Whether every input of the part was run.
    pub fn is_complete(&self) -> bool {
        let was_stopped = self.was_stopped || self.summary.broken.keys().any(|kind| kind.stops_a_launch());
        self.searched.is_none() && !self.was_interrupted && !was_stopped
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
        outcome.inexact = self.fusing_note.is_some();
        outcome.notes = self.notes(format, shard);
        outcome.coverage = summary.coverage(self.not_tried(shard, &outcome.coverage.not_tried));
    }

    fn not_tried(&self, shard: Shard, already: &[String]) -> Vec<String> {
        let left = [
            (shard != Shard::WHOLE, "the other shards"),
            (self.searched.is_some(), "the inputs that the search did not draw"),
            (self.searched.is_none() && !self.is_complete(), "the inputs after the sweep stopped"),
        ];
        let own = left.iter().filter(|(applies, _)| *applies).map(|(_, what)| what.to_string());
        already.iter().filter(|what| left.iter().all(|(_, own)| what != own)).cloned().chain(own).collect()
    }

    fn notes(&self, format: Format, shard: Shard) -> Vec<String> {
        let mut notes = Vec::from_iter(self.fusing_note.clone());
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
