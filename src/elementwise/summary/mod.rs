//! What every strategy yields. Summaries merge in any order to the same result.

mod heat_map;

pub use heat_map::HeatMap;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::elementwise::subject::{Gap, Sample, Subject, Trial};
use crate::format::{Case, Format, Interval};
use crate::judge::contract::Verdict;
use crate::judge::{HISTOGRAM_EDGES, Kind, histogram_bucket};
use crate::kernel::Kernel;
use crate::results::{Coverage, Example};

/// Errors are summed in these steps, as integers, so that the order of adding does not matter.
pub const SUM_STEPS_PER_ULP: f64 = 1048576.0;

/// An error counts as at most this towards the mean.
pub const SUM_CAP_ULP: f64 = 4294967296.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The inputs that were judged.
    pub inputs: u64,
    pub unjudged: u64,
    /// Those of `unjudged` that lie outside the domain, or under a known deviation.
    pub excused: u64,
    /// Whether an input inside the domain was judged.
    pub judged_a_promise: bool,
    pub histogram: [u64; HISTOGRAM_EDGES.len() + 1],
    pub error_sum: u128,
    /// The worst sample, class errors aside, in each [binade](Format::binade) of the first argument.
    pub binades: BTreeMap<i32, Sample>,
    pub heat_map: HeatMap,
    /// Every class error, whatever the contract forgives.
    pub class_errors: BTreeMap<Kind, Tally>,
    pub broken: BTreeMap<Kind, Tally>,
    /// The inputs that each known deviation covered, by its index in the contract.
    pub known: BTreeMap<usize, Tally>,
}

/// The inputs that share a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    /// The worst of them; where the fault has no size, the one nearest to zero.
    pub witness: Witness,
    /// The ranks that their first arguments span, in each binade.
    pub spans: BTreeMap<i32, Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub case: Case,
    pub sample: Option<Sample>,
    /// What went wrong with the launch, if there is no sample.
    pub message: Option<String>,
}

impl Witness {
    pub fn of(case: &Case, trial: &Trial) -> Self {
        let message = match trial {
            Err(Gap::Misbehaved(misbehaviour)) => Some(misbehaviour.message.clone()),
            _ => None,
        };
        Witness { case: *case, sample: trial.as_ref().ok().copied(), message }
    }

    pub fn example(&self, kernel: &Kernel) -> Example {
        match &self.sample {
            Some(sample) => sample.example(kernel),
            None => Example::new(&kernel.inputs, kernel.output, &self.case, None, None),
        }
    }

    fn order(&self, other: &Witness) -> Ordering {
        let size =
            |witness: &Witness| witness.sample.and_then(|sample| sample.measure.finite_ulp()).unwrap_or(0.0);
        size(self).total_cmp(&size(other)).then(other.case.cmp(&self.case))
    }
}

impl From<&Sample> for Witness {
    fn from(sample: &Sample) -> Self {
        Witness { case: sample.case, sample: Some(*sample), message: None }
    }
}

impl Tally {
    /// One input, whose first argument is of `format`.
    pub fn one(format: Format, witness: Witness) -> Self {
        let x = witness.case[0];
        Tally {
            count: 1,
            witness,
            spans: BTreeMap::from([(format.binade(x), Interval::point(format.rank(x)))]),
        }
    }

    pub fn merge(&mut self, other: Tally) {
        self.count += other.count;
        if other.witness.order(&self.witness).is_gt() {
            self.witness = other.witness;
        }
        for (binade, span) in other.spans {
            self.spans.entry(binade).and_modify(|own| *own = own.hull(span)).or_insert(span);
        }
    }

    /// Adds this tally to the one under `key`.
    pub fn add_to<K: Ord>(self, tallies: &mut BTreeMap<K, Tally>, key: K) {
        match tallies.get_mut(&key) {
            Some(tally) => tally.merge(self),
            None => drop(tallies.insert(key, self)),
        }
    }

    /// At most `most` intervals that hold every first argument, split where the gaps are widest.
    pub fn extent(&self, format: Format, most: usize) -> Vec<Interval> {
        let spans: Vec<(&i32, &Interval)> = self.spans.iter().collect();
        let gap = |pair: &[(&i32, &Interval)]| {
            let [(low_binade, low), (high_binade, high)] = pair else { unreachable!("windows of two") };
            let ends = [low.last, high.first].map(|rank| format.unrank(rank));
            match format.is_nan(ends[0]) != format.is_nan(ends[1]) {
                true => u64::MAX,
                false if *high_binade - *low_binade > 1 => high.first - low.last,
                false => 0,
            }
        };
        let mut cuts: Vec<(u64, usize)> =
            spans.windows(2).map(gap).zip(1..).filter(|(gap, _)| *gap > 0).collect();
        cuts.sort_unstable_by(|a, b| b.cmp(a));
        let mut cuts: Vec<usize> =
            cuts.into_iter().take(most - 1).map(|(_, at)| at).chain([0, spans.len()]).collect();
        cuts.sort_unstable();
        cuts.windows(2).map(|run| spans[run[0]].1.hull(*spans[run[1] - 1].1)).collect()
    }
}

