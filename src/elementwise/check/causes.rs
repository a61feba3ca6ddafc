//! Parts the failures of one kind by place and by cause, so that a small fault hides no large one.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::tried::Tried;
use crate::elementwise::conclude::finding;
use crate::elementwise::explain::diagnose;
use crate::elementwise::flush::reported_kind;
use crate::elementwise::impact::Scales;
use crate::elementwise::minimize::Minimizer;
use crate::elementwise::subject::Sample;
use crate::elementwise::summary::{Tally, by_error};
use crate::elementwise::survey::binade_size;
use crate::format::{Interval, bisect};
use crate::judge::Kind;
use crate::judge::contract::Verdict;
use crate::results::{Finding, Impact};

/// Failures are cut at no more gaps than this, the widest.
const MAX_GAPS: usize = 7;

/// A gap holds at least this many inputs that do not fail so, and this share of a binade.
const GAP_INPUTS: usize = 32;
const GAPS_IN_A_BINADE: u64 = 16;

/// The failures of a stretch that are explained, evenly spread.
const EXPLAINED: usize = 8;

/// The failures that are weighed, of those that look worst, among ordinary inputs and among the rest.
const WEIGHED: usize = 16;

/// More findings of one kind than this would bury the first.
const MAX_FINDINGS: usize = 4;

/// Failures that lie together and have one cause.
struct Stretch<'a> {
    /// In the order of their first argument.
    samples: Vec<&'a Sample>,
    /// The worst of those with the highest impact.
    witness: &'a Sample,
    impact: Impact,
    cause: Option<String>,
    /// Where its simplest input may lie: up to halfway to the next stretches.
    territory: Vec<Interval>,
}

struct Parting<'a> {
    tried: &'a Tried<'a>,
    scales: Scales<'a>,
}

