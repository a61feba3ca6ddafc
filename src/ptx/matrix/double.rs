//! Products in f64, which are chains of ordinary fused multiply-adds in the order of k.

use multiversion::multiversion;

use super::fragment::WARP;
use crate::format::Format;
use crate::ptx::semantics::float;
use crate::ptx::{Accuracy, Clamp, FloatKind, FloatOp, Rounding};

pub type Doubles = [f64; WARP];

/// Adds `a * b` to `accumulator`, which has two registers for each 8 rows.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn accumulate(rounding: Rounding, a: &[Doubles], b: &[Doubles], accumulator: &mut [Doubles]) {
    let halves = accumulator.len() / 2;
    let (kind, ty, accuracy) = (FloatKind::Fma, Format::F64.into(), Accuracy::Rounded);
    let fma = FloatOp { kind, ty, rounding, accuracy, ftz: false, clamp: Clamp::None };
    for (register, sums) in accumulator.iter_mut().enumerate() {
        for k in 0..4 * b.len() {
            let (a, b) = (&a[k / 4 * halves + register / 2], &b[k / 4]);
            for (lane, sum) in sums.iter_mut().enumerate() {
                let (row, column) = (lane / 4, 2 * (lane % 4) + register % 2);
                let (a, b) = (a[4 * row + k % 4], b[4 * column + k % 4]);
                let nearest = a.mul_add(b, *sum);
                *sum = match rounding == Rounding::NearestEven && !nearest.is_nan() {
                    true => nearest,
                    false => f64::from_bits(float::arithmetic(fma, [a, b, *sum, 0.0].map(f64::to_bits))),
                };
            }
        }
    }
}
