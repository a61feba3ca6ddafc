//! Settles the results that the screen left in doubt: by launching again, by a sharper screen, and by MPFR.

use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::box_terms::Overlap;
use super::confirm::Confirmation;
use super::counts::{CellCounts, Counts, Doubt, MAX_DOUBTS, Totals};
use super::host::HostEngine;
use super::near_line::NearLine;
use super::opinion::Opinion;
use super::partial::Partial;
use crate::device::RunError;
use crate::elementwise::summary::Summary;
use crate::format::{Case, Interval};
use crate::judge::Kind;

/// MPFR judges this many doubts in all, which takes about a minute of one core, or [`MAX_DOUBTS`] in each cell if
/// that is more. Each cell has an equal part, so that the sharding changes nothing.
const ORACLE_BUDGET: u64 = 1 << 24;

/// The inputs that are tried in a cell whose doubts are too many.
const SAMPLE: u64 = 512;

/// The doubts of one cell.
pub struct Doubts<'a> {
    pub confirmation: &'a Confirmation<'a>,
    pub host: &'a HostEngine<'a>,
    pub cell: Interval,
}

/// Some doubts, sorted into those that the host's judge has settled and those left for MPFR.
struct Sorted {
    settled: u64,
    totals: Totals,
    cell: CellCounts,
    /// The flaws of launches, and the inputs that have no result at all.
    summary: Summary,
    open: Vec<Doubt>,
}

impl Sorted {
    fn new(tallies: usize) -> Self {
        let (settled, totals, summary, open) = Default::default();
        Sorted { settled, totals, cell: CellCounts::new(tallies), summary, open }
    }

    fn merge(mut self, other: Sorted) -> Sorted {
        self.settled += other.settled;
        self.totals.merge(&other.totals);
        self.cell.merge(other.cell);
        self.summary.merge(other.summary);
        self.open.extend(other.open);
        self
    }
}

