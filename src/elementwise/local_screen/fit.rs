//! Fits a local screen, and scores results against it.

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use crate::elementwise::generate::with;
use crate::elementwise::screen::{Interpolant, NODES};
use crate::elementwise::subject::Subject;
use crate::format::{Case, Format, ldexp};
use crate::judge::{power_of_two, ulp_exponent};
use crate::kernel::Kernel;
use crate::oracle::Argument;

/// Enough for a run of 2^-20 of a binade, even near a zero, and few enough for the GPU's registers.
pub const LOCAL_TERMS: usize = 8;

/// The error of a screen, in ULP. It only picks the input that MPFR then judges.
const TOLERANCE: f64 = 1.0 / 512.0;

/// The truth may rise this many ULP along a run, before the low part's own rounding would show.
const MAX_RISE: f64 = power_of_two(42);

/// A run that does not fit is made this many bits shorter, down to the shortest that costs less than MPFR would.
const SHRINK_BITS: u32 = 6;
const SHORTEST: u64 = 16;

/// A run of inputs, and their truths in ULP: `high` plus a polynomial in the input's place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LocalScreen {
    /// The first input. From one to the next, the bits of argument `varying` grow by `stride`.
    pub first: Case,
    pub varying: u64,
    pub stride: u64,
    /// A power of two. A longer launch repeats the run.
    pub count: u64,
    /// Their product turns a result into ULP. One f64 could not hold it.
    pub scales: [f64; 2],
    pub high: f64,
    pub low: [f64; LOCAL_TERMS],
}

/// The arguments along which a screen can run.
pub fn variable_arguments(kernel: &Kernel) -> Vec<usize> {
    let is_degree =
        |index| index < kernel.reference.arity() && kernel.reference.argument(index) == Argument::Degree;
    (0..kernel.inputs.len())
        .filter(|&index| kernel.inputs[index].is_float() && !kernel.is_by_value(index) && !is_degree(index))
        .collect()
}

impl LocalScreen {
    /// A screen on up to `count` inputs around `centre`, spread over about 2^`span_bits` floats of one argument.
    pub fn around(
        subject: &Subject,
        centre: &Case,
        varying: usize,
        count: u64,
        span_bits: u32,
        admits: impl Fn(&Case) -> bool,
    ) -> Option<LocalScreen> {
        let format = subject.kernel.inputs[varying];
        let count =
            subject.kernel.contract.max_length.map_or(count, |most| count.min(1 << most.max(1).ilog2()));
        let binade_mask = (1 << (format.precision() - 1)) - 1;
        let widest = span_bits.min(format.precision() - 2);
        for span in (0..=widest)
            .rev()
            .step_by(SHRINK_BITS as usize)
            .map(|bits| 1u64 << bits)
            .take_while(|&span| span >= SHORTEST)
        {
            // An odd stride varies the lowest bits, on which rounding depends.
            let (count, stride) = (count.min(span), (span / count).saturating_sub(1) | 1);
            let within = (centre[varying] & binade_mask)
                .saturating_sub(span / 2)
                .min(binade_mask - (count - 1) * stride);
            let first = with(*centre, varying, centre[varying] & !binade_mask | within);
            let mut screen =
                LocalScreen { first, varying: varying as u64, stride, count, ..LocalScreen::zeroed() };
            if admits(&first) && admits(&screen.case(count - 1)) && screen.fit(subject)? {
                return Some(screen);
            }
        }
        None
    }

    #[inline(always)]
    pub fn case(&self, place: u64) -> Case {
        let varying = self.varying as usize;
        with(self.first, varying, self.first[varying] + (place & (self.count - 1)) * self.stride)
    }

    /// Whether the run is smooth enough. Nothing if no shorter run would be, for want of finite truths.
    fn fit(&mut self, subject: &Subject) -> Option<bool> {
        let format = subject.kernel.output;
        let (mut interpolant, mut unit) = (Interpolant::default(), 0);
        let places = NODES.iter().map(|node| (node * (self.count - 1) as f64).round() as u64).unique();
        for (terms, place) in places.take(LOCAL_TERMS + 1).enumerate() {
            let truth = subject.truth(&self.case(place)).ok().filter(|truth| format.is_finite(truth.want))?;
            let [high, low] =
                [truth.hi, truth.lo].map(|part| ldexp(part, truth.exponent - ulp_exponent(format, &truth)));
            if terms == 0 {
                (unit, self.high) = (ulp_exponent(format, &truth), high);
                self.scales = [-unit / 2, -unit - -unit / 2].map(power_of_two);
            }
            let rise = (high - self.high) + low;
            if ulp_exponent(format, &truth) != unit || rise.abs() > MAX_RISE {
                return Some(false);
            }
            if interpolant.add(place as f64, rise) <= TOLERANCE && terms >= 3 {
                // The point that confirmed the polynomial improves it too.
                self.low = interpolant.coefficients((terms + 1).min(LOCAL_TERMS));
                return Some(true);
            }
        }
        Some(false)
    }

    /// The error in ULP of the result at `place`, as bits that order as errors do, NaN last.
    #[inline(always)]
    fn score(&self, place: u32, got: f64) -> u32 {
        let place = f64::from((place & (self.count - 1) as u32) as i32);
        let low = self.low[..LOCAL_TERMS - 1]
            .iter()
            .rev()
            .fold(self.low[LOCAL_TERMS - 1], |sum, &term| sum.mul_add(place, term));
        (((got * self.scales[0] * self.scales[1] - self.high) - low) as f32).abs().to_bits()
    }

    /// The place of the worst of a launch's results.
    pub(super) fn worst(&self, format: Format, results: &[u8]) -> u64 {
        worst(self, format, results)
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn worst(screen: &LocalScreen, format: Format, results: &[u8]) -> u64 {
    let mut scores = vec![0; screen.count as usize];
    let places = scores.iter_mut().enumerate();
    match format {
        Format::F64 => {
            for ((place, score), bytes) in places.zip(results.as_chunks().0) {
                *score = screen.score(place as u32, f64::from_le_bytes(*bytes));
            }
        }
        Format::F32 => {
            for ((place, score), bytes) in places.zip(results.as_chunks().0) {
                *score = screen.score(place as u32, f32::from_le_bytes(*bytes).into());
            }
        }
        _ => {
            for (place, score) in places {
                *score = screen.score(place as u32, format.to_f64(format.load(results, place)));
            }
        }
    }
    let highest = scores.iter().copied().max();
    scores.iter().position(|&score| Some(score) == highest).unwrap_or(0) as u64
}
