//! The inputs on which the model is compared with a GPU.

use itertools::iproduct;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use crate::format::Format;
use crate::ptx::hardware::Instruction;

const COUNT: usize = 1 << 17;

/// Inputs for [`Instruction::evaluate`]. A 16-bit instruction gets all that there are.
pub fn inputs(instruction: &Instruction, seed: u64) -> Vec<u64> {
    let mut random = SplitMix64::seed_from_u64(seed);
    let mut inputs = match instruction.width() {
        16 => return (0..1 << 16).collect(),
        64 => edges(Format::F64),
        _ if instruction.is_division() => division_edges(&mut random),
        _ => edges(Format::F32),
    };
    let width = if instruction.is_division() { 64 } else { instruction.width() };
    inputs.resize_with(COUNT, || random.next_u64() >> (64 - width));
    inputs
}

/// Values of either sign within two steps of each place where an instruction changes its method.
fn edges(format: Format) -> Vec<u64> {
    let binade = 1 << (format.precision() - 1);
    let infinity = format.max_finite() + 1;
    let subnormals_and_nans = [0, binade / 2, binade, infinity, infinity + binade / 2];
    let huge = [infinity - 2 * binade, infinity - binade];
    let ordinary = [1.0, 2.0, 3.0, 4.0, 126.0, 128.0, 150.0].map(|x| format.nearest(x));
    let centres = subnormals_and_nans.into_iter().chain(huge).chain(ordinary);
    iproduct!(centres, -2..=2, [0, format.sign_bit()])
        .map(|(centre, steps, sign)| (centre.wrapping_add_signed(steps) & format.mask()) ^ sign)
        .collect()
}

/// Every pair of edges, and quotients so near the ends of the normal range that rounding decides their class.
fn division_edges(random: &mut SplitMix64) -> Vec<u64> {
    let edges = edges(Format::F32);
    let mut pairs: Vec<(u64, u64)> = iproduct!(edges.clone(), edges).collect();
    for _ in 0..COUNT / 32 {
        let divisor = f32::from_bits(random.next_u32());
        for (quotient, steps) in iproduct!([f32::MIN_POSITIVE, f32::MAX], -2..=2) {
            let dividend = (quotient * divisor).to_bits().wrapping_add_signed(steps);
            pairs.push((dividend.into(), divisor.to_bits().into()));
        }
    }
    pairs.into_iter().map(|(dividend, divisor)| divisor << 32 | dividend).collect()
}
