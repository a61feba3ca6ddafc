//! Raises the precision until an enclosure decides the rounding.

use rug::Float;

use super::evaluate::enclose;
use super::expr::{Expr, Operator};
use super::real::{Bound, Class, Effort, Real};
use super::truth::{MAX_EXPONENT, Truth, Undecided};
use crate::format::{Format, ldexp};

/// What a first attempt may lose and still be good enough.
const SPARE_BITS: u32 = 10;

/// Enough for terms to cancel up to the fourth power of the least f64.
const MAX_PRECISION: u32 = 6000;

/// The format of a result, and how closely to place its exact value: to within 2^-`fraction_bits` ULP.
#[derive(Clone, Copy)]
pub struct Demand {
    pub out: Format,
    fraction_bits: i32,
}

impl Demand {
    /// Far finer than any bound is stated, and still within the first attempt's short floats.
    pub fn usual(out: Format) -> Demand {
        Demand { out, fraction_bits: 30 }
    }

    /// Finer than the f64 in which an error is compared with its bound.
    pub fn sharp(out: Format) -> Demand {
        Demand { out, fraction_bits: 70 }
    }
}

/// Attempts with twice the precision each. Large expressions get fewer, to bound their time.
fn efforts(expression: &Expr, first: u32) -> impl Iterator<Item = Effort> {
    let precisions = std::iter::successors(Some(first), move |&last| {
        let limit = (64 * MAX_PRECISION / expression.size() as u32).clamp(512, MAX_PRECISION).max(2 * first);
        (last < limit).then(|| limit.min(2 * last))
    });
    precisions.map(move |precision| Effort { precision, careful: precision > first.max(128) })
}

pub fn round(expression: &Expr, args: &[Bound], demand: Demand) -> Result<Truth, Undecided> {
    let out = demand.out;
    let mut best: Result<Truth, _> = Err(Undecided);
    for effort in efforts(expression, out.precision() + demand.fraction_bits as u32 + SPARE_BITS) {
        let value = enclose(expression, args, effort);
        if best.is_err() && vanishes(&value, demand) && effort.precision >= deepest_cancellation(args) {
            return Ok(Truth { any_zero_sign: true, ..Truth::of(&0.0.into(), 0.0, out) });
        }
        let Some((truth, binade_is_sure)) = decide(&value, demand) else { continue };
        best = Ok(Truth { any_zero_sign: truth.any_zero_sign && !is_one_ieee_sum(expression), ..truth });
        if truth.other_want.is_none() && (binade_is_sure || effort.precision >= patience(expression, out)) {
            break;
        }
    }
    best
}

/// Whether `value` lies on both sides of zero, and so near it that only the sign is left to decide.
fn vanishes(value: &Real, Demand { out, fraction_bits }: Demand) -> bool {
    let is_tiny = || value.exponent() <= out.ulp_exponent(i32::MIN) - fraction_bits;
    value.sign_bit().is_none() && out != Format::Bool && is_tiny()
}

/// The precision to spend on the sign of a value that rounds to zero: enough for terms to cancel up to the fourth
/// power of an argument. What is still on both sides of zero then, as an identity always is, counts as zero.
fn deepest_cancellation(args: &[Bound]) -> u32 {
    let sizes =
        args.iter().filter(|arg| arg.class() == Class::Normal).map(|arg| arg.exponent().unsigned_abs());
    4 * sizes.max().unwrap_or(0) + 200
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

/// The truth, if `value` is narrow enough; and whether all of it has the same ULP.
fn decide(value: &Real, Demand { out, fraction_bits }: Demand) -> Option<(Truth, bool)> {
    let (lo, hi) = value.ends();
    if value.is_exact() {
        return Some((Truth { any_zero_sign: value.is_signless_zero(), ..Truth::of(lo, 0.0, out) }, true));
    }
    let (lo, hi) = (lo.nudged(true), hi.nudged(false));
    let (inner, outer) = if value.sign_bit()? { (hi, lo) } else { (lo, hi) };
    let [ulp, outer_ulp] =
        [&inner, &outer].map(|end| out.ulp_exponent((end.exponent() - 1).min(MAX_EXPONENT)));
    let width_exponent = value.width_exponent();
    let is_far = inner.exponent() > MAX_EXPONENT;
    if !is_far && width_exponent > ulp - fraction_bits && out != Format::Bool {
        return None;
    }
    // Under the least subnormal an enclosure can be many times as wide as its inner end.
    let width = if is_far {
        0.0
    } else {
        ldexp(1.0, width_exponent.saturating_sub(inner.exponent() - 1)).min(f64::MAX)
    };
    let truth = Truth::of(&inner, width, out);
    let other_want = Some(out.round(&outer.view())).filter(|&other| other != truth.want);
    Some((Truth { other_want, ..truth }, ulp == outer_ulp || !out.is_finite(truth.want) && ulp > 1024))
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
