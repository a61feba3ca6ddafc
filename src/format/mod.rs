//! Number formats as data: bits, order, rounding and text.
//!
//! A value travels as its bit pattern in the low bits of a `u64`, so NaN payloads survive.

mod interval;
mod layout;
mod random;
mod round;
#[cfg(test)]
mod tests;
mod text;
mod value;

pub use interval::{Interval, bisect};
pub use layout::Format;
pub use random::{DEFAULT_SEED, Random};
pub use round::ldexp;
pub use text::{decimal, hex, parse_case};
pub use value::{Case, MAX_ARITY, Value};
