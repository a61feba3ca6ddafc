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
    /// Accesses of different threads that nothing orders.
    Race,
    /// A value that was never written reaches a result, an address or a branch.
    Uninitialized,
    /// An input changed.
    Clobber,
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
        matches!(
            self,
            Kind::Race
                | Kind::Uninitialized
                | Kind::Clobber
                | Kind::OutOfBounds
                | Kind::Fault
                | Kind::Timeout
        )
    }

    /// Whether the kind describes a wrong value, rather than a launch or the kernel as a whole.
    pub fn is_of_a_value(self) -> bool {
        matches!(self, Kind::Nan | Kind::Overflow | Kind::ZeroSign | Kind::Flush | Kind::Ulp)
    }

    /// Whether the kind describes what a launch did, rather than the value for one input.
    pub fn is_of_a_launch(self) -> bool {
        self.stops_a_launch() || matches!(self, Kind::Position | Kind::Unwritten)
    }

    /// Whether the kind is about the contract's own terms, so that no input shows it.
    pub fn is_of_the_contract(self) -> bool {
        matches!(self, Kind::Instruction | Kind::StaleDeviation)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
