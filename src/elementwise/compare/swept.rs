//! Compares on more inputs than MPFR could judge. A sweep of each kernel gives its errors, and the sweep's
//! screen says which of two results is the better. MPFR takes what the screen cannot, and checks it.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::changes::{Change, Changes};
use super::inputs::ORACLE_LIMIT;
use super::{Row, judge_all};
use crate::elementwise::batch::Batch;
use crate::elementwise::generate::{Axis, Generator, with};
use crate::elementwise::screen::{Enclosure, Screen};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::Tally;
use crate::elementwise::sweep::{self, Watch};
use crate::format::{Case, Format, Interval};
use crate::oracle::Argument;
use crate::store::cache::Cache;

/// A launch of the executor stays in the core's cache. Other devices need more to be worth a round trip.
const EXECUTOR_LAUNCH: u64 = 1 << 14;
const OTHER_LAUNCH: u64 = 1 << 20;

/// The differences that MPFR judges where the screen cannot, shared out among the launches.
const ORACLE_BUDGET: u64 = 1 << 23;

/// The number of inputs, if they are too many for the oracle and few enough for a sweep.
pub fn count(generator: &Generator) -> Option<u64> {
    let [first, others @ ..] = generator.axes.as_slice() else { return None };
    let width: u32 = generator.axes.iter().map(|axis| axis.format.width()).sum();
    let is_whole =
        |axis: &Axis| axis.range == Interval::all(axis.format) && axis.argument != Argument::Degree;
    let is_sweepable = width <= 32 && !first.by_value && others.iter().all(is_whole);
    let count = is_sweepable.then(|| generator.axes.iter().map(|axis| axis.range.count() as u64).product());
    count.filter(|&count| count > ORACLE_LIMIT as u64)
}

pub fn row(subject: &Subject, range: Option<&String>) -> Result<Row> {
    let options = sweep::Options { range: range.cloned(), ..sweep::Options::default() };
    let outcome = sweep::sweep(subject, &options, &Watch::default())?;
    let fault = outcome.findings.iter().find(|finding| finding.kind.stops_a_launch());
    Ok(Row {
        name: outcome.name,
        device: subject.device.name(),
        max_abs: None,
        mean_abs: None,
        max_rel: None,
        mean_rel: None,
        max_ulp: outcome.max_ulp,
        mean_ulp: outcome.mean_ulp,
        worst: outcome.worst,
        class_errors: outcome.class_errors,
        unjudged: outcome.unjudged,
        fault: fault.map(|fault| format!("{}: {}", fault.kind, fault.message.as_deref().unwrap_or_default())),
    })
}

/// Runs both kernels on every input, and judges where their bits differ.
pub fn changes(pair: [&Subject; 2], generator: &Generator) -> Result<Changes> {
    let (kernel, range) = (&pair[0].kernel, generator.axes[0].range);
    let is_executor =
        pair.iter().all(|subject| subject.device.name() == "cpu" && subject.device.executor().is_some());
    let size = if is_executor { EXECUTOR_LAUNCH } else { OTHER_LAUNCH };
    let runs = (range.first..=range.last).step_by(size as usize);
    let runs = runs.map(|first| Interval { first, last: range.last.min(first + size - 1) });
    let mut bases = vec![Case::default()];
    for (index, axis) in generator.axes.iter().enumerate().skip(1) {
        let values = bases.into_iter().cartesian_product(0..=axis.format.mask());
        bases = values.map(|(base, bits)| with(base, index, bits)).collect();
    }
    let launches = bases.into_iter().cartesian_product(runs).collect_vec();
    let walk = Walk {
        pair,
        screen: Screen::new(&kernel.reference, &kernel.inputs, kernel.output, &[range], &Cache::standard())?,
        oracle_calls: ORACLE_BUDGET.div_ceil(launches.len() as u64),
    };
    launches.into_par_iter().map(|(base, ranks)| walk.launch(base, ranks)).try_reduce(
        Changes::default,
        |mut all, more| {
            all.merge(more);
            Ok(all)
        },
    )
}

struct Walk<'a> {
    pair: [&'a Subject; 2],
    screen: Screen,
    /// For each launch.
    oracle_calls: u64,
}

/// The inputs of one launch and one binade that changed alike.
struct Run {
    count: u64,
    ranks: Interval,
    /// The input whose results lie furthest apart, and those results.
    widest: (Case, [u64; 2]),
    steps_apart: u64,
}

