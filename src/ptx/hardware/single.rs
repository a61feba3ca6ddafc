//! The `f32` instructions, each on one value and over [`lanes`].

use multiversion::multiversion;

use super::interpolator::{Segment, Table};
use super::{sequence, unit};

/// How many lanes are tried with one segment. A sweep's consecutive inputs stay in one far longer.
const RUN: usize = 256;

macro_rules! instructions {
    ($($name:ident($($operand:ident),+) = $operation:path;)+) => {
        $(
            #[inline]
            pub fn $name($($operand: u32),+) -> u32 {
                $operation($($operand,)+ Table::segment)
            }
        )+

        /// The `f32` instructions over slices, with SIMD chosen at run time.
        ///
        /// Each panics if an operand is shorter than `results`.
        pub mod lanes {
            use super::*;
            $(
                #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
                pub fn $name($($operand: &[u32],)+ results: &mut [u32]) {
                    for (run, results) in results.chunks_mut(RUN).enumerate() {
                        $(let $operand = &$operand[run * RUN..][..results.len()];)+
                        over_lanes!(results, $operation, $($operand),+);
                    }
                }
            )+
        }
    };
}

/// Fetching a segment for each lane is the dearest step. So where the first and the last lane share
/// one, this uses it for all, and starts again only if some lane between them asked for another.
macro_rules! over_lanes {
    ($results:ident, $operation:path, $($operand:ident),+) => {
        let [(first, shared), (last, _)] = [0, $results.len() - 1].map(|lane| {
            let mut found = (0, Segment::default());
            $operation($($operand[lane],)+ |table: &Table, index| {
                found = (index, table.segment(index));
                found.1
            });
            found
        });
        let mut differences = first ^ last;
        if differences == 0 {
            for lane in 0..$results.len() {
                $results[lane] = $operation($($operand[lane],)+ |_: &Table, index| {
                    differences |= index ^ first;
                    shared
                });
            }
        }
        if differences != 0 {
            for lane in 0..$results.len() {
                $results[lane] = $operation($($operand[lane],)+ Table::segment);
            }
        }
    };
}

instructions! {
    ex2_approx_ftz_f32(x) = unit::ex2;
    ex2_approx_f32(x) = sequence::ex2;
    lg2_approx_ftz_f32(x) = unit::lg2;
    lg2_approx_f32(x) = sequence::lg2;
    rcp_approx_ftz_f32(x) = unit::rcp;
    rcp_approx_f32(x) = sequence::rcp;
    rsqrt_approx_ftz_f32(x) = unit::rsqrt;
    rsqrt_approx_f32(x) = sequence::rsqrt;
    sqrt_approx_ftz_f32(x) = unit::sqrt;
    sqrt_approx_f32(x) = sequence::sqrt;
    sin_approx_ftz_f32(x) = unit::sin;
    sin_approx_f32(x) = unit::sin;
    cos_approx_ftz_f32(x) = unit::cos;
    cos_approx_f32(x) = unit::cos;
    tanh_approx_f32(x) = unit::tanh;
    div_approx_ftz_f32(dividend, divisor) = sequence::div_approx_ftz;
    div_approx_f32(dividend, divisor) = sequence::div_approx;
    div_full_ftz_f32(dividend, divisor) = sequence::div_full_ftz;
    div_full_f32(dividend, divisor) = sequence::div_full;
}
