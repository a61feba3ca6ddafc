//! Faults that depend on the launch rather than on an input, and how far an accepted one may go.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::judge::Kind;

/// What one launch did wrong.
#[derive(Clone, Debug)]
pub struct LaunchFault {
    pub kind: Kind,
    pub length: u64,
    /// The elements left unwritten, the error in ULP of a result that moved, or the bytes past a buffer.
    pub size: f64,
    /// What sort of access it was, where that is known.
    pub what: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchLimit {
    pub kind: Kind,
    pub min_length: u64,
    /// Launches whose length is a multiple of this must be sound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spares_multiples_of: Option<u64>,
    pub max_size: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub what: Vec<String>,
}

impl LaunchLimit {
    /// The tightest limit on `faults`, of one kind. `block` is the length that fills whole blocks, and an error
    /// may grow by `headroom`, since it depends on the values.
    pub fn around(faults: &[&LaunchFault], block: u64, headroom: f64) -> Option<Self> {
        let kind = faults.first()?.kind;
        let most = faults.iter().map(|fault| fault.size).fold(0.0, f64::max);
        if kind == Kind::Position {
            let max_size = (headroom * most).min(f64::MAX).ceil();
            return Some(LaunchLimit {
                kind,
                min_length: 0,
                spares_multiples_of: None,
                max_size,
                what: Vec::new(),
            });
        }
        let widths = (1..=block.ilog2()).map(|power| 1 << power).chain([block]);
        Some(LaunchLimit {
            kind,
            // The lengths that are tried lie up to a factor of two apart.
            min_length: faults.iter().map(|fault| fault.length).min()? / 2,
            spares_multiples_of: { widths }
                .find(|&width| faults.iter().all(|fault| !fault.length.is_multiple_of(width))),
            max_size: most,
            what: faults.iter().filter_map(|fault| fault.what.clone()).sorted().dedup().collect(),
        })
    }

    pub fn covers(&self, fault: &LaunchFault) -> bool {
        fault.length >= self.min_length
            && self.spares_multiples_of.is_none_or(|width| !fault.length.is_multiple_of(width))
            && fault.size <= self.max_size
            && fault.what.as_ref().is_none_or(|what| self.what.is_empty() || self.what.contains(what))
    }
}
