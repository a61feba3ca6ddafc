//! The `f16` and `bf16` instructions: the `f32` operation on the widened input, truncated.

use half::f16;

use super::single::{ex2_approx_ftz_f32, tanh_approx_f32};

const NAN: u16 = 0x7fff;

#[inline]
fn through_f16(x: u16, operation: impl Fn(u32) -> u32) -> u16 {
    let result = f32::from_bits(operation(f16::from_bits(x).to_f32().to_bits()));
    if result.is_nan() {
        return NAN;
    }
    let nearest = f16::from_f32(result);
    let overflows = result >= 65536.0;
    let rounded_away = nearest.to_f32().abs() > result.abs();
    nearest.to_bits() - u16::from(rounded_away && !overflows)
}

#[inline]
fn through_bf16(x: u16, operation: impl Fn(u32) -> u32) -> u16 {
    (operation(u32::from(x) << 16) >> 16) as u16
}

#[inline]
pub fn ex2_approx_f16(x: u16) -> u16 {
    through_f16(x, ex2_approx_ftz_f32)
}

#[inline]
pub fn ex2_approx_ftz_bf16(x: u16) -> u16 {
    through_bf16(x, ex2_approx_ftz_f32)
}

#[inline]
pub fn tanh_approx_f16(x: u16) -> u16 {
    through_f16(x, tanh_approx_f32)
}

#[inline]
pub fn tanh_approx_bf16(x: u16) -> u16 {
    through_bf16(x, tanh_approx_f32)
}
