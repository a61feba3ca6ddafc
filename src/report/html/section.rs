//! One kernel's part of the page.

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use plotters::style::RGBColor;

use super::labels::{drift, keywords, verdict};
use crate::format::decimal;
use crate::judge::{HISTOGRAM_EDGES, histogram_bucket};
use crate::report::plot::{self, LEVEL_COLOURS};
use crate::report::text::{self, count, visible};
use crate::results::{Finding, OperatorFigures, Outcome};

pub fn render(anchor: &str, outcome: &Outcome) -> Result<Markup> {
    let (error_plot, heat_map) = (plot::against_input(outcome)?, plot::heat_map(outcome)?);
    let formats = match outcome.dtype == outcome.out_dtype {
        true => outcome.dtype.to_string(),
        false => format!("{} to {}", outcome.dtype, outcome.out_dtype),
    };
    Ok(html! {
        article.kernel id=(anchor) data-keywords=(keywords(outcome)) {
            a.up href="#top" { "top" }
            h2 { (visible(&outcome.name)) " " (verdict(outcome)) }
            p.quiet {
                code { (visible(&outcome.function)) } " in " (formats) ", on " (visible(&outcome.device)) ": "
                (text::figures(outcome))
                @if outcome.unjudged > 0 { ", " b.worse { (count(outcome.unjudged)) " not judged" } }
            }
            figure { (PreEscaped(error_plot)) }
            @if let Some(shortfall) = outcome.shortfall() { p.worse { (shortfall) } }
            @for found in &outcome.findings { (finding(found)?) }
            div.columns {
                div { h3 { @if outcome.operator.is_some() { "Results" } @else { "Inputs" } " by error in ULP" } (histogram(outcome)) }
                div { h3 { "Details" } (details(outcome)) }
                @if let Some(figures) = &outcome.operator {
                    div.heat { h3 { "Worst error in ULP by family of inputs" } (families(figures)) }
                }
                @if let Some(heat_map) = heat_map {
                    figure.heat {
                        h3 { "Worst error by x and y, in the histogram's colours" }
                        (PreEscaped(heat_map))
                    }
                }
            }
        }
    })
}

fn finding(finding: &Finding) -> Result<Markup> {
    let examples = text::finding_details(&Finding { replay: None, ..finding.clone() });
    let map = finding.worst.iter().find_map(|worst| worst.case.as_ref()?.map.as_ref());
    Ok(html! {
        div.finding {
            b { (text::finding_heading(finding)) }
            @if !examples.is_empty() { pre { (examples) } }
            @if let Some(map) = map {
                figure.map { h3 { "The worst case's results, in the histogram's colours" } (PreEscaped(plot::error_map(map)?)) }
            }
            @if let Some(command) = &finding.replay { code.replay title="Click to select" { (visible(command)) } }
        }
    })
}

/// A row of a table with a bar.
fn bar(label: &str, percent: f64, RGBColor(red, green, blue): RGBColor, figure: &str) -> Markup {
    html! {
        tr {
            th { (label) }
            td { div style=(format!("width:{percent:.0}%;background:#{red:02x}{green:02x}{blue:02x}")) {} }
            td.number { (figure) }
        }
    }
}

fn families(figures: &OperatorFigures) -> Markup {
    // Bars are logarithmic, and end where the last bucket starts.
    let [.., most] = HISTOGRAM_EDGES;
    let length = |ulp: f64| (10.0 * ulp.min(most)).ln_1p();
    let longest = figures.by_family.values().map(|worst| length(worst.ulp)).fold(length(1.0), f64::max);
    html! {
        table.histogram {
            @for (family, worst) in &figures.by_family {
                @let level = if worst.has_other_fault { LEVEL_COLOURS.len() - 1 } else { histogram_bucket(worst.ulp) };
                @let percent = if worst.has_other_fault { 100.0 } else { 100.0 * length(worst.ulp) / longest };
                (bar(&visible(family), percent, LEVEL_COLOURS[level], &text::worst_error(worst)))
            }
        }
    }
}

fn edge(ulp: f64) -> String {
    if ulp > 1000.0 { format!("2^{}", ulp.log2()) } else { decimal(ulp) }
}

fn histogram(outcome: &Outcome) -> Markup {
    let used = outcome.histogram.iter().rposition(|bucket| bucket.count > 0).map_or(0, |last| last + 1);
    let highest_edge = outcome.histogram.iter().filter_map(|bucket| bucket.up_to).fold(0.0, f64::max);
    let buckets = outcome.histogram[..used].iter().zip(LEVEL_COLOURS).map(|(bucket, colour)| {
        let label =
            bucket.up_to.map_or(format!("> {}", edge(highest_edge)), |up_to| format!("≤ {}", edge(up_to)));
        (label, bucket.count, colour)
    });
    let [.., class_colour] = LEVEL_COLOURS;
    let class_errors =
        (outcome.class_errors > 0).then(|| ("class error".to_owned(), outcome.class_errors, class_colour));
    // Bars are logarithmic, since the few worst inputs matter most.
    let percent = |number: u64| 100.0 * (number as f64).ln_1p() / (outcome.inputs.max(1) as f64).ln_1p();
    html! {
        table.histogram {
            @for (label, number, colour) in buckets.chain(class_errors) { (bar(&label, percent(number), colour, &count(number))) }
        }
    }
}

fn details(outcome: &Outcome) -> Markup {
    let snapshot = match drift(outcome) {
        "none" => "none was compared",
        "same" => "the same",
        "changed" => "differs, but is neither better nor worse",
        word => word,
    };
    html! {
        dl {
            @if let Some(worst) = &outcome.worst {
                dt { "worst" }
                dd { (visible(&format!(
                    "at {}: got {}, want {}",
                    worst.decimal.input.join(", "),
                    worst.decimal.got.as_deref().unwrap_or_default(),
                    worst.decimal.want.as_deref().unwrap_or_default()
                ))) }
            }
            @for group in &outcome.class_error_groups {
                dt { (group.kind) }
                @if outcome.operator.is_some() {
                    dd { (text::counted(group.count, "result")) }
                } @else {
                    dd { (text::inputs(group.count)) ", " (visible(&text::extent(&group.extent))) }
                }
            }
            dt { "snapshot" }
            dd.(drift(outcome)) { (snapshot) }
            @for (label, line) in text::remarks(outcome) {
                dt.(label) { (label) }
                dd { (line) }
            }
        }
    }
}
