//! Orthogonal polynomials.
//!
//! Each is summed from its coefficients, whose ratios are simple (DLMF 18.5). The sum stops early at tiny and
//! huge arguments, where a recurrence would take all its steps, and it is exact once the precision suffices.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use rug::{Integer, Rational};

use super::function::{Argument, Function, MAX_DEGREE};
use crate::oracle::real::{Real, series};

/// A catalog entry, with its derivative.
macro_rules! entry {
    ($name:literal, $definition:literal, $landmarks:expr, $family:expr) => {
        Function::binary($name, $definition, |x, n| $family.evaluate(x, n, false))
            .taking(&[Argument::Real, Argument::Degree])
            .marks($landmarks)
            .y_marks(&[0.0, 1.0, 2.0, 6.0, 8.0, 128.0, 512.0, MAX_DEGREE as f64])
            .slope_function(
                &Function::binary(concat!($name, "'"), "", |x, n| $family.evaluate(x, n, true))
                    .taking(&[Argument::Real, Argument::Degree]),
            )
    };
}

const SIN_60: f64 = 0.8660254037844386;
const COS_36: f64 = 0.8090169943749475;

/// The ends of the interval, and the zeros of low degrees.
const CHEBYSHEV: &[f64] = &[
    -1.0,
    -SIN_60,
    -COS_36,
    -FRAC_1_SQRT_2,
    -0.5,
    0.5 - COS_36,
    0.0,
    COS_36 - 0.5,
    0.5,
    FRAC_1_SQRT_2,
    COS_36,
    SIN_60,
    1.0,
];
const SHIFTED: &[f64] = &[
    0.0,
    0.5 - SIN_60 / 2.0,
    0.5 - FRAC_1_SQRT_2 / 2.0,
    0.25,
    0.5,
    0.75,
    0.5 + FRAC_1_SQRT_2 / 2.0,
    0.5 + SIN_60 / 2.0,
    1.0,
];
const HERMITE: &[f64] = &[
    -2.0 * SIN_60,
    -SQRT_2 * SIN_60,
    -1.0,
    -FRAC_1_SQRT_2,
    0.0,
    FRAC_1_SQRT_2,
    1.0,
    SQRT_2 * SIN_60,
    2.0 * SIN_60,
];
const LAGUERRE: &[f64] =
    &[0.0, 2.0 - SQRT_2, 1.0, 2.0 + SQRT_2, 0.4157745567834791, 2.294280360279042, 6.2899450829374794];
const LEGENDRE: &[f64] =
    &[-1.0, -0.7745966692414834, -0.5 / SIN_60, 0.0, 0.5 / SIN_60, 0.7745966692414834, 1.0];

pub const FUNCTIONS: &[Function] = &[
    entry!("chebyshev_polynomial_t", "Chebyshev T of degree y: 1, x, ...", CHEBYSHEV, T),
    entry!("chebyshev_polynomial_u", "Chebyshev U of degree y: 1, 2x, ...", CHEBYSHEV, U),
    entry!("chebyshev_polynomial_v", "Chebyshev V of degree y: 1, 2x - 1, ...", CHEBYSHEV, V),
    entry!("chebyshev_polynomial_w", "Chebyshev W of degree y: 1, 2x + 1, ...", CHEBYSHEV, W),
    entry!("shifted_chebyshev_polynomial_t", "chebyshev_polynomial_t(2x - 1, y)", SHIFTED, SHIFTED_T),
    entry!("shifted_chebyshev_polynomial_u", "chebyshev_polynomial_u(2x - 1, y)", SHIFTED, SHIFTED_U),
    entry!("shifted_chebyshev_polynomial_v", "chebyshev_polynomial_v(2x - 1, y)", SHIFTED, SHIFTED_V),
    entry!("shifted_chebyshev_polynomial_w", "chebyshev_polynomial_w(2x - 1, y)", SHIFTED, SHIFTED_W),
    entry!("hermite_polynomial_h", "Physicists' Hermite of degree y: 1, 2x, ...", HERMITE, H),
    entry!("hermite_polynomial_he", "Probabilists' Hermite of degree y: 1, x, ...", HERMITE, HE),
    entry!("laguerre_polynomial_l", "Laguerre of degree y: 1, 1 - x, ...", LAGUERRE, L),
    entry!("legendre_polynomial_p", "Legendre of degree y: 1, x, ...", LEGENDRE, P),
];

/// The coefficients of a family's polynomial of degree n.
struct Family {
    /// 2 if only every other power occurs, else 1.
    stride: i64,
    lowest: fn(n: u32) -> Rational,
    highest: fn(n: u32) -> Rational,
    /// The coefficient of x^j over that of the power before it.
    ratio: fn(n: i64, j: i64) -> (i64, i64),
    /// The value in about log n steps, where there is such a way.
    by_doubling: Option<fn(x: &Real, n: u32) -> Real>,
}