impl Doubts<'_> {
    pub fn settle(&self, mut found: CellCounts) -> Result<Partial> {
        let &Confirmation { subject, plan, launch_len } = self.confirmation;
        if found.doubt_count == 0 {
            return Ok(Partial::default());
        }
        let budget = MAX_DOUBTS.max(ORACLE_BUDGET / plan.space.cells().len() as u64);
        let join = |a, b| Ok(Sorted::merge(a, b));
        let empty = || Sorted::new(plan.tallies());
        let sorted = if found.doubt_count <= MAX_DOUBTS {
            found.doubts.sort_unstable_by_key(|doubt| doubt.index);
            let launch_of = |doubt: &Doubt| u64::from(doubt.index) / launch_len;
            let launches = found.doubts.par_chunk_by(|a, b| launch_of(a) == launch_of(b));
            launches.map(|doubts| self.sort(doubts, None)).try_reduce(empty, join)?
        } else {
            let (sample, drawn) = self.sample()?;
            let line = NearLine::through(plan, &sample);
            let open = self.sort(&sample, line.as_ref())?.open;
            // Going through the cell again is of no use if it would leave far more than MPFR can take.
            let is_hopeless = open.len() as u64 * plan.space.count(self.cell) > 2 * budget * drawn;
            if let Some(is_excused) = self.is_all_excused().filter(|_| is_hopeless) {
                return Ok(self.sampled(self.judge(&open), found.doubt_count, |left| {
                    if is_excused { left } else { 0 }
                }));
            }
            let launches = plan.space.blocks(self.cell, launch_len).collect_vec().into_par_iter();
            launches.map(|block| self.sort(&self.doubts_in(block)?, line.as_ref())).try_reduce(empty, join)?
        };

        let Sorted { settled, totals, cell, mut summary, open } = sorted;
        summary.merge(self.confirmation.summarize(&Counts { totals, cells: vec![cell] }, settled)?);
        let stride = if open.len() as u64 > budget { open.len() / SAMPLE as usize } else { 1 };
        summary.merge(self.judge(&open.iter().copied().step_by(stride).collect_vec()));
        let is_excused = |(place, doubt): &(usize, &Doubt)| {
            let args = || subject.kernel.args(&plan.space.case(doubt.index));
            place % stride != 0
                && subject.kernel.contract.admit(Kind::Unjudged, &args(), None).broken().is_none()
        };
        Ok(self.sampled(summary, found.doubt_count, |_| {
            open.iter().enumerate().filter(is_excused).count() as u64
        }))
    }

    /// Counts as unjudged those of the doubts that `summary` lacks. `excused` says how many of them may be.
    fn sampled(&self, mut summary: Summary, doubts: u64, excused: impl FnOnce(u64) -> u64) -> Partial {
        let (space, left) = (&self.host.plan.space, doubts.saturating_sub(summary.inputs + summary.unjudged));
        summary.unjudged += left;
        summary.excused += excused(left).min(left);
        let sampled =
            space.ranks(self.cell, 0).intersect(space.range).filter(|_| left > 0).into_iter().collect();
        Partial { summary, sampled, was_interrupted: left > 0 && self.is_interrupted(), ..Partial::default() }
    }

    fn is_interrupted(&self) -> bool {
        self.host.stop.load(Ordering::Relaxed)
    }

    /// Whether the contract lets the cell's inputs go unjudged, if that is the same for all of them.
    fn is_all_excused(&self) -> Option<bool> {
        let excused = self.host.plan.terms(self.cell).excused(|known| known.kind == Kind::Unjudged);
        (excused != Overlap::Part).then_some(excused == Overlap::All)
    }

    /// The doubts among some inputs spread over the cell, and how many inputs those are.
    fn sample(&self) -> Result<(Vec<Doubt>, u64)> {
        let &Confirmation { subject, plan, .. } = self.confirmation;
        let indices = plan.space.scatter(self.cell, SAMPLE, 0).into_iter().sorted().collect_vec();
        let cases = indices.iter().map(|&index| plan.space.case(index)).collect_vec();
        let results = itertools::izip!(&indices, &cases, subject.outputs(&cases)?);
        let doubts = results.filter_map(|(&index, case, got)| {
            let got = got.ok().filter(|&got| plan.judge.screened(case, got).is_none())?;
            Some(Doubt { index, got: got as u32 })
        });
        Ok((doubts.collect(), indices.len() as u64))
    }

    /// Runs a launch again for its doubts, which were too many to keep.
    fn doubts_in(&self, block: Interval) -> Result<Vec<Doubt>> {
        let mut worker = self.host.worker(u64::MAX);
        match (!self.is_interrupted()).then(|| self.host.screen_block(&mut worker, block)) {
            Some(Err(RunError::Failed(error))) => Err(error),
            // If it stops this time, its doubts stay unjudged.
            _ => Ok(worker.cell.doubts),
        }
    }

    /// Goes over the doubts of one launch.
    fn sort(&self, doubts: &[Doubt], line: Option<&NearLine>) -> Result<Sorted> {
        let &Confirmation { subject, plan, .. } = self.confirmation;
        let mut sorted = Sorted::new(plan.tallies());
        let mut last_nan = None;
        for doubt in self.relaunch_poisoned(doubts, &mut sorted.summary)? {
            let (case, got) = (plan.space.case(doubt.index), doubt.got.into());
            let opinion = line.and_then(|line| line.opinion(&plan.judge, &case, got));
            let opinion = opinion.or_else(|| plan.judge.screened(&case, got)).or_else(|| {
                // All NaNs of one sign are one input to the oracle.
                let key = self.without_payloads(&case, got)?;
                last_nan.take_if(|(own, _)| *own != key);
                let judged = || subject.judge(&case, got).ok().as_ref().map(Opinion::of);
                last_nan.get_or_insert_with(|| (key, judged())).1
            });
            match opinion.filter(|opinion| plan.can_tally(opinion)) {
                Some(opinion) => {
                    sorted.settled += 1;
                    sorted.cell.tally(&opinion, doubt.index, plan.space.rank(doubt.index, 0) as u32);
                    sorted.cell.measure(&opinion, doubt.index, &mut sorted.totals);
                }
                None => sorted.open.push(doubt),
            }
        }
        Ok(sorted)
    }

    /// The case and its result with each NaN made plain, if an argument is one.
    fn without_payloads(&self, case: &Case, got: u64) -> Option<(Case, u64)> {
        let (formats, output) = (&self.host.plan.space.formats, self.host.plan.output);
        let mut plain = *case;
        for (bits, format) in plain.iter_mut().zip(formats).filter(|(bits, format)| format.is_nan(**bits)) {
            *bits |= format.magnitude(format.mask());
        }
        let has_nan = case.iter().zip(formats).any(|(&bits, format)| format.is_nan(bits));
        has_nan.then_some((plain, if output.is_nan(got) { output.nan() } else { got }))
    }

    /// Poison is either a result that was not written or one that equals it, and a short launch tells which. Gives
    /// the doubts that have a result, and puts the rest in `summary`.
    fn relaunch_poisoned(&self, doubts: &[Doubt], summary: &mut Summary) -> Result<Vec<Doubt>> {
        let &Confirmation { subject, plan, .. } = self.confirmation;
        let (poisoned, mut written): (Vec<Doubt>, Vec<Doubt>) =
            doubts.iter().partition(|doubt| doubt.got == plan.poison());
        let cases = poisoned.iter().map(|doubt| plan.space.case(doubt.index)).collect_vec();
        let mut left_out = Vec::new();
        for (doubt, case, output) in itertools::izip!(poisoned, &cases, subject.outputs(&cases)?) {
            match output {
                Ok(got) => {
                    left_out.extend((got as u32 != doubt.got).then_some(*case));
                    written.push(Doubt { got: got as u32, ..doubt });
                }
                Err(gap) => summary.add(subject, case, &Err(gap)),
            }
        }
        self.confirmation.unwritten(&left_out, summary);
        Ok(written)
    }

    fn judge(&self, doubts: &[Doubt]) -> Summary {
        let &Confirmation { subject, plan, .. } = self.confirmation;
        let add = |mut summary: Summary, doubt: &Doubt| {
            let case = plan.space.case(doubt.index);
            if !self.is_interrupted() {
                summary.add(subject, &case, &subject.judge(&case, doubt.got.into()));
            }
            summary
        };
        doubts.par_iter().fold(Summary::default, add).reduce(Summary::default, |mut all, part| {
            all.merge(part);
            all
        })
    }
}
