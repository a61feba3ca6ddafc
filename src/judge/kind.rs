//! The kinds of finding.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of broken promise. A wrong value takes the first kind that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// NaN where a number is due, or the reverse.
    Nan,
    /// Infinity where a finite value is due, or the reverse.
    Overflow,
    /// Both are zero and the signs differ.
    ZeroSign,
    /// A subnormal result became zero, or a subnormal input was read as zero.
    Flush,
    /// Any other value outside the bounds.
    Ulp,
    /// The result depends on the element's index, its neighbours or the length.
    Position,
    Unwritten,
    OutOfBounds,
    Fault,
    Timeout,
    /// The oracle could not decide the truth, or the input could not be run: nothing shows that the promise holds.
    Unjudged,
    /// The PTX lacks a required instruction, or has a forbidden one.
    Instruction,
    /// A known deviation no longer occurs.
    StaleDeviation,
}

impl Kind {
    /// Whether the kind ends a launch before it has results.
    pub fn stops_a_launch(self) -> bool {
        matches!(self, Kind::OutOfBounds | Kind::Fault | Kind::Timeout)
    }

    /// Whether the kind describes a wrong value, rather than a launch or the kernel as a whole.
    pub fn is_of_a_value(self) -> bool {
        self <= Kind::Ulp
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
