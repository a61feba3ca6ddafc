//! Raises the precision until an enclosure decides the rounding.

use rug::Float;

use super::evaluate::enclose;
use super::real::{Bound, Class, Effort, Real};
use super::{Expr, Operator};
use crate::format::Format;

/// [`Truth`] places the exact value to within 2^-this ULP.
const FRACTION_BITS: i32 = 30;

/// What a first attempt may lose and still be good enough.
const SPARE_BITS: u32 = 10;

/// Enough for terms to cancel up to the fourth power of the least f64.
const MAX_PRECISION: u32 = 6000;

/// Where [`Truth::exponent`] saturates.
const MAX_EXPONENT: i32 = 1 << 20;

/// No precision that is tried tells how the value rounds. Such an input is not judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference could not be rounded: it is too close to zero or to a tie, or too far out of range")]
pub struct Undecided;

/// An exact value t, and its rounding to a format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truth {
    /// The bits of t, rounded to nearest with ties to even.
    pub want: u64,
    /// t is (`hi` + `lo`) * 2^`exponent` to within 2^-30 ULP, with 1 <= |`hi`| <= 2. Where t is exactly zero,
    /// infinite or NaN, `hi` is that.
    pub hi: f64,
    pub lo: f64,
    /// floor(log2 |t|), saturating at ±2^20.
    pub exponent: i32,
    /// Whether t is a zero whose sign nothing fixes.
    pub any_zero_sign: bool,
}

/// Attempts with twice the precision each. Large expressions get fewer, to bound their time.
fn efforts(expression: &Expr, first: u32) -> impl Iterator<Item = Effort> {
    let precisions = std::iter::successors(Some(first), move |&last| {
        let limit = (64 * MAX_PRECISION / expression.size() as u32).clamp(512, MAX_PRECISION).max(2 * first);
        (last < limit).then(|| limit.min(2 * last))
    });
    precisions.map(move |precision| Effort { precision, careful: precision > first.max(128) })
}

pub fn round(expression: &Expr, args: &[Bound], out: Format) -> Result<Truth, Undecided> {
    let mut best = Err(Undecided);
    for effort in efforts(expression, out.precision() + FRACTION_BITS as u32 + SPARE_BITS) {
        let value = enclose(expression, args, effort);
        let Some((truth, binade_is_sure)) = decide(&value, out) else { continue };
        best = Ok(Truth { any_zero_sign: truth.any_zero_sign && !is_one_ieee_sum(expression), ..truth });
        if binade_is_sure || effort.precision >= patience(expression, out) {
            break;
        }
    }
    best
}

/// IEEE 754 gives `x - y` and `x + y` a sign even when they cancel.
fn is_one_ieee_sum(expression: &Expr) -> bool {
    matches!(expression, Expr::Binary(Operator::Add | Operator::Subtract, ..))
        && expression.children().all(|child| matches!(child, Expr::Variable(_)))
}

/// The precision to spend on which side of a power of two a value lies. No enclosure can tell for one such as
/// `sin(x)^2 + cos(x)^2`. It then counts as below, where the ULP is smaller, so no error is understated.
fn patience(expression: &Expr, out: Format) -> u32 {
    match expression {
        Expr::Call(_, args) if args.iter().all(|arg| matches!(arg, Expr::Variable(_))) => MAX_PRECISION,
        _ => (out.min_exponent().unsigned_abs() + 2 * out.precision()).max(256),
    }
}

/// The truth, if all of `value` rounds alike and is narrow enough; and whether all of it has the same ULP.
fn decide(value: &Real, out: Format) -> Option<(Truth, bool)> {
    let (lo, hi) = value.ends();
    if value.is_exact() {
        let truth = describe(lo, out.round(&lo.view()));
        return Some((Truth { any_zero_sign: value.is_signless_zero(), ..truth }, true));
    }
    let (lo, hi) = (lo.nudged(true), hi.nudged(false));
    let (inner, outer) = if value.sign_bit()? { (hi, lo) } else { (lo, hi) };
    let want = out.round(&inner.view());
    let [ulp, outer_ulp] =
        [&inner, &outer].map(|end| out.ulp_exponent((end.exponent() - 1).min(MAX_EXPONENT)));
    let narrow = inner.exponent() > MAX_EXPONENT || value.width_exponent() <= ulp - FRACTION_BITS;
    (narrow && out.round(&outer.view()) == want)
        .then(|| (describe(&inner, want), ulp == outer_ulp || !out.is_finite(want) && ulp > 1024))
}

fn describe(t: &Bound, want: u64) -> Truth {
    if t.class() != Class::Normal {
        return Truth { want, hi: t.estimate(), lo: 0.0, exponent: 0, any_zero_sign: false };
    }
    let (hi, lo) = t.significand_parts();
    Truth {
        want,
        hi,
        lo,
        exponent: (t.exponent() - 1).clamp(-MAX_EXPONENT, MAX_EXPONENT),
        any_zero_sign: false,
    }
}

pub fn approximate(expression: &Expr, args: &[Bound], precision: u32) -> Result<Float, Undecided> {
    const FAR: i32 = 1 << 28;
    if precision > MAX_PRECISION {
        return Err(Undecided);
    }
    let bits = precision.max(24) + 2;
    let attempt = |effort| {
        let value = enclose(expression, args, effort);
        let (lo, hi) = value.ends();
        let sign = if value.sign_bit()? { -1.0 } else { 1.0 };
        match lo.exponent().min(hi.exponent()) {
            _ if value.is_exact() => Some(Float::with_val(bits, &*lo.view())),
            _ if value.exponent() < -FAR => Some(Float::with_val(bits, sign * 0.0)),
            least if least > FAR => Some(Float::with_val(bits, sign * f64::INFINITY)),
            least => {
                (value.width_exponent() < least - bits as i32).then(|| Float::with_val(bits, &*lo.view()))
            }
        }
    };
    efforts(expression, bits + SPARE_BITS).find_map(attempt).ok_or(Undecided)
}