const T: Family = Family {
    stride: 2,
    lowest: |n| alternating(n / 2, if n % 2 == 1 { n } else { 1 }),
    highest: |n| power_of_two(n.max(1) - 1),
    ratio: |n, j| gegenbauer(n, j, 0),
    by_doubling: Some(|x, n| chebyshev(x, n, x)),
};
const U: Family = Family {
    stride: 2,
    lowest: |n| alternating(n / 2, if n % 2 == 1 { n + 1 } else { 1 }),
    highest: power_of_two,
    ratio: |n, j| gegenbauer(n, j, 2),
    by_doubling: Some(|x, n| chebyshev(x, n, &x.like(0.0))),
};
const P: Family = Family {
    stride: 2,
    lowest: |n| ((T.lowest)(n) * central_binomial(n / 2)) >> (n / 2 * 2),
    highest: |n| Rational::from(central_binomial(n)) >> n,
    ratio: |n, j| gegenbauer(n, j, 1),
    by_doubling: None,
};
const V: Family = Family {
    stride: 1,
    lowest: |n| alternating(n.div_ceil(2), 1),
    highest: power_of_two,
    ratio: |n, j| (if (n + j) % 2 == 0 { -n - j } else { n - j + 1 }, j),
    by_doubling: Some(|x, n| chebyshev(x, n, &x.like(1.0))),
};
const W: Family = Family {
    lowest: |n| alternating(n / 2, 1),
    ratio: |n, j| (-(V.ratio)(n, j).0, j),
    by_doubling: Some(|x, n| chebyshev(x, n, &x.like(-1.0))),
    ..V
};
const SHIFTED_T: Family = Family {
    stride: 1,
    lowest: |n| alternating(n, 1),
    highest: |n| power_of_two((2 * n).max(1) - 1),
    ratio: |n, j| jacobi(n, j, 0, 1),
    by_doubling: Some(|x, n| chebyshev(&unshifted(x), n, &unshifted(x))),
};
const SHIFTED_U: Family = Family {
    stride: 1,
    lowest: |n| alternating(n, n + 1),
    highest: |n| power_of_two(2 * n),
    ratio: |n, j| jacobi(n, j, 2, 3),
    by_doubling: Some(|x, n| chebyshev(&unshifted(x), n, &x.like(0.0))),
};
const SHIFTED_V: Family = Family {
    lowest: |n| alternating(n, 2 * n + 1),
    ratio: |n, j| jacobi(n, j, 1, 3),
    by_doubling: Some(|x, n| chebyshev(&unshifted(x), n, &x.like(1.0))),
    ..SHIFTED_U
};
const SHIFTED_W: Family = Family {
    lowest: |n| alternating(n, 1),
    ratio: |n, j| jacobi(n, j, 1, 1),
    by_doubling: Some(|x, n| chebyshev(&unshifted(x), n, &x.like(-1.0))),
    ..SHIFTED_U
};
const HE: Family = Family {
    stride: 2,
    lowest: |n| alternating(n / 2, Integer::from(Integer::factorial_2((n.max(1) - 1) | 1))),
    highest: |_| 1.into(),
    ratio: |n, j| (j - n - 2, j * (j - 1)),
    by_doubling: None,
};
const H: Family = Family {
    stride: 2,
    lowest: |n| (HE.lowest)(n) << n.div_ceil(2),
    highest: power_of_two,
    ratio: |n, j| (2 * (j - n - 2), j * (j - 1)),
    by_doubling: None,
};
const L: Family = Family {
    stride: 1,
    lowest: |_| 1.into(),
    highest: |n| alternating(n, Integer::from(Integer::factorial(n))).recip(),
    ratio: |n, j| (j - n - 1, j * j),
    by_doubling: None,
};

/// (-1)^`power` * `size`.
fn alternating(power: u32, size: impl Into<Rational>) -> Rational {
    if power.is_multiple_of(2) { size.into() } else { -size.into() }
}

fn power_of_two(power: u32) -> Rational {
    Rational::from(1) << power
}

fn central_binomial(n: u32) -> Integer {
    Integer::binomial_u(2 * n, n).into()
}

fn gegenbauer(n: i64, j: i64, twice_lambda: i64) -> (i64, i64) {
    ((j - n - 2) * (n + j - 2 + twice_lambda), j * (j - 1))
}

/// The ratios of 2F1(-n, n + `shift`; `twice_c` / 2; x).
fn jacobi(n: i64, j: i64, shift: i64, twice_c: i64) -> (i64, i64) {
    (2 * (j - n - 1) * (n + j - 1 + shift), j * (2 * j - 2 + twice_c))
}

fn unshifted(x: &Real) -> Real {
    x * 2.0 - 1.0
}

