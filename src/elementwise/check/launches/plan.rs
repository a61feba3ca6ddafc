//! Which launches a check tries.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::arrangement::{Arrangement, Flaw, LONGEST_WHOLE, Way};
use super::pools::pools;
use super::prober::Prober;
use crate::elementwise::check::tried::Tried;
use crate::format::{Case, Random};
use crate::judge::Kind;
use crate::judge::contract::{LaunchFault, Verdict};
use crate::kernel::{Contents, Item, Kernel, Scalar};
use crate::results::Finding;

/// Past what 16 bits can index.
const LONGEST: usize = 70_001;
/// How many of the check's inputs go through a path for unaligned buffers, which may have its own arithmetic.
const SHIFTED_CASES: usize = 4099;
/// A third of each of these lies past 2^24, which is where an f32 stops counting, past 2^30, where an offset
/// in bytes overflows, and past 2^31 and 2^32.
const HUGE: [usize; 4] = [3 << 23, 3 << 29, 3 << 30, 3 << 31];
/// Makes the last block and the last vector of a huge launch partly filled.
const TAIL: usize = 77;
/// A prime, so that no power of two is a multiple of it.
const HUGE_CASES: usize = 7;
/// An operator gets a long array only if its pace on short ones says that it takes less than this.
const LONG_TIME: Duration = Duration::from_secs(5);

/// What varying the launch showed.
#[derive(Default)]
pub struct Probed {
    pub findings: Vec<Finding>,
    /// The known deviations that occurred, by index.
    pub known: Vec<usize>,
    /// Every fault, whatever the contract forgives.
    pub faults: Vec<LaunchFault>,
    pub not_tried: Vec<String>,
}

struct Search<'a> {
    prober: Prober<'a>,
    first: BTreeMap<Kind, (Arrangement, Flaw)>,
    probed: Probed,
}

impl Search<'_> {
    fn run(&mut self, arrangement: &Arrangement, way: Way) -> Result<()> {
        let most = self.prober.subject.kernel.contract.max_length;
        if self.first.contains_key(&Kind::Timeout) || most.is_some_and(|most| arrangement.len as u64 > most) {
            return Ok(());
        }
        for flaw in self.prober.flaws_in(arrangement, way)? {
            self.probed.faults.push(flaw.fault.clone());
            match self.prober.verdict(&flaw) {
                Verdict::Broken(kind) => drop(self.first.entry(kind).or_insert((arrangement.clone(), flaw))),
                Verdict::Known(index) => self.probed.known.push(index),
                Verdict::Pass => {}
            }
        }
        Ok(())
    }

    fn run_ways(&mut self, arrangement: &Arrangement, is_wanted: impl Fn(Way) -> bool) -> Result<()> {
        let ways = self.prober.ways(arrangement.len);
        ways.into_iter().filter(|&way| is_wanted(way)).try_for_each(|way| self.run(arrangement, way))
    }

    fn vary_ways(&mut self, tried: &Tried, pool: &[Case], random: &mut Random) -> Result<()> {
        let kernel = &tried.subject.kernel;
        let (block, fit) = (kernel.whole_blocks(), |len: usize| len.next_multiple_of(kernel.multiple_of()));
        for len in [1, 2, 7, block + 1, 4 * block, 13 * block + 7].map(fit) {
            let cases = (0..len.min(61)).map(|_| pool[random.below(pool.len())]).collect();
            self.run_ways(&Arrangement { cases, len }, |way| way != Way::Plain)?;
        }
        let fits = |case: &Case| {
            tried.is_fit_to_repeat(case) && kernel.launch_key(case) == kernel.launch_key(&pool[0])
        };
        let all = tried.samples().map(|sample| sample.case).filter(fits).collect_vec();
        let cases = all.iter().copied().step_by(all.len().div_ceil(SHIFTED_CASES).max(1)).collect_vec();
        let many = Arrangement { len: fit(cases.len()), cases };
        self.run_ways(&many, |way| matches!(way, Way::Shifted { .. }) && many.len > 0)
    }

    /// Returns what could not be tried.
    fn go_long(&mut self, pool: &[Case]) -> Result<Option<String>> {
        let kernel = &self.prober.subject.kernel;
        let results: Vec<Option<u64>> =
            pool.iter().map(|case| self.prober.alone(Way::Sampled, case)).try_collect()?;
        let telling = pool
            .iter()
            .zip(results)
            .filter(|(case, result)| result.is_some_and(|result| !case.contains(&result)));
        let cases = telling
            .unique_by(|(_, result)| *result)
            .map(|(case, _)| *case)
            .chain(pool.iter().copied().cycle())
            .take(HUGE_CASES)
            .collect_vec();
        let step = if kernel.signature.is_by_rows() { kernel.whole_blocks() } else { kernel.multiple_of() };
        let with = |len: usize| Arrangement { cases: cases.clone(), len: len / step * step };
        let most = kernel.contract.max_length.map_or(usize::MAX, |most| most as usize);
        if most <= LONGEST_WHOLE {
            return self.run(&with(most.min(LONGEST << 4).max(step)), Way::Plain).map(|()| None);
        }
        match self.prober.ways(usize::MAX)[..] {
            [Way::Sampled] => {
                let countable = countable(kernel);
                let lengths = HUGE
                    .into_iter()
                    .map(|len| (len + TAIL).min(most))
                    .filter(|&len| len <= countable)
                    .dedup();
                lengths.map(with).try_for_each(|huge| self.run(&huge, Way::Sampled))?;
                Ok(None)
            }
            [Way::Long] => {
                let (long, start) = (with((LONGEST_WHOLE + LONGEST).min(most)), Instant::now());
                self.run(&with(LONGEST.max(step)), Way::Long)?;
                if start.elapsed() * (long.len / LONGEST) as u32 > LONG_TIME {
                    return Ok(Some("arrays of over 2^24 elements, which would take too long".into()));
                }
                self.run(&long, Way::Long).map(|()| None)
            }
            _ => Ok(Some("launches of over 2^24 elements".into())),
        }
    }
}

