//! Results as one HTML page that needs no network and no other file.

mod labels;
mod section;

use anyhow::Result;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;

use self::labels::{drift, keywords, kinds, verdict};
use super::text::{self, count, ulp, visible, visible_lines};
use crate::results::{Outcome, Results};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// The page may load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn render(results: &Results) -> Result<String> {
    let outcomes = results.kernels.iter().sorted_by_key(|outcome| outcome.passed()).collect_vec();
    let sections: Vec<Markup> = outcomes
        .par_iter()
        .enumerate()
        .map(|(index, outcome)| section::render(&anchor(index), outcome))
        .collect::<Result<_>>()?;
    let hardware = outcomes
        .iter()
        .map(|outcome| format!("{} ({})", outcome.device, outcome.hardware))
        .unique()
        .join(", ");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "ulpscope: " (text::totals(results)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header #top {
                    h1 { "ulpscope report" }
                    (totals(results))
                    p.quiet { "Judged against MPFR on " (visible(&hardware)) "." }
                }
                @for error in &results.errors {
                    article.error {
                        h2 { (visible(&error.name)) " " span.badge.fail { "could not run" } }
                        pre { (visible_lines(&error.message)) }
                    }
                }
                @if outcomes.len() > 1 { (overview(&outcomes)) }
                @for section in &sections { (section) }
                footer.quiet { "ulpscope " (env!("CARGO_PKG_VERSION")) ". A correctly rounded result is off by at most 0.5 ULP." }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    Ok(page.into_string())
}

/// Names may repeat and hold anything, so sections go by their places.
fn anchor(index: usize) -> String {
    format!("kernel-{index}")
}

fn totals(results: &Results) -> Markup {
    let failures = results.failures();
    let tiles = [
        (results.kernels.len() - failures, "pass", "pass"),
        (failures, "fail", "fail"),
        (results.errors.len(), "could not run", "fail"),
    ];
    html! {
        ul.totals {
            @for (number, words, class) in tiles {
                li class=[(number > 0).then_some(class)] { b { (number) } " " (words) }
            }
        }
    }
}

fn overview(outcomes: &[&Outcome]) -> Markup {
    let figures = ["Max ULP", "Mean ULP", "Class errors", "Not judged", "Judged"];
    let amount = |number: u64| html! { td.number.quiet[number == 0] data-value=(number) { (count(number)) } };
    html! {
        article {
            input #filter type="search" placeholder="Filter by name, format or verdict" aria-label="Filter";
            div.overview {
                table #overview {
                    thead { tr {
                        @for title in ["Kernel", "Verdict", "Snapshot"] { th { button { (title) } } }
                        @for title in figures { th.number { button { (title) } } }
                    } }
                    tbody {
                        @for (index, outcome) in outcomes.iter().enumerate() {
                            tr data-keywords=(keywords(outcome)) {
                                td { a href={ "#" (anchor(index)) } { (visible(&outcome.name)) } }
                                td { (verdict(outcome)) " " small { (kinds(outcome)) } }
                                td.(drift(outcome)) { (drift(outcome)) }
                                td.number data-value=(format!("{:e}", outcome.max_ulp)) { (ulp(outcome.max_ulp)) }
                                td.number data-value=(format!("{:e}", outcome.mean_ulp)) { (ulp(outcome.mean_ulp)) }
                                (amount(outcome.class_errors))
                                (amount(outcome.unjudged))
                                td.number data-value=(outcome.inputs) {
                                    @if outcome.exhaustive { "all " }
                                    (count(outcome.inputs))
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
