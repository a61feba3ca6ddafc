//! What judging yields: for one element, and summed up over a case.

use std::collections::BTreeMap;

use crate::judge::{HISTOGRAM_EDGES, Kind, Measure, histogram_bucket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Within,
    Broken(Kind),
    /// The slack is infinite, so all that is known is that the result is rightly no NaN or infinity.
    Vacuous,
    /// The formula is undefined, or a step of it is out of range.
    Unpromised,
    /// No precision that is tried settles the truth.
    Undecided,
}

/// One element of an output, judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub output: usize,
    pub index: usize,
    pub got: u64,
    pub want: u64,
    pub truth: f64,
    pub slack: f64,
    /// Its `ulp` is the distance over the sum of an ULP and the slack.
    pub measure: Measure,
    /// The share of the bounds that it uses: they hold when it is at most 1.
    pub strain: f64,
    pub standing: Standing,
}

/// The elements that break a promise in one way.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    pub count: u64,
    pub worst: Element,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment {
    /// The elements that are within the bounds, or broken.
    pub judged: u64,
    pub unpromised: u64,
    pub vacuous: u64,
    pub undecided: u64,
    /// The errors of all that were judged, class errors aside; their sum; and the largest.
    pub histogram: [u64; HISTOGRAM_EDGES.len() + 1],
    pub error_sum: f64,
    pub worst: Option<Element>,
    pub broken: BTreeMap<Kind, Breach>,
}

impl Element {
    /// Of two that are as wrong, the first counts as worse.
    fn keep_worse(&mut self, other: &Element) {
        let place = |element: &Element| (element.output, element.index);
        if other.measure.ulp.total_cmp(&self.measure.ulp).then(place(self).cmp(&place(other))).is_gt() {
            *self = *other;
        }
    }
}

impl Assessment {
    /// The most of the bounds that any element uses.
    pub fn strain(&self) -> f64 {
        let elements = self.broken.values().map(|breach| &breach.worst).chain(&self.worst);
        elements.map(|element| element.strain).fold(0.0, f64::max)
    }

    /// Counts an element that is within the bounds, and not the worst.
    #[inline]
    pub(super) fn add_error(&mut self, error: f64) {
        self.judged += 1;
        self.histogram[if error <= HISTOGRAM_EDGES[0] { 0 } else { histogram_bucket(error) }] += 1;
        self.error_sum += error.min(HISTOGRAM_EDGES[HISTOGRAM_EDGES.len() - 1]);
    }

    pub(super) fn add(&mut self, element: &Element) {
        match element.standing {
            Standing::Vacuous => return self.vacuous += 1,
            Standing::Unpromised => return self.unpromised += 1,
            Standing::Undecided => return self.undecided += 1,
            Standing::Broken(kind) => self.add_breach(kind, 1, element),
            Standing::Within => {}
        }
        match element.measure.finite_ulp() {
            Some(error) => {
                self.add_error(error);
                self.worst.get_or_insert(*element).keep_worse(element);
            }
            None => self.judged += 1,
        }
    }

    pub(super) fn add_breach(&mut self, kind: Kind, count: u64, worst: &Element) {
        let breach = self.broken.entry(kind).or_insert(Breach { count: 0, worst: *worst });
        breach.count += count;
        breach.worst.keep_worse(worst);
    }

    pub(super) fn merge(&mut self, other: &Assessment) {
        self.judged += other.judged;
        self.unpromised += other.unpromised;
        self.vacuous += other.vacuous;
        self.undecided += other.undecided;
        self.histogram.iter_mut().zip(other.histogram).for_each(|(count, more)| *count += more);
        self.error_sum += other.error_sum;
        other.worst.iter().for_each(|worst| self.worst.get_or_insert(*worst).keep_worse(worst));
        other.broken.iter().for_each(|(&kind, breach)| self.add_breach(kind, breach.count, &breach.worst));
    }
}
