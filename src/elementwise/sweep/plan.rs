//! Cuts the inputs into segments, each with a quick test that nearly all of its results pass.

use anyhow::Result;
use bytemuck::{NoUninit, Zeroable};
use rayon::prelude::*;

use super::box_terms::{Allowance, BoxTerms};
use super::counts::FIRST_KNOWN;
use super::opinion::{Opinion, ScreenJudge};
use super::ruler::{Confined, Ruler};
use super::score::score;
use super::space::{Space, TILE};
use crate::elementwise::screen::{Piece, Screen, halves};
use crate::format::{Format, Interval};
use crate::judge::Enclosure;
use crate::judge::contract::Verdict;
use crate::kernel::Kernel;
use crate::store::cache::Cache;

/// The largest error that passes a quick test: the GPU adds 16 of them in 32 bits.
pub const QUICK_ULP: f64 = 127.0;

/// Where a bound is an expression, a segment has at most this many inputs, so that the bound varies little.
const VARYING_SEGMENT: u128 = 1 << 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Method {
    /// Each input gets its own enclosure.
    Enclosures,
    /// One polynomial gives the truth, and the ULP is the same throughout.
    Polynomial,
    /// The result must be NaN or one certain value, such as infinity; or it may be anything.
    Class,
}

/// Whole tiles, from index `first` up to the next segment's.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Segment {
    pub first: u32,
    pub method: Method,
    /// The piece of the screen's curve, or `u32::MAX` if there are several.
    pub piece: u32,
    /// A result's score passes if it is at most this.
    pub allowed: u32,
    /// A result's bits under `mask` must be `least`, or up to `span` more. For a polynomial, its sign.
    pub mask: u32,
    pub least: u32,
    pub span: u32,
    pub terms: u32,
    /// The polynomial's variable at `first`, and its change from one input to the next.
    pub origin: f64,
    pub slope: f64,
    pub per_ulp: f64,
    /// The truth, if it does not vary.
    pub constant: f64,
    pub allowance: Allowance,
}

impl Segment {
    /// Whether a result is of the right class, or sign.
    #[inline(always)]
    pub fn fits(&self, got: u32) -> bool {
        (got & self.mask).wrapping_sub(self.least) <= self.span
    }
}

/// All that a device needs to screen a kernel's results.
pub struct Plan {
    pub space: Space,
    /// The cells of the shard.
    pub cells: Vec<Interval>,
    pub output: Format,
    pub judge: ScreenJudge,
    pub segments: Vec<Segment>,
}

impl Plan {
    pub fn new(
        kernel: &Kernel,
        space: Space,
        cells: Vec<Interval>,
        screen: Screen,
        cache: &Cache,
    ) -> Result<Plan> {
        let judge = ScreenJudge::new(kernel, screen, cache)?;
        let mut plan = Plan { space, cells, output: kernel.output, judge, segments: Vec::new() };
        plan.segments = plan.cells.par_iter().flat_map_iter(|&cell| plan.divide(cell)).collect();
        Ok(plan)
    }

    pub fn segment_at(&self, index: u32) -> &Segment {
        &self.segments[self.segments.partition_point(|segment| segment.first <= index) - 1]
    }

    /// Whether a segment starts at `index`, as one does at each planned cell.
    pub fn starts_segment(&self, index: u32) -> bool {
        self.segments.binary_search_by_key(&index, |segment| segment.first).is_ok()
    }

    pub fn poison(&self) -> u32 {
        crate::device::poison(self.output) as u32
    }

    /// What each of a cell's tallies counts: the two class errors, the five broken kinds, the known deviations.
    pub fn tallies(&self) -> usize {
        FIRST_KNOWN + self.judge.contract.known.len()
    }

    /// Whether an opinion is of a value, as a screen's always is. MPFR's may be that it cannot judge.
    pub fn can_tally(&self, opinion: &Opinion) -> bool {
        match opinion.verdict {
            Verdict::Pass => true,
            Verdict::Known(index) => self.judge.contract.known[index].kind.is_of_a_value(),
            Verdict::Broken(kind) => kind.is_of_a_value(),
        }
    }

