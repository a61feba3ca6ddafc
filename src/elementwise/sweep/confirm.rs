//! Turns a harvest into a summary. MPFR and the real judge go over everything that the summary will name.

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::Partial;
use super::harvest::{
    CellHarvest, Count, FIRST_BROKEN, FIRST_KNOWN, Harvest, MAX_DOUBTS, Totals, VALUE_KINDS, tallies_of,
};
use super::opinion::Opinion;
use super::plan::Plan;
use super::ruler::{SHARE_TOLERANCE, ULP_TOLERANCE};
use super::score::{self, unpack};
use crate::elementwise::subject::{Sample, Subject, Trial};
use crate::elementwise::summary::{Summary, Tally, Witness};
use crate::format::{Case, Interval};
use crate::judge::Kind;

/// The inputs of each cell at which the screen itself is compared with MPFR, besides those it picks as worst.
const SPOT_CHECKS: u64 = 2;

/// The inputs that are tried in a cell whose doubts are too many.
const SAMPLE: u64 = 512;

pub struct Confirmation<'a> {
    pub subject: &'a Subject,
    pub plan: &'a Plan,
    pub seed: u64,
}

/// An input that the screen put forward.
struct Nominee<'a> {
    record: u64,
    /// The tally that it stands for, with its number. Otherwise it is its cell's worst.
    tally: Option<(usize, &'a Count)>,
}

