//! A comparison for a terminal, and as Markdown for a pull request.

use std::cmp::Reverse;

use itertools::Itertools;

use super::markdown::{self, block, code};
use super::text::{self, count, ulp, visible};
use crate::elementwise::compare::{Comparison, Difference, Distribution, Row, Share};
use crate::oracle::VARIABLES;
use crate::results::{Example, Finding};

fn heading(comparison: &Comparison) -> String {
    let inputs = text::inputs(comparison.inputs);
    let drawn = match comparison.distribution {
        Distribution::Exhaustive => format!("all {inputs}"),
        Distribution::Edges => format!("{inputs}, edge-heavy"),
        spread => format!("{inputs}, {spread}"),
    };
    let ranges = VARIABLES.iter().zip(&comparison.ranges).map(|(name, range)| format!(", {name} in {range}"));
    format!("{}, {drawn}{}", comparison.dtype, ranges.format(""))
}

/// The header and one row for each kernel, whose name goes through `name`.
fn figures(comparison: &Comparison, name: fn(&str) -> String) -> Vec<Vec<String>> {
    let row = |row: &Row| {
        let size = |size: Option<f64>| size.map(|size| format!("{size:.3e}"));
        let any_unjudged = comparison.kernels.iter().any(|row| row.unjudged > 0);
        let cells = [
            ("kernel", Some(name(&row.name))),
            ("device", Some(row.device.to_owned())),
            ("max abs", size(row.max_abs)),
            ("mean abs", size(row.mean_abs)),
            ("max rel", size(row.max_rel)),
            ("mean rel", size(row.mean_rel)),
            ("max ULP", Some(ulp(row.max_ulp))),
            ("mean ULP", Some(ulp(row.mean_ulp))),
            ("class errors", Some(count(row.class_errors))),
            ("not judged", any_unjudged.then(|| count(row.unjudged))),
            ("max ULP at", Some(row.worst.iter().flat_map(|worst| &worst.decimal.input).join(" "))),
        ];
        cells.into_iter().filter_map(|(title, cell)| Some((title.to_owned(), cell?))).unzip()
    };
    let (titles, rows): (Vec<Vec<String>>, Vec<Vec<String>>) = comparison.kernels.iter().map(row).unzip();
    titles.into_iter().take(1).chain(rows).collect()
}

fn headline(difference: &Difference, inputs: u64, name: fn(&str) -> String) -> String {
    let pair = format!("From {} to {}", name(&difference.from), name(&difference.to));
    let percent = 100.0 * difference.differ as f64 / inputs as f64;
    let share = if percent < 0.01 { "under 0.01".to_owned() } else { format!("{percent:.2}") };
    match difference.differ {
        0 => format!("{pair}: every result has the same bits"),
        differ => {
            format!("{pair}: {} of {} results differ in their bits ({share}%)", count(differ), count(inputs))
        }
    }
}

fn example_row(label: &str, [from, to]: &[Example; 2]) -> Vec<String> {
    let result = |example: &Example| {
        let error = example.ulp.map_or("class error".to_owned(), |error| format!("{} ULP", ulp(error)));
        format!("{} ({error})", example.decimal.got.as_deref().unwrap_or("nothing"))
    };
    vec![
        label.to_owned(),
        VARIABLES.iter().zip(&from.decimal.input).map(|(name, value)| format!("{name} = {value}")).join(", "),
        format!("want {}", from.decimal.want.as_deref().unwrap_or("unknown")),
        format!("{} -> {}", result(from), result(to)),
    ]
}

fn share_lines(label: &str, share: &Share) -> String {
    let place =
        if share.count > 0 { format!(", where {}", text::extent(&share.extent)) } else { String::new() };
    let largest = share.largest.as_ref().filter(|largest| Some(*largest) != share.simplest.as_ref());
    let examples = [("simplest", share.simplest.as_ref()), ("largest", largest)];
    let rows = examples.into_iter().filter_map(|(label, pair)| Some(example_row(label, pair?))).collect_vec();
    let rows: String = text::table(&rows).lines().map(|line| format!("    {line}\n")).collect();
    format!("  {label:10}  {}{place}\n{rows}", count(share.count))
}

/// The lines under a difference's headline.
fn details(difference: &Difference) -> String {
    let always = [("better", &difference.better), ("worse", &difference.worse)];
    let if_any = [("as good", &difference.equal), ("not judged", &difference.unjudged)];
    let shares = always.into_iter().chain(if_any.into_iter().filter(|(_, share)| share.count > 0));
    shares.filter(|_| difference.differ > 0).map(|(label, share)| share_lines(label, share)).collect()
}

fn faults(comparison: &Comparison) -> String {
    let fault =
        |row: &Row| Some(visible(&format!("{} misbehaves: {}", row.name, row.fault.as_ref()?)) + "\n");
    comparison.kernels.iter().filter_map(fault).collect()
}

/// Each kernel's kinds of finding, the gravest first. Nothing where all pass.
fn findings(comparison: &Comparison) -> String {
    let line = |(row, findings): (&Row, &Vec<Finding>)| {
        let gravest =
            findings.iter().sorted_by_key(|found| Reverse(found.severity())).unique_by(|found| found.kind);
        let kinds = gravest.map(|found| format!("{} ({})", found.kind, found.impact)).join(", ");
        visible(&format!(
            "A quick check of {} finds {}",
            row.name,
            if kinds.is_empty() { "nothing" } else { &kinds }
        )) + "\n"
    };
    let any_fails = comparison.findings.iter().any(|findings| !findings.is_empty());
    comparison.kernels.iter().zip(&comparison.findings).filter(|_| any_fails).map(line).collect()
}

pub fn text(comparison: &Comparison) -> String {
    let title = format!("{}, {}\n", visible(&comparison.function), heading(comparison));
    let differences = comparison.differences.iter().map(|difference| {
        format!("{}\n{}", headline(difference, comparison.inputs, visible), details(difference))
    });
    let table = text::table(&figures(comparison, visible)) + &faults(comparison) + &findings(comparison);
    [title, table].into_iter().chain(differences).join("\n")
}

pub fn markdown(comparison: &Comparison) -> String {
    let optional_block = |lines: String| (!lines.is_empty()).then(|| block(&lines));
    let mut parts = vec![
        format!("### {}, {}\n", code(&comparison.function), heading(comparison)),
        markdown::table(&figures(comparison, code), 2),
    ];
    parts.extend(optional_block(faults(comparison) + &findings(comparison)));
    for difference in &comparison.differences {
        parts.push(headline(difference, comparison.inputs, code) + "\n");
        parts.extend(optional_block(details(difference)));
    }
    parts.join("\n")
}
