//! Chooses the inputs at which a fit must be checked, so that no feature of the function can lie between them.

use itertools::Itertools;
use rayon::prelude::*;

use super::calm::is_calm;
use crate::format::{Format, Interval};
use crate::oracle::Reference;

/// Each kink or spike keeps a few runs open while halving closes in on it. More than this means a jump or an
/// oscillation every few thousand inputs, where polynomials are of no use.
const MAX_OPEN: usize = 1024;

pub struct Probes {
    /// In order. The function is calm from each to the next, but for `wild`.
    pub ranks: Vec<u64>,
    /// The runs on which nothing could be ruled out.
    pub wild: Vec<Interval>,
}

impl Probes {
    pub fn of(reference: &Reference, grid: Format, stretch: Interval) -> Probes {
        let x = |rank| grid.to_f64(grid.unrank(rank));
        let needs_halving = |run: &Interval| {
            run.last - run.first > 1 && !is_calm(reference.expression(), x(run.first), x(run.last))
        };
        let mut ranks = Vec::new();
        let mut open =
            Vec::from_iter(Some(stretch).filter(|run| x(run.first).is_finite() && needs_halving(run)));
        while (1..=MAX_OPEN).contains(&open.len()) {
            let middles = open.iter().map(|run| run.first.midpoint(run.last)).collect_vec();
            let halves = |(run, &middle): (&Interval, &u64)| {
                [Interval { last: middle, ..*run }, Interval { first: middle, ..*run }]
            };
            open = open.par_iter().zip(&middles).flat_map_iter(halves).filter(needs_halving).collect();
            ranks.extend(middles);
        }
        ranks.sort_unstable();
        Probes { ranks, wild: Interval::join(open) }
    }
}
