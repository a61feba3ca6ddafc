//! The `f32` instructions, each on one value and over [`lanes`].

use multiversion::multiversion;

use super::interpolator::{Sum, Table, interpolate_lanes};
use super::{sequence, unit};

/// How many lanes pass through the interpolator together.
const RUN: usize = 512;

/// In a sweep, a kernel's intermediate values are often the same over long runs of tiny or huge inputs.
#[inline(always)]
fn is_uniform(values: &[u32]) -> bool {
    let first = values[0];
    values.last() == Some(&first)
        && values.iter().fold(0, |differences, value| differences | value ^ first) == 0
}

macro_rules! instructions {
    ($($name:ident($($operand:ident),+) = $operation:path;)+) => {
        $(
            #[inline]
            pub fn $name($($operand: u32),+) -> u32 {
                $operation($($operand,)+ Table::interpolate)
            }
        )+

        /// The `f32` instructions over slices, with SIMD chosen at run time.
        ///
        /// Each panics if an operand is shorter than `results`.
        pub mod lanes {
            use super::*;
            $(
                #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
                pub fn $name($($operand: &[u32],)+ results: &mut [u32]) {
                    let mut lows = [0; RUN];
                    for (run, words) in results.chunks_mut(RUN).enumerate() {
                        $(let $operand = &$operand[run * RUN..][..words.len()];)+
                        if $(is_uniform($operand))&&+ {
                            words.fill(super::$name($($operand[0]),+));
                        } else {
                            let lows = &mut lows[..words.len()];
                            over_lanes!(words, lows, $operation, $($operand),+);
                        }
                    }
                }
            )+
        }
    };
}

/// Runs the operation twice: to learn each lane's position, and to turn its sum into a result.
/// The compiler keeps only the half that each loop uses.
macro_rules! over_lanes {
    ($words:ident, $lows:ident, $operation:path, $($operand:ident),+) => {
        let mut used = None;
        for lane in 0..$words.len() {
            $operation($($operand[lane],)+ |table, position| {
                (used, $words[lane]) = (Some(table), position);
                Sum::default()
            });
        }
        interpolate_lanes(used.expect("every operation reads a table"), $words, $lows);
        for lane in 0..$words.len() {
            let sum = Sum { high: $words[lane], low: $lows[lane] };
            $words[lane] = $operation($($operand[lane],)+ |_, _| sum);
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
