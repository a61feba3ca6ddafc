//! `sweep`: a check, then larger cases and longer climbs for as long as is allowed.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::check::{Options, check, drawn};
use super::climb::climb;
use super::tried::Tried;
use crate::format::Random;
use crate::store::cache::fingerprint;

/// The most bits of a size, and what a round with them may cost for each core.
const ROUNDS: [(u32, u64); 4] = [(8, 100_000_000), (13, 200_000_000), (17, 600_000_000), (20, 1_600_000_000)];
const CLIMB_COST: u64 = 200_000_000;

/// More cores make rounds longer, and with them the largest case, only up to this many.
const MAX_CORES: u64 = 8;

pub struct SweepOptions<'a> {
    pub seed: u64,
    /// `I/N`. Each shard draws other cases.
    pub shard: &'a str,
    pub time: Duration,
    /// Hears how much of the time has passed, and says whether to go on.
    pub goes_on: &'a (dyn Fn(Duration) -> bool + Sync),
}

pub fn sweep(tried: &mut Tried, options: &SweepOptions) -> Result<()> {
    let random = &mut Random::new(options.seed, &fingerprint(&[options.shard.as_bytes()]));
    // Every shard checks, so that each sees the known deviations' examples, but only the first with the same seed.
    let seed = if options.shard.starts_with("1/") { options.seed } else { random.word() };
    check(tried, Options { seed, is_quick: false })?;
    let (start, cores) = (Instant::now(), MAX_CORES.min(rayon::current_num_threads() as u64));
    for (bits, cost) in ROUNDS.into_iter().cycle() {
        if start.elapsed() >= options.time
            || tried.summary.is_stopped()
            || !(options.goes_on)(start.elapsed())
        {
            break;
        }
        tried.run_recipes(&drawn(&tried.generator, random, cost * cores, bits, None))?;
        climb(tried, random, CLIMB_COST, true)?;
    }
    Ok(())
}
