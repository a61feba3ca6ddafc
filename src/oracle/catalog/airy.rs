//! Airy's function Ai. MPFR's own takes minutes at -10^4 and aborts the process further out.

use std::f64::consts::LOG2_E;

use super::function::Function;
use super::hankel::{self, Thirds};
use crate::oracle::real::{Constant, PI, Real, series};

pub const FUNCTIONS: &[Function] =
    &[Function::unary("airy_ai", "Airy function Ai. 0 at both infinities", |x| airy(x, false))
        .marks(&[
            -2.09,
            0.0,
            2.09,
            8.320_335_3,
            25.77,
            103.892,
            -2.338107410459767,
            -4.08794944413097,
            -5.520559828095551,
            -6.786708090071759,
            -7.944133587120853,
            -12.828776752865757,
            -60.4555572741167,
        ])
        .slope_function(&Function::unary("airy_ai'", "", |x| airy(x, true)).slopes(&["x * airy_ai(x)"]))];

static AT_ZERO: Constant = Constant::new(Real::airy_at_zero);
static SLOPE_AT_ZERO: Constant =
    Constant::new(|one| -0.5 / (one.like(3.0).sqrt() * PI.like(one) * AT_ZERO.like(one)));

/// Ai, or with `slope` its derivative.
fn airy(x: &Real, slope: bool) -> Real {
    if x.is_infinite() {
        return match (*x > 0.0, slope) {
            (true, _) => x.like(0.0).negated_if(slope),
            (false, true) => x.nan(),
            (false, false) => x.like(0.0).either_zero(),
        };
    }
    if x.exponent() <= 2 {
        return power_series(x, slope);
    }
    // Where Ai oscillates the phase needs all its digits before the point, 1,536 of them at the end of f64.
    let size = x.abs().sharper(if *x < 0.0 { 1.5 * f64::from(x.exponent()) } else { 0.0 });
    let root = size.sqrt();
    let phase = (&size * &root / 1.5).with_precision(x.precision());
    match hankel::reaches(&phase) {
        Some(true) => {
            let order = Thirds(if slope { 2 } else { 1 });
            let root = root.coarsened(x.precision());
            let envelope = (if slope { root } else { 1.0 / root } / PI.like(x)).sqrt();
            if *x > 0.0 {
                return (envelope * 0.5 * order.decaying(&phase) * (-phase).exp()).negated_if(slope);
            }
            let angle = phase.sin_cos();
            let (cosine_like, sine_like) = order.oscillating(&phase.coarsened(x.precision()), angle);
            envelope * super::normal::ROOT_HALF.like(x) * if slope { sine_like } else { cosine_like }
        }
        Some(false) => power_series(x, slope),
        None => x.undecided(),
    }
}

/// DLMF 9.4.1 and 9.4.2.
fn power_series(x: &Real, slope: bool) -> Real {
    // The terms reach e^phase, and leave about 1 on the left and e^-phase on the right.
    let phase = x.estimate().abs().powf(1.5) / 1.5;
    let x = x.sharper(LOG2_E * phase * if *x > 0.0 { 2.0 } else { 1.0 });
    let cube = x.powi(3);
    let sum = |offset: i64| series::convergent(&cube, |k| (1, 3 * k * (3 * k + offset)));
    let (first, second) = if slope { (x.square() * 0.5 * sum(2), sum(-2)) } else { (sum(-1), &x * sum(1)) };
    AT_ZERO.like(&x) * first + SLOPE_AT_ZERO.like(&x) * second
}
