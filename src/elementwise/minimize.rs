//! Shrinks a failing input to the simplest that fails the same way, and finds how far the failure reaches.

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::generate::{Generator, with};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::{Tally, Witness};
use crate::format::{Case, Format, Interval, bisect};
use crate::judge::Kind;
use crate::judge::contract::Verdict;

/// More intervals than this say less than their hull.
pub const MAX_INTERVALS: usize = 4;

/// Each round tries every argument once. Arguments that depend on each other need a few.
pub const MAX_ROUNDS: usize = 4;

/// Candidates are tried simplest first, this many at a time.
const CANDIDATES_AT_ONCE: usize = 512;

/// Orders values by how hard they are to read: short decimals first, then round ones, then those
/// nearer to 1, then positive ones.
pub fn complexity(format: Format, bits: u64) -> impl Ord + use<> {
    let text = format.replay(bits);
    let unsigned = text.trim_start_matches('-');
    let (digits, exponent) = unsigned.split_once('e').unwrap_or((unsigned, ""));
    // 5000 is easier to read than 1e9 or 4437, but 90 is no easier than 89.
    let length = unsigned.len() + if exponent.is_empty() { 0 } else { 2 };
    let significant = digits.trim_matches(['0', '.']).len().max(2);
    let size = match format.is_float() {
        true if format.is_zero(bits) => 0,
        true => 1 + u128::from(format.magnitude(bits).abs_diff(format.nearest(1.0))),
        false => format.to_integer(bits).unsigned_abs(),
    };
    (length, significant, size, format.is_negative(bits))
}

/// Values that are simpler than `bits`, simplest first: small whole numbers, powers of ten, and its own
/// neighbours at each number of digits.
pub fn simpler(format: Format, bits: u64) -> Vec<u64> {
    let x = format.to_f64(bits).abs();
    let mut sizes: Vec<f64> = (0..100).map(f64::from).chain([0.5, f64::INFINITY, f64::NAN]).collect();
    let decimal = |digits: i64, exponent: i32| format!("{digits}e{exponent}").parse::<f64>().ok();
    sizes.extend(
        (-9..=9)
            .chain([-300, -100, -40, -30, -20, 10, 20, 30, 38, 100, 300])
            .filter_map(|power| decimal(1, power)),
    );
    for places in (0..17).take_while(|_| x.is_finite()) {
        let text = format!("{x:.places$e}").replace('.', "");
        let parts = text
            .split_once('e')
            .and_then(|(digits, power)| digits.parse::<i64>().ok().zip(power.parse::<i32>().ok()));
        let (digits, power) = parts.expect("Rust prints digits, `e` and a power");
        let reach = if places < 6 { 12 } else { 2 };
        sizes.extend(
            (digits - reach..=digits + reach).filter_map(|near| decimal(near.abs(), power - places as i32)),
        );
    }
    let values = sizes.into_iter().flat_map(|size| [size, -size]).map(|x| format.nearest(x));
    // The shortest payloads that a NaN can keep and still be the same kind of trouble.
    let payloads = (0..format.precision())
        .filter(|_| format.is_nan(bits))
        .flat_map(|low| [bits >> low << low, bits | ((1 << low) - 1)]);
    simplest_first(format, values.chain(payloads).chain([bits & !format.sign_bit()]), bits)
}

/// Those of `values` that are simpler than `limit`.
fn simplest_first(format: Format, values: impl IntoIterator<Item = u64>, limit: u64) -> Vec<u64> {
    let limit = complexity(format, limit);
    let ranked = values.into_iter().unique().map(|bits| (complexity(format, bits), bits));
    ranked.filter(|(rank, _)| *rank < limit).sorted().map(|(_, bits)| bits).collect()
}