impl Confirmation<'_> {
    pub fn confirm(&self, cells: &[Interval], harvest: &Harvest) -> Result<Partial> {
        let space = &self.plan.space;
        let spots = cells.iter().flat_map(|&cell| space.scatter(cell, SPOT_CHECKS, self.seed)).collect_vec();
        let verify = |&index: &u32| {
            self.plan.screened.screen.verify(&self.subject.kernel.reference, &space.case(index))
        };
        let (verified, summary) =
            rayon::join(|| spots.par_iter().try_for_each(verify), || self.nominees(harvest));
        verified?;
        let mut summary = summary?;
        let screened =
            cells.iter().zip(&harvest.cells).map(|(&cell, found)| space.count(cell) - found.doubt_count);
        let class_errors =
            harvest.cells.iter().flat_map(|found| &found.tallies[..FIRST_BROKEN]).map(|tally| tally.count);
        add_totals(&mut summary, &harvest.totals, screened.sum(), class_errors.sum());

        let mut partial = Partial { summary, digest: Some(harvest.totals.digest), ..Partial::default() };
        for (&cell, found) in cells.iter().zip(&harvest.cells).filter(|(_, found)| found.doubt_count > 0) {
            partial.merge(self.doubts(cell, found)?);
        }
        Ok(partial)
    }

    fn nominees(&self, harvest: &Harvest) -> Result<Summary> {
        let mut nominees = Vec::new();
        for found in &harvest.cells {
            nominees.extend((found.worst > 0).then_some(Nominee { record: found.worst, tally: None }));
            let tallies = found.tallies.iter().enumerate().filter(|(_, tally)| tally.count > 0);
            nominees.extend(
                tallies.map(|(number, tally)| Nominee { record: tally.worst, tally: Some((number, tally)) }),
            );
        }
        let cases =
            nominees.iter().map(|nominee| self.plan.space.case(unpack(nominee.record).1)).collect_vec();
        let mut summary = Summary::default();
        for ((nominee, case), trial) in nominees.iter().zip(&cases).zip(self.subject.trials(&cases)?) {
            match trial {
                Ok(sample) => self.enter(nominee, &sample, &mut summary)?,
                // The screen's word alone is not enough, so this fails the kernel unless the contract excuses it.
                Err(_) => {
                    let failures = Summary::of(self.subject, &[*case], &[trial]);
                    summary.merge(Summary { unjudged: 0, ..failures });
                }
            }
        }
        Ok(summary)
    }

    fn opinion(&self, case: &Case, got: u64) -> Option<Opinion> {
        self.plan.screened.opinion(case, got, self.plan.screened.screen.enclose(case))
    }

    fn enter(&self, nominee: &Nominee, sample: &Sample, summary: &mut Summary) -> Result<()> {
        let format = self.plan.space.formats[0];
        let ulp = sample.measure.finite_ulp().unwrap_or(0.0);
        let confirmed = Opinion { ulp, class_error: sample.measure.class_error, verdict: sample.verdict };
        let tolerance = ULP_TOLERANCE.max(SHARE_TOLERANCE * ulp);
        if let Some(opinion) = self.opinion(&sample.case, sample.got)
            && (Opinion { ulp, ..opinion } != confirmed || (opinion.ulp - ulp).abs() > tolerance)
        {
            self.plan.screened.screen.verify(&self.subject.kernel.reference, &sample.case)?;
            let input = self.subject.kernel.words_of(&sample.case).join(", ");
            bail!("the screen failed its check at {input}: it says {opinion:?}, and MPFR says {confirmed:?}");
        }
        let expected = score::score((ulp - tolerance).max(0.0))..=score::score(ulp + tolerance);
        let is_as_screened = expected.contains(&unpack(nominee.record).0)
            && match nominee.tally {
                Some((number, _)) => tallies_of(&confirmed).contains(&number),
                None => confirmed.class_error.is_none(),
            };
        if !is_as_screened {
            let message = "the result in the sweep's long launch differs from that in a short one".to_owned();
            let witness = Witness { case: sample.case, sample: None, message: Some(message) };
            Tally::one(format, witness).add_to(&mut summary.broken, Kind::Position);
            return Ok(());
        }
        summary.heat_map.add(&self.plan.space.formats, sample);
        let Some((number, count)) = nominee.tally else {
            summary.offer_worst(format.binade(sample.case[0]), sample);
            return Ok(());
        };
        let mut tally = Tally { count: count.count, ..Tally::one(format, sample.into()) };
        for rank in [!count.inverted_first, count.last].map(u64::from) {
            let span = tally.spans.entry(format.binade(format.unrank(rank))).or_insert(Interval::point(rank));
            *span = span.hull(Interval::point(rank));
        }
        match number {
            ..FIRST_BROKEN => tally.add_to(&mut summary.class_errors, VALUE_KINDS[number]),
            FIRST_BROKEN..FIRST_KNOWN => {
                tally.add_to(&mut summary.broken, VALUE_KINDS[number - FIRST_BROKEN])
            }
            _ => tally.add_to(&mut summary.known, number - FIRST_KNOWN),
        }
        Ok(())
    }

    fn doubts(&self, cell: Interval, found: &CellHarvest) -> Result<Partial> {
        let (subject, space, poison) = (self.subject, &self.plan.space, self.plan.poison());
        if found.doubt_count > MAX_DOUBTS {
            let cases =
                space.scatter(cell, SAMPLE, 0).into_iter().map(|index| space.case(index)).collect_vec();
            let was_doubt = |(case, trial): &(&Case, Trial)| {
                trial.as_ref().map_or(true, |sample| self.opinion(case, sample.got).is_none())
            };
            let mut summary = Summary::default();
            cases
                .iter()
                .zip(subject.trials(&cases)?)
                .filter(was_doubt)
                .for_each(|(case, trial)| summary.add(subject, case, &trial));
            summary.unjudged = found.doubt_count - summary.inputs;
            return Ok(Partial {
                summary,
                sampled: vec![space.ranks(cell, 0).intersect(space.range).unwrap_or(space.range)],
                ..Partial::default()
            });
        }
        // Poison is either a result that was not written or a NaN that passed through, and a new launch tells which.
        let poisoned =
            found.doubts.iter().filter(|doubt| doubt.got == poison).sorted_by_key(|doubt| doubt.index);
        let poisoned = poisoned.map(|doubt| space.case(doubt.index)).collect_vec();
        let mut summary = Summary::default();
        for (case, trial) in poisoned.iter().zip(subject.trials(&poisoned)?) {
            summary.add(subject, case, &trial);
            if trial.is_ok_and(|sample| sample.got != u64::from(poison)) {
                let message = Some(
                    "the sweep's long launch did not write this result, though a short one does".to_owned(),
                );
                Tally::one(space.formats[0], Witness { case: *case, sample: None, message })
                    .add_to(&mut summary.broken, Kind::Unwritten);
            }
        }
        let judged = found.doubts.par_iter().filter(|doubt| doubt.got != poison).fold(
            Summary::default,
            |mut summary, doubt| {
                let case = space.case(doubt.index);
                summary.add(subject, &case, &subject.judge(&case, doubt.got.into()));
                summary
            },
        );
        judged.collect::<Vec<_>>().into_iter().for_each(|part| summary.merge(part));
        Ok(Partial { summary, ..Partial::default() })
    }
}

fn add_totals(summary: &mut Summary, totals: &Totals, screened: u64, class_errors: u64) {
    summary.inputs += screened;
    summary.error_sum += u128::from(totals.steps[0]) + (u128::from(totals.steps[1]) << 32);
    let at_least = [screened - class_errors].into_iter().chain(totals.above).chain([0]);
    for (count, (from, beyond)) in summary.histogram.iter_mut().zip(at_least.tuple_windows()) {
        *count += from - beyond;
    }
}
