//! Seeded random bits.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// The seed of snapshots, and of runs that name none.
pub const DEFAULT_SEED: u64 = 0;

/// A stream of random bits that is the same on every platform.
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// Each `purpose` gets its own stream, so that one stage of a run does not shift another's inputs.
    pub fn new(seed: u64, purpose: &str) -> Self {
        let mixed = purpose.bytes().fold(seed, |state, byte| state.rotate_left(8) ^ u64::from(byte));
        Random(Xoshiro256PlusPlus::seed_from_u64(mixed))
    }

    pub fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.fill_bytes(&mut bytes);
        bytes
    }
}
