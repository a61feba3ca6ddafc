//! One kernel's part of the page.

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use plotters::style::RGBColor;

use super::labels::{drift, keywords, verdict};
use crate::format::decimal;
use crate::report::plot::{self, LEVEL_COLOURS};
use crate::report::text::{self, count, visible};
use crate::results::{Finding, Outcome};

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
            div.findings { @for found in &outcome.findings { (finding(found)) } }
            div.columns {
                div { h3 { "Inputs by error in ULP" } (histogram(outcome)) }
                div { h3 { "Details" } (details(outcome)) }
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

fn finding(finding: &Finding) -> Markup {
    let examples = text::finding_details(&Finding { replay: None, ..finding.clone() });
    html! {
        div.finding {
            b { (text::finding_heading(finding)) }
            @if !examples.is_empty() { pre { (examples) } }
            @if let Some(command) = &finding.replay { code.replay title="Click to select" { (visible(command)) } }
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
            @for (label, number, RGBColor(red, green, blue)) in buckets.chain(class_errors) {
                tr {
                    th { (label) }
                    td { div style=(format!("width:{:.0}%;background:#{red:02x}{green:02x}{blue:02x}", percent(number))) {} }
                    td.number { (count(number)) }
                }
            }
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
                dd { (text::inputs(group.count)) ", " (visible(&text::extent(&group.extent))) }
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
