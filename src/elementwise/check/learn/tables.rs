//! Finds inputs that load each entry of a kernel's tables.
//!
//! Between two inputs that load different entries lie, most often, those that load the entries in between.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::generate::{Axis, Draw, Generator, with};
use crate::elementwise::trace::{Lanes, Lookup, TableLoads};
use crate::format::{Case, Random};
use crate::oracle::Argument;

/// A wrong entry may show only on part of its range, as a wrong slope does.
const CASES_PER_ENTRY: usize = 4;

/// A gap is given up when this many cuts in a row meet no new entry: the rest is padding, or out of reach.
const PATIENCE: u8 = 3;

/// The gaps that are cut in one round, those with the fewest entries first.
const GAPS_AT_ONCE: usize = 256;

/// For a function of several arguments, how many cases to search from.
const MAX_BASES: usize = 4;

#[derive(Clone)]
struct Point {
    case: Case,
    lookups: Vec<Lookup>,
}

/// Two cases that differ in one argument.
struct Gap {
    ends: [Point; 2],
    patience: u8,
}

struct Entry {
    bytes: u64,
    cases: Vec<Case>,
}

struct Search<'a> {
    loads: TableLoads<'a>,
    generator: &'a Generator,
    runs: &'a dyn Fn(&Case) -> bool,
    /// By address.
    entries: BTreeMap<u64, Entry>,
    stopped: Vec<Case>,
}

/// `sides` are next to the kernel's boundaries, and so at the ends of any range that a table serves.
pub fn cover(
    lanes: &Lanes,
    generator: &Generator,
    runs: &dyn Fn(&Case) -> bool,
    typical: &Case,
    [survey, sides]: [&[Case]; 2],
    random: &mut Random,
    budget: usize,
) -> Result<Vec<Case>> {
    let loads = TableLoads::new(lanes, typical)?;
    if loads.is_empty() {
        return Ok(Vec::new());
    }
    let mut search = Search { loads, generator, runs, entries: BTreeMap::new(), stopped: Vec::new() };
    let seeds = search.points([sides, survey].concat())?;
    let loading = seeds.iter().filter(|point| !point.lookups.is_empty());
    let bases =
        loading.unique_by(|point| point.lookups.iter().map(|lookup| lookup.instruction).collect_vec());
    let bases = bases
        .take(if generator.axes.len() == 1 { 1 } else { MAX_BASES })
        .map(|point| point.case)
        .collect_vec();
    let axes =
        generator.axes.iter().enumerate().filter(|(_, axis)| axis.argument != Argument::Degree).collect_vec();
    let mut grids = Vec::new();
    for base in &bases {
        let mut indices = base.map(|bits| vec![bits]);
        for &(index, axis) in &axes {
            let allowance = if axis.by_value { budget / 256 } else { budget };
            let drawn = (0..allowance / 64).map(|_| axis.value(Draw::random(random), None));
            let seen = seeds.iter().filter(|point| !point.lookups.is_empty()).take(allowance / 8);
            let values = seen.map(|point| point.case[index]).chain(drawn);
            indices[index] = search.along(base, index, values.collect(), random, allowance)?;
        }
        if indices.iter().filter(|values| values.len() > 1).count() > 1 {
            // Each of several arguments chooses an index of one table.
            let grid = indices.into_iter().multi_cartesian_product().take(budget / bases.len());
            grids.extend(grid.map(|bits| [bits[0], bits[1], bits[2]]));
        }
    }
    search.points(grids.into_iter().sorted_by_key(|case| lanes.launch_key(case)).collect())?;
    let cases = search.entries.into_values().flat_map(|entry| entry.cases);
    Ok(cases.chain(search.stopped).collect())
}

