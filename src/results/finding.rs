//! Broken promises, and groups of inputs that share a fault.

use serde::{Deserialize, Serialize};

use super::Example;
use crate::format::{Format, Interval};
use crate::judge::Kind;

/// One kind of broken promise, however many inputs show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// The simplest input that fails. It is empty where the finding is about the kernel as a whole.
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
}

impl Finding {
    /// A finding that no one input shows.
    pub fn general(kind: Kind, message: String) -> Self {
        let smallest = Example::default();
        Finding {
            kind,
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
