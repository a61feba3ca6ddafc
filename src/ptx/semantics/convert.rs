//! `cvt` between all types.

use super::float::{canonical_nan, clamp, flush};
use super::soft::{self, Real, Target};
use crate::format::Format;
use crate::ptx::{Clamp, Conversion, Rounding};

pub fn convert(conversion: Conversion, a: u64, b: u64) -> u64 {
    let Conversion { from, to, .. } = conversion;
    if !to.packed {
        return element(conversion, a);
    }
    let (upper, lower) =
        if from.packed { (a >> from.format.width(), a & from.format.mask()) } else { (a, b) };
    element(conversion, upper) << to.format.width() | element(conversion, lower)
}

#[inline(always)]
pub fn whole(x: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => x.round_ties_even(),
        Rounding::NearestAway => x.round(),
        Rounding::TowardZero => x.trunc(),
        Rounding::Down => x.floor(),
        Rounding::Up => x.ceil(),
    }
}

fn element(conversion: Conversion, bits: u64) -> u64 {
    let (from, to, rounding) = (conversion.from.format, conversion.to.format, conversion.rounding);
    // `.ftz` concerns only f32 values, and the conversion to f16 ignores it.
    let bits = flush(from, bits, conversion.ftz && from == Format::F32 && to != Format::F16);
    let target = Target { format: to, rounding, flushes: conversion.ftz && to == Format::F32 };
    let result = match (from.is_float(), to.is_float()) {
        (false, false) if conversion.clamp == Clamp::Saturate => return to.saturate(from.to_integer(bits)),
        (false, false) => return from.to_integer(bits) as u64 & to.mask(),
        (true, false) if from.is_nan(bits) => {
            return if from == Format::F64 || to.width() == 64 { 1 << (to.width() - 1) } else { 0 };
        }
        (true, false) => return to.saturate(whole(from.to_f64(bits), rounding) as i128),
        (false, true) => Real::integer(from.to_integer(bits)).round(target),
        (true, true) if conversion.tf32 => to_tf32(conversion, bits),
        (true, true) if from.is_nan(bits) => nan(conversion, bits),
        (true, true) => {
            let limit = if conversion.finite { to.to_f64(to.max_finite()) } else { f64::INFINITY };
            let x = from.to_f64(bits).clamp(-limit, limit);
            if to == Format::E8m0 {
                return to_power_of_two(x.abs(), rounding);
            }
            soft::round(if conversion.integral { whole(x, rounding) } else { x }, target)
        }
    };
    clamp(to, result, conversion.clamp)
}

/// Conversions that involve f64 keep a NaN's sign and as much of its payload as fits.
fn nan(conversion: Conversion, bits: u64) -> u64 {
    let (from, to) = (conversion.from.format, conversion.to.format);
    match (from, to) {
        (_, Format::E8m0) => to.nan(),
        (Format::Bf16, Format::F32) if !conversion.ftz => bits << 16,
        (Format::F64, _) | (_, Format::F64) => {
            // Flushing is an addition of its own, which replaces the NaN.
            let bits = if conversion.ftz && from == Format::F32 { canonical_nan(from) } else { bits };
            let sign = if from.is_negative(bits) { to.sign_bit() } else { 0 };
            let payload = bits << (65 - from.precision()) >> (65 - to.precision());
            sign | to.nan() | payload
        }
        _ => canonical_nan(to),
    }
}

/// The e8m0 at or below `size`, or if rounding up, at or above it. It has no zero, and overflows to NaN.
fn to_power_of_two(size: f64, rounding: Rounding) -> u64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let exponent =
        ((size.to_bits() + if rounding == Rounding::Up { FRACTION } else { 0 }) >> 52) as i32 - 1023;
    ((exponent - Format::E8m0.min_exponent()).max(0) as u64).min(Format::E8m0.nan())
}

fn to_tf32(conversion: Conversion, bits: u64) -> u64 {
    const DROPPED: u64 = (1 << 13) - 1;
    let format = Format::F32;
    let increment = match conversion.rounding {
        Rounding::NearestAway if format.is_nan(bits) => 0,
        _ if format.is_nan(bits) => return canonical_nan(format) & !DROPPED,
        Rounding::NearestAway => DROPPED / 2 + 1,
        Rounding::NearestEven => DROPPED / 2 + (bits >> 13 & 1),
        _ => 0,
    };
    let rounded = (bits + increment) & !DROPPED;
    if conversion.finite && !format.is_finite(rounded) { rounded - (DROPPED + 1) } else { rounded }
}