impl Walk<'_> {
    /// Compares the cases whose first argument has these ranks, and whose others are those of `base`.
    fn launch(&self, base: Case, ranks: Interval) -> Result<Changes> {
        let kernel = &self.pair[0].kernel;
        let (input, output) = (kernel.inputs[0], kernel.output);
        let [from, to] = self.outputs(base, ranks)?;
        let mut changes = Changes::default();
        if from == to {
            return Ok(changes);
        }
        // Outside a function's domain two kernels may each give a NaN of their own throughout.
        let is_uniform =
            |results: &[u8]| results[output.bytes()..] == results[..results.len() - output.bytes()];
        let (leading, ends) =
            ([&from, &to].map(|results| output.load(results, 0)), [ranks.first, ranks.last]);
        let is_one_binade = ends.map(|rank| input.binade(input.unrank(rank))).iter().all_equal();
        if is_one_binade && output.same(leading[0], leading[1]) && is_uniform(&from) && is_uniform(&to) {
            let widest = (with(base, 0, input.unrank(ranks.first)), leading);
            self.confirm(
                Change::Equal,
                Run { count: ranks.count() as u64, ranks, widest, steps_apart: 0 },
                &mut changes,
            )?;
            return Ok(changes);
        }
        let (mut runs, mut binade, mut oracle_calls) = (Vec::<(Change, Run)>::new(), 0, self.oracle_calls);
        // Most launches lie within one piece of the screen, which saves looking it up for each input.
        let [first, last] = [ranks.first, ranks.last].map(|rank| self.screen.locate(rank));
        let piece =
            Some(&self.screen.curve[first]).filter(|piece| first == last && !piece.range.is_unknown());
        let enclose = |case: &Case| {
            piece.map_or_else(|| self.screen.enclose(case), |piece| piece.at(input.to_f64(case[0])))
        };
        for (index, rank) in (ranks.first..=ranks.last).enumerate() {
            let results = [output.load(&from, index), output.load(&to, index)];
            if results[0] == results[1] {
                continue;
            }
            let case = with(base, 0, input.unrank(rank));
            if std::mem::replace(&mut binade, input.binade(case[0])) != binade {
                runs.drain(..).try_for_each(|(change, run)| self.confirm(change, run, &mut changes))?;
            }
            let change = match screened(output, results, || enclose(&case)) {
                Some(change) => change,
                None if oracle_calls == 0 => Change::Unjudged,
                None => {
                    oracle_calls -= 1;
                    self.judge(&case, results).0
                }
            };
            let steps_apart = output.steps_between(results[0], results[1]);
            match runs.iter_mut().find(|(own, _)| *own == change) {
                Some((_, run)) => {
                    (run.count, run.ranks.last) = (run.count + 1, rank);
                    if steps_apart > run.steps_apart {
                        (run.widest, run.steps_apart) = ((case, results), steps_apart);
                    }
                }
                None => runs.push((
                    change,
                    Run { count: 1, ranks: Interval::point(rank), widest: (case, results), steps_apart },
                )),
            }
        }
        runs.into_iter().try_for_each(|(change, run)| self.confirm(change, run, &mut changes))?;
        Ok(changes)
    }

    /// Both kernels' results, packed. Each launch is padded to whole blocks with the last input.
    fn outputs(&self, base: Case, ranks: Interval) -> Result<[Vec<u8>; 2]> {
        let count = ranks.count() as usize;
        let run = |Subject { kernel, device }: &Subject| {
            let mut batch = Batch::new(kernel, count.next_multiple_of(kernel.whole_blocks()), &base);
            let format = kernel.inputs[0];
            batch.fill(0, |index| format.unrank(ranks.last.min(ranks.first + index as u64)));
            (1..kernel.inputs.len()).for_each(|argument| batch.fill(argument, |_| base[argument]));
            if let Err(error) = batch.launch.run_once(&**device) {
                bail!("{} could not run on every input: {error:#}", kernel.name);
            }
            Ok(batch.results()[..count * kernel.output.bytes()].to_vec())
        };
        Ok([run(self.pair[0])?, run(self.pair[1])?])
    }

    /// MPFR's word on two different results, and a tally of that one input.
    fn judge(&self, case: &Case, results: [u64; 2]) -> (Change, Tally) {
        let trials = judge_all(&self.pair, case, results.into_iter().map(Ok));
        let mut changes = Changes::default();
        changes.add(self.pair[0], case, [&trials[0], &trials[1]]);
        changes.0.pop_first().expect("different bits are a change")
    }

    /// Adds a run to `changes`, once MPFR has agreed about one of its inputs.
    fn confirm(&self, change: Change, run: Run, changes: &mut Changes) -> Result<()> {
        let (case, results) = run.widest;
        let (judged, mut tally) = self.judge(&case, results);
        ensure!(
            !matches!((change, judged), (Change::Better, Change::Worse) | (Change::Worse, Change::Better)),
            "the screen failed its check against MPFR at {}",
            self.pair[0].kernel.words_of(&case).join(" ")
        );
        tally.count = run.count;
        tally.spans.values_mut().for_each(|span| *span = run.ranks);
        tally.add_to(&mut changes.0, change);
        Ok(())
    }
}

/// How a result changed, if that is the same for every truth in the enclosure.
fn screened(format: Format, [from, to]: [u64; 2], truth: impl FnOnce() -> Enclosure) -> Option<Change> {
    if format.same(from, to) {
        return Some(Change::Equal);
    }
    let truth = truth();
    let better_if = |is_better| Some(if is_better { Change::Better } else { Change::Worse });
    let [old, new, largest] = [from, to, format.max_finite()].map(|bits| format.to_f64(bits));
    if old != new && [old, new, truth.low, truth.high].iter().all(|x| x.abs() <= largest) {
        let middle = old.midpoint(new);
        let is_above = truth.low > middle.next_up();
        return (is_above || truth.high < middle.next_down())
            .then_some(is_above == (new > old))
            .and_then(better_if);
    }
    if old == new && truth.is_point() && !truth.has_one_sign() {
        return Some(Change::Equal);
    }
    if truth.is_unknown() {
        return None;
    }
    // What is left has a class error, or two zeros. The rounded truth wins, and then a result of its class.
    let merit =
        |got: u64, want: u64| (format.same(got, want), format.is_finite(got) && format.is_finite(want));
    let [low, high] = [truth.low, truth.high].map(|end| format.nearest(end));
    let order = |want| merit(to, want).cmp(&merit(from, want));
    match order(low) {
        found if found != order(high) => None,
        found if found.is_ne() => better_if(found.is_gt()),
        _ if old == new && (low == high || !format.is_zero(low) && truth.has_one_sign()) => {
            Some(Change::Equal)
        }
        _ => None,
    }
}
