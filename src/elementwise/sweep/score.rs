//! An error in ULP as an integer that both devices can add up and compare exactly.

use crate::elementwise::summary::{SUM_CAP_ULP, SUM_STEPS_PER_ULP};
use crate::judge::{HISTOGRAM_EDGES, power_of_two};

/// Adding this to an error leaves it in the low bits of an f64, in a summary's steps.
pub const SHIFTER: f64 = power_of_two(52) / SUM_STEPS_PER_ULP;

/// Scores under this count steps. Those above are a float with 22 bits of fraction.
pub const LINEAR: u32 = 1 << 31;
pub const LINEAR_ULP: f64 = LINEAR as f64 / SUM_STEPS_PER_ULP;

/// The score of a result that needs a closer look.
pub const PENDING: u32 = u32::MAX;

/// 2^32 over the golden ratio, which spreads neighbouring indices far apart.
pub const DIGEST_FACTOR: u32 = 0x9e37_79b1;

/// A score that grows with `ulp`.
#[inline(always)]
pub fn score(ulp: f64) -> u32 {
    if ulp < LINEAR_ULP {
        (ulp + SHIFTER).to_bits() as u32
    } else {
        LINEAR + ((ulp.to_bits() - LINEAR_ULP.to_bits()) >> 30).min(u64::from(LINEAR - 1)) as u32
    }
}

/// The error that has this score.
pub fn ulp(score: u32) -> f64 {
    match score.checked_sub(LINEAR) {
        None => f64::from(score) / SUM_STEPS_PER_ULP,
        Some(rest) => f64::from_bits(LINEAR_ULP.to_bits() + (u64::from(rest) << 30)),
    }
}

/// What an error adds to a summary's sum.
#[inline(always)]
pub fn steps(ulp: f64) -> u64 {
    (if ulp < SUM_CAP_ULP { ulp } else { SUM_CAP_ULP } + SHIFTER).to_bits() - SHIFTER.to_bits()
}

pub fn histogram_edges() -> [u32; HISTOGRAM_EDGES.len()] {
    HISTOGRAM_EDGES.map(score)
}

/// Packs a score with its input, so that the maximum is the worst, and the first among equals.
#[inline(always)]
pub fn record(score: u32, index: u32) -> u64 {
    u64::from(score) << 32 | u64::from(!index)
}

/// The score and the index in a [`record`].
pub fn unpack(record: u64) -> (u32, u32) {
    ((record >> 32) as u32, !(record as u32))
}

/// What an output adds to the digest. The weight is odd, so a change to any one output changes the sum.
#[inline(always)]
pub fn digest(index: u32, got: u32) -> u64 {
    let weight = index.wrapping_mul(2).wrapping_add(1).wrapping_mul(DIGEST_FACTOR);
    u64::from(got ^ weight) * u64::from(weight)
}
