//! Which results got better and which got worse from one kernel to another.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::izip;

use super::comparison::{Difference, Share};
use crate::elementwise::generate::Generator;
use crate::elementwise::minimize::{MAX_INTERVALS, MAX_ROUNDS, shrink};
use crate::elementwise::subject::{Gap, Output, Sample, Subject, Trial};
use crate::elementwise::summary::{Tally, Witness};
use crate::format::Case;
use crate::results::{Example, Span};

/// How a result changed, where its bits did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Better,
    Worse,
    Equal,
    Unjudged,
}

impl Change {
    /// Nothing if both kernels gave the same bits, or neither gave any.
    pub fn between(subject: &Subject, [from, to]: [&Trial; 2]) -> Option<Change> {
        let bits = |trial: &Trial| match trial {
            Ok(Sample { got, .. }) | Err(Gap::Undecided { got }) => Some(*got),
            Err(_) => None,
        };
        if bits(from) == bits(to) {
            return None;
        }
        let (Ok(from), Ok(to)) = (from, to) else { return Some(Change::Unjudged) };
        Some(match by_wrongness(subject, to, from) {
            Ordering::Less => Change::Better,
            Ordering::Greater => Change::Worse,
            Ordering::Equal => Change::Equal,
        })
    }
}

/// A class error is worse than any other. Between equal errors, the correctly rounded result is the better.
fn by_wrongness(subject: &Subject, a: &Sample, b: &Sample) -> Ordering {
    let format = subject.kernel.output;
    let are_zeros = format.is_zero(a.got) && format.is_zero(b.got);
    if are_zeros && subject.truth(&a.case).is_ok_and(|truth| truth.any_zero_sign) {
        return Ordering::Equal;
    }
    let is_misrounded = |sample: &Sample| !format.same(sample.got, sample.want);
    (a.measure.class_error.is_some().cmp(&b.measure.class_error.is_some()))
        .then(is_misrounded(a).cmp(&is_misrounded(b)))
        .then(a.measure.ulp.total_cmp(&b.measure.ulp))
        .then(a.measure.steps.cmp(&b.measure.steps))
}

#[derive(Clone, Default)]
pub struct Changes(pub BTreeMap<Change, Tally>);

impl Changes {
    pub fn add(&mut self, subject: &Subject, case: &Case, trials: [&Trial; 2]) {
        if let Some(change) = Change::between(subject, trials) {
            let poorer = trials[usize::from(change != Change::Better)];
            Tally::one(subject.kernel.inputs[0], Witness::of(case, poorer)).add_to(&mut self.0, change);
        }
    }

    pub fn merge(&mut self, other: Changes) {
        other.0.into_iter().for_each(|(change, tally)| tally.add_to(&mut self.0, change));
    }

    pub fn describe(&self, pair: [&Subject; 2], generator: &Generator) -> Result<Difference> {
        let share = |change| match self.0.get(&change) {
            Some(tally) => describe_share(pair, generator, change, tally),
            None => Ok(Share::default()),
        };
        Ok(Difference {
            from: pair[0].kernel.name.clone(),
            to: pair[1].kernel.name.clone(),
            differ: self.0.values().map(|tally| tally.count).sum(),
            better: share(Change::Better)?,
            worse: share(Change::Worse)?,
            equal: share(Change::Equal)?,
            unjudged: share(Change::Unjudged)?,
        })
    }
}

/// What became of one case in each subject, given their outputs.
pub fn judge_all(subjects: &[&Subject], case: &Case, outputs: impl Iterator<Item = Output>) -> Vec<Trial> {
    let (truth, kernel) = (subjects[0].truth(case), &subjects[0].kernel);
    let judge = |(subject, output): (&&Subject, Output)| match (output?, &truth) {
        // The truth for a result that is not the rounded truth may depend on it, as at a kink.
        (got, Ok(truth)) if kernel.output.same(got, truth.want) => {
            Ok(subject.judge_against(case, got, truth))
        }
        (got, _) => subject.judge(case, got),
    };
    subjects.iter().zip(outputs).map(judge).collect()
}

/// Each case's trial in both kernels.
fn trials(pair: [&Subject; 2], cases: &[Case]) -> Result<Vec<Vec<Trial>>> {
    let outputs = izip!(cases, pair[0].outputs(cases)?, pair[1].outputs(cases)?);
    Ok(outputs.map(|(case, from, to)| judge_all(&pair, case, [from, to].into_iter())).collect())
}

fn describe_share(
    pair: [&Subject; 2],
    generator: &Generator,
    change: Change,
    tally: &Tally,
) -> Result<Share> {
    let format = pair[0].kernel.inputs[0];
    let extent = Span::all(format, &tally.extent(format, MAX_INTERVALS));
    if change == Change::Unjudged {
        // Trying more inputs on a kernel that hangs or faults is slow, and `check` is there for that.
        return Ok(Share { count: tally.count, extent, ..Share::default() });
    }
    let first_alike = |cases: &[Case]| {
        let is_alike =
            |(_, both): &(&Case, Vec<Trial>)| Change::between(pair[0], [&both[0], &both[1]]) == Some(change);
        Ok(cases
            .iter()
            .zip(trials(pair, cases)?)
            .find(is_alike)
            .map(|(case, both)| Witness::of(case, &both[0])))
    };
    let examples = |case: Case| -> Result<[Example; 2]> {
        let both = trials(pair, &[case])?.remove(0);
        Ok([0, 1].map(|side| Witness::of(&case, &both[side]).example(&pair[side].kernel)))
    };
    Ok(Share {
        count: tally.count,
        extent,
        simplest: Some(examples(shrink(generator, tally, MAX_ROUNDS, first_alike)?.case)?),
        largest: Some(examples(tally.witness.case)?),
    })
}
