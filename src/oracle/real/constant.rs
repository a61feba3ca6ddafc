//! Constants and tables, computed once for each size of float.

use std::sync::OnceLock;

use rug::Float;
use rug::float::{self, Round};

use super::bound::Bound;
use super::enclosure::{Effort, Real};
use super::short;

pub static PI: Constant = Constant::new(|one| built_in(float::Constant::Pi, one));
pub static LN_2: Constant = Constant::new(|one| built_in(float::Constant::Log2, one));
pub static EULER: Constant = Constant::new(|one| built_in(float::Constant::Euler, one));

fn built_in(constant: float::Constant, one: &Real) -> Real {
    Real::above(Float::with_val_round(one.precision(), constant, Round::Down), one.effort)
}

/// Eight reach the highest precision. A constant that is made from another takes that from one level up.
const LEVELS: usize = 10;

/// A value at 128, 256, 512, ... bits. Once it is there, threads share it without a lock.
struct Levels<T>([OnceLock<T>; LEVELS]);

impl<T> Levels<T> {
    const fn new() -> Self {
        Levels([const { OnceLock::new() }; LEVELS])
    }

    /// The value with enough bits for arithmetic on `x`. `compute` gets the number 1 at that precision.
    #[inline]
    fn get(&self, x: &Real, compute: impl FnOnce(&Real) -> T) -> &T {
        let level = x.effort.bits().div_ceil(short::BITS).next_power_of_two().ilog2();
        let effort = Effort { precision: short::BITS << level, careful: false };
        self.0[level as usize].get_or_init(|| compute(&Real::exact(1.0, effort)))
    }
}

/// Cuts a value to `bits`, so that the first level needs no allocation.
fn trim(value: &Real, bits: u32) -> Real {
    let end = |end: &Bound, round| Bound::rounded(bits, &*end.view(), round);
    if value.is_exact() {
        return Real::rounded(value.effort, |round| end(&value.lo, round));
    }
    Real::open(end(&value.lo, Round::Down).0, end(&value.hi, Round::Up).0, value.effort)
}

pub struct Constant {
    compute: fn(one: &Real) -> Real,
    levels: Levels<Real>,
}

impl Constant {
    /// `compute` gets the number 1, at the precision that is wanted.
    pub const fn new(compute: fn(one: &Real) -> Real) -> Self {
        Constant { compute, levels: Levels::new() }
    }

    /// The constant, with the effort of `x`.
    #[inline]
    pub fn like(&self, x: &Real) -> Real {
        let value = self.levels.get(x, |one| trim(&(self.compute)(one), one.precision()));
        Real { effort: x.effort, ..value.clone() }
    }
}

pub struct Table {
    compute: fn(one: &Real) -> Vec<Real>,
    levels: Levels<Vec<Real>>,
}

impl Table {
    /// `compute` gets the number 1, at the precision that is wanted.
    pub const fn new(compute: fn(one: &Real) -> Vec<Real>) -> Self {
        Table { compute, levels: Levels::new() }
    }

    /// The entries, with enough bits for arithmetic on `x`. A result takes its effort from the other operand.
    #[inline]
    pub fn like(&self, x: &Real) -> &[Real] {
        self.levels.get(x, |one| {
            let entries = (self.compute)(one);
            entries.iter().map(|entry| trim(entry, one.precision()).with_precision(0)).collect()
        })
    }
}
