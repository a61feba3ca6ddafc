//! Results as JUnit XML: one test case for each kernel.

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};

use super::text::{self, visible, visible_lines};
use crate::results::{NotRun, Outcome, Results};

pub fn render(results: &Results) -> String {
    let (failures, errors) = (results.failures(), results.errors.len());
    let tests = results.kernels.len() + errors;
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="ulpscope" tests=(tests) failures=(failures) errors=(errors) {
            testsuite name="ulpscope" tests=(tests) failures=(failures) errors=(errors) skipped="0" {
                "\n"
                @for error in &results.errors { (not_run(error)) "\n" }
                @for outcome in &results.kernels { (judged(outcome)) "\n" }
            }
        }
        "\n"
    };
    document.into_string()
}

fn not_run(error: &NotRun) -> Markup {
    html! {
        testcase name=(visible(&error.name)) classname="ulpscope" {
            error type="could_not_run" message=(visible(error.message.lines().next().unwrap_or_default())) {
                (visible_lines(&error.message))
            }
        }
    }
}

fn judged(outcome: &Outcome) -> Markup {
    let kind =
        outcome.findings.first().map_or(
            if outcome.shortfall().is_some() { "unjudged" } else { "snapshot" }.to_owned(),
            |finding| finding.kind.to_string(),
        );
    let worse = outcome.snapshot.iter().flat_map(|drift| &drift.worse).map(|change| visible(change));
    let causes =
        outcome.findings.iter().map(text::finding_heading).chain(outcome.shortfall()).chain(worse).join("; ");
    html! {
        testcase name=(visible(&outcome.name)) classname={ "ulpscope." (visible(&outcome.device)) } {
            @if outcome.passed() {
                system-out { (text::plain_outcome(outcome)) }
            } @else {
                failure type=(kind) message=(causes) { (text::plain_outcome(outcome)) }
            }
        }
    }
}
