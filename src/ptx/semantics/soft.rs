//! IEEE 754 arithmetic in integers, for the formats and rounding modes that the host lacks.
//!
//! Operands come as `f64`, which holds every format's values. A NaN result has no particular bits.

use crate::format::Format;
use crate::ptx::Rounding;

/// `±significand * 2^exponent`. Where bits were lost, the lowest is set, far below those that are kept.
#[derive(Clone, Copy)]
pub struct Real {
    negative: bool,
    significand: u128,
    exponent: i32,
}

/// How a result is rounded.
#[derive(Clone, Copy)]
pub struct Target {
    pub format: Format,
    pub rounding: Rounding,
    /// Results that are too small to be normal become zero.
    pub flushes: bool,
}

impl Real {
    fn of(x: f64) -> Real {
        let binade = (Format::F64.magnitude(x.to_bits()) >> 52).saturating_sub(1);
        let significand = Format::F64.magnitude(x.to_bits()) - (binade << 52);
        Real {
            negative: x.is_sign_negative(),
            significand: significand.into(),
            exponent: binade as i32 - 1074,
        }
    }

    pub fn integer(value: i128) -> Real {
        Real { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    /// The same number with a significand of `length` bits, which must be no fewer than it has.
    fn widened(self, length: u32) -> Real {
        let shift = length + self.significand.leading_zeros() - 128;
        Real { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn times(self, other: Real) -> Real {
        Real {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    fn plus(self, other: Real, rounding: Rounding) -> Real {
        let sum = match (self.significand, other.significand) {
            (0, _) => other,
            (_, 0) => self,
            _ => {
                let (a, b) = (self.widened(126), other.widened(126));
                let (large, small) =
                    if (a.exponent, a.significand) < (b.exponent, b.significand) { (b, a) } else { (a, b) };
                let aligned = shift_keeping_trace(small.significand, large.exponent - small.exponent);
                let significand = match large.negative == small.negative {
                    true => large.significand + aligned,
                    false => large.significand - aligned,
                };
                Real { significand, ..large }
            }
        };
        let cancels = sum.significand == 0 && self.negative != other.negative;
        if cancels { Real { negative: rounding == Rounding::Down, ..sum } } else { sum }
    }

    /// The size as a whole number of `2^unit`.
    fn units(self, unit: i32, rounding: Rounding) -> u64 {
        let shift = unit - 2 - self.exponent;
        let quarters =
            if shift < 0 { self.significand << -shift } else { shift_keeping_trace(self.significand, shift) };
        let (whole, rest) = ((quarters >> 2) as u64, quarters & 3);
        let rounds_up = match rounding {
            Rounding::NearestEven => rest > 2 || (rest == 2 && whole & 1 == 1),
            Rounding::NearestAway => rest >= 2,
            _ => rest > 0 && self.is_pushed_outward(rounding),
        };
        whole + u64::from(rounds_up)
    }

    fn is_pushed_outward(self, rounding: Rounding) -> bool {
        rounding != Rounding::TowardZero
            && rounding != if self.negative { Rounding::Up } else { Rounding::Down }
    }

    pub fn round(self, Target { format, rounding, flushes }: Target) -> u64 {
        let sign = if self.negative { format.sign_bit() } else { 0 };
        if self.significand == 0 {
            return sign;
        }
        let fraction_bits = format.precision() - 1;
        let binade = self.exponent + self.significand.ilog2() as i32;
        if flushes && binade < format.min_exponent() {
            // The hardware asks whether the result is tiny after rounding it as if exponents had no end.
            let carries = self.units(binade - fraction_bits as i32, rounding) >> format.precision() != 0;
            if binade + i32::from(carries) < format.min_exponent() {
                return sign;
            }
        }
        let field = (binade - format.min_exponent()).max(0) as u128;
        let size = (field << fraction_bits) + u128::from(self.units(format.ulp_exponent(binade), rounding));
        let largest = format.max_finite() + u64::from(self.is_pushed_outward(rounding));
        sign | size.min(largest.into()) as u64
    }
}

/// Shifts right, and sets the lowest bit if any that was shifted out was set.
fn shift_keeping_trace(value: u128, shift: i32) -> u128 {
    if shift >= 128 {
        (value != 0).into()
    } else {
        value >> shift | u128::from(value & ((1 << shift) - 1) != 0)
    }
}

pub fn round(x: f64, target: Target) -> u64 {
    if x.is_finite() { Real::of(x).round(target) } else { target.format.nearest(x) }
}

pub fn add(a: f64, b: f64, target: Target) -> u64 {
    fma(a, 1.0, b, target)
}

pub fn mul(a: f64, b: f64, target: Target) -> u64 {
    if a.is_finite() && b.is_finite() {
        Real::of(a).times(Real::of(b)).round(target)
    } else {
        round(a * b, target)
    }
}

pub fn fma(a: f64, b: f64, c: f64, target: Target) -> u64 {
    if !(a.is_finite() && b.is_finite() && c.is_finite()) {
        return round(a.mul_add(b, c), target);
    }
    Real::of(a).times(Real::of(b)).plus(Real::of(c), target.rounding).round(target)
}

pub fn div(a: f64, b: f64, target: Target) -> u64 {
    if !a.is_finite() || !b.is_finite() || a == 0.0 || b == 0.0 {
        return round(a / b, target);
    }
    let (a, b) = (Real::of(a).widened(126), Real::of(b).widened(53));
    let significand = (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
    Real { negative: a.negative != b.negative, significand, exponent: a.exponent - b.exponent }.round(target)
}

pub fn sqrt(x: f64, target: Target) -> u64 {
    if !x.is_finite() || x <= 0.0 {
        return round(x.sqrt(), target);
    }
    let x = Real::of(x).widened(126);
    let square = x.significand << (x.exponent & 1);
    let root = square.isqrt();
    Real { negative: false, significand: root | u128::from(root * root != square), exponent: x.exponent >> 1 }
        .round(target)
}
