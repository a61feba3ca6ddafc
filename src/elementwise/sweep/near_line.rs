//! A sharper screen, for where a function runs along a simple line.
//!
//! `i1(x)` is `x / 2` and a trifle, so every error is a trifle from a whole number of ULP, which the bound may be.
//! The distance to the line is exact, and the trifle gets a curve of its own.

use rug::{Float, Rational};

use super::counts::Doubt;
use super::opinion::{Opinion, ScreenJudge};
use super::plan::Plan;
use super::ruler::{Ruler, measure, sizes};
use crate::elementwise::screen::{Piece, locate, over_stretch};
use crate::format::{Case, Interval};
use crate::judge::contract::ErrorRange;
use crate::judge::{Enclosure, power_of_two};
use crate::oracle::{Expr, Operator, Reference};

/// Slopes such as 1/6 and 0.01 make whole errors too.
const MAX_DENOMINATOR: u32 = 1000;

/// So few bits that a product with an input is exact.
const COEFFICIENT_BITS: u32 = 16;

/// Where the usual screen is in doubt the trifle is under 2^-38 of the function, and so many doubts span 2^-5 of a
/// binade or more. So a chord is within this share of the line.
const CHORD_ERROR: f64 = power_of_two(-28);

/// More than the sharpest of the oracle's intervals, in ULP, so that the two never disagree.
const MARGIN_ULP: f64 = power_of_two(-64);

/// `denominator * f(x) = slope * x + offset + rest(x)`.
pub struct NearLine {
    denominator: f64,
    slope: f64,
    offset: f64,
    rest: Vec<Piece>,
}

impl NearLine {
    /// The line through the first and the last of some doubts in one cell, if it is simple.
    pub fn through(plan: &Plan, doubts: &[Doubt]) -> Option<NearLine> {
        let (space, reference) = (&plan.space, &plan.judge.screen.reference);
        let ([grid], [first, .., last]) = (&space.formats[..], doubts) else { return None };
        let point = |doubt: &Doubt| {
            let x = grid.to_float(space.case(doubt.index)[0]);
            Some((x.to_f64(), reference.approximate(&[x], 53).ok()?.to_f64()))
        };
        let ((x, y), (other_x, other_y)) = (point(first)?, point(last)?);
        let slope = (other_y - y) / (other_x - x);
        // Each term is taken at the point that is farther from zero.
        let (reach, size) = (x.abs().max(other_x.abs()), y.abs().max(other_y.abs()));
        let (denominator, slope, offset) = (1..=MAX_DENOMINATOR).map(f64::from).find_map(|denominator| {
            let simple = |term: f64, weight: f64| {
                let short = Float::with_val(COEFFICIENT_BITS, term * denominator).to_f64();
                let is_near = |short: &f64| (short / denominator - term).abs() * weight <= size * CHORD_ERROR;
                [0.0, short].into_iter().find(is_near)
            };
            let slope = simple(slope, reach)?;
            Some((denominator, slope, simple(y - slope / denominator * x, 1.0)?))
        })?;

        let number = |value| Rational::from_f64(value).map(Expr::Number);
        let scaled = Expr::binary(Operator::Multiply, number(denominator)?, reference.expression().clone());
        let rise = Expr::binary(Operator::Multiply, number(slope)?, Expr::Variable(0));
        let rest =
            Expr::binary(Operator::Subtract, scaled, Expr::binary(Operator::Add, rise, number(offset)?));
        let cell = space.cell_of(first.index.into()).intersect(space.range)?;
        let is_even = grid.is_float()
            && reference.kinks().is_empty()
            && Interval::numbers(*grid).intersect(cell) == Some(cell);
        is_even.then(|| {
            let rest = over_stretch(&Reference::from_expression(rest), *grid, cell);
            NearLine { denominator, slope, offset, rest }
        })
    }

    pub fn opinion(&self, judge: &ScreenJudge, case: &Case, got: u64) -> Option<Opinion> {
        judge.opinion_on(case, got, &self.error(judge, case[0], got)?)
    }

    fn error(&self, judge: &ScreenJudge, input: u64, got: u64) -> Option<ErrorRange> {
        let (grid, format, denominator) = (judge.screen.inputs[0], judge.output, self.denominator);
        let x = grid.to_f64(input);
        let rest = self.rest[locate(&self.rest, grid.rank(input))].at(x);
        let line = Enclosure::point(self.slope * x).plus(Enclosure::point(self.offset));
        let gap = Enclosure::point(denominator * format.to_f64(got)).plus(line.negated());
        if !gap.is_point() || !gap.low.is_finite() || line.low == 0.0 || !rest.middle().is_finite() {
            return None;
        }
        // An end that is on the line moves off it, to the side that the function is on. That keeps the order with
        // every number of few bits, such as a tie or a power of two.
        let (mut truth, on_line) =
            (line.plus(rest).over(Enclosure::point(denominator)), line.low / denominator);
        if !rest.is_limit() && rest.has_one_sign() && on_line.mul_add(denominator, -line.low) == 0.0 {
            truth = truth.within(match rest.low.is_sign_negative() {
                true => Enclosure { low: f64::MIN, high: on_line.next_down() },
                false => Enclosure { low: on_line.next_up(), high: f64::MAX },
            });
        }
        let (ruler, size) = (Ruler::of(format), truth.magnitude());
        let error =
            measure(format, got, truth).filter(|error| error.class_error.is_none() && ruler.spans(truth))?;
        let margin = if rest.is_limit() { 0.0 } else { MARGIN_ULP * denominator / ruler.per_ulp(size.low) };
        let scaled = sizes((rest.low - margin) - gap.low, (rest.high + margin) - gap.low);
        let absolute = Enclosure { low: scaled.low / denominator, high: scaled.high / denominator };
        let ulp = Enclosure {
            low: absolute.low * ruler.per_ulp(size.high),
            high: absolute.high * ruler.per_ulp(size.low),
        };
        let relative =
            absolute.over(Enclosure::around(size.middle(), size.high - size.low + size.high * f64::EPSILON));
        Some(ErrorRange { ulp, absolute, relative, ..error })
    }
}
