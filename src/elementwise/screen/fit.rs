//! Fits a function of one argument with pieces, from the oracle's values alone.
//!
//! A stretch of inputs is interpolated at more and more points, until new ones are predicted well. A stretch
//! that does not converge, or misses one of the caller's probes, is halved, which closes in on zeros, poles and kinks.

use itertools::Itertools;
use rayon::prelude::*;
use rug::Float;

use super::newton::{Interpolant, NODES};
use super::piece::{MAX_TERMS, Piece};
use crate::format::{Format, Interval, Value, ldexp};
use crate::judge::{Enclosure, binade, power_of_two};
use crate::oracle::Reference;

/// How many points in a row must have been predicted.
const CONFIRMATIONS: usize = 3;

/// How many points must agree that a stretch is NaN, zero, infinite or out of range.
const WITNESSES: usize = 6;

/// The stated tolerance is this many times the largest error seen.
const MARGIN: f64 = 8.0;

/// A stretch this short is stored input by input.
const SHORTEST: u64 = 4;

/// A stretch with more unsettled parts than this at once is given up.
const MAX_PENDING: usize = 512;

pub struct Fitter<'a> {
    pub reference: &'a Reference,
    /// The inputs' format. They are evenly spaced within each stretch.
    pub grid: Format,
    /// The relative error of a polynomial.
    pub tolerance: f64,
    /// Of values under `floor` or over `ceiling` in size only the sign matters.
    pub floor: f64,
    pub ceiling: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    x: f64,
    value: Enclosure,
    /// The value as the sum of two numbers.
    hi: f64,
    lo: f64,
    binade: i32,
}

