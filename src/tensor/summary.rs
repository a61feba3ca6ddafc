//! What a search has seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::case::{Case, View};
use super::extreme::Extreme;
use super::formula::Formula;
use super::subject::{Flaw, Trial};
use super::truth::Element;
use crate::judge::{HISTOGRAM_EDGES, Kind};
use crate::results::{OperatorFigures, WorstError};

/// A result this far past its bound does not look like a near miss.
pub const CLEAR_STRAIN: f64 = 8.0;

/// A case, and where it came from: a family's name, or the corpus.
#[derive(Clone)]
pub struct Sourced {
    pub case: Arc<Case>,
    pub source: &'static str,
}

#[derive(Clone, Default)]
pub struct Summary {
    pub figures: OperatorFigures,
    /// The results that were judged.
    pub judged: u64,
    pub undecided: u64,
    pub histogram: [u64; HISTOGRAM_EDGES.len() + 1],
    pub error_sum: f64,
    /// The largest error, class errors aside, of each source.
    pub worst: BTreeMap<&'static str, (Sourced, Element)>,
    pub flaws: BTreeMap<FlawKey, Tally>,
    /// The largest size of each dimension that was judged.
    pub largest: Vec<usize>,
    /// For each view, the smallest case that the code declined, and why.
    pub refusals: BTreeMap<View, (Arc<Case>, String)>,
    /// Whether a launch left the device unusable.
    pub is_lost: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlawKey {
    /// The known deviation that covers it.
    pub known: Option<usize>,
    pub kind: Kind,
    pub values: Extreme,
}

#[derive(Clone)]
pub struct Tally {
    pub count: u64,
    /// The least size of each dimension among the cases.
    pub least_sizes: Vec<usize>,
    pub smallest: (Sourced, Flaw),
    pub worst: (Sourced, Flaw),
}

impl Tally {
    /// The case to shrink: the smallest, unless that is a near miss and the worst is not.
    pub fn clearest(&self) -> &(Sourced, Flaw) {
        let is_clear =
            |flaw: &Flaw| flaw.element.as_ref().is_none_or(|element| element.strain >= CLEAR_STRAIN);
        if is_clear(&self.smallest.1) || !is_clear(&self.worst.1) { &self.smallest } else { &self.worst }
    }

    pub fn merged(mut self, other: Tally) -> Tally {
        self.count += other.count;
        self.least_sizes.iter_mut().zip(other.least_sizes).for_each(|(own, size)| *own = size.min(*own));
        if other.smallest.0.case.elements() < self.smallest.0.case.elements() {
            self.smallest = other.smallest;
        }
        let gravity = |flaw: &Flaw| (flaw.ulp(), flaw.count);
        if gravity(&other.worst.1) > gravity(&self.worst.1) {
            self.worst = other.worst;
        }
        self
    }
}

impl Summary {
    pub fn add(&mut self, formula: &Formula, sourced: &Sourced, trial: &Trial) {
        let case = &sourced.case;
        self.is_lost |= trial.is_lost;
        if let Some(reason) = &trial.refusal {
            let kept = self.refusals.entry(case.view).or_insert_with(|| (case.clone(), reason.clone()));
            if case.elements() < kept.0.elements() {
                *kept = (case.clone(), reason.clone());
            }
        }
        if trial.is_lost || trial.refusal.is_some() {
            return;
        }
        for flaw in &trial.flaws {
            let witness = (sourced.clone(), flaw.clone());
            let tally = Tally {
                count: flaw.count,
                least_sizes: case.sizes.clone(),
                smallest: witness.clone(),
                worst: witness,
            };
            let key = FlawKey { known: flaw.known, kind: flaw.kind, values: trial.values };
            let merged = self.flaws.remove(&key).into_iter().chain([tally]).reduce(Tally::merged);
            self.flaws.extend(merged.map(|tally| (key, tally)));
        }
        let worst = trial.assessment.as_ref().and_then(|assessment| assessment.worst.as_ref());
        let error = WorstError {
            ulp: worst.map_or(0.0, |element| element.measure.ulp),
            has_other_fault: trial.flaws.iter().any(|flaw| flaw.ulp().is_none()),
        };
        let figures = &mut self.figures;
        figures.cases += 1;
        figures.by_family.entry(sourced.source.into()).or_default().absorb(error);
        for (dim, size) in formula.dims.iter().zip(&case.sizes) {
            figures
                .by_size
                .entry(dim.name.clone())
                .or_default()
                .entry(1 << size.ilog2())
                .or_default()
                .absorb(error);
        }
        let Some(assessment) = &trial.assessment else { return };
        figures.unpromised += assessment.unpromised + assessment.vacuous;
        self.judged += assessment.judged;
        self.undecided += assessment.undecided;
        self.error_sum += assessment.error_sum;
        self.histogram.iter_mut().zip(assessment.histogram).for_each(|(own, count)| *own += count);
        self.largest.resize(case.sizes.len(), 0);
        self.largest.iter_mut().zip(&case.sizes).for_each(|(own, &size)| *own = size.max(*own));
        if let Some(element) = worst
            .filter(|_| self.worst.get(sourced.source).is_none_or(|(_, kept)| error.ulp > kept.measure.ulp))
        {
            self.worst.insert(sourced.source, (sourced.clone(), *element));
        }
    }

    /// The flaws, whatever their values, by the known deviation that covers them and their kind.
    pub fn grouped(&self) -> BTreeMap<(Option<usize>, Kind), Tally> {
        let keyed = self.flaws.iter().map(|(key, tally)| ((key.known, key.kind), tally.clone()));
        keyed.into_grouping_map().reduce(|all, _, tally| all.merged(tally)).into_iter().collect()
    }

    pub fn worst_of_all(&self) -> Option<&(Sourced, Element)> {
        self.worst.values().max_by(|a, b| a.1.measure.ulp.total_cmp(&b.1.measure.ulp))
    }

    pub fn mean_ulp(&self) -> f64 {
        self.error_sum / self.histogram.iter().sum::<u64>().max(1) as f64
    }

    /// Whether going on would only meet the same fault again, and perhaps slowly.
    pub fn is_stopped(&self) -> bool {
        self.is_lost || self.flaws.keys().any(|key| key.known.is_none() && key.kind.is_of_a_launch())
    }
}
