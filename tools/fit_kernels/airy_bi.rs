//! The Airy function Bi. The modulus and phase of Ai need it, and the catalog does not have it.

use rug::Float;

use crate::PRECISION;

/// Bi(x) by its Maclaurin series (DLMF 9.4.3), with enough bits for the terms to cancel.
pub fn airy_bi(x: &Float) -> Float {
    // The largest term is under e^(2/3 |x|^1.5), which is under 2^(|x|^1.5).
    let bits = PRECISION + x.to_f64().abs().powf(1.5) as u32;
    let cube = Float::with_val(3 * x.prec(), x).square() * x;
    let series = |offset: u64| {
        let mut term = Float::with_val(bits, 1);
        let mut sum = term.clone();
        let mut power = offset;
        while term.get_exp().is_some_and(|exponent| exponent > -(PRECISION as i32)) {
            power += 3;
            term *= &cube;
            term /= power * (power - 1);
            sum += &term;
        }
        Float::with_val(PRECISION, sum)
    };
    let third = Float::with_val(PRECISION, 3).recip();
    let sixth_root = Float::with_val(PRECISION, 3).root(6);
    let value_at_zero = (sixth_root.clone() * (third.clone() * 2u32).gamma()).recip();
    let slope_at_zero = sixth_root / third.gamma();
    value_at_zero * series(0) + slope_at_zero * x * series(1)
}
