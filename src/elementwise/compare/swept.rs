//! Compares on more inputs than MPFR could judge. A sweep of each kernel gives its errors, and the sweep's
//! screen says which of two results is the better. MPFR takes what the screen cannot, and checks it.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::changes::{Change, Changes, judge_all};
use super::comparison::Row;
use super::inputs::ORACLE_LIMIT;
use crate::elementwise::generate::{Axis, Generator, with};
use crate::elementwise::screen::Screen;
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::Tally;
use crate::elementwise::sweep::{self, Launcher, Space, Watch, launch_len};
use crate::format::{Case, Format, Interval};
use crate::judge::Enclosure;
use crate::kernel::Kernel;
use crate::store::cache::Cache;

/// The differences that MPFR judges where the screen cannot, shared out among the launches.
const ORACLE_BUDGET: u64 = 1 << 23;

/// The inputs, with the first argument varying within a launch, if they are too many for the oracle and few
/// enough for a sweep.
pub fn space(kernel: &Kernel, generator: &Generator) -> Option<Space> {
    let [first, others @ ..] = generator.axes.as_slice() else { return None };
    let is_whole = |axis: &Axis| axis.range == Interval::all(axis.format);
    let space = Space::new(kernel, first.range, |argument| argument > 0)?;
    let is_large = space.count(space.whole()) > ORACLE_LIMIT as u64;
    (is_large && !first.by_value && others.iter().all(is_whole)).then_some(space)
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
pub fn changes(pair: [&Subject; 2], space: &Space) -> Result<Changes> {
    let kernel = &pair[0].kernel;
    let size = pair.map(|subject| launch_len(&*subject.device, space));
    let blocks = space.blocks(space.whole(), size[0].max(size[1])).collect_vec();
    let screen =
        Screen::new(&kernel.reference, &kernel.inputs, kernel.output, &[space.range], &Cache::standard())?;
    let walk = Walk { pair, space, screen, oracle_calls: ORACLE_BUDGET.div_ceil(blocks.len() as u64) };
    let launchers = || pair.map(|subject| Launcher::new(&subject.kernel, &*subject.device, space));
    let changes =
        blocks.into_par_iter().map_init(launchers, |launchers, block| walk.launch(launchers, block));
    changes.try_reduce(Changes::default, |mut all, more| {
        all.merge(more);
        Ok(all)
    })
}

struct Walk<'a> {
    pair: [&'a Subject; 2],
    space: &'a Space,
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
    fn launch(&self, [first, second]: &mut [Launcher; 2], block: Interval) -> Result<Changes> {
        let (kernel, space) = (&self.pair[0].kernel, self.space);
        let (input, output) = (kernel.inputs[0], kernel.output);
        let failed = |side: usize| format!("{} could not run on every input", self.pair[side].kernel.name);
        let (from, to) =
            (first.run(block).with_context(|| failed(0))?, second.run(block).with_context(|| failed(1))?);
        let (base, all) = (space.case(block.first as u32), space.ranks(block, 0));
        let ranks = all.intersect(space.range).unwrap_or(all);
        let mut changes = Changes::default();
        if from == to {
            return Ok(changes);
        }
        // Outside a function's domain two kernels may each give a NaN of their own throughout.
        let is_uniform =
            |results: &[u8]| results[output.bytes()..] == results[..results.len() - output.bytes()];
        let (leading, ends) = ([from, to].map(|results| output.load(results, 0)), [ranks.first, ranks.last]);
        let is_one_binade = ends.map(|rank| input.binade(input.unrank(rank))).iter().all_equal();
        if is_one_binade
            && output.is_nan(leading[0])
            && output.same(leading[0], leading[1])
            && is_uniform(from)
            && is_uniform(to)
        {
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
        for rank in ranks.first..=ranks.last {
            let results = [from, to].map(|results| output.load(results, (rank - all.first) as usize));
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
    // Nothing is promised where the format has no value for the truth.
    if !format.has_nan() && truth.is_nan() {
        return Some(Change::Equal);
    }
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
