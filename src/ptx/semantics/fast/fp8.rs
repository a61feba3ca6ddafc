//! Conversions to and from pairs of fp8 values.

use std::hint::select_unpredictable as choose;

use super::super::lanes::{Function, binary, unary};
use super::half::{from_f16, to_f16};
use crate::format::Format;
use crate::ptx::{Clamp, Conversion, Rounding};

const SIGN: u32 = 0x80;
const NAN: u32 = 0x7f;

pub fn function(conversion: Conversion) -> Option<Function> {
    let Conversion { from, to, finite, .. } = conversion;
    let plain = Conversion {
        rounding: Rounding::NearestEven,
        clamp: Clamp::None,
        finite,
        ..Conversion::plain(from, to)
    };
    if conversion != plain {
        return None;
    }
    Some(match (from.format, from.packed, to.format, finite) {
        (Format::F32, false, format, true) => {
            let narrow = narrowing(format);
            binary(move |upper, lower| narrow(upper) << 8 | narrow(lower))
        }
        (Format::F16, true, format, true) => {
            let narrow = narrowing(format);
            unary(move |pair: u32| narrow(from_f16(pair >> 16)) << 8 | narrow(from_f16(pair)))
        }
        (Format::E4m3, _, Format::F16, false) => {
            unary(|pair: u32| from_e4m3(pair >> 8) << 16 | from_e4m3(pair))
        }
        (Format::E5m2, _, Format::F16, false) => {
            unary(|pair: u32| from_e5m2(pair >> 8) << 16 | from_e5m2(pair))
        }
        _ => return None,
    })
}

/// Rounds to nearest even, stopping at the largest finite value.
fn narrowing(format: Format) -> impl Fn(f32) -> u32 + Send + Sync {
    let dropped = Format::F32.precision() - format.precision();
    let (largest, least_normal) =
        (format.to_f64(format.max_finite()) as f32, 2f32.powi(format.min_exponent()));
    // Adding this leaves a subnormal's significand in the lowest bits, rounded.
    let shifter = least_normal * (1 << dropped) as f32;
    let bias = (1u32 << (dropped - 1)).wrapping_sub(least_normal.to_bits() - (1 << 23) + 1);
    #[inline(always)]
    move |x| {
        let size = choose(x.abs() < largest, x.abs(), largest);
        let small = (size + shifter).to_bits().wrapping_sub(shifter.to_bits());
        let is_odd = size.to_bits().wrapping_shr(dropped) & 1;
        let normal = size.to_bits().wrapping_add(bias).wrapping_add(is_odd).wrapping_shr(dropped);
        choose(x.is_nan(), NAN, choose(size < least_normal, small, normal) | x.to_bits() >> 24 & SIGN)
    }
}

/// An e4m3's bits, moved into an f16's places, give a value that is 256 times too small.
#[inline(always)]
fn from_e4m3(bits: u32) -> u32 {
    let value = from_f16((bits & SIGN) << 8 | (bits & NAN) << 7) * 256.0;
    to_f16(choose(bits & NAN == NAN, f32::NAN, value))
}

/// An e5m2 is the upper half of an f16.
#[inline(always)]
fn from_e5m2(bits: u32) -> u32 {
    choose(bits & NAN > 0x7c, 0x7fff, (bits & 0xff) << 8)
}
