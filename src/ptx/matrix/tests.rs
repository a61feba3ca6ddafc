//! The dot product against a sample of an H100's results. Whole instructions are tested in `tests/ptx`.

use safetensors::SafeTensors;

use super::fragment::{Lanes, WARP};
use super::op::{Element, Product};
use super::product;
use crate::format::Format;

/// For each form, `.a` is [tile, m, k], `.b` is [tile, n, k], and `.c` and the result `.d` are [tile, m, n].
const SAMPLE: &[u8] = include_bytes!("../../../tests/fixtures/ptx/tensor_cores.safetensors");

/// The register that holds 8 rows from `first_row` on, where a thread's word starts at byte `start(place)`.
fn register(matrix: &[u8], row_bytes: usize, first_row: usize, start: impl Fn(usize) -> usize) -> Lanes {
    std::array::from_fn(|lane| {
        bytemuck::pod_read_unaligned(&matrix[(first_row + lane / 4) * row_bytes + start(lane % 4)..][..4])
    })
}

fn accumulator(matrix: &[u8], format: Format) -> Vec<[Lanes; 1]> {
    let (per_half, row_bytes) = (format.bytes() / 2, 8 * format.bytes());
    let start = |index: usize| move |place: usize| 4 * (per_half * place + index % per_half);
    (0..2 * per_half).map(|index| [register(matrix, row_bytes, index / per_half * 8, start(index))]).collect()
}

#[test]
fn products_match_the_recorded_sample() {
    use Format::*;
    let sample = SafeTensors::deserialize(SAMPLE).unwrap();
    // A warp's fp8 products are not here: they are several instructions.
    let forms = [
        ("mma_f16_f16", F16, F16),
        ("mma_f16_f32", F16, F32),
        ("mma_bf16_f32", Bf16, F32),
        ("mma_tf32_f32", F32, F32),
        ("wgmma_f16_f32", F16, F32),
        ("wgmma_bf16_f32", Bf16, F32),
        ("wgmma_tf32_f32", F32, F32),
        ("wgmma_e4m3_f32", E4m3, F32),
        ("wgmma_e5m2_f32", E5m2, F32),
    ];
    for (name, factor, sum) in forms {
        let tensors = ["a", "b", "c", "d"].map(|part| sample.tensor(&format!("{name}.{part}")).unwrap());
        let &[tiles, _, k] = tensors[0].shape() else { panic!("{name} has three dimensions") };
        let (element, row_bytes) = (Element::Float(factor), k * factor.bytes());
        let product = Product { a: element, b: element, accumulator: sum, saturates: false };
        for tile in 0..tiles {
            let [a, b, c, d] =
                tensors.each_ref().map(|all| all.data().chunks(all.data().len() / tiles).nth(tile).unwrap());
            let mut sums = accumulator(c, sum);
            for first in (0..row_bytes).step_by(32) {
                let patch = |matrix, half: usize, step: usize| -> [u32; WARP] {
                    register(matrix, row_bytes, 8 * half, |place| first + 16 * step + 4 * place)
                };
                let a = std::array::from_fn(|index| [patch(a, index % 2, index / 2)]);
                product::accumulate(product, &a, &[[patch(b, 0, 0), patch(b, 0, 1)]], &mut sums);
            }
            assert_eq!(sums, accumulator(d, sum), "{name}, tile {tile}");
        }
    }
}
