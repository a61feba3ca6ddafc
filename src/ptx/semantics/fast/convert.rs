//! The common conversions.

use std::hint::select_unpredictable as choose;

use super::super::lanes::{Function, binary, unary};
use super::float::{canonical, flush, or_nan};
use super::fp8;
use super::half::{from_bf16, from_f16, to_bf16, to_f16};
use crate::format::Format;
use crate::ptx::{Clamp, Conversion, Rounding};

/// A whole number as an integer, saturating. `as` would do, but does not vectorize.
#[inline(always)]
fn to_i32(whole: f32) -> i32 {
    let limit = -(i32::MIN as f32);
    let safe = choose(whole.abs() < limit, whole, 0.0);
    // SAFETY: `safe` is a number within the range of i32.
    let inside = unsafe { safe.to_int_unchecked() };
    choose(whole >= limit, i32::MAX, choose(whole <= -limit, i32::MIN, inside))
}

pub fn function(conversion: Conversion) -> Option<Function> {
    use Format::*;
    let Conversion { from, to, rounding, integral, ftz, clamp, finite, tf32 } = conversion;
    let is_fp8 = |format| matches!(format, E4m3 | E5m2);
    if is_fp8(from.format) || is_fp8(to.format) {
        return fp8::function(conversion);
    }
    if tf32 && (rounding, finite, ftz, clamp) == (Rounding::NearestAway, false, false, Clamp::None) {
        return Some(unary(|a: f32| a.to_bits().wrapping_add(choose(a.is_nan(), 0, 0x1000)) & !0x1fff));
    }
    if finite || tf32 || from.packed {
        return None;
    }
    if (from.format, to.format, clamp, integral) == (F32, F32, Clamp::Saturate, false) {
        let least = if ftz { f32::MIN_POSITIVE } else { f32::from_bits(1) };
        return Some(unary(move |a: f32| choose(a >= least, choose(a < 1.0, a, 1.0), 0.0)));
    }
    if clamp != Clamp::None {
        return None;
    }
    if integral {
        return match rounding {
            Rounding::NearestEven => to_whole(conversion, f32::round_ties_even, f64::round_ties_even),
            Rounding::TowardZero => to_whole(conversion, f32::trunc, f64::trunc),
            Rounding::Down => to_whole(conversion, f32::floor, f64::floor),
            Rounding::Up => to_whole(conversion, f32::ceil, f64::ceil),
            Rounding::NearestAway => None,
        };
    }
    if !from.format.is_float() && !to.format.is_float() {
        return Some(resize(from.format, to.format));
    }
    if rounding != Rounding::NearestEven {
        return None;
    }
    Some(match (from.format, to.format, ftz) {
        (I32, F32, _) => unary(|a: i32| a as f32),
        (I16, F32, _) => unary(|a: u32| f32::from(a as i16)),
        (I8, F32, _) => unary(|a: u32| f32::from(a as i8)),
        (I64, F32, _) => unary(|a: i64| a as f32),
        (I16, F16, _) if !to.packed => unary(|a: u32| to_f16((a as i16).into())),
        (U16 | U8, F16, _) if !to.packed => unary(|a: u32| to_f16(a as f32)),
        (U32 | U16 | U8, F32, _) => unary(|a: u32| a as f32),
        (I32, F64, _) => unary(|a: i32| f64::from(a)),
        (U32, F64, _) => unary(|a: u32| f64::from(a)),
        (I64, F64, _) => unary(|a: i64| a as f64),
        (F32, F64, false) => unary(|a: f32| f64::from(a)),
        (F64, F32, false) => unary(|a: f64| a as f32),
        (F32, F32, true) => unary(|a| canonical(flush::<true>(a))),
        (F16, F32, _) => unary(|a| canonical(from_f16(a))),
        (Bf16, F32, false) => unary(from_bf16),
        (F32, F16, false) if to.packed => binary(|upper, lower| to_f16(upper) << 16 | to_f16(lower)),
        (F32, Bf16, false) if to.packed => binary(|upper, lower| to_bf16(upper) << 16 | to_bf16(lower)),
        (F32, F16, false) => unary(to_f16),
        (F32, Bf16, false) => unary(to_bf16),
        _ => return None,
    })
}

fn to_whole(
    conversion: Conversion,
    single: impl Fn(f32) -> f32 + Send + Sync + 'static,
    double: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Option<Function> {
    let ftz = conversion.ftz;
    let single = move |a: f32| single(choose(ftz, flush::<true>(a), a));
    Some(match (conversion.from.format, conversion.to.format) {
        (Format::F32, Format::F32) => unary(move |a| canonical(single(a))),
        (Format::F32, Format::I32) => unary(move |a| to_i32(single(a))),
        (Format::F64, Format::F64) => unary(move |a: f64| or_nan(double(a), [a])),
        (Format::F64, Format::I32) => unary(move |a: f64| choose(a.is_nan(), i32::MIN, double(a) as i32)),
        _ => return None,
    })
}

fn resize(from: Format, to: Format) -> Function {
    let (sign, mask) = (from.sign_bit(), to.mask());
    let extend = move |a: u64| (a ^ sign).wrapping_sub(sign) & mask;
    match (from.width() == 64, to.width() == 64) {
        (true, true) => unary(|a: u64| a),
        (true, false) => unary(move |a: u64| (a & mask) as u32),
        (false, true) => unary(move |a: u32| extend(a.into())),
        (false, false) => unary(move |a: u32| extend(a.into()) as u32),
    }
}