impl Search<'_> {
    fn points(&mut self, mut cases: Vec<Case>) -> Result<Vec<Point>> {
        cases.retain(|case| self.stopped.is_empty() && (self.runs)(case));
        let mut points = Vec::new();
        for (&case, lookups) in cases.iter().zip(self.loads.lookups(&cases)?) {
            let Some(lookups) = lookups else {
                self.stopped.push(case);
                continue;
            };
            lookups.iter().for_each(|lookup| self.note(lookup, case));
            points.push(Point { case, lookups });
        }
        Ok(points)
    }

    /// The last place of an entry's cases goes to the most ordinary, where no large term hides the entry's error.
    fn note(&mut self, lookup: &Lookup, case: Case) {
        let format = self.generator.axes[0].format;
        let oddness = |case: &Case| format.steps_between(format.magnitude(case[0]), format.nearest(1.0));
        let entry =
            self.entries.entry(lookup.address).or_insert(Entry { bytes: lookup.bytes, cases: Vec::new() });
        match entry.cases.get_mut(CASES_PER_ENTRY - 1) {
            Some(last) if oddness(&case) < oddness(last) => *last = case,
            Some(_) => {}
            None => entry.cases.push(case),
        }
    }

    /// Searches between `values` of one argument. Gives a value for each set of entries that it met.
    fn along(
        &mut self,
        base: &Case,
        index: usize,
        values: Vec<u64>,
        random: &mut Random,
        budget: usize,
    ) -> Result<Vec<u64>> {
        let axis = &self.generator.axes[index];
        let line = |values: Vec<u64>| {
            let finite = values.into_iter().filter(|&bits| axis.format.is_finite(bits));
            finite
                .sorted_by_key(|&bits| axis.format.rank(bits))
                .dedup()
                .map(|bits| with(*base, index, bits))
                .collect_vec()
        };
        let mut met = self.points(line(values))?;
        let mut gaps = met
            .iter()
            .cloned()
            .tuple_windows()
            .map(|(low, high)| Gap { ends: [low, high], patience: PATIENCE })
            .collect_vec();
        // A search that meets new entries pays its way.
        let known = self.entries.len();
        while !gaps.is_empty() && met.len() < budget / 4 + (8 * (self.entries.len() - known)).min(8 * budget)
        {
            gaps.sort_by_cached_key(|gap| std::cmp::Reverse(gap.span()));
            let open = std::iter::from_fn(|| gaps.pop())
                .filter(|gap| self.has_hole(gap))
                .take(GAPS_AT_ONCE)
                .collect_vec();
            let cuts = open.iter().flat_map(|gap| gap.cuts(index, axis, random)).collect();
            let inner = self.points(line(cuts))?;
            for Gap { ends: [low, high], patience } in open {
                let place = |end: &Point| {
                    inner.partition_point(|point| {
                        axis.format.rank(point.case[index]) < axis.format.rank(end.case[index])
                    })
                };
                let between = &inner[place(&low)..place(&high)];
                let is_first = |point: &Point| {
                    point.lookups.iter().any(|lookup| self.entries[&lookup.address].cases[0] == point.case)
                };
                let patience = if between.iter().any(is_first) { PATIENCE } else { patience - 1 };
                if patience > 0 && !between.is_empty() {
                    let points = [low].into_iter().chain(between.iter().cloned()).chain([high]);
                    gaps.extend(
                        points.tuple_windows().map(|(low, high)| Gap { ends: [low, high], patience }),
                    );
                }
            }
            met.extend(inner);
        }
        let addresses = |point: &&Point| point.lookups.iter().map(|lookup| lookup.address).collect_vec();
        Ok(met
            .iter()
            .filter(|point| !point.lookups.is_empty())
            .unique_by(addresses)
            .map(|point| point.case[index])
            .collect())
    }

    /// Whether nothing has loaded some byte between those that the ends of `gap` load.
    fn has_hole(&self, gap: &Gap) -> bool {
        gap.address_ranges().any(|(first, last)| {
            let mut covered = first;
            self.entries.range(first..=last).any(|(&address, entry)| {
                let is_past_hole = address > covered;
                covered = covered.max(address + entry.bytes);
                is_past_hole
            })
        })
    }
}

impl Gap {
    /// The addresses that each load has at the two ends, the lower first.
    fn address_ranges(&self) -> impl Iterator<Item = (u64, u64)> {
        let [low, high] = &self.ends;
        low.lookups.iter().dedup_by(|a, b| a.instruction == b.instruction).filter_map(|ours| {
            let theirs = high.lookups.iter().find(|theirs| theirs.instruction == ours.instruction)?;
            Some((ours.address.min(theirs.address), ours.address.max(theirs.address)))
        })
    }

    fn span(&self) -> u64 {
        self.address_ranges().map(|(first, last)| last - first).max().unwrap_or(0)
    }

    /// Values strictly inside. An index may follow the value or its logarithm, so some are spaced each way.
    fn cuts(&self, index: usize, axis: &Axis, random: &mut Random) -> Vec<u64> {
        let format = axis.format;
        let ends = self.ends.each_ref().map(|end| end.case[index]);
        let ([low, high], [first, last]) =
            (ends.map(|bits| format.to_f64(bits)), ends.map(|bits| format.rank(bits)));
        let shares = (0..3).map(|third| (f64::from(third) + 0.25 + random.below(512) as f64 / 1024.0) / 3.0);
        let by_value = shares.map(|share| format.nearest(low * (1.0 - share) + high * share));
        let cuts = by_value.chain([format.unrank(first.midpoint(last))]);
        cuts.filter(|&bits| first < format.rank(bits) && format.rank(bits) < last).collect()
    }
}
