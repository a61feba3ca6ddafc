//! The inputs on and around the ties of a conversion, which sampling seldom meets.

use rug::Float;

use super::axis::with;
use super::generator::Generator;
use crate::format::{Case, Format, Random};
use crate::kernel::Kernel;

/// For a reference that converts its arguments: ties in every binade of the result, with even and odd neighbours.
pub fn cases(kernel: &Kernel, generator: &Generator, random: &mut Random) -> Vec<Case> {
    let out = kernel.output;
    if !kernel.reference.only_selects_or_rounds() || out == Format::F64 {
        return Vec::new();
    }
    let ties: Vec<Float> = values(out, random).into_iter().map(|bits| tie_above(out, bits)).collect();
    let mut cases = Vec::new();
    for (index, axis) in
        generator.axes.iter().enumerate().filter(|(_, axis)| axis.format != out && !axis.by_value)
    {
        let format = axis.format;
        for tie in ties.iter().flat_map(|tie| [tie.clone(), -tie.clone()]).map(|tie| format.round(&tie)) {
            // One stray bit, at any place, is what a first rounding or a short sticky bit loses.
            let stray = 1 << random.below(format.precision().min(53) as usize);
            let near = [0, 1, -1, stray, -stray].map(|steps| format.step(tie, steps));
            cases.extend(near.map(|bits| with(generator.typical(), index, bits)));
        }
    }
    cases
}

/// Positive values: all of a byte's, or else the ends of each binade and a pair within it.
fn values(format: Format, random: &mut Random) -> Vec<u64> {
    if format.bytes() == 1 {
        return (0..=format.max_finite()).collect();
    }
    let first_normal = if format.is_float() { 1 << (format.precision() - 1) } else { format.max_finite() };
    let short = (0..64)
        .map(|bits| 1u64 << bits)
        .take_while(|&first| first < first_normal)
        .map(|first| (first, first));
    let normal =
        (first_normal..format.max_finite()).step_by(first_normal as usize).map(|first| (first, first_normal));
    let of_binade = |(first, count): (u64, u64)| {
        let within = first + random.word() % count;
        [first - 1, first, within, within ^ 1, first + (count - 1)]
    };
    short.chain(normal).flat_map(of_binade).collect()
}

fn tie_above(format: Format, bits: u64) -> Float {
    let value = Float::with_val(128, format.to_float(bits));
    let binade = value.get_exp().map_or(i32::MIN, |exponent| exponent - 1);
    value + (Float::with_val(1, 0.5) << format.ulp_exponent(binade))
}
