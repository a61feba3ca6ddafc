//! Numbers that know their format, and the inputs of a function.

use super::layout::Format;

/// The most arguments a function takes: `x`, `y` and `z`.
pub const MAX_ARITY: usize = 3;

/// One input to a function: the bits of each argument. Unused arguments are zero.
pub type Case = [u64; MAX_ARITY];

/// A number together with its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub format: Format,
    pub bits: u64,
}

impl Value {
    /// The nearest value of `format` to `x`.
    pub fn nearest(format: Format, x: f64) -> Self {
        Value { format, bits: format.nearest(x) }
    }

    pub fn to_f64(self) -> f64 {
        self.format.to_f64(self.bits)
    }

    /// The value in MPFR, exactly.
    pub fn to_float(self) -> rug::Float {
        self.format.to_float(self.bits)
    }
}