/// U[n] - `weight` * U[n-1], which is T, U, V or W for a weight of x, 0, 1 or -1.
fn chebyshev(x: &Real, n: u32, weight: &Real) -> Real {
    // U[k] and U[k-1], where k takes on the bits of n one by one.
    let (mut upper, mut lower) = (x.like(1.0), x.like(0.0));
    for bit in (0..=n.ilog2()).rev() {
        let even = (&upper - &lower) * (&upper + &lower);
        (upper, lower) = match n >> bit & 1 {
            0 => (even, (&upper - x * &lower) * lower * 2.0),
            _ => ((x * &upper - lower) * upper * 2.0, even),
        };
    }
    upper - weight * lower
}

impl Family {
    /// The polynomial, or with `slope` its derivative.
    fn evaluate(&self, x: &Real, degree: &Real, slope: bool) -> Real {
        let n = degree.estimate() as u32;
        if n > MAX_DEGREE || *degree != f64::from(n) {
            return if degree.is_exact() { x.nan() } else { x.undecided() };
        }
        // At a high degree and a middling x the sum has many terms, and they cancel.
        let sum_is_slow = n > 32 && x.exponent().abs() <= 12 && !x.effort().careful;
        let value = match self.by_doubling {
            Some(by_doubling) if sum_is_slow && !slope => by_doubling(x, n),
            _ if slope && n == 0 => x.like(0.0),
            _ => Terms::new(self, n, slope).sum(x),
        };
        value.either_zero()
    }
}

/// The terms of one polynomial, or of its derivative. Powers are counted before differentiating.
struct Terms<'a> {
    family: &'a Family,
    degree: u32,
    slope: bool,
    lowest_power: i64,
    /// How many follow the first.
    count: i64,
}

impl<'a> Terms<'a> {
    fn new(family: &'a Family, degree: u32, slope: bool) -> Self {
        let n = i64::from(degree);
        let lowest_power = if slope && n % family.stride == 0 { family.stride } else { n % family.stride };
        Terms { family, degree, slope, lowest_power, count: (n - lowest_power) / family.stride }
    }

    /// Coefficient k over coefficient k - 1, and zero outside the polynomial.
    fn ratio(&self, k: i64) -> (i64, i64) {
        if !(1..=self.count).contains(&k) {
            return (0, 0);
        }
        let power = self.lowest_power + k * self.family.stride;
        let (p, q) = (self.family.ratio)(self.degree.into(), power);
        if self.slope { (p * power, q * (power - self.family.stride)) } else { (p, q) }
    }

    /// The size of term k over that of term k - 1.
    fn growth(&self, k: i64, z: f64) -> f64 {
        let (p, q) = self.ratio(k);
        (z * p as f64 / q as f64).abs()
    }

    fn lowest(&self) -> Rational {
        let lowest = (self.family.lowest)(self.degree);
        // Differentiating removes a constant term, which leaves the next one lowest.
        if self.lowest_power == self.family.stride {
            let ratio = (self.family.ratio)(self.degree.into(), self.lowest_power);
            return lowest * Rational::from(ratio) * self.lowest_power;
        }
        lowest
    }

    fn sum(&self, x: &Real) -> Real {
        let z = x.powi(self.family.stride as i32);
        let last_two = [self.count, (self.count - 1).max(1)];
        let rises_throughout = last_two.iter().all(|&k| self.growth(k, z.estimate()) > 1.0);
        // Summing from the top divides by z, so it is not exact.
        if rises_throughout && (!x.effort().careful || z.exponent() > series::MAX_EXPONENT) {
            self.sum_downward(x, &z)
        } else {
            self.sum_upward(&x.sharper(self.cancelling_bits(z.estimate())))
        }
    }

    fn sum_downward(&self, x: &Real, z: &Real) -> Real {
        let highest = (self.family.highest)(self.degree) * if self.slope { self.degree } else { 1 };
        let rest = series::convergent(&(1.0 / z), |k| {
            let (p, q) = self.ratio(self.count + 1 - k);
            (q, p)
        });
        Real::rational(&highest, x.effort()) * x.powi(self.degree as i32 - i32::from(self.slope)) * rest
    }

    fn sum_upward(&self, x: &Real) -> Real {
        // Times the denominator of the highest coefficient, no term needs rounding.
        let common = match x.effort().careful && !x.is_zero() {
            true => Rational::from((self.family.highest)(self.degree).denom()),
            false => Rational::from(1),
        };
        let first = Real::rational(&(self.lowest() * &common), x.effort());
        let sum = series::starting_with(&first, &x.powi(self.family.stride as i32), |k| self.ratio(k));
        sum * x.powi(self.lowest_power as i32 - i32::from(self.slope)) / Real::rational(&common, x.effort())
    }

    /// About how far the terms rise above the first. No family loses more than 2.6 bits a term.
    fn cancelling_bits(&self, z: f64) -> f64 {
        let rising =
            (1..=self.count).step_by(2).map(|k| self.growth(k, z) * self.growth((k + 1).min(self.count), z));
        let bits: f64 = rising.take_while(|&growth| growth > 1.0).map(f64::log2).sum();
        bits.min(2.6 * self.count as f64)
    }
}