impl Fitter<'_> {
    /// Pieces that cover `stretch` in order. One starts at each cut, and each holds the values at the `probes`
    /// within it, which are in order. Those for the `gaps`, and those that could not be fitted, are unknown.
    pub fn fit(&self, stretch: Interval, cuts: &[u64], probes: &[u64], gaps: &[Interval]) -> Vec<Piece> {
        let probes: Vec<(u64, Sample)> = probes.par_iter().map(|&rank| (rank, self.sample(rank))).collect();
        let attempt = |part: Interval| {
            if gaps.iter().any(|gap| gap.contains(part.first)) {
                return Some(vec![Piece::ranging(part.first, Enclosure::UNKNOWN)]);
            }
            let later = &probes[probes.partition_point(|(rank, _)| *rank < part.first)..];
            let mut within = later.iter().take_while(|(rank, _)| *rank <= part.last);
            self.attempt(part).filter(|pieces| {
                pieces.len() > 1 || within.all(|(_, probe)| pieces[0].at(probe.x).meets(probe.value))
            })
        };
        let gap_ends = gaps.iter().flat_map(|gap| [gap.first, gap.last.saturating_add(1)]);
        let inner =
            cuts.iter().copied().chain(gap_ends).filter(|&cut| cut > stretch.first && cut <= stretch.last);
        let starts = inner.chain([stretch.first]).sorted().dedup().collect_vec();
        let lasts = starts[1..].iter().map(|start| start - 1).chain([stretch.last]);
        let mut pending =
            starts.iter().zip(lasts).map(|(&first, last)| Interval { first, last }).collect_vec();
        let most = MAX_PENDING + pending.len();
        let mut pieces = Vec::new();
        while !pending.is_empty() && pending.len() <= most {
            let attempts: Vec<_> = pending.par_iter().map(|&part| attempt(part)).collect();
            let failed = pending.iter().zip(&attempts).filter(|(_, attempt)| attempt.is_none());
            pending = failed.flat_map(|(&part, _)| halves(part)).collect();
            pieces.extend(attempts.into_iter().flatten().flatten());
        }
        pieces.extend(pending.iter().map(|part| Piece::ranging(part.first, Enclosure::UNKNOWN)));
        pieces.sort_by_key(|piece| piece.first);
        pieces
    }

    /// The value at the input with this rank.
    pub fn value(&self, rank: u64) -> Enclosure {
        self.sample(rank).value
    }

    fn sample(&self, rank: u64) -> Sample {
        let input = Value { format: self.grid, bits: self.grid.unrank(rank) };
        let unknown = Sample { x: input.to_f64(), value: Enclosure::UNKNOWN, hi: 0.0, lo: 0.0, binade: 0 };
        let Ok(truth) = self.reference.truth(&[input], Format::F64) else { return unknown };
        let [hi, lo] = [truth.hi, truth.lo].map(|part| ldexp(part, truth.exponent));
        Sample { value: Enclosure::of(&truth), hi, lo, binade: truth.exponent, ..unknown }
    }

    fn attempt(&self, part: Interval) -> Option<Vec<Piece>> {
        if part.last - part.first < SHORTEST {
            return Some((part.first..=part.last).map(|rank| self.single(rank)).collect());
        }
        let span = (part.last - part.first) as f64;
        let ranks = NODES.iter().map(|node| part.first + (node * span).round() as u64).unique();
        let mut samples = ranks.map(|rank| self.sample(rank));
        let mut taken = samples.by_ref().take(2).collect_vec();
        if let Some(class) = self.class(&taken[0]) {
            let agrees = |sample: &Sample| {
                self.class(sample)
                    .is_some_and(|other| bytemuck::bytes_of(&other) == bytemuck::bytes_of(&class))
            };
            if agrees(&taken[1]) {
                taken.extend(samples.by_ref().take(WITNESSES - 2));
                return taken.iter().all(agrees).then(|| vec![Piece::ranging(part.first, class)]);
            }
        }
        self.interpolate(part, taken.into_iter().chain(samples)).map(|piece| vec![piece])
    }

    fn single(&self, rank: u64) -> Piece {
        let sample = self.sample(rank);
        let range = self.class(&sample).unwrap_or_else(|| sample.value.within(binade_range(&sample)));
        Piece::ranging(rank, range)
    }

    /// The range that stands for a value which needs no polynomial.
    fn class(&self, sample: &Sample) -> Option<Enclosure> {
        let value = sample.value;
        if value.is_nan() {
            return Some(Enclosure::NAN);
        }
        if value.is_unknown() || value.is_limit() {
            return Some(value);
        }
        // The factor leaves room for the values between the witnesses.
        let size = match value.magnitude() {
            size if size.high < self.floor / 4.0 => Enclosure { low: 0.0, high: self.floor },
            size if size.low > self.ceiling * 4.0 => Enclosure { low: self.ceiling, high: f64::INFINITY },
            _ => return None,
        };
        Some(if value.low.is_sign_negative() { size.negated() } else { size })
    }

    fn interpolate(&self, part: Interval, samples: impl Iterator<Item = Sample>) -> Option<Piece> {
        let x = |rank| self.grid.to_f64(self.grid.unrank(rank));
        let center = x(part.first + (part.last - part.first).div_ceil(2));
        let scale = power_of_two(-binade((center - x(part.first)).next_down()) - 1);
        let blank = Piece {
            center,
            scale,
            tolerance: self.tolerance,
            ..Piece::ranging(part.first, Enclosure::UNKNOWN)
        };
        let (mut taken, mut interpolant) = (Vec::<Sample>::new(), Interpolant::default());
        let mut misses = Vec::new();
        let mut smallest = f64::INFINITY;
        for sample in samples.take(MAX_TERMS + CONFIRMATIONS) {
            let origin = *taken.first().unwrap_or(&sample);
            if binade(sample.hi).abs() > 800 || (sample.hi < 0.0) != (origin.hi < 0.0) {
                return None;
            }
            // Measuring from the first value keeps rounding errors in proportion to the variation.
            let rise = (sample.hi - origin.hi) + (sample.lo - origin.lo);
            misses.push(interpolant.add(blank.variable(sample.x), rise));
            taken.push(sample);
            smallest = smallest.min(sample.hi.abs());

            let Some(terms @ 1..) = taken.len().checked_sub(CONFIRMATIONS) else { continue };
            let recent = misses[terms..].iter().map(|miss| miss / smallest);
            if recent.clone().all(|miss| miss <= self.tolerance / MARGIN) {
                let mut piece = Piece { terms: terms as u64, ..blank };
                piece.coefficients = interpolant.coefficients(terms);
                piece.coefficients[0] += origin.hi;
                return self.finish(piece, &taken);
            }
            let pace = self.tolerance.powf((taken.len() as f64 - 3.0) / MAX_TERMS as f64);
            if recent.into_iter().all(|miss| miss > pace) {
                return None;
            }
        }
        None
    }

    /// Checks the polynomial as it will be evaluated, and works out its range. The first two samples are the ends.
    fn finish(&self, mut piece: Piece, samples: &[Sample]) -> Option<Piece> {
        const SLICES: u32 = 32;
        let miss =
            |sample: &Sample| ((piece.polynomial(piece.variable(sample.x)) - sample.hi) - sample.lo).abs();
        let worst_miss = samples.iter().map(miss).fold(0.0, f64::max);
        if worst_miss == 0.0 && self.is_exact_line(&piece, samples) {
            piece.tolerance = 0.0;
        }
        let edge =
            |slice| samples[0].x + (samples[1].x - samples[0].x) * f64::from(slice) / f64::from(SLICES);
        let slices = (0..SLICES).map(|slice| piece.between(edge(slice), edge(slice + 1)));
        piece.range = slices.reduce(Enclosure::hull)?;
        let rounding = piece.coefficients.iter().map(|term| term.abs()).sum::<f64>() * f64::EPSILON;
        let allowed = piece.range.magnitude().low * self.tolerance;
        if worst_miss > allowed / MARGIN * 2.0 || rounding > allowed / 4.0 {
            return None;
        }
        // No polynomial can tell that tanh(40) is under 1, but the oracle can.
        let limits = binade_range(&samples[0]);
        let hugs = |sample: &Sample| {
            [limits.low, limits.high]
                .iter()
                .any(|limit| (sample.hi - limit).abs() <= limit.abs() * self.tolerance)
        };
        if samples.iter().map(|sample| sample.binade).all_equal() && samples.iter().any(hugs) {
            let values = (0..=SLICES).map(|slice| piece.at(edge(slice)));
            if values.into_iter().all(|value| value.meets(limits)) {
                piece.range = piece.range.within(limits);
            }
        }
        Some(piece)
    }

    /// Whether a piece that hits every sample is a line with no error at all, such as `x / 2` or `abs(x)`.
    fn is_exact_line(&self, piece: &Piece, samples: &[Sample]) -> bool {
        // Short coefficients leave room in f64 for every value between the samples.
        let mut numbers = samples.iter().map(|sample| sample.hi).chain(piece.coefficients);
        let is_short = numbers.all(|number| number.to_bits().trailing_zeros() >= 12);
        let plausible = is_short && samples.iter().all(|sample| binade(sample.hi) == sample.binade);
        // Far more bits than a sample has tell x / 2 from silu(x) at the least f32.
        let holds_closely = |sample: &Sample| {
            let value = self.reference.approximate(&[Float::with_val(53, sample.x)], 400);
            value.is_ok_and(|value| ((value - sample.hi) / sample.hi).abs() < power_of_two(-390))
        };
        let is_line = piece.terms == 1 || piece.terms == 2 && self.grid != Format::F64;
        is_line && plausible && holds_closely(&samples[2])
    }
}

/// The numbers of a sample's sign and binade.
fn binade_range(sample: &Sample) -> Enclosure {
    let size =
        Enclosure { low: power_of_two(sample.binade), high: power_of_two(sample.binade + 1).next_down() };
    if sample.hi < 0.0 { size.negated() } else { size }
}

/// Splits at the roundest rank, so that most pieces are made of whole tiles.
pub fn halves(part: Interval) -> [Interval; 2] {
    let cut = part.last & (u64::MAX << (part.first ^ part.last).ilog2());
    [Interval { last: cut - 1, ..part }, Interval { first: cut, ..part }]
}
