//! Passes the elements that are plainly right, with no branch.

use multiversion::multiversion;

use super::estimate::{Estimate, Spacing};
use super::lanes::Run;
use super::number::Number;

/// The screen's slack is taken at its own values, so it is trusted only to this share of itself.
pub const SLACK_ERROR: f64 = 1.0 / (1 << 14) as f64;

/// An error is reported from the screen only if the doubt is under this share of its unit.
pub const MAX_DOUBT: f64 = 1.0 / 256.0;

/// What [`Sieve::sift`] gives in place of an error.
pub const UNPROMISED: f64 = -1.0;
pub const VACUOUS: f64 = -2.0;
pub const NEEDS_A_LOOK: f64 = -3.0;

#[derive(Clone, Copy)]
pub struct Sieve {
    /// That of the output's format.
    pub spacing: Spacing,
    /// The bound, if no other must hold too. Without it every element needs a look.
    pub max_ulp: Option<f64>,
    pub is_code: bool,
}

impl Sieve {
    /// The error of an element that is plainly within the bounds, or else one of the marks above.
    #[inline(always)]
    pub fn sift<N: Number>(&self, truth: Estimate<N>, got: N) -> N {
        let Estimate { value, slack, doubt } = truth;
        let (gap, least_ulp) = ((got - value).size(), self.spacing.ulp((value.size() - doubt).greater(0.0)));
        let is_in_range = (value.size() + doubt).below(self.spacing.overflow)
            & got.is_bounded()
            & self.max_ulp.is_some().into();
        let error = if self.is_code {
            N::choose((gap + doubt).below(least_ulp * 0.5) & is_in_range, 0.0, NEEDS_A_LOOK)
        } else {
            let (unit, bound) = (least_ulp + slack, self.max_ulp.unwrap_or(0.0) * (1.0 - SLACK_ERROR));
            let is_within =
                (gap + doubt).at_most(unit * bound) & doubt.at_most(unit * MAX_DOUBT) & is_in_range;
            let is_same_class =
                got.is_no_number() & value.is_no_number() | got.equals(value) & !value.is_bounded();
            N::choose(
                is_same_class,
                0.0,
                N::choose(is_within, gap / (self.spacing.ulp(value) + slack), NEEDS_A_LOOK),
            )
        };
        let is_vacuous = slack.equals(f64::INFINITY) & got.is_bounded();
        N::choose(truth.is_unpromised(), UNPROMISED, N::choose(is_vacuous, VACUOUS, error))
    }
}

/// Replaces each of the `results` by what [`Sieve::sift`] makes of it.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn sift_all(sieve: Sieve, truths: Run, results: &mut [f64]) {
    let truths = truths.first(results.len());
    for (index, result) in results.iter_mut().enumerate() {
        *result = sieve.sift(truths.get(index), *result);
    }
}
