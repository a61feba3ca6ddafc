//! Floats of 128 bits without allocation, several times faster than MPFR's at that size.
//!
//! Each operation rounds exactly as MPFR does, and gives `None` where it leaves the job to MPFR: for zeros,
//! infinities, NaN and results near the ends of the exponent range.

use std::cmp::Ordering;
use std::mem::MaybeUninit;

use gmp_mpfr_sys::mpfr;
use rug::Float;
use rug::float::{BorrowFloat, Round};

pub const BITS: u32 = 128;

const TOP_BIT: u128 = 1 << (BITS - 1);

/// Half of MPFR's range, so that the sum of two exponents within MPFR's can be tested against it.
const MAX_EXPONENT: u32 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Zero,
    Normal,
    Infinite,
    Nan,
}

/// As in MPFR, a normal value is a significand in [1/2, 1) times 2^`exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Short {
    limbs: [u64; 2],
    pub exponent: i32,
    pub negative: bool,
    pub class: Class,
}

/// A result, and whether it is exact.
type Rounded = Option<(Short, bool)>;

impl Short {
    #[inline]
    fn normal(negative: bool, significand: u128, exponent: i32) -> Short {
        let limbs = [significand as u64, (significand >> 64) as u64];
        Short { limbs, exponent, negative, class: Class::Normal }
    }

    #[inline]
    pub fn from_f64(x: f64) -> Short {
        let class = match x {
            0.0 => Class::Zero,
            _ if x.is_nan() => Class::Nan,
            _ if x.is_infinite() => Class::Infinite,
            _ => {
                let binade = ((x.abs().to_bits() >> 52) as i32).max(1);
                let whole = u128::from(x.abs().to_bits() - ((binade as u64 - 1) << 52));
                let zeros = whole.leading_zeros();
                return Short::normal(x < 0.0, whole << zeros, binade - 1075 + (BITS - zeros) as i32);
            }
        };
        Short { limbs: [0; 2], exponent: 0, negative: x.is_sign_negative(), class }
    }

    /// `n` must not be zero.
    #[inline]
    pub fn from_integer(n: i64) -> Short {
        let whole = u128::from(n.unsigned_abs());
        Short::normal(n < 0, whole << whole.leading_zeros(), (BITS - whole.leading_zeros()) as i32)
    }

    /// `x`, if its precision is no more than ours.
    pub fn from_float(x: &Float) -> Option<Short> {
        let (Some(significand), Some(exponent)) = (x.get_significand(), x.get_exp()) else {
            return Some(Short::from_f64(x.to_f64()));
        };
        let significand = significand.to_u128()?;
        Some(Short::normal(x.is_sign_negative(), significand << significand.leading_zeros(), exponent))
    }

