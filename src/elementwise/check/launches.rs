//! Varies a launch's length, and each value's position and neighbours. None of them may change a result.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tried::Tried;
use crate::device::RunError;
use crate::elementwise::conclude::replay;
use crate::elementwise::generate::with;
use crate::elementwise::minimize::simpler;
use crate::elementwise::subject::{Gap, Subject};
use crate::format::{Case, Random};
use crate::judge::Kind;
use crate::judge::contract::{LaunchFault, Verdict};
use crate::results::{Example, Finding};

/// Past what 16 bits can index.
const LONGEST: usize = 70_001;
const POOL: usize = 192;
const MAX_PLACES: usize = 16;
/// Every length up to this is tried when a failing launch is shortened.
const SHORT: usize = 320;

/// One launch: `cases`, repeated until there are `len`.
#[derive(Clone)]
pub struct Arrangement {
    pub cases: Vec<Case>,
    pub len: usize,
}

/// What an arrangement did wrong.
#[derive(Clone)]
pub struct Flaw {
    pub fault: LaunchFault,
    pub case: Case,
    pub got: Option<u64>,
    pub message: String,
}

/// Runs arrangements, and compares each result with what its case gives alone.
pub struct Prober<'a> {
    subject: &'a Subject,
    alone: FxHashMap<Case, Option<u64>>,
}