/// A finding for each cause of a wrong value.
pub fn findings(tried: &Tried, covered_all: bool) -> Result<Vec<Finding>> {
    let subject = tried.subject;
    let parting = Parting { tried, scales: Scales::new(subject) };
    // A zero that cancellation leaves is of the same kind as the errors beside it.
    let reported =
        |(&kind, tally): (&Kind, &Tally)| (reported_kind(subject, &tally.witness.case, kind), kind);
    let kinds =
        tried.summary.broken.iter().filter(|(kind, _)| kind.is_of_a_value()).map(reported).into_group_map();
    let of_kind = |(kind, judged): (Kind, Vec<Kind>)| {
        let describe = |stretch: Stretch| {
            let format = subject.kernel.inputs[0];
            let mut tally = Tally::one(format, stretch.witness.into());
            stretch
                .samples
                .iter()
                .filter(|sample| sample.case != stretch.witness.case)
                .for_each(|&sample| tally.merge(Tally::one(format, sample.into())));
            tally.witness = stretch.witness.into();
            let minimizer =
                Minimizer { territory: stretch.territory, ..Minimizer::new(subject, tried.generator, kind) };
            finding(minimizer, &tally, covered_all)
        };
        parting.stretches(&judged).into_par_iter().map(describe).collect::<Result<Vec<_>>>()
    };
    Ok(kinds
        .into_iter()
        .sorted()
        .collect_vec()
        .into_par_iter()
        .map(of_kind)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

impl<'a> Parting<'a> {
    fn rank(&self, sample: &Sample) -> u64 {
        self.tried.subject.kernel.inputs[0].rank(sample.case[0])
    }

    fn stretches(&self, kinds: &[Kind]) -> Vec<Stretch<'a>> {
        let format = self.tried.subject.kernel.inputs[0];
        let fails =
            |sample: &Sample| matches!(sample.verdict, Verdict::Broken(kind) if kinds.contains(&kind));
        let all = self.tried.samples().sorted_by_key(|sample| self.rank(sample));
        let (places, failing): (Vec<usize>, Vec<&Sample>) =
            all.enumerate().filter(|(_, sample)| fails(sample)).unzip();
        let width = |next: usize| self.rank(failing[next]) - self.rank(failing[next - 1]);
        let is_gap = |&next: &usize| {
            places[next] - places[next - 1] > GAP_INPUTS
                && width(next) > binade_size(format) / GAPS_IN_A_BINADE
        };
        let gaps = (1..failing.len()).filter(is_gap).k_largest_by_key(MAX_GAPS, |&next| width(next));
        let cuts = gaps.chain([0, failing.len()]).sorted().dedup().collect_vec();
        let by_cause = |run: &[usize]| {
            self.cuts_by_cause(&failing[run[0]..run[1]]).into_iter().map(|cut| run[0] + cut).collect_vec()
        };
        let cuts = cuts
            .par_windows(2)
            .flat_map_iter(by_cause)
            .chain(cuts.clone())
            .collect::<Vec<_>>()
            .into_iter()
            .sorted()
            .dedup()
            .collect_vec();

        let border = |cut: usize| self.rank(failing[cut - 1]).midpoint(self.rank(failing[cut]));
        let stretch = |run: &[usize]| {
            let first = if run[0] == 0 { 0 } else { border(run[0]) };
            let last = if run[1] == failing.len() { format.mask() } else { border(run[1]) };
            self.stretch(failing[run[0]..run[1]].to_vec(), vec![Interval { first, last }])
        };
        self.join(cuts.par_windows(2).map(stretch).collect())
    }

    /// Where the blame passes from one instruction to another and stays there.
    fn cuts_by_cause(&self, samples: &[&Sample]) -> Vec<usize> {
        if samples.len() < 2 * EXPLAINED {
            return Vec::new();
        }
        let places = (0..EXPLAINED).map(|number| (2 * number + 1) * samples.len() / (2 * EXPLAINED));
        let causes = places.map(|place| (place, self.cause(samples[place]))).collect_vec();
        let runs = causes.chunk_by(|a, b| a.1 == b.1).collect_vec();
        // Rounding errors of like size take turns at being the largest.
        if runs.iter().any(|run| run.len() < 2 || run[0].1.is_none())
            || !runs.iter().map(|run| &run[0].1).all_unique()
        {
            return Vec::new();
        }
        type Run<'a> = &'a [(usize, Option<String>)];
        let cut = |(before, after): (&Run, &Run)| {
            let (last, cause) = &before[before.len() - 1];
            let is_before =
                |place: u64| Ok::<_, std::convert::Infallible>(self.cause(samples[place as usize]) == *cause);
            let Ok(edge) = bisect(*last as u64, after[0].0 as u64, is_before);
            edge as usize + 1
        };
        runs.iter().tuple_windows().map(cut).collect()
    }

    /// What tells one cause from another: the pattern that has a repair, or else the instruction.
    fn cause(&self, sample: &Sample) -> Option<String> {
        let diagnosis = diagnose(self.tried.subject, &sample.case)?;
        let line = diagnosis.instruction.map(|(location, _)| location.line.to_string());
        Some(diagnosis.advice.map(|advice| advice.pattern.to_owned()).or(line).unwrap_or_default())
    }

    fn stretch(&self, samples: Vec<&'a Sample>, territory: Vec<Interval>) -> Stretch<'a> {
        let kernel = &self.tried.subject.kernel;
        // What only flushing explains is never gross, however large.
        let looks = |sample: &&Sample| {
            let is_normal = kernel.args(&sample.case).iter().all(|arg| !arg.format.is_subnormal(arg.bits));
            (is_normal, sample.measure.absolute.min(sample.measure.relative).to_bits())
        };
        let (ordinary, extreme): (Vec<&Sample>, Vec<&Sample>) =
            samples.iter().partition(|sample| self.scales.ordinary.contains(&kernel.args(&sample.case)));
        let suspects = [ordinary, extreme]
            .into_iter()
            .flat_map(|part| part.into_iter().k_largest_by_key(WEIGHED, looks));
        let worst = samples.iter().copied().max_by(|a, b| by_error(a, b));
        let weighed =
            suspects.chain(worst).map(|sample| (self.scales.weigh(&sample.case, sample.got), sample));
        let (impact, witness) =
            weighed.max_by(|a, b| a.0.cmp(&b.0).then(by_error(a.1, b.1))).expect("a stretch has a sample");
        Stretch { cause: self.cause(witness), samples, witness, impact, territory }
    }

    /// Joins mirror images, and stretches that are slight and of one cause. Past the most, the slightest are joined.
    fn join(&self, mut stretches: Vec<Stretch<'a>>) -> Vec<Stretch<'a>> {
        let format = self.tried.subject.kernel.inputs[0];
        let mirror = |a: &Stretch, b: &Stretch| {
            let ends = |own: &Stretch| [own.samples[0].case[0], own.samples[own.samples.len() - 1].case[0]];
            let ([a_first, a_last], [b_first, b_last]) = (ends(a), ends(b));
            let are_alike = |a, b| {
                format.is_negative(a) != format.is_negative(b)
                    && (format.is_nan(a) && format.is_nan(b)
                        || format.magnitude(a).abs_diff(format.magnitude(b)) <= binade_size(format))
            };
            format.is_signed_float() && are_alike(a_first, b_last) && are_alike(a_last, b_first)
        };
        let belong_together = |a: &Stretch, b: &Stretch| {
            a.impact == b.impact && (mirror(a, b) || a.impact == Impact::Low && a.cause == b.cause)
        };
        stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.impact));
        let mut joined: Vec<Stretch> = Vec::new();
        for stretch in stretches {
            let place = joined.iter().position(|own| belong_together(own, &stretch));
            let Some(own) = place
                .or((joined.len() == MAX_FINDINGS).then_some(MAX_FINDINGS - 1))
                .map(|place| &mut joined[place])
            else {
                joined.push(stretch);
                continue;
            };
            if stretch.impact == own.impact && by_error(stretch.witness, own.witness).is_gt() {
                own.witness = stretch.witness;
            }
            own.samples.extend(stretch.samples);
            own.territory.extend(stretch.territory);
        }
        joined
    }
}
