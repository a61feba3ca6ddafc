//! What a device brings back from screening some cells. Everything in it merges in any order.

use bytemuck::{Pod, Zeroable};

use super::opinion::Opinion;
use super::score::{self, record};
use crate::judge::HISTOGRAM_EDGES;
use crate::judge::Kind;
use crate::judge::contract::Verdict;

/// A cell's tallies are, in order: the two class errors, the broken kinds, and the known deviations.
pub const FIRST_BROKEN: usize = 2;
pub const FIRST_KNOWN: usize = FIRST_BROKEN + VALUE_KINDS.len();
pub const VALUE_KINDS: [Kind; 5] = [Kind::Nan, Kind::Overflow, Kind::ZeroSign, Kind::Flush, Kind::Ulp];

/// The doubts that are kept for a cell: a 32nd of a binade. A cell that has more is gone through again.
pub const MAX_DOUBTS: u64 = 1 << 18;

/// Sums over the inputs that the screen measured; the digest is over all.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    pub digest: u64,
    /// The sum of the errors is `steps[0] + (steps[1] << 32)`.
    pub steps: [u64; 2],
    /// How many errors are above each edge of the histogram.
    pub above: [u64; HISTOGRAM_EDGES.len()],
}

/// Inputs of one cell that have something in common.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Count {
    pub count: u64,
    /// The [`record`] of the worst.
    pub worst: u64,
    /// The least rank of the first argument, inverted so that zero is the start of both, and the greatest.
    pub inverted_first: u32,
    pub last: u32,
}

/// A result that the screen could not judge.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Doubt {
    pub index: u32,
    pub got: u32,
}

#[derive(Clone, Default)]
pub struct CellCounts {
    /// The [`record`] of the worst result, class errors aside.
    pub worst: u64,
    pub doubt_count: u64,
    /// All of them, unless they are over `room`.
    pub doubts: Vec<Doubt>,
    pub room: u64,
    /// The inputs that were not run.
    pub skipped: u64,
    pub tallies: Vec<Count>,
}

#[derive(Default)]
pub struct Counts {
    pub totals: Totals,
    pub cells: Vec<CellCounts>,
}

fn place_of(kind: Kind) -> usize {
    VALUE_KINDS.iter().position(|&own| own == kind).expect("a screen finds only wrong values")
}

/// The tallies that an opinion belongs in.
pub fn tallies_of(opinion: &Opinion) -> impl Iterator<Item = usize> {
    let by_verdict = match opinion.verdict {
        Verdict::Pass => None,
        Verdict::Broken(kind) => Some(FIRST_BROKEN + place_of(kind)),
        Verdict::Known(index) => Some(FIRST_KNOWN + index),
    };
    opinion.class_error.map(place_of).into_iter().chain(by_verdict)
}

impl Totals {
    pub fn add_steps(&mut self, steps: u128) {
        self.steps[0] += u64::from(steps as u32);
        self.steps[1] += (steps >> 32) as u64;
    }

    pub fn merge(&mut self, other: &Totals) {
        let sums: &mut [u64] = bytemuck::cast_slice_mut(std::slice::from_mut(self));
        for (sum, &part) in sums.iter_mut().zip(bytemuck::cast_slice::<_, u64>(std::slice::from_ref(other))) {
            *sum = sum.wrapping_add(part);
        }
    }
}

impl Count {
    fn merge(&mut self, other: &Count) {
        self.count += other.count;
        self.worst = self.worst.max(other.worst);
        self.inverted_first = self.inverted_first.max(other.inverted_first);
        self.last = self.last.max(other.last);
    }
}

impl CellCounts {
    pub fn new(tallies: usize) -> Self {
        CellCounts { tallies: vec![Count::default(); tallies], room: MAX_DOUBTS, ..CellCounts::default() }
    }

    /// Counts an opinion on the input at `index`, whose first argument has `rank`.
    pub fn tally(&mut self, opinion: &Opinion, index: u32, rank: u32) {
        for tally in tallies_of(opinion) {
            let worst = record(score::score(opinion.ulp), index);
            self.tallies[tally].merge(&Count { count: 1, worst, inverted_first: !rank, last: rank });
        }
    }

    /// Adds the error of one input, unless it is a class error.
    pub fn measure(&mut self, opinion: &Opinion, index: u32, totals: &mut Totals) {
        if opinion.class_error.is_none() {
            let score = score::score(opinion.ulp);
            self.worst = self.worst.max(record(score, index));
            totals.add_steps(score::steps(opinion.ulp).into());
            for (above, edge) in totals.above.iter_mut().zip(score::histogram_edges()) {
                *above += u64::from(score > edge);
            }
        }
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        self.doubt_count += 1;
        if self.doubt_count <= self.room {
            self.doubts.push(doubt);
        }
    }

    pub fn merge(&mut self, other: CellCounts) {
        self.worst = self.worst.max(other.worst);
        self.doubt_count += other.doubt_count;
        self.skipped += other.skipped;
        self.doubts.extend(other.doubts);
        if self.doubt_count > self.room {
            self.doubts = Vec::new();
        }
        self.tallies.iter_mut().zip(&other.tallies).for_each(|(own, other)| own.merge(other));
    }
}
