//! A comparison of operators over tensors, for a terminal and as Markdown.

use itertools::Itertools;

use super::markdown::{self, block, code};
use super::text::{self, count, counted, ulp, visible};
use crate::tensor::compare::{Comparison, Row};

/// A column for each kernel: its figures, then its worst error in each family of inputs.
fn figures(comparison: &Comparison, name: fn(&str) -> String) -> Vec<Vec<String>> {
    let line = |title: &str, cell: &dyn Fn(&Row) -> String| {
        [title.to_owned()].into_iter().chain(comparison.kernels.iter().map(cell)).collect_vec()
    };
    let families = comparison.kernels.iter().flat_map(|row| row.by_family.keys()).unique();
    let by_family = families.map(|family| {
        line(&format!("max ULP, {family}"), &|row| {
            row.by_family.get(family).map(text::worst_error).unwrap_or_default()
        })
    });
    let overall = [
        line("kernel", &|row| name(&row.name)),
        line("device", &|row| row.device.to_owned()),
        line("max ULP", &|row| ulp(row.max_ulp)),
        line("mean ULP", &|row| ulp(row.mean_ulp)),
        line("class errors", &|row| count(row.class_errors)),
    ];
    overall.into_iter().chain(by_family).collect()
}

fn remarks(comparison: &Comparison) -> String {
    let faults = comparison
        .kernels
        .iter()
        .filter_map(|row| Some(format!("{} misbehaves: {}", row.name, row.fault.as_ref()?)));
    let unjudged = comparison
        .kernels
        .iter()
        .filter(|row| row.unjudged > 0)
        .map(|row| format!("{}: {} not judged", row.name, count(row.unjudged)));
    let differences = comparison.differences.iter().map(|own| {
        format!(
            "From {} to {}: {} of {} differ in their bits",
            own.from,
            own.to,
            count(own.differ),
            counted(own.results, "result")
        )
    });
    faults.chain(unjudged).chain(differences).map(|line| visible(&line) + "\n").collect()
}

pub fn text(comparison: &Comparison) -> String {
    let title = format!(
        "{}, {}, {}\n",
        visible(&comparison.function),
        comparison.dtype,
        counted(comparison.cases, "case")
    );
    [title, text::table(&figures(comparison, visible)), remarks(comparison)].join("\n")
}

pub fn markdown(comparison: &Comparison) -> String {
    let title = format!(
        "### {}, {}, {}\n",
        code(&comparison.function),
        comparison.dtype,
        counted(comparison.cases, "case")
    );
    let remarks = Some(remarks(comparison)).filter(|lines| !lines.is_empty()).map(|lines| block(&lines));
    [title, markdown::table(&figures(comparison, code), 1)].into_iter().chain(remarks).join("\n")
}
