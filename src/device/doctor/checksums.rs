//! Checksums of the modelled GPU's results for all 2^32 inputs of an instruction, in slices of 2^23.
//!
//! A slice's checksum is the wrapping sum of `mix(input << 32 | output)`. For an `f64` instruction, input
//! and output are the upper words, and the input's lower word is zero.

use std::sync::LazyLock;

use itertools::Itertools;
use multiversion::multiversion;

use crate::ptx::hardware::Instruction;

pub const SLICES: usize = 512;
pub const SLICE_INPUTS: u32 = 1 << 23;
/// Few enough inputs to stay in the first-level cache.
const BATCH: usize = 1024;

pub struct Slice {
    pub instruction: &'static Instruction,
    pub first_input: u32,
    pub checksum: u64,
}

/// The recorded slices of each instruction that has any, in order of input.
pub fn by_instruction() -> impl Iterator<Item = &'static [Slice]> {
    static RECORDED: LazyLock<Option<Vec<Slice>>> =
        LazyLock::new(|| include_str!("approx_checksums.tsv").lines().skip(1).map(Slice::parse).collect());
    RECORDED.as_ref().expect("the bundled checksums are well formed").chunks(SLICES)
}

/// How many of an operand's bits lie below the word that checksums cover.
pub(super) fn lower_bits(instruction: &Instruction) -> u32 {
    instruction.width().saturating_sub(32)
}

impl Slice {
    fn parse(line: &str) -> Option<Self> {
        let (name, first_input, checksum) = line.split('\t').collect_tuple()?;
        Some(Slice {
            instruction: Instruction::named(name)?,
            first_input: u32::from_str_radix(first_input, 16).ok()?,
            checksum: u64::from_str_radix(checksum, 16).ok()?,
        })
    }

    /// Runs the model on each of the slice's inputs.
    pub fn matches_model(&self) -> bool {
        let batches = (0..SLICE_INPUTS).step_by(BATCH);
        let checksums = batches.map(|offset| batch_checksum(self.instruction, self.first_input + offset));
        checksums.fold(0, u64::wrapping_add) == self.checksum
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn batch_checksum(instruction: &Instruction, first_input: u32) -> u64 {
    let shift = lower_bits(instruction);
    let inputs: [u64; BATCH] = std::array::from_fn(|index| (u64::from(first_input) | index as u64) << shift);
    let mut checksum = 0u64;
    for (input, output) in inputs.iter().zip(instruction.evaluate(&inputs)) {
        checksum = checksum.wrapping_add(mix(input >> shift << 32 | output >> shift));
    }
    checksum
}

/// SplitMix64's finalizer.
#[inline(always)]
fn mix(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    value = (value ^ value >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ value >> 31
}
