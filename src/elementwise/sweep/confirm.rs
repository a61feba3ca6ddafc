//! Turns a device's counts into a summary. MPFR and the real judge go over everything that the summary will name.

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::counts::{Count, Counts, FIRST_BROKEN, FIRST_KNOWN, Totals, VALUE_KINDS, tallies_of};
use super::opinion::Opinion;
use super::plan::Plan;
use super::ruler::{SHARE_TOLERANCE, ULP_TOLERANCE};
use super::score::{self, unpack};
use crate::elementwise::subject::{Sample, Subject};
use crate::elementwise::summary::{Summary, Tally, Witness};
use crate::format::{Case, Interval};
use crate::judge::Kind;
use crate::judge::contract::{LaunchFault, Verdict};

/// The inputs of each cell at which the screen itself is compared with MPFR, besides those it picks as worst.
const SPOT_CHECKS: u64 = 2;

pub struct Confirmation<'a> {
    pub subject: &'a Subject,
    pub plan: &'a Plan,
    /// The inputs of each of the sweep's launches.
    pub launch_len: u64,
}

/// An input that the screen put forward.
struct Nominee<'a> {
    record: u64,
    /// The tally that it stands for, with its number. Otherwise it is its cell's worst.
    tally: Option<(usize, &'a Count)>,
}

impl Confirmation<'_> {
    /// Compares the screen with MPFR in each cell, at places that `seed` chooses.
    pub fn check_screen(&self, cells: &[Interval], seed: u64) -> Result<()> {
        let space = &self.plan.space;
        let spots = cells.iter().flat_map(|&cell| space.scatter(cell, SPOT_CHECKS, seed)).collect_vec();
        spots.par_iter().try_for_each(|&index| self.plan.judge.screen.verify(&space.case(index)))
    }

    /// The summary of the `screened` inputs that are behind `counts`.
    pub fn summarize(&self, counts: &Counts, screened: u64) -> Result<Summary> {
        let mut summary = self.nominees(counts)?;
        let class_errors =
            counts.cells.iter().flat_map(|found| &found.tallies[..FIRST_BROKEN]).map(|tally| tally.count);
        add_totals(&mut summary, &counts.totals, screened, class_errors.sum());
        Ok(summary)
    }

    /// Records that one launch did not write the results for `cases`, though a short one does.
    pub fn unwritten(&self, cases: &[Case], summary: &mut Summary) {
        let message = format!(
            "a launch of {} elements left {} unwritten, though short ones write them",
            self.launch_len,
            cases.len()
        );
        for case in cases {
            self.flaw(Kind::Unwritten, case, cases.len() as f64, &message, summary);
        }
    }

    /// Records what only the sweep's long launch did wrong, as the contract has it.
    fn flaw(&self, kind: Kind, case: &Case, size: f64, message: &str, summary: &mut Summary) -> Verdict {
        let kernel = &self.subject.kernel;
        let fault = LaunchFault { kind, length: self.launch_len, size, what: None };
        let verdict = kernel.contract.admit_launch(&fault, &kernel.args(case));
        let witness = Witness { case: *case, sample: None, message: Some(message.into()) };
        summary.record(verdict, || Tally::one(kernel.inputs[0], witness));
        verdict
    }

    fn nominees(&self, counts: &Counts) -> Result<Summary> {
        let mut nominees = Vec::new();
        for found in &counts.cells {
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
                    summary
                        .merge(Summary::of(self.subject, &[*case], std::slice::from_ref(&trial)).uncounted());
                    self.enter_tally(nominee, Witness::of(case, &trial), &mut summary);
                }
            }
        }
        Ok(summary)
    }

    fn enter(&self, nominee: &Nominee, sample: &Sample, summary: &mut Summary) -> Result<()> {
        let (kernel, confirmed) = (&self.subject.kernel, Opinion::of(sample));
        let ulp = confirmed.ulp;
        let tolerance = ULP_TOLERANCE.max(SHARE_TOLERANCE * ulp);
        if let Some(opinion) = self.plan.judge.screened(&sample.case, sample.got)
            && (Opinion { ulp, ..opinion } != confirmed || (opinion.ulp - ulp).abs() > tolerance)
        {
            self.plan.judge.screen.verify(&sample.case)?;
            let input = kernel.words_of(&sample.case).join(", ");
            bail!("the screen failed its check at {input}: it says {opinion:?}, and MPFR says {confirmed:?}");
        }
        let expected = score::score((ulp - tolerance).max(0.0))..=score::score(ulp + tolerance);
        let is_as_screened = expected.contains(&unpack(nominee.record).0)
            && match nominee.tally {
                Some((number, _)) => tallies_of(&confirmed).contains(&number),
                None => confirmed.class_error.is_none(),
            };
        if !is_as_screened {
            let message = "the result in the sweep's long launch differs from that in a short one";
            // A result that moved within the contract has no size.
            let size = match nominee.tally.map(|(number, _)| number) {
                Some(..FIRST_BROKEN) => f64::MAX,
                Some(FIRST_BROKEN..FIRST_KNOWN) => score::ulp(unpack(nominee.record).0),
                _ => 0.0,
            };
            if self.flaw(Kind::Position, &sample.case, size, message, summary).broken().is_some() {
                return Ok(());
            }
        }
        summary.heat_map.add(&kernel.inputs, sample);
        summary.judged_a_promise |= kernel.contract.domain.contains(&kernel.args(&sample.case));
        if nominee.tally.is_none() && confirmed.class_error.is_none() {
            summary.offer_worst(kernel.inputs[0].binade(sample.case[0]), sample);
        }
        self.enter_tally(nominee, sample.into(), summary);
        Ok(())
    }

    /// The other inputs of a tally count whatever became of the one that stands for them.
    fn enter_tally(&self, nominee: &Nominee, witness: Witness, summary: &mut Summary) {
        let (Some((number, count)), format) = (nominee.tally, self.plan.space.formats[0]) else { return };
        let mut tally = Tally { count: count.count, ..Tally::one(format, witness) };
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