impl<'a> Prober<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        Prober { subject, alone: FxHashMap::default() }
    }

    fn alone(&mut self, case: &Case) -> Result<Option<u64>> {
        if !self.alone.contains_key(case) {
            self.alone.insert(*case, self.subject.outputs(&[*case])?.remove(0).ok());
        }
        Ok(self.alone[case])
    }

    /// The worst flaw of each kind.
    pub fn flaws(&mut self, arrangement: &Arrangement) -> Result<Vec<Flaw>> {
        let (format, len) = (self.subject.kernel.output, arrangement.len);
        let fault = |kind, size| LaunchFault { kind, length: len as u64, size, what: None };
        let outputs = match self.subject.launch(&arrangement.cases, len) {
            Ok(outputs) => outputs,
            Err(RunError::Misbehaved(stop)) => {
                let fault = LaunchFault { what: stop.what, ..fault(stop.kind, stop.size) };
                return Ok(vec![Flaw {
                    fault,
                    case: arrangement.cases[0],
                    got: None,
                    message: stop.message,
                }]);
            }
            Err(RunError::DeviceLost | RunError::Refused(_)) => return Ok(Vec::new()),
            Err(RunError::Failed(error)) => return Err(error),
        };
        let alone: Vec<Option<u64>> =
            arrangement.cases.iter().take(len).map(|case| self.alone(case)).try_collect()?;
        let (mut unwritten, mut moved): (Option<Flaw>, Option<Flaw>) = (None, None);
        let mut weighed = FxHashSet::default();
        for (index, (output, (&case, alone))) in
            outputs.into_iter().zip(arrangement.cases.iter().zip(alone).cycle()).enumerate()
        {
            match (output, alone) {
                (Err(Gap::Misbehaved(gap)), _) => {
                    let first = || Flaw {
                        fault: fault(gap.kind, 0.0),
                        case,
                        got: None,
                        message: gap.message.clone(),
                    };
                    unwritten.get_or_insert_with(first).fault.size += 1.0;
                }
                (Ok(got), Some(alone)) if !format.same(got, alone) && weighed.insert((case, got)) => {
                    let size = self.excess(&case, got);
                    if moved.as_ref().is_none_or(|worst| size > worst.fault.size) {
                        let [here, there] = [got, alone].map(|bits| format.decimal(bits));
                        let apart = format.steps_between(got, alone);
                        let message = format!(
                            "element {index} of {len} is {here}, but the same input alone gives {there}, {apart} float(s) away"
                        );
                        moved =
                            Some(Flaw { fault: fault(Kind::Position, size), case, got: Some(got), message });
                    }
                }
                _ => {}
            }
        }
        Ok(unwritten.into_iter().chain(moved).collect())
    }

    /// The error in ULP of a result that the contract would not allow even if it stood still; otherwise zero.
    fn excess(&self, case: &Case, got: u64) -> f64 {
        let broken = self.subject.judge(case, got).ok().filter(|sample| sample.verdict.broken().is_some());
        broken.map_or(0.0, |sample| sample.measure.finite_ulp().unwrap_or(f64::MAX))
    }

    pub fn verdict(&self, flaw: &Flaw) -> Verdict {
        let kernel = &self.subject.kernel;
        kernel.contract.admit_launch(&flaw.fault, &kernel.args(&flaw.case))
    }

    /// Replaces `best` by the first of `arrangements` that breaks the contract in the same way.
    fn shrink(
        &mut self,
        best: &mut (Arrangement, Flaw),
        arrangements: impl IntoIterator<Item = Arrangement>,
    ) -> Result<bool> {
        for arrangement in arrangements {
            let flaws = self.flaws(&arrangement)?;
            if let Some(flaw) =
                flaws.into_iter().find(|flaw| self.verdict(flaw) == Verdict::Broken(best.1.fault.kind))
            {
                *best = (arrangement, flaw);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The fewest and simplest values, at the shortest length.
    fn minimize(&mut self, mut best: (Arrangement, Flaw), tried: &Tried) -> Result<(Arrangement, Flaw)> {
        let step = self.subject.kernel.multiple_of();
        let (Arrangement { cases, len }, culprit) = (best.0.clone(), best.1.case);
        let pairs = cases.iter().flat_map(|&other| [vec![culprit, other], vec![other, culprit]]);
        self.shrink(
            &mut best,
            [vec![culprit]]
                .into_iter()
                .chain(pairs)
                .map(|cases| Arrangement { cases, len: len.min(LONGEST) }),
        )?;

        let cases = best.0.cases.clone();
        let arrangement_of = |len: usize| Arrangement { cases: cases[..cases.len().min(len)].to_vec(), len };
        if !self.shrink(&mut best, (step..len.min(SHORT)).step_by(step).map(arrangement_of))? && len > SHORT {
            let still_fails = |units: u64| self.shrink(&mut best, [arrangement_of(units as usize * step)]);
            crate::format::bisect((len / step) as u64, (SHORT / step) as u64, still_fails)?;
        }

        for place in (0..best.0.cases.len()).take_while(|_| cases.len() <= 2) {
            for (index, axis) in tried.generator.axes.iter().enumerate().filter(|(_, axis)| !axis.by_value) {
                let Arrangement { cases, len } = best.0.clone();
                let values =
                    simpler(axis.format, cases[place][index]).into_iter().filter(|&bits| axis.admits(bits));
                let arrangement_of = |bits| {
                    let mut cases = cases.clone();
                    cases[place] = with(cases[place], index, bits);
                    Arrangement { cases, len }
                };
                self.shrink(&mut best, values.take(if len > SHORT { 8 } else { 256 }).map(arrangement_of))?;
            }
        }
        Ok(best)
    }

    pub fn finding(&self, arrangement: &Arrangement, flaw: Flaw) -> Finding {
        let kernel = &self.subject.kernel;
        let want = self.subject.truth(&flaw.case).ok().map(|truth| truth.want);
        let smallest = match flaw.got.map(|got| self.subject.judge(&flaw.case, got)) {
            Some(Ok(sample)) => sample.example(kernel),
            _ => Example::new(&kernel.inputs, kernel.output, &flaw.case, flaw.got, want),
        };
        let replay = replay(kernel, &arrangement.cases, Some(arrangement.len));
        Finding {
            smallest,
            count: 1,
            length: Some(arrangement.len),
            replay,
            ..Finding::general(flaw.fault.kind, flaw.message)
        }
    }
}

/// What varying the arrangement showed.
#[derive(Default)]
pub struct Probed {
    pub findings: Vec<Finding>,
    /// The known deviations that occurred, by index.
    pub known: Vec<usize>,
    /// Every fault, whatever the contract forgives.
    pub faults: Vec<LaunchFault>,
}

pub fn probe(tried: &Tried, random: &mut Random, repeats: usize) -> Result<Probed> {
    let mut prober = Prober::new(tried.subject);
    let mut probed = Probed::default();
    let mut first: BTreeMap<Kind, (Arrangement, Flaw)> = BTreeMap::new();
    for arrangement in arrangements(tried, random, repeats)? {
        for flaw in prober.flaws(&arrangement)? {
            probed.faults.push(flaw.fault.clone());
            match prober.verdict(&flaw) {
                Verdict::Broken(kind) => drop(first.entry(kind).or_insert((arrangement.clone(), flaw))),
                Verdict::Known(index) => probed.known.push(index),
                Verdict::Pass => {}
            }
        }
        if first.contains_key(&Kind::Timeout) {
            break;
        }
    }
    for found in first.into_values() {
        let (arrangement, flaw) = prober.minimize(found, tried)?;
        probed.findings.push(prober.finding(&arrangement, flaw));
    }
    Ok(probed)
}

fn arrangements(tried: &Tried, random: &mut Random, repeats: usize) -> Result<Vec<Arrangement>> {
    let kernel = &tried.subject.kernel;
    let block = kernel.whole_blocks();
    let powers = (5..=12).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    let odd = [block - 1, block + 1, 2 * block + 3, 5 * block + 6, 100, 1000, LONGEST];
    let short = (1..=18).flat_map(|len| std::iter::repeat_n(len, repeats));
    let lengths: Vec<usize> =
        short.chain(powers).chain(odd).map(|len| len.max(1).next_multiple_of(kernel.multiple_of())).collect();

    let mut arrangements = Vec::new();
    for pool in pools(tried, random)? {
        for &len in &lengths {
            // A prime count of values puts each at every place in a vector, a warp and a block.
            let cases = (0..len.min(251)).map(|_| pool[random.below(pool.len())]).collect();
            arrangements.push(Arrangement { cases, len });
        }
        // Neighbours that all take one path can let a warp take a shortcut.
        let runs = pool.iter().tuple_windows().take(8 * repeats);
        arrangements.extend(runs.map(|(&odd_one, &rest)| Arrangement {
            cases: [vec![rest; 37], vec![odd_one]].concat(),
            len: block,
        }));
    }
    arrangements.sort_by_key(|arrangement| arrangement.len);
    Ok(arrangements)
}

/// Varied cases that have results, in groups that can share a launch.
fn pools(tried: &Tried, random: &mut Random) -> Result<Vec<Vec<Case>>> {
    let (subject, kernel) = (tried.subject, &tried.subject.kernel);

    let (cases, results): (Vec<Case>, Vec<u64>) = tried
        .samples()
        .filter(|sample| tried.is_fit_to_repeat(&sample.case))
        .map(|sample| (sample.case, sample.got))
        .unzip();
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let order: Vec<usize> = (0..cases.len()).sorted_by_cached_key(|_| random.word()).collect();
    let suspects = suspects(subject, order.iter().map(|&index| (cases[index], results[index])).collect())?;

    let keys = [tried.generator.typical(), *suspects.first().unwrap_or(&cases[order[0]])]
        .map(|case| kernel.launch_key(&case));
    let has_result =
        |case: &Case| tried.is_fit_to_repeat(case) && tried.trial(case).is_some_and(Result::is_ok);
    let specials = tried
        .generator
        .specials()
        .into_iter()
        .filter(has_result)
        .sorted_by_cached_key(|_| random.word())
        .collect_vec();
    let drawn = tried.generator.random(random, POOL).into_iter().filter(has_result).collect_vec();
    let pool = |key: Case| {
        let fits = |case: &Case| kernel.launch_key(case) == key;
        let specials = specials.iter().copied().filter(fits).take(POOL / 4);
        let rest = drawn.iter().copied().chain(order.iter().map(|&index| cases[index]));
        suspects.iter().copied().chain(specials).chain(rest).filter(fits).take(POOL).collect_vec()
    };
    Ok(keys.into_iter().unique().map(pool).filter(|pool| !pool.is_empty()).collect())
}

/// The cases whose result changes when they run again among strangers, at each place that a thread has.
/// This costs no oracle, so every input of the check takes part.
fn suspects(subject: &Subject, mut shuffled: Vec<(Case, u64)>) -> Result<Vec<Case>> {
    let kernel = &subject.kernel;
    let block = kernel.signature.threads();
    let places = kernel.signature.per_block.div_ceil(block).min(MAX_PLACES);
    let mut suspects = Vec::new();
    for _ in 0..places {
        let again = subject.outputs(&shuffled.iter().map(|(case, _)| *case).collect_vec())?;
        let changed = shuffled
            .iter()
            .zip(again)
            .filter(|((_, was), got)| got.as_ref().is_ok_and(|&got| !kernel.output.same(got, *was)));
        suspects.extend(changed.map(|((case, _), _)| *case).take(POOL / 4 - suspects.len()));
        // A thread's elements lie side by side or a block apart, and this moves on by one of either.
        let shift = (block + 1) % shuffled.len();
        shuffled.rotate_right(shift);
    }
    Ok(suspects)
}
