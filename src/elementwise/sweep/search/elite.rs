//! Where a search has seen the worst results, and so where it looks next.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::format::{Case, Format, MAX_ARITY, Random};

/// The districts that are remembered.
const MAX_DISTRICTS: usize = 4096;

/// A district is an eighth of a binade of each argument.
const DISTRICT_BITS: u32 = 3;

/// The worst input of each district, by some measure. Districts keep one peak from crowding out all others.
#[derive(Default)]
pub struct Elite {
    districts: BTreeMap<Case, (f64, Case)>,
    /// Worst first.
    ranking: Vec<Case>,
}

/// A number from 0 to 1.
pub fn uniform(random: &mut Random) -> f64 {
    (random.word() >> 11) as f64 / (1u64 << 53) as f64
}

impl Elite {
    pub fn offer(&mut self, formats: &[Format], case: &Case, badness: f64) {
        let mut district = [0; MAX_ARITY];
        for ((part, bits), format) in district.iter_mut().zip(case).zip(formats) {
            *part = bits >> format.precision().saturating_sub(1 + DISTRICT_BITS);
        }
        let held = self.districts.entry(district).or_insert((badness, *case));
        if badness > held.0 {
            *held = (badness, *case);
        }
    }

    /// Ranks what was offered, and forgets the mildest.
    pub fn rank(&mut self) {
        let ranked =
            std::mem::take(&mut self.districts).into_iter().sorted_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let kept = ranked.take(MAX_DISTRICTS).collect_vec();
        self.ranking = kept.iter().map(|(_, (_, case))| *case).collect();
        self.districts = kept.into_iter().collect();
    }

    /// An input whose rank is even on a logarithmic scale: the top ten are as likely as the next ninety.
    pub fn pick(&self, random: &mut Random) -> Option<Case> {
        let rank = (self.ranking.len() as f64 + 1.0).powf(uniform(random)) as usize - 1;
        self.ranking.get(rank).copied()
    }
}
