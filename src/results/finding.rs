//! Broken promises, and groups of inputs that share a fault.

use serde::{Deserialize, Serialize};

use super::{Example, Impact};
use crate::format::{Format, Interval};
use crate::judge::Kind;
use crate::kernel::{Code, Origin};

/// One broken promise with one cause, however many inputs show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    #[serde(default)]
    pub impact: Impact,
    /// The simplest input that fails with that impact. It is empty where the finding is about the kernel as a whole.
    #[serde(flatten)]
    pub smallest: Example,
    /// The inputs that were seen to fail.
    pub count: u64,
    pub worst: Option<Example>,
    /// Where the first argument of the failing inputs lies.
    pub extent: Vec<Span>,
    /// The shortest launch that shows it, where the length matters.
    pub length: Option<usize>,
    pub message: Option<String>,
    pub replay: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<FindingCause>,
}

/// What `explain` blames most at a finding's simplest input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingCause {
    /// Such as `cancellation`, or `formula` if no instruction is to blame.
    pub what: String,
    pub instruction: Option<String>,
    /// The instruction's line in the PTX.
    pub line: Option<u32>,
    /// `FILE:LINE`, where the PTX says what it was compiled from.
    pub source: Option<String>,
    pub advice: Option<String>,
}

impl Finding {
    /// The command that shows a finding again, given the words for its case, quoted for a POSIX shell.
    pub fn replay_command(origin: &Origin, case: impl IntoIterator<Item = String>) -> Option<String> {
        let words: Vec<String> =
            ["ulpscope".into(), "eval".into()].into_iter().chain(origin.words.clone()).chain(case).collect();
        shlex::try_join(words.iter().map(String::as_str)).ok().filter(|_| !origin.words.is_empty())
    }

    /// A finding for each `required` text that no instruction has, and each `forbidden` one that some has.
    pub fn of_instructions(code: &Code, required: &[String], forbidden: &[String]) -> Vec<Finding> {
        if required.is_empty() && forbidden.is_empty() {
            return Vec::new();
        }
        let Some(instructions) =
            code.cuda().and_then(|cuda| Some(cuda.module()?.instructions(&cuda.entry.name)))
        else {
            return vec![Finding::general(
                Kind::Instruction,
                "the contract names instructions, but there is no PTX".into(),
            )];
        };
        let find = |text: &String| instructions.iter().find(|instruction| instruction.contains(text));
        let missing = required.iter().filter(|text| find(text).is_none());
        let missing = missing.map(|text| format!("the PTX lacks the required `{text}`"));
        let present = forbidden.iter().filter_map(|text| Some((text, find(text)?)));
        let present =
            present.map(|(text, instruction)| format!("the PTX has the forbidden `{text}`: {instruction}"));
        missing.chain(present).map(|message| Finding::general(Kind::Instruction, message)).collect()
    }

    /// What findings are ordered by. Within an impact, a launch's fault comes first, then NaN or infinity, then the
    /// larger relative error.
    pub fn severity(&self) -> impl Ord + use<> {
        let relative = self.worst.as_ref().unwrap_or(&self.smallest).rel.unwrap_or(0.0);
        let is_class_error = matches!(self.kind, Kind::Nan | Kind::Overflow);
        let order = (self.kind.is_of_a_launch(), is_class_error, relative.to_bits());
        (self.impact, Some(order).filter(|_| self.impact > Impact::Low))
    }

    pub fn stale(kind: Kind, reason: &str) -> Self {
        Finding::general(
            Kind::StaleDeviation,
            format!("the known `{kind}` deviation no longer occurs; remove it: {reason}"),
        )
    }

    /// A finding that no one input shows.
    pub fn general(kind: Kind, message: String) -> Self {
        let smallest = Example::default();
        Finding {
            kind,
            impact: Impact::of_kind(kind),
            cause: None,
            smallest,
            count: 0,
            worst: None,
            extent: Vec::new(),
            length: None,
            message: Some(message),
            replay: None,
        }
    }
}

/// An interval, both ends included, as text that reads back exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub low: String,
    pub high: String,
}

impl Span {
    pub fn all(format: Format, intervals: &[Interval]) -> Vec<Span> {
        let text = |rank| format.replay(format.unrank(rank));
        intervals.iter().map(|run| Span { low: text(run.first), high: text(run.last) }).collect()
    }
}

/// Inputs that share a class error or a known deviation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub kind: Kind,
    pub count: u64,
    pub extent: Vec<Span>,
    pub example: Example,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}
