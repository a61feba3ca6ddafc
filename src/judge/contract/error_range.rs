//! What the judge goes by: an error that is known to lie in a range, and answers that may be open.

use crate::format::Value;
use crate::judge::{Enclosure, Kind};
use crate::oracle::Reference;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    No,
    Unsure,
    Yes,
}

impl Answer {
    pub fn of(surely: bool, possibly: bool) -> Answer {
        match (surely, possibly) {
            (true, _) => Answer::Yes,
            (false, true) => Answer::Unsure,
            (false, false) => Answer::No,
        }
    }

    /// The answer for all that lies between two ends, given those for the ends.
    pub fn between([one, other]: [bool; 2]) -> Answer {
        Answer::of(one && other, one || other)
    }

    pub fn at_most(value: Enclosure, limit: Enclosure) -> Answer {
        Answer::of(value.high <= limit.low, value.low <= limit.high)
    }

    pub fn and(self, other: Answer) -> Answer {
        Answer::of(self == Answer::Yes && other == Answer::Yes, self != Answer::No && other != Answer::No)
    }

    pub fn or(self, other: Answer) -> Answer {
        Answer::of(self == Answer::Yes || other == Answer::Yes, self != Answer::No || other != Answer::No)
    }

    pub fn sure(self) -> Option<bool> {
        (self != Answer::Unsure).then_some(self == Answer::Yes)
    }
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Answer {
        Answer::of(holds, holds)
    }
}

/// The least and the most that each field of a result's [`Measure`](crate::judge::Measure) can be.
#[derive(Clone, Copy, Debug)]
pub struct ErrorRange {
    pub class_error: Option<Kind>,
    /// Whether no bound could forgive the class error.
    pub is_unbounded: bool,
    pub ulp: Enclosure,
    pub steps: Enclosure,
    pub absolute: Enclosure,
    pub relative: Enclosure,
    /// The least and the most that the truth can be, rounded.
    pub wants: [u64; 2],
    /// Whether the truth has a sign: a zero that comes of cancellation has none.
    pub has_sign: Answer,
}

/// Where the judge learns the truth: from the oracle, or from a screen.
pub trait Truths {
    /// How wrong `got` would be as the result for `args`, if even its class is known.
    fn error(&self, args: &[Value], got: u64) -> Option<ErrorRange>;

    /// The value at `args` of a bound that is an expression.
    fn limit(&self, expression: &Reference, args: &[Value]) -> Enclosure;
}
