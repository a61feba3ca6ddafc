//! Hankel's expansions for large arguments, which Bessel and Airy functions share.

use crate::oracle::real::{Real, series};

/// The order of a Bessel function, counted in thirds: Airy functions have the orders 1/3 and 2/3.
#[derive(Clone, Copy)]
pub struct Thirds(pub i64);

/// Whether the expansions reach the precision at a positive `x`: their least term is about e^(-2x).
/// `None` if `x` is too wide for either them or a power series.
pub fn reaches(x: &Real) -> Option<bool> {
    let threshold = 0.35 * f64::from(x.precision()) + 6.0;
    if *x > threshold { Some(true) } else { (x.estimate().abs() < 2.0 * threshold).then_some(false) }
}

impl Thirds {
    /// a[k] / a[k-1] of DLMF 10.17.1.
    fn ratio(self, k: i64) -> (i64, i64) {
        (4 * self.0 * self.0 - 9 * (2 * k - 1) * (2 * k - 1), 72 * k)
    }

    /// -a[k] / a[k-2].
    fn double_ratio(self, k: i64) -> (i64, i64) {
        let (first, second) = (self.ratio(k - 1), self.ratio(k));
        (-first.0 * second.0, first.1 * second.1)
    }

    /// sqrt(2x / pi) e^x K(x). The error is at most the first term left out (DLMF 10.40(ii)).
    pub fn decaying(self, x: &Real) -> Real {
        series::asymptotic(&(1.0 / x), 0, |k| self.ratio(k))
    }

    /// sqrt(2 pi x) e^-x I(x). On this ray the error is at most 6 chi(k) < 2^10 times the first term left out
    /// (DLMF 10.40.11), and there is a second part of about e^(-2x) (DLMF 10.40.5).
    pub fn growing(self, x: &Real) -> Real {
        let second_part = 1.0 - 2.88 * x.point().estimate().min(1e8);
        series::asymptotic(&(-1.0 / x), 10, |k| self.ratio(k)).widened(second_part as i32 + 1)
    }

    /// sqrt(2) (P cos w - Q sin w) and sqrt(2) (P sin w + Q cos w) with w = `angle` - pi/4, where P and Q are
    /// the sums of DLMF 10.17.3 at `x`. Each errs by at most its first term left out (DLMF 10.17(iii)).
    pub fn oscillating(self, x: &Real, (sine, cosine): (Real, Real)) -> (Real, Real) {
        let (z, (above, below)) = (1.0 / x.square(), self.ratio(1));
        let p = series::asymptotic(&z, 0, |k| self.double_ratio(2 * k));
        let q =
            series::asymptotic(&z, 0, |k| self.double_ratio(2 * k + 1)) * above as f64 / (x * below as f64);
        let (sum, difference) = (&p + &q, &p - &q);
        (&sum * &cosine + &difference * &sine, sum * sine - difference * cosine)
    }
}