    /// The same value as MPFR sees it.
    #[inline]
    pub fn view(&self) -> BorrowFloat<'_> {
        let kind = match self.class {
            Class::Zero => mpfr::ZERO_KIND,
            Class::Normal => mpfr::REGULAR_KIND,
            Class::Infinite => mpfr::INF_KIND,
            Class::Nan => mpfr::NAN_KIND,
        };
        let kind = if self.negative { -kind } else { kind };
        let limbs: *const gmp_mpfr_sys::gmp::limb_t = self.limbs.as_ptr();
        let mut raw = MaybeUninit::uninit();
        // SAFETY: `custom_init_set` fills every field. The limbs hold `BITS` bits, are normalized when the
        // kind is regular, and outlive the result, through which they cannot be written.
        unsafe {
            let limbs = limbs.cast_mut().cast();
            mpfr::custom_init_set(raw.as_mut_ptr(), kind, self.exponent.into(), BITS as mpfr::prec_t, limbs);
            BorrowFloat::from_raw(raw.assume_init())
        }
    }

    #[inline]
    fn significand(&self) -> u128 {
        u128::from(self.limbs[1]) << 64 | u128::from(self.limbs[0])
    }

    #[inline]
    fn both_normal(&self, other: &Short) -> Option<()> {
        (self.class == Class::Normal && other.class == Class::Normal).then_some(())
    }

    /// The leading 53 bits of a normal value, scaled into [1/2, 1).
    #[inline]
    pub fn fraction(&self) -> f64 {
        (self.limbs[1] >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A normal value, scaled to between 1 and 2 in size, as the nearest f64 and what that leaves.
    #[inline]
    pub fn significand_parts(&self) -> (f64, f64) {
        const REST_BITS: u32 = BITS - f64::MANTISSA_DIGITS;
        let rest = (self.significand() << f64::MANTISSA_DIGITS) as i128 >> f64::MANTISSA_DIGITS;
        let nearest = (self.significand() >> REST_BITS) as u64 + u64::from(rest < 0);
        let unit = if self.negative { -f64::EPSILON } else { f64::EPSILON };
        (nearest as f64 * unit, rest as f64 * (unit / (1u128 << REST_BITS) as f64))
    }

    /// A normal value if its last bit is set, else the next one above or below.
    #[inline]
    pub fn made_odd(&self, up: bool) -> Option<Short> {
        if self.class != Class::Normal {
            return None;
        }
        let (significand, exponent) = match self.significand() {
            outward if up != self.negative => (outward | 1, self.exponent),
            TOP_BIT => (u128::MAX, self.exponent - 1),
            inward => ((inward - 1) | 1, self.exponent),
        };
        Short::normal(self.negative, significand, exponent).shifted(0)
    }

    #[inline]
    pub fn compare(&self, other: &Short) -> Option<Ordering> {
        if self.class == Class::Nan || other.class == Class::Nan {
            return None;
        }
        let sign = |x: &Short| if x.class == Class::Zero { 0 } else { 1 - 2 * i8::from(x.negative) };
        let size = |x: &Short| (x.class == Class::Infinite, x.exponent, x.significand());
        let by_size = size(self).cmp(&size(other));
        Some(sign(self).cmp(&sign(other)).then(if self.negative { by_size.reverse() } else { by_size }))
    }

    #[inline]
    pub fn add(&self, other: &Short, round: Round) -> Rounded {
        match (self.class, other.class) {
            (Class::Normal, Class::Normal) => {}
            (Class::Normal, Class::Zero) | (Class::Infinite, Class::Normal) => return Some((*self, true)),
            (Class::Zero, Class::Normal) | (Class::Normal, Class::Infinite) => return Some((*other, true)),
            _ => return None,
        }
        let ordered = (self.exponent, self.significand()) >= (other.exponent, other.significand());
        let (large, small) = if ordered { (self, other) } else { (other, self) };
        // The smaller operand, aligned in 256 bits. Far down, all that counts is that it is not zero.
        let (high, low) = match large.exponent.abs_diff(small.exponent) {
            0 => (small.significand(), 0),
            gap @ 1..BITS => (small.significand() >> gap, small.significand() << (BITS - gap)),
            BITS => (0, small.significand()),
            gap @ ..256 => (0, small.significand() >> (gap - BITS) | 1),
            _ => (0, 1),
        };
        if large.negative == small.negative {
            let (sum, carry) = large.significand().overflowing_add(high);
            let exact = low == 0 && !(carry && sum & 1 == 1);
            let sum = if carry { sum >> 1 | TOP_BIT } else { sum };
            return finish(large.negative, sum, large.exponent + i32::from(carry), exact, round);
        }
        let (high, low) = (large.significand() - high - u128::from(low != 0), low.wrapping_neg());
        let (difference, rest, zeros) = match high.leading_zeros() {
            0 => (high, low, 0),
            BITS => return None,
            zeros => (high << zeros | low >> (BITS - zeros), low << zeros, zeros),
        };
        finish(large.negative, difference, large.exponent - zeros as i32, rest == 0, round)
    }

    #[inline]
    pub fn multiply(&self, other: &Short, round: Round) -> Rounded {
        self.both_normal(other)?;
        let product = |i: usize, j: usize| u128::from(self.limbs[i]) * u128::from(other.limbs[j]);
        let first = product(0, 1) + (product(0, 0) >> 64);
        let second = product(1, 0) + u128::from(first as u64);
        let high = product(1, 1) + (first >> 64) + (second >> 64);
        let low = second << 64 | u128::from(product(0, 0) as u64);
        let exponent = self.exponent + other.exponent;
        let negative = self.negative != other.negative;
        match high & TOP_BIT {
            0 => finish(negative, high << 1 | low >> (BITS - 1), exponent - 1, low << 1 == 0, round),
            _ => finish(negative, high, exponent, low == 0, round),
        }
    }

    #[inline]
    pub fn divide(&self, other: &Short, round: Round) -> Rounded {
        self.both_normal(other)?;
        let divisor = other.significand();
        let reaches_one = self.significand() >= divisor;
        let (high, rest) = next_digit(self.significand() - if reaches_one { divisor } else { 0 }, divisor);
        let (low, rest) = next_digit(rest, divisor);
        let exponent = self.exponent - other.exponent;
        let (negative, quotient) = (self.negative != other.negative, high << 64 | low);
        match reaches_one {
            true => finish(negative, quotient >> 1 | TOP_BIT, exponent + 1, rest | low & 1 == 0, round),
            false => finish(negative, quotient, exponent, rest == 0, round),
        }
    }

    #[inline]
    pub fn negated(&self) -> Short {
        Short { negative: !self.negative, ..*self }
    }

    #[inline]
    pub fn shifted(&self, shift: i32) -> Option<Short> {
        let exponent = self.exponent.checked_add(shift)?;
        (self.class == Class::Normal && exponent.unsigned_abs() < MAX_EXPONENT)
            .then_some(Short { exponent, ..*self })
    }
}

/// Rounds a result that was cut toward zero. Rounding to nearest is not offered.
#[inline]
fn finish(negative: bool, significand: u128, exponent: i32, exact: bool, round: Round) -> Rounded {
    if exponent.unsigned_abs() >= MAX_EXPONENT {
        return None;
    }
    let away = !exact && round == if negative { Round::Down } else { Round::Up };
    let (significand, carry) = significand.overflowing_add(away.into());
    Some((Short::normal(negative, significand | TOP_BIT, exponent + i32::from(carry)), exact))
}

/// Quotient and remainder of `rest` * 2^64 by a larger, normalized `divisor` (Knuth's algorithm D).
#[inline]
fn next_digit(rest: u128, divisor: u128) -> (u128, u128) {
    let (high, low) = (divisor >> 64, u128::from(divisor as u64));
    let mut digit = (rest / high).min(u64::MAX.into());
    let mut left = rest - digit * high;
    while left >> 64 == 0 && digit * low > left << 64 {
        digit -= 1;
        left += high;
    }
    (digit, (left << 64).wrapping_sub(digit * low))
}
