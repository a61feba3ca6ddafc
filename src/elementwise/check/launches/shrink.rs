//! Makes a launch that goes wrong as short and as simple as it can be.

use anyhow::Result;

use super::arrangement::{Arrangement, Flaw, LONGEST_WHOLE};
use super::prober::Prober;
use crate::elementwise::check::tried::Tried;
use crate::elementwise::generate::with;
use crate::elementwise::minimize::simpler;
use crate::judge::contract::Verdict;

/// Every length up to this is tried when a failing launch is shortened.
const SHORT: usize = 320;
/// How many of the other values are tried as the culprit's only neighbour.
const MAX_PAIRS: usize = 256;

impl Prober<'_> {
    /// Replaces `best` by the first of `arrangements` that breaks the contract in the same way.
    fn shrink(
        &mut self,
        best: &mut (Arrangement, Flaw),
        arrangements: impl IntoIterator<Item = Arrangement>,
    ) -> Result<bool> {
        for arrangement in arrangements {
            let flaws = self.flaws_in(&arrangement, best.1.way)?;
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
    pub(super) fn minimize(
        &mut self,
        mut best: (Arrangement, Flaw),
        tried: &Tried,
    ) -> Result<(Arrangement, Flaw)> {
        let step = self.subject.kernel.multiple_of();
        let (Arrangement { cases, len }, culprit) = (best.0.clone(), best.1.case);
        // With three values, an index that is off by a power of two still finds another one.
        let triples = cases.windows(3).take(8).map(<[_]>::to_vec);
        let others = cases.iter().take(if len > LONGEST_WHOLE { 0 } else { MAX_PAIRS });
        let pairs = others.flat_map(|&other| [vec![culprit, other], vec![other, culprit]]);
        let few = [vec![culprit]].into_iter().chain(pairs).chain(triples);
        self.shrink(&mut best, few.map(|cases| Arrangement { cases, len }))?;
        if len > LONGEST_WHOLE {
            return Ok(best);
        }

        let cases = best.0.cases.clone();
        let arrangement_of = |len: usize| Arrangement { cases: cases[..cases.len().min(len)].to_vec(), len };
        if !self.shrink(&mut best, (step..len.min(SHORT)).step_by(step).map(arrangement_of))? && len > SHORT {
            let still_fails = |units: u64| self.shrink(&mut best, [arrangement_of(units as usize * step)]);
            crate::format::bisect((len / step) as u64, (SHORT / step) as u64, still_fails)?;
        }

        for place in (0..best.0.cases.len()).take_while(|_| cases.len() <= 3) {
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
}
