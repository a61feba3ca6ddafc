//! The slack of sums and maxima. Each takes two passes, since a term's share depends on the whole.

use super::estimate::{Estimate, Rounding};
use super::number::Number;
use super::rule::{Rule, binary_move, binary_value};
use crate::tensor::formula::{Binary, Reduction};

/// What the first pass gathers. Parts merge in any order.
#[derive(Clone, Copy, Debug)]
pub struct Gathered<N = f64> {
    /// The sum or the maximum so far, and the sums of the slacks and of the doubts.
    pub total: Estimate<N>,
    /// The sum of the sizes of the finite terms.
    pub size: N,
    /// How many terms are NaN.
    pub nans: N,
}

impl<N: Number> Gathered<N> {
    #[inline(always)]
    pub fn nothing(reduction: Reduction) -> Self {
        let total = Estimate::exact(if reduction == Reduction::Sum { 0.0 } else { f64::NEG_INFINITY });
        Gathered { total, size: 0.0.into(), nans: 0.0.into() }
    }

    #[inline(always)]
    pub fn one(term: Estimate<N>) -> Self {
        let size = N::choose(term.value.is_bounded(), term.value.size(), 0.0);
        Gathered { total: term, size, nans: N::choose(term.value.is_no_number(), 1.0, 0.0) }
    }

    /// The product of two finite factors, as a term of a sum, but for its own rounding.
    #[inline(always)]
    pub fn product(a: Estimate<N>, b: Estimate<N>) -> Self {
        let value = a.value * b.value;
        let slack = binary_move(Binary::Multiply, [a.value, a.slack], [b.value, b.slack], value);
        let doubt = binary_move(Binary::Multiply, [a.value, a.doubt], [b.value, b.doubt], value);
        Gathered { total: Estimate { value, slack, doubt }, size: value.size(), nans: 0.0.into() }
    }

    /// Adds the rounding of each of `count` [products](Gathered::product).
    #[inline(always)]
    pub fn rounded(mut self, product: &Rule, count: N) -> Self {
        self.total.slack = self.total.slack + self.size * product.kernel.unit + count * product.kernel.floor;
        self.total.doubt = self.total.doubt + self.size * product.screen.unit + count * product.screen.floor;
        self
    }

    #[inline(always)]
    pub fn merged(self, reduction: Reduction, other: Self) -> Self {
        let (a, b) = (self.total, other.total);
        let op = if reduction == Reduction::Sum { Binary::Add } else { Binary::Max };
        let total = Estimate {
            value: binary_value(op, a.value, b.value),
            slack: a.slack + b.slack,
            doubt: a.doubt + b.doubt,
        };
        Gathered { total, size: self.size + other.size, nans: self.nans + other.nans }
    }
}

impl Rule {
    /// The most that adding one term can lose, whatever the order, in a sum whose sizes total `size`.
    #[inline(always)]
    pub fn most_lost<N: Number>(&self, size: N) -> N {
        size * self.kernel.unit + self.kernel.floor
    }

    /// In any order, n additions lose less than n roundoffs of the sizes' sum. The screen's unit is 32 of them.
    #[inline(always)]
    pub fn sum_doubt<N: Number>(&self, size: N, count: N) -> N {
        size * count * (self.screen.unit / 31.0)
    }

    /// The second pass: the slack and the doubt that `term` adds to `so_far`.
    #[inline(always)]
    pub fn share<N: Number>(
        &self,
        reduction: Reduction,
        all: &Gathered<N>,
        term: Estimate<N>,
        so_far: [N; 2],
    ) -> [N; 2] {
        match reduction {
            Reduction::Sum => [so_far[0] + term.value.size().lesser(self.most_lost(all.size)), so_far[1]],
            Reduction::Max => {
                let gap = all.total.value - term.value;
                merged_shares(reduction, [term.slack - gap, term.doubt - gap], so_far)
            }
        }
    }

    /// The result of `count` terms, from both passes.
    #[inline(always)]
    pub fn total<N: Number>(
        &self,
        reduction: Reduction,
        all: &Gathered<N>,
        shares: [N; 2],
        count: N,
    ) -> Estimate<N> {
        let Estimate { value, slack, doubt } = all.total;
        if reduction == Reduction::Max {
            return self.finish(value, shares, all.total.is_unpromised());
        }
        let doubt = doubt + self.sum_doubt(all.size, count);
        let is_undefined = value.is_no_number() & all.nans.equals(0.0);
        let fails = all.total.is_unpromised() | is_undefined | all.size.at_least(self.limit);
        // The shares hold the last rounding already.
        let unrounded = Rule { kernel: Rounding { unit: 0.0, ..self.kernel }, ..*self };
        unrounded.finish(value, [slack + shares[0], doubt], fails)
    }
}

#[inline(always)]
pub fn merged_shares<N: Number>(reduction: Reduction, a: [N; 2], b: [N; 2]) -> [N; 2] {
    match reduction {
        Reduction::Sum => [a[0] + b[0], b[1]],
        Reduction::Max => [a[0].greater(b[0]), a[1].greater(b[1])],
    }
}
