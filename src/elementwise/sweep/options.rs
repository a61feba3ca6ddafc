//! What a caller asks of a sweep.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::shard::Shard;
use super::turn::Turn;
use crate::format::DEFAULT_SEED;
use crate::store::cache::Cache;

#[derive(Clone, Debug)]
pub struct Options {
    /// Chooses where the screen is checked, and what a search tries.
    pub seed: u64,
    /// `LO..HI`, which confines the first argument.
    pub range: Option<String>,
    pub shard: Shard,
    /// Whether the outcome carries what `merge` needs.
    pub is_mergeable: bool,
    /// Whether a quick `check` comes first, so that a sweep passes nothing that it would fail.
    pub checks_first: bool,
    /// How long a search runs.
    pub search_time: Duration,
    pub cache: Cache,
    /// What to wait for before running the kernel on its own device.
    pub turn: Turn,
}

impl Default for Options {
    fn default() -> Self {
        let search_time = Duration::from_secs(10);
        Options {
            seed: DEFAULT_SEED,
            range: None,
            shard: Shard::WHOLE,
            is_mergeable: false,
            checks_first: true,
            search_time,
            cache: Cache::standard(),
            turn: Turn::default(),
        }
    }
}

/// How a caller follows a sweep, and ends it early.
pub struct Watch<'a> {
    pub stop: &'a AtomicBool,
    /// Told how much is done, and of how much.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Default for Watch<'_> {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Watch { stop: &NEVER, progress: &|_, _| {} }
    }
}
