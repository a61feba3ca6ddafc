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
            let x = from.to_f64(bits);
            let rounded = soft::round(if conversion.integral { whole(x, rounding) } else { x }, target);
            let sign = if x.is_sign_negative() { to.sign_bit() } else { 0 };
            if conversion.finite { sign | to.magnitude(rounded).min(to.max_finite()) } else { rounded }
        }
    };
    clamp(to, result, conversion.clamp)
}

/// Conversions that involve f64 keep a NaN's sign and as much of its payload as fits.
fn nan(conversion: Conversion, bits: u64) -> u64 {
    let (from, to) = (conversion.from.format, conversion.to.format);
    match (from, to) {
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
