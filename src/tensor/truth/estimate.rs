//! What is known of one value of a formula.

use super::number::Number;
use crate::format::{Format, ldexp};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate<N = f64> {
    pub value: N,
    /// How far a sound kernel may be from the truth. It is NaN where nothing is promised, and otherwise 0 for
    /// a value that is infinite or NaN.
    pub slack: N,
    /// How far `value` may be from the truth.
    pub doubt: N,
}

impl<N: Number> Estimate<N> {
    #[inline(always)]
    pub fn exact(value: impl Into<N>) -> Self {
        Estimate { value: value.into(), slack: 0.0.into(), doubt: 0.0.into() }
    }

    pub fn unpromised() -> Self {
        Estimate { slack: f64::NAN.into(), ..Estimate::exact(f64::NAN) }
    }

    #[inline(always)]
    pub fn is_unpromised(self) -> N::Flag {
        self.slack.is_no_number()
    }

    #[inline(always)]
    pub fn choose(flag: N::Flag, then: Self, otherwise: Self) -> Self {
        Estimate {
            value: N::choose(flag, then.value, otherwise.value),
            slack: N::choose(flag, then.slack, otherwise.slack),
            doubt: N::choose(flag, then.doubt, otherwise.doubt),
        }
    }

    #[inline(always)]
    pub fn unpromised_if(self, flag: N::Flag) -> Self {
        Estimate { slack: N::choose(flag, f64::NAN, self.slack), ..self }
    }
}

/// What one operation may add to an error: `unit` times the size of its result, plus `floor`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rounding {
    pub unit: f64,
    pub floor: f64,
}

impl Rounding {
    /// The screen's own. The unit covers its elementary functions. The floor is far under every format but
    /// f64, and far enough above f64's subnormals that a product of two is not slow.
    pub const SCREEN: Rounding = Rounding { unit: 1.0 / (1u64 << 48) as f64, floor: 1e-150 };

    /// That of a kernel which computes in `format`, and may flush subnormals.
    pub fn of(format: Format) -> Rounding {
        Rounding { unit: ldexp(1.0, -(format.precision() as i32)), floor: ldexp(1.0, format.min_exponent()) }
    }
}

/// How the values of a format lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spacing {
    /// The spacing at 1, were there no subnormals.
    pub relative: f64,
    pub least: f64,
    /// The least size that overflows. That of f64 is infinite.
    pub overflow: f64,
}

impl Spacing {
    pub fn of(format: Format) -> Spacing {
        let relative = if format.is_float() { ldexp(2.0, -(format.precision() as i32)) } else { 0.0 };
        let spacing = Spacing { relative, least: ldexp(1.0, format.ulp_exponent(i32::MIN)), overflow: 0.0 };
        let largest = format.to_f64(format.max_finite());
        Spacing { overflow: largest + spacing.ulp(largest) / 2.0, ..spacing }
    }

    #[inline(always)]
    pub fn ulp<N: Number>(&self, value: N) -> N {
        (value.binade() * self.relative).greater(self.least)
    }
}