/// The most elements that the kernel's parameters promise that it can count.
fn countable(kernel: &Kernel) -> usize {
    fn limit(items: &[Item]) -> Option<usize> {
        let limits = items.iter().filter_map(|item| match item {
            Item::Scalar(format, Scalar::Length | Scalar::Vectors(_) | Scalar::Rows) if format.is_float() => {
                Some(1 << format.precision())
            }
            Item::Scalar(format, Scalar::Length | Scalar::Vectors(_) | Scalar::Rows) => {
                Some(usize::MAX >> (65 - format.width()))
            }
            Item::Struct(fields) => limit(fields),
            _ => None,
        });
        limits.min()
    }
    let signature = &kernel.signature;
    let arrays = signature.buffers.iter().filter_map(|contents| match contents {
        Contents::Constants(fields) => limit(fields),
        _ => None,
    });
    let is_gated = signature.buffers.iter().any(|contents| matches!(contents, Contents::Gated(_)));
    arrays.chain(limit(&signature.params)).min().unwrap_or(i32::MAX as usize) >> u32::from(is_gated)
}

pub fn probe(tried: &Tried, random: &mut Random, repeats: usize) -> Result<Probed> {
    let mut search =
        Search { prober: Prober::new(tried.subject), first: BTreeMap::new(), probed: Probed::default() };
    let pools = pools(tried, random)?;
    for arrangement in plain(&tried.subject.kernel, &pools, random, repeats) {
        search.run(&arrangement, Way::Plain)?;
    }
    // The other ways of launching would only show the same fault again, under another name.
    let is_usual_sound =
        search.probed.faults.iter().all(|fault| fault.kind == Kind::Position && fault.size == 0.0);
    let not_tried = match pools.first().filter(|_| is_usual_sound) {
        Some(pool) => search.vary_ways(tried, pool, random).and_then(|()| search.go_long(pool))?,
        None => Some("unaligned, repeated and huge launches, since the usual ones have faults".into()),
    };
    let Search { mut prober, first, mut probed } = search;
    probed.not_tried.extend(not_tried);
    for found in first.into_values() {
        let (arrangement, flaw) = prober.minimize(found, tried)?;
        probed.findings.push(prober.finding(&arrangement, flaw));
    }
    Ok(probed)
}

/// Launches of many lengths, the shortest first.
fn plain(kernel: &Kernel, pools: &[Vec<Case>], random: &mut Random, repeats: usize) -> Vec<Arrangement> {
    let block = kernel.whole_blocks();
    let powers = (5..=12).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    let odd = [block - 1, block + 1, 2 * block + 3, 5 * block + 6, 100, 1000, LONGEST];
    let short = (1..=18).flat_map(|len| std::iter::repeat_n(len, repeats));
    let lengths: Vec<usize> =
        short.chain(powers).chain(odd).map(|len| len.max(1).next_multiple_of(kernel.multiple_of())).collect();

    let mut arrangements = Vec::new();
    for pool in pools {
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
    arrangements
}
