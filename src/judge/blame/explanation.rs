//! What `explain` finds, as data.

use itertools::Itertools;
use serde::Serialize;

use super::advice::Advice;
use crate::judge::kind::Kind;
use crate::ptx::Instruction;

/// `Example` is how the caller shows a result.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation<Example> {
    pub kernel: String,
    #[serde(flatten)]
    pub example: Example,
    /// How the result breaks the contract, if it does.
    pub kind: Option<Kind>,
    /// The path's result in exact arithmetic, rounded once.
    pub exact_arithmetic: Example,
    /// Whether even that breaks the contract, so that no more careful rounding can help.
    pub formula_is_wrong: bool,
    /// Whether the kernel took its path only because of the first instruction's error, so that the exact run says
    /// nothing of the formula.
    pub path_is_spoiled: bool,
    /// The part of the error that the formula and its constants account for, from 0 to 1.
    pub formula_share: f64,
    /// The largest share first.
    pub instructions: Vec<Blame>,
    /// The usual repair, if the result breaks the contract in a common way.
    pub advice: Option<Advice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Location {
    /// The line of the PTX.
    pub line: u32,
    /// `FILE:LINE`, where the PTX says what it was compiled from.
    pub source: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Blame {
    #[serde(flatten)]
    pub location: Location,
    pub cause: Cause,
    /// From 0 to 1.
    pub share: f64,
    /// How far this instruction alone moves the result. Absent if it changes the result's class.
    pub ulp: Option<f64>,
    pub magnified_by: Option<Magnifier>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Magnifier {
    #[serde(flatten)]
    pub location: Location,
    pub cause: Cause,
    /// By how much it multiplies the relative error.
    pub gain: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Rounding,
    Approximate,
    NarrowIntermediate,
    Underflow,
    Flush,
    Overflow,
    Cancellation,
    /// A function such as the exponential, which is sensitive to its argument here.
    Sensitivity,
    /// A minimum, maximum, saturation or comparison that makes a number of NaN.
    DroppedNan,
    /// Such as infinity minus infinity, or zero over zero.
    MadeNan,
    /// An instruction whose operands are not followed, so the error is in it or before it.
    Unfollowed,
}

impl Location {
    pub(super) fn of(instruction: &Instruction) -> Self {
        let source = instruction.source.as_ref().map(|source| format!("{}:{}", source.file, source.line));
        Location { line: instruction.line, source, text: instruction.text.split_whitespace().join(" ") }
    }
}

/// The one thing most to blame for a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnosis {
    /// Nothing if the formula is to blame rather than an instruction.
    pub instruction: Option<(Location, Cause)>,
    pub advice: Option<Advice>,
}

impl<Example> Explanation<Example> {
    /// A cancellation stands for the errors that it magnifies: they vary from input to input, and it does not.
    pub fn diagnosis(&self) -> Diagnosis {
        let first = self.instructions.first();
        let cancellation = first
            .and_then(|blame| blame.magnified_by.as_ref())
            .filter(|magnifier| {
                magnifier.cause == Cause::Cancellation && (self.advice.is_some() || !self.formula_is_wrong)
            })
            .map(|magnifier| (magnifier.location.clone(), magnifier.cause));
        let own = first.filter(|_| !self.formula_is_wrong).map(|blame| (blame.location.clone(), blame.cause));
        Diagnosis { instruction: cancellation.or(own), advice: self.advice }
    }
}
