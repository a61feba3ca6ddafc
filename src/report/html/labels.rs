//! Short words for an outcome, which the overview and the sections share.

use itertools::Itertools;
use maud::{Markup, html};

use crate::report::text::visible;
use crate::results::Outcome;

pub fn verdict(outcome: &Outcome) -> Markup {
    let word = if outcome.passed() { "pass" } else { "fail" };
    html! { span.badge.(word) { (word) } }
}

/// How an outcome stands to its snapshot, in a word.
pub fn drift(outcome: &Outcome) -> &'static str {
    match &outcome.snapshot {
        None => "none",
        Some(drift) if !drift.worse.is_empty() => "worse",
        Some(drift) if !drift.better.is_empty() => "better",
        Some(drift) if drift.changed => "changed",
        Some(_) => "same",
    }
}

pub fn kinds(outcome: &Outcome) -> String {
    let impact = outcome.impact().map(|impact| format!("{impact} impact"));
    impact
        .into_iter()
        .chain(outcome.findings.iter().map(|finding| finding.kind.to_string()).unique())
        .join(", ")
}

/// What the filter searches for an outcome.
pub fn keywords(outcome: &Outcome) -> String {
    let verdict = if outcome.passed() { "pass" } else { "fail" };
    let kinds = kinds(outcome);
    visible(&format!("{} {} {} {verdict} {kinds}", outcome.name, outcome.function, outcome.dtype))
        .to_lowercase()
}
