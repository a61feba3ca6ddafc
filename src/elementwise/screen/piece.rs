//! One stretch of a function: a polynomial, or just a range.

use bytemuck::{Pod, Zeroable};

use crate::format::Format;
use crate::judge::Enclosure;

/// The most coefficients that a piece has.
pub const MAX_TERMS: usize = 16;

/// An enclosure of at most this many f64 steps is evaluated at its ends.
pub const NARROW: u64 = 1 << 20;

/// A wider enclosure takes the ranges of at most this many pieces.
pub const MAX_SPANNED: usize = 64;

/// A function from the input with rank `first` up to the next piece's.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Piece {
    pub first: u64,
    /// How many coefficients count. With none, `range` is all that is known.
    pub terms: u64,
    /// The polynomial's variable is `(x - center) * scale`, which is exact and at most 1 in size.
    pub center: f64,
    pub scale: f64,
    /// The polynomial's relative error.
    pub tolerance: f64,
    /// Every value on the piece. It also tells on which side of a power of two the function runs.
    pub range: Enclosure,
    pub coefficients: [f64; MAX_TERMS],
}

impl Piece {
    pub fn ranging(first: u64, range: Enclosure) -> Self {
        Piece { first, range, ..Piece::zeroed() }
    }

    #[inline(always)]
    pub fn variable(&self, x: f64) -> f64 {
        (x - self.center) * self.scale
    }

    #[inline(always)]
    pub fn polynomial(&self, variable: f64) -> f64 {
        // A loop, not a fold: only what is inlined into a caller that has FMA gets the instruction.
        let mut sum = 0.0;
        for &coefficient in self.coefficients[..self.terms as usize].iter().rev() {
            sum = variable.mul_add(sum, coefficient);
        }
        sum
    }

    #[inline(always)]
    pub fn at(&self, x: f64) -> Enclosure {
        if self.terms == 0 {
            return self.range;
        }
        let value = self.polynomial(self.variable(x));
        Enclosure::around(value, value.abs() * self.tolerance).within(self.range)
    }

    /// Every value from `low` to `high`: the chord between them, and as much as the curve can bend from it.
    pub fn between(&self, low: f64, high: f64) -> Enclosure {
        let terms = self.coefficients.iter().enumerate().skip(2);
        let curvature: f64 =
            terms.map(|(power, coefficient)| (power * (power - 1)) as f64 * coefficient.abs()).sum();
        let ends = self.at(low).hull(self.at(high));
        if curvature == 0.0 {
            return ends;
        }
        let width = (high - low) * self.scale;
        let bend = curvature * width * width / 8.0;
        Enclosure { low: ends.low - bend, high: ends.high + bend }.within(self.range)
    }
}

/// The index of the piece that holds `rank`. A curve's first piece starts at rank 0.
#[inline(always)]
pub fn locate(curve: &[Piece], rank: u64) -> usize {
    curve.partition_point(|piece| piece.first <= rank).saturating_sub(1)
}

/// The values over `x` of a curve whose inputs are f64.
#[inline(always)]
pub fn evaluate(curve: &[Piece], x: Enclosure) -> Enclosure {
    let [low, high] = [x.low, x.high].map(|end| Format::F64.rank(end.to_bits()));
    let first = locate(curve, low);
    if low == high {
        return curve[first].at(x.low);
    }
    let inside = curve.get(first + 1).is_none_or(|next| high < next.first);
    let last = if inside { first } else { locate(curve, high) };
    if high - low <= NARROW && last - first <= 1 {
        curve[first].at(x.low).hull(curve[last].at(x.high))
    } else if last - first < MAX_SPANNED {
        curve[first..=last].iter().fold(curve[first].range, |range, piece| range.hull(piece.range))
    } else {
        Enclosure::UNKNOWN
    }
}