/// The simplest input that `first_hit` picks, among those that can be reached from a tally's witnesses.
pub fn shrink(
    generator: &Generator,
    tally: &Tally,
    rounds: usize,
    first_hit: impl Fn(&[Case]) -> Result<Option<Witness>>,
) -> Result<Witness> {
    let format = generator.axes[0].format;
    let mut best = tally.witness.clone();
    // Another of the failing inputs may lie nearer to a simple one than the worst does.
    let ends = tally.spans.values().flat_map(|span| [span.first, span.last]).map(|rank| format.unrank(rank));
    let distance_from_one = |bits: &u64| format.magnitude(*bits).abs_diff(format.nearest(1.0));
    let mut others: Vec<u64> =
        ends.filter(|&end| end != best.case[0]).sorted_by_key(distance_from_one).take(2).collect();
    for _ in 0..rounds {
        let before = best.case;
        for (index, axis) in generator.axes.iter().enumerate().rev() {
            let own = best.case[index];
            let mut values = simpler(axis.format, own);
            if index == 0 && !others.is_empty() {
                values.extend(others.drain(..).flat_map(|other| simpler(format, other)));
                values = simplest_first(format, values, own);
            }
            let admitted = values.into_iter().filter(|&bits| axis.admits(bits));
            let cases: Vec<Case> = admitted.map(|bits| with(best.case, index, bits)).collect();
            best = first_hit(&cases)?.unwrap_or(best);
        }
        if best.case == before {
            break;
        }
    }
    Ok(best)
}

/// Minimizes failures of one kind.
pub struct Minimizer<'a> {
    pub subject: &'a Subject,
    pub generator: &'a Generator,
    pub kind: Kind,
    /// The ranks of the first argument to stay within.
    pub territory: Vec<Interval>,
}

impl<'a> Minimizer<'a> {
    pub fn new(subject: &'a Subject, generator: &'a Generator, kind: Kind) -> Self {
        Minimizer { subject, generator, kind, territory: vec![Interval::all(generator.axes[0].format)] }
    }

    fn first_failure(&self, cases: &[Case], is_wanted: impl Fn(&Witness) -> bool) -> Result<Option<Witness>> {
        let rank = |case: &Case| self.generator.axes[0].format.rank(case[0]);
        let inside =
            cases.iter().copied().filter(|case| self.territory.iter().any(|run| run.contains(rank(case))));
        for cases in inside.collect_vec().chunks(CANDIDATES_AT_ONCE) {
            let trials = self.subject.trials(cases)?;
            let fails =
                |(case, trial): &(&Case, &_)| self.subject.verdict(case, trial) == Verdict::Broken(self.kind);
            let mut failures =
                cases.iter().zip(&trials).filter(fails).map(|(case, trial)| Witness::of(case, trial));
            if let Some(witness) = failures.find(&is_wanted) {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }

    /// The simplest failing input that `is_wanted`, of those that can be reached from a tally's witnesses.
    pub fn smallest(&self, tally: &Tally, is_wanted: impl Fn(&Witness) -> bool) -> Result<Witness> {
        // Each failing launch of a kernel that hangs costs a tank of fuel.
        let rounds = if self.kind.is_of_a_value() { MAX_ROUNDS } else { 1 };
        shrink(self.generator, tally, rounds, |cases| self.first_failure(cases, &is_wanted))
    }

    /// The intervals of the first argument that hold the failures, each pushed out to where they stop.
    pub fn extent(&self, tally: &Tally, smallest: &Witness) -> Result<Vec<Interval>> {
        let axis = &self.generator.axes[0];
        let mut failures = Tally::one(axis.format, smallest.clone());
        failures.merge(tally.clone());
        let mut intervals = failures.extent(axis.format, MAX_INTERVALS);
        if self.kind.is_of_a_value() {
            for interval in &mut intervals {
                interval.first = self.reach(&tally.witness.case, interval.first, axis.range.first)?;
                interval.last = self.reach(&tally.witness.case, interval.last, axis.range.last)?;
            }
        }
        Ok(Interval::join(intervals))
    }

    /// The last failing rank on the way from `start` to `limit`, in doubling strides.
    fn reach(&self, base: &Case, start: u64, limit: u64) -> Result<u64> {
        let axis = &self.generator.axes[0];
        let fails = |rank: u64| -> Result<bool> {
            let bits = axis.format.unrank(rank);
            Ok(axis.admits(bits) && self.first_failure(&[with(*base, 0, bits)], |_| true)?.is_some())
        };
        let (mut inside, mut stride) = (start, 1u64);
        while inside != limit {
            let stride_now = stride.min(inside.abs_diff(limit));
            let next = if limit > inside { inside + stride_now } else { inside - stride_now };
            if !fails(next)? {
                return bisect(inside, next, fails);
            }
            (inside, stride) = (next, stride.saturating_mul(2));
        }
        Ok(limit)
    }
}