/// Orders samples by error; among equals, the one with the lowest bits is the worse.
pub fn by_error(a: &Sample, b: &Sample) -> Ordering {
    a.measure.ulp.total_cmp(&b.measure.ulp).then(b.case.cmp(&a.case))
}

impl Summary {
    pub fn of(subject: &Subject, cases: &[Case], trials: &[Trial]) -> Self {
        let mut summary = Summary::default();
        cases.iter().zip(trials).for_each(|(case, trial)| summary.add(subject, case, trial));
        summary
    }

    pub fn add(&mut self, subject: &Subject, case: &Case, trial: &Trial) {
        let format = subject.kernel.inputs[0];
        self.count(format, trial);
        if let Ok(sample) = trial {
            let kernel = &subject.kernel;
            self.heat_map.add(&kernel.inputs, sample);
            self.judged_a_promise =
                self.judged_a_promise || kernel.contract.domain.contains(&kernel.args(case));
        }
        let verdict = subject.verdict(case, trial);
        self.excused += u64::from(trial.is_err() && verdict.broken().is_none());
        self.record(verdict, || Tally::one(format, Witness::of(case, trial)));
    }

    /// Files a tally under its verdict.
    pub fn record(&mut self, verdict: Verdict, tally: impl FnOnce() -> Tally) {
        match verdict {
            Verdict::Broken(kind) => tally().add_to(&mut self.broken, kind),
            Verdict::Known(index) => tally().add_to(&mut self.known, index),
            Verdict::Pass => {}
        }
    }

    /// The faults alone, for inputs that are counted elsewhere.
    pub fn uncounted(self) -> Summary {
        Summary { broken: self.broken, known: self.known, ..Summary::default() }
    }

    /// Adds a trial to the statistics, whatever was promised. The first argument is of `format`.
    pub fn count(&mut self, format: Format, trial: &Trial) {
        let Ok(sample) = trial else { return self.unjudged += 1 };
        self.inputs += 1;
        if let Some(kind) = sample.measure.class_error {
            return Tally::one(format, sample.into()).add_to(&mut self.class_errors, kind);
        }
        self.histogram[histogram_bucket(sample.measure.ulp)] += 1;
        self.error_sum +=
            u128::from((sample.measure.ulp.min(SUM_CAP_ULP) * SUM_STEPS_PER_ULP).round() as u64);
        self.offer_worst(format.binade(sample.case[0]), sample);
    }

    /// Keeps `sample` if it is the worst of its binade so far. It counts nothing.
    pub fn offer_worst(&mut self, binade: i32, sample: &Sample) {
        let worst = self.binades.entry(binade).or_insert(*sample);
        if by_error(sample, worst).is_gt() {
            *worst = *sample;
        }
    }

    pub fn merge(&mut self, other: Summary) {
        self.inputs += other.inputs;
        self.unjudged += other.unjudged;
        self.excused += other.excused;
        self.judged_a_promise |= other.judged_a_promise;
        self.error_sum += other.error_sum;
        self.histogram.iter_mut().zip(other.histogram).for_each(|(own, count)| *own += count);
        other.binades.iter().for_each(|(binade, sample)| self.offer_worst(*binade, sample));
        self.heat_map.merge(other.heat_map);
        other.class_errors.into_iter().for_each(|(kind, tally)| tally.add_to(&mut self.class_errors, kind));
        other.broken.into_iter().for_each(|(kind, tally)| tally.add_to(&mut self.broken, kind));
        other.known.into_iter().for_each(|(index, tally)| tally.add_to(&mut self.known, index));
    }

    pub fn coverage(&self, not_tried: Vec<String>) -> Coverage {
        let promised_unjudged = self.unjudged.saturating_sub(self.excused);
        Coverage { judged_a_promise: self.judged_a_promise, promised_unjudged, not_tried }
    }

    pub fn worst(&self) -> Option<&Sample> {
        self.binades.values().max_by(|a, b| by_error(a, b))
    }

    /// The worst of each binade within 16 of 1, and further out of eight stretches for each doubling of the
    /// distance, which is all that a plot can show.
    pub fn worst_by_stretch(&self, format: Format) -> Vec<&Sample> {
        let one = format.binade(format.nearest(1.0));
        let stretch = |binade: i32| {
            let distance = binade.max(-1 - binade) - one;
            let width = 1 << distance.unsigned_abs().max(8).ilog2().saturating_sub(3);
            (binade < 0, distance / width * width)
        };
        let stretches = self.binades.iter().chunk_by(|(binade, _)| stretch(**binade));
        let samples = stretches.into_iter().map(|(_, binades)| binades.map(|(_, sample)| sample));
        samples.filter_map(|samples| samples.max_by(|a, b| by_error(a, b))).collect()
    }

    pub fn max_ulp(&self) -> f64 {
        self.worst().map_or(0.0, |sample| sample.measure.ulp)
    }

    pub fn mean_ulp(&self) -> f64 {
        self.error_sum as f64 / SUM_STEPS_PER_ULP / self.measured().max(1) as f64
    }

    /// The inputs in the histogram and the mean.
    pub fn measured(&self) -> u64 {
        self.histogram.iter().sum()
    }

    pub fn class_error_count(&self) -> u64 {
        self.class_errors.values().map(|tally| tally.count).sum()
    }
}