    /// The contract's terms for the inputs of an aligned block.
    pub fn terms(&self, block: Interval) -> BoxTerms<'_> {
        let sides = (0..self.space.formats.len()).map(|argument| self.space.ranks(block, argument));
        BoxTerms::new(&self.judge, sides.collect())
    }

    fn divide(&self, cell: Interval) -> Vec<Segment> {
        let (mut segments, mut pending) = (Vec::new(), vec![cell]);
        while let Some(block) = pending.pop() {
            match self.segment(block) {
                (_, true) if block.count() > u128::from(TILE) => {
                    pending.extend(halves(block).into_iter().rev())
                }
                (segment, _) => segments.push(segment),
            }
        }
        segments
    }

    /// The best segment for all of `block`, and whether its halves could have better ones.
    fn segment(&self, block: Interval) -> (Segment, bool) {
        let (terms, screen) = (self.terms(block), &self.judge.screen);
        let (sides, allowance) = (&terms.sides, terms.allowance());
        let divisible =
            sides.len() == 1 && (terms.is_uneven || terms.varies() && block.count() > VARYING_SEGMENT);
        let general = Segment {
            first: block.first as u32,
            method: Method::Enclosures,
            piece: u32::MAX,
            allowance,
            ..Segment::zeroed()
        };

        let swept = sides[0].intersect(self.space.range);
        let index = screen.locate(sides[0].first);
        if swept != Some(sides[0]) || index != screen.locate(sides[0].last) {
            return (general, swept.is_some() && sides.len() == 1);
        }
        let (piece, general) = (&screen.curve[index], Segment { piece: index as u32, ..general });
        if piece.range.is_unknown() {
            return (general, divisible);
        }
        let [low, high] = [terms.arguments[0].low, terms.arguments[0].high];
        let truth = piece.between(low, high);
        let quick = self
            .class_segment(general, truth)
            .or_else(|| self.polynomial_segment(general, piece, truth, &terms, block));
        match quick {
            Some(segment) => (segment, divisible && segment.method != Method::Class),
            None => (general, piece.terms > 1 || divisible),
        }
    }

    fn class_segment(&self, general: Segment, truth: Enclosure) -> Option<Segment> {
        let format = self.output;
        let want = format.nearest(truth.low);
        let (mask, least, most) = match Ruler::of(format).confine(truth)? {
            Confined::Anything => (0, 0, 0),
            _ if want != format.nearest(truth.high) => return None,
            _ if format.is_nan(want) => {
                let sizes = format.magnitude(format.mask());
                (sizes, format.infinity().unwrap_or(format.max_finite()) + 1, sizes)
            }
            Confined::To { is_past: false, .. } if format.is_finite(want) => return None,
            Confined::To { .. } => (format.mask(), want, want),
        };
        Some(Segment {
            method: Method::Class,
            mask: mask as u32,
            least: least as u32,
            span: (most - least) as u32,
            ..general
        })
    }

    fn polynomial_segment(
        &self,
        general: Segment,
        piece: &Piece,
        truth: Enclosure,
        terms: &BoxTerms,
        block: Interval,
    ) -> Option<Segment> {
        let (format, size, x) = (self.output, truth.magnitude(), terms.arguments[0]);
        let ruler = Ruler::of(format);
        let scale = ruler.per_ulp(size.low);
        if !ruler.spans(truth)
            || scale != ruler.per_ulp(size.high)
            || !truth.has_one_sign() && !truth.is_point()
        {
            return None;
        }
        let Allowance { mut ulp, absolute, or_abs } = general.allowance;
        // Under the normal numbers a relative bound is worth fewer and fewer ULP.
        if terms.has_relative_bound() && ulp.is_finite() {
            ulp *= (size.low / ruler.least_normal).min(1.0);
        }
        let doubt = if piece.terms == 0 { size.high - size.low } else { 2.0 * size.high * piece.tolerance };
        let allowed = (ulp.min(absolute * scale).max(or_abs * scale) - doubt * scale).min(QUICK_ULP);
        let mask = if truth.has_one_sign() && format.is_float() { format.sign_bit() as u32 } else { 0 };
        Some(Segment {
            method: Method::Polynomial,
            // A score is rounded, so it may understate the error by half a step.
            allowed: score(allowed.max(0.0)).checked_sub(1)?,
            mask,
            least: if truth.low.is_sign_negative() { mask } else { 0 },
            terms: piece.terms as u32,
            origin: if piece.terms == 0 { 0.0 } else { piece.variable(x.low) },
            slope: if piece.terms == 0 {
                0.0
            } else {
                (x.high - x.low) / (block.last - block.first) as f64 * piece.scale
            },
            per_ulp: scale,
            constant: if piece.terms == 0 { truth.middle() } else { piece.coefficients[0] },
            ..general
        })
    }
}
