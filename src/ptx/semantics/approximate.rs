//! Connects the approximate instructions to the hardware model.

use std::ops::Range;

use super::lanes::{Function, LaneFunction, Line, Source, Sources, one_by_one, unary};
use crate::format::Format;
use crate::ptx::hardware::{self, lanes};
use crate::ptx::{Accuracy, FloatKind, FloatOp};

struct Unary(fn(u32) -> u32, fn(&[u32], &mut [u32]));

struct Division(fn(u32, u32) -> u32, fn(&[u32], &[u32], &mut [u32]));

/// A source's lanes, spelled out in `repeated` if it is uniform.
fn words<'a>(source: Source<'a>, lanes: &Range<usize>, repeated: &'a mut Vec<u32>) -> &'a [u32] {
    match source {
        Source::Column(lines) => &bytemuck::cast_slice(lines)[lanes.clone()],
        Source::Uniform(bits) => {
            *repeated = vec![bits as u32; lanes.len()];
            repeated
        }
    }
}

impl LaneFunction for Unary {
    fn scalar(&self, &[a, ..]: &[u64; 4]) -> u64 {
        self.0(a as u32).into()
    }

    fn columns(&self, sources: &Sources, result: &mut [Line], lanes: Range<usize>) -> bool {
        self.1(words(sources[0], &lanes, &mut Vec::new()), &mut bytemuck::cast_slice_mut(result)[lanes]);
        true
    }
}

impl LaneFunction for Division {
    fn scalar(&self, &[a, b, ..]: &[u64; 4]) -> u64 {
        self.0(a as u32, b as u32).into()
    }

    fn columns(&self, sources: &Sources, result: &mut [Line], lanes: Range<usize>) -> bool {
        let mut repeated = (Vec::new(), Vec::new());
        let (a, b) = (words(sources[0], &lanes, &mut repeated.0), words(sources[1], &lanes, &mut repeated.1));
        self.1(a, b, &mut bytemuck::cast_slice_mut(result)[lanes]);
        true
    }
}

pub fn applies(op: FloatOp) -> bool {
    matches!(op.accuracy, Accuracy::Approximate | Accuracy::FullRange)
}

pub fn function(op: FloatOp) -> Option<Function> {
    use FloatKind::*;
    use Format::*;
    macro_rules! single {
        ($shape:ident, $plain:ident, $flushing:ident) => {
            match op.ftz {
                false => Box::new($shape(hardware::$plain, lanes::$plain)),
                true => Box::new($shape(hardware::$flushing, lanes::$flushing)),
            }
        };
    }

    let half = |function: fn(u16) -> u16| {
        one_by_one(move |[a, ..]| {
            let upper = if op.ty.packed { function((a >> 16) as u16) } else { 0 };
            u64::from(upper) << 16 | u64::from(function(a as u16))
        })
    };
    Some(match (op.kind, op.ty.format, op.ftz) {
        (Ex2, F32, _) => single!(Unary, ex2_approx_f32, ex2_approx_ftz_f32),
        (Lg2, F32, _) => single!(Unary, lg2_approx_f32, lg2_approx_ftz_f32),
        (Rcp, F32, _) => single!(Unary, rcp_approx_f32, rcp_approx_ftz_f32),
        (Rsqrt, F32, _) => single!(Unary, rsqrt_approx_f32, rsqrt_approx_ftz_f32),
        (Sqrt, F32, _) => single!(Unary, sqrt_approx_f32, sqrt_approx_ftz_f32),
        (Sin, F32, _) => single!(Unary, sin_approx_f32, sin_approx_ftz_f32),
        (Cos, F32, _) => single!(Unary, cos_approx_f32, cos_approx_ftz_f32),
        (Tanh, F32, false) => Box::new(Unary(hardware::tanh_approx_f32, lanes::tanh_approx_f32)),
        (Div, F32, _) if op.accuracy == Accuracy::FullRange => {
            single!(Division, div_full_f32, div_full_ftz_f32)
        }
        (Div, F32, _) => single!(Division, div_approx_f32, div_approx_ftz_f32),
        (Rcp, F64, true) => unary(hardware::rcp_approx_ftz_f64),
        (Rsqrt, F64, true) => unary(hardware::rsqrt_approx_ftz_f64),
        (Rsqrt, F64, false) => unary(hardware::rsqrt_approx_f64),
        (Ex2, F16, false) => half(hardware::ex2_approx_f16),
        (Ex2, Bf16, true) => half(hardware::ex2_approx_ftz_bf16),
        (Tanh, F16, false) => half(hardware::tanh_approx_f16),
        (Tanh, Bf16, false) => half(hardware::tanh_approx_bf16),
        _ => return None,
    })
}
