//! Interval arithmetic: a [`Real`] always holds the true value, so any formula written with it is sound.
//!
//! An enclosure is either one exact float or an *open* interval. Open ends settle values that lie a hair from
//! a tie or a power of two at no cost: tanh(1e30) is in (1 - 2^-64, 1), so it is below 1. They also let a
//! value leave MPFR's exponent range: exp(-1e30) is in (0, 2^-(2^30)), so it rounds to +0.

mod arithmetic;
mod bound;
mod constant;
mod elementary;
mod enclosure;
mod exponential;
mod refinement;
pub mod series;
mod short;
#[cfg(test)]
mod short_tests;
mod trigonometric;

pub use bound::Bound;
pub use constant::{Constant, EULER, PI, Table};
pub use enclosure::{Effort, Real};
pub use short::Class;
