//! Outcomes for a terminal. The colours are ANSI codes, which the caller strips where they are unwanted.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::format::decimal;
use crate::results::{
    Decimals, Example, Finding, FindingCause, Outcome, Results, Span, TensorCase, Uncovered, WorstError,
};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default();

/// `text` with every character that could steer a terminal, or reorder a line, spelt as JSON spells it.
pub fn visible(text: &str) -> String {
    visible_but(text, &[])
}

/// Like [`visible`], for text of several lines.
pub fn visible_lines(text: &str) -> String {
    visible_but(text, &['\n', '\t'])
}

fn visible_but(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_barred_from_xml = matches!(c, '\u{fffe}' | '\u{ffff}');
        if (c.is_control() || reorders || is_barred_from_xml) && !kept.contains(&c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A count with commas between thousands.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn ulp(error: f64) -> String {
    if error < 1e5 { format!("{error:.4}") } else { format!("{error:.4e}") }
}

pub fn worst_error(worst: &WorstError) -> String {
    ulp(worst.ulp) + if worst.has_other_fault { " and other faults" } else { "" }
}

pub fn inputs(number: u64) -> String {
    counted(number, "input")
}

pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Rows with their columns aligned.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows = rows.iter().map(|row| row.iter().map(|cell| visible(cell)).collect_vec()).collect_vec();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths = (0..columns).filter_map(width).collect_vec();
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

/// Intervals as inequalities, with a mirrored pair as one on |x|.
pub fn extent(spans: &[Span]) -> String {
    let is_nan = |end: &str| end == "nan" || end.starts_with("bits:");
    // NaNs lie past both infinities, so a span that ends among them reaches that infinity.
    let number = |end: &str, infinity: &str| if is_nan(end) { infinity.to_owned() } else { end.to_owned() };
    let is_negative = |end: &str| end.strip_prefix("bits:").is_some_and(|bits| bits.starts_with('f'));
    let numbers = spans
        .iter()
        .filter(|span| {
            !(is_nan(&span.low) && is_nan(&span.high) && is_negative(&span.low) == is_negative(&span.high))
        })
        .map(|span| Span { low: number(&span.low, "-inf"), high: number(&span.high, "inf") })
        .collect_vec();
    let mirrors = |negative: &Span, positive: &Span| {
        negative.low.strip_prefix('-') == Some(&positive.high)
            && negative.high.strip_prefix('-') == Some(&positive.low)
    };
    let describe = |span: &Span| {
        let x = if numbers.iter().any(|other| mirrors(other, span)) { "|x|" } else { "x" };
        match span.low == span.high {
            true => format!("{x} = {}", span.low),
            false => format!("{} <= {x} <= {}", span.low, span.high),
        }
    };
    let nan = spans.iter().any(|span| is_nan(&span.low) || is_nan(&span.high)).then(|| "x is NaN".to_owned());
    numbers
        .iter()
        .filter(|span| !numbers.iter().any(|other| mirrors(span, other)))
        .map(describe)
        .chain(nan)
        .join("; ")
}

/// The absolute and the relative error.
pub fn sizes(example: &Example) -> String {
    let relative = example.rel.filter(|&size| size < f64::MAX).map(|size| format!("{size:.1e} relative"));
    example.abs.map(|size| format!("{size:.1e} absolute")).into_iter().chain(relative).join(", ")
}

/// The instruction to blame and its place.
pub fn cause(cause: &FindingCause) -> String {
    let Some((instruction, line)) = cause.instruction.as_ref().zip(cause.line) else {
        return "the formula, not its rounding".into();
    };
    let source = cause.source.as_ref().map(|source| format!("{source}, ")).unwrap_or_default();
    format!("{} in `{instruction}` ({source}PTX line {line})", cause.what.replace('_', " "))
}

fn example_rows(label: &str, example: &Example) -> Vec<Vec<String>> {
    let arguments = itertools::izip!(["x", "y", "z"], &example.decimal.input, &example.input);
    let results =
        [("got", &example.decimal.got, &example.got), ("want", &example.decimal.want, &example.want)];
    let results =
        results.into_iter().filter_map(|(name, decimal, hex)| Some((name, decimal.as_ref()?, hex.as_ref()?)));
    let row = |(name, decimal, hex): (&str, &String, &String)| {
        vec![
            String::new(),
            name.to_owned(),
            decimal.clone(),
            if hex == decimal { String::new() } else { hex.clone() },
        ]
    };
    let mut rows = match &example.case {
        Some(case) => tensor_rows(case, &example.decimal),
        None => arguments.chain(results).map(row).collect_vec(),
    };
    rows.extend(
        example
            .ulp
            .map(|error| vec![String::new(), "error".into(), format!("{} ULP", ulp(error)), sizes(example)]),
    );
    if let Some(first) = rows.first_mut() {
        first[0] = format!("{label:8}");
    }
    rows
}

fn tensor_rows(case: &TensorCase, text: &Decimals) -> Vec<Vec<String>> {
    let result = itertools::izip!(&case.element, &text.got, &text.want);
    let result =
        result.map(|(element, got, want)| ("at".to_owned(), format!("{element}: got {got}, want {want}")));
    case.lines.iter().cloned().chain(result).map(|(label, line)| vec![String::new(), label, line]).collect()
}

/// A case of an operator over tensors, with its results.
pub fn tensor_example(example: &Example) -> String {
    table(&example_rows("", example).into_iter().map(|row| row[1..].to_vec()).collect_vec())
}

/// The lines under a finding's heading.
pub fn finding_details(finding: &Finding) -> String {
    let mut rows = example_rows("smallest", &finding.smallest);
    rows.extend(finding.length.map(|length| vec![String::new(), "n".into(), length.to_string()]));
    if let Some(worst) = finding.worst.as_ref().filter(|worst| **worst != finding.smallest) {
        rows.extend(example_rows("worst", worst));
    }
    let advice = finding.cause.as_ref().and_then(|cause| cause.advice.clone());
    let lines = [
        ("cause", finding.cause.as_ref().map(cause)),
        ("repair", advice),
        ("replay", finding.replay.clone()),
    ];
    let closing =
        lines.into_iter().filter_map(|(label, line)| Some(format!("{label:9} {}\n", visible(&line?))));
    table(&rows)
        .lines()
        .map(|line| format!("{line}\n"))
        .chain(closing)
        .map(|line| format!("  {line}"))
        .collect()
}

/// What a finding is, in one line.
pub fn finding_heading(finding: &Finding) -> String {
    let seen = (!finding.extent.is_empty())
        .then(|| format!("{}, {}", inputs(finding.count), extent(&finding.extent)));
    let is_of_results = finding.smallest.case.is_some() && finding.kind.is_of_a_value();
    let seen = seen.or(is_of_results.then(|| counted(finding.count, "result")));
    let what = seen.into_iter().chain(finding.message.clone()).join("; ");
    visible(&format!("{}: {what} [{} impact]", finding.kind, finding.impact))
}

/// What was measured, in one line.
pub fn figures(outcome: &Outcome) -> String {
    let place = outcome.worst.as_ref().map(|worst| format!(" at {}", worst.decimal.input.join(" ")));
    let mut parts = vec![
        format!("max {} ULP{}", ulp(outcome.max_ulp), place.unwrap_or_default()),
        format!("mean {}", ulp(outcome.mean_ulp)),
        coverage(outcome),
    ];
    if outcome.class_errors > 0 {
        parts.push(format!("{} with a class error", count(outcome.class_errors)));
    }
    visible(&parts.join(", "))
}

/// How many inputs were judged, and whether those are all.
pub fn coverage(outcome: &Outcome) -> String {
    match &outcome.operator {
        Some(figures) => {
            format!("{} of {}", counted(outcome.inputs, "result"), counted(figures.cases, "case"))
        }
        None => format!("{}{}", if outcome.exhaustive { "all " } else { "" }, inputs(outcome.inputs)),
    }
}

/// What there is to say beside the findings: a label and one line for each.
pub fn remarks(outcome: &Outcome) -> Vec<(&'static str, String)> {
    let known = outcome.known_deviations.iter().map(|known| {
        let reason = known.reason.as_deref().unwrap_or_default();
        let noun = if outcome.operator.is_some() { "time" } else { "input" };
        ("known", format!("{}: {}; {reason}", known.kind, counted(known.count, noun)))
    });
    let mut remarks = known.collect_vec();
    if let Some(drift) = &outcome.snapshot {
        remarks.extend(drift.worse.iter().map(|change| ("worse", change.clone())));
        remarks.extend(drift.better.iter().map(|change| ("better", change.clone())));
    }
    remarks.extend(outcome.digest.clone().map(|digest| ("digest", digest)));
    if !outcome.unreached_branches.is_empty() {
        let lines = outcome.unreached_branches.iter().join(", ");
        remarks.push(("unreached", format!("one side of the branches at PTX lines {lines}")));
    }
    if let Some(figures) = outcome.operator.as_ref().filter(|figures| figures.unpromised > 0) {
        let results = counted(figures.unpromised, "more result");
        remarks.push((
            "any value",
            format!("{results}, where the formula is undefined, out of range or ill-conditioned"),
        ));
    }
    let not_tried = &outcome.coverage.not_tried;
    remarks.extend((!not_tried.is_empty()).then(|| ("not tried", not_tried.join("; "))));
    remarks.extend(outcome.notes.iter().map(|note| ("note", note.clone())));
    remarks.into_iter().map(|(label, line)| (label, visible(&line))).collect()
}

fn write_outcome(out: &mut String, outcome: &Outcome) -> fmt::Result {
    let name = visible(&outcome.name);
    let what = visible(&format!("{}, {}, on {}", outcome.function, outcome.dtype, outcome.device));
    let (style, word) = if outcome.passed() { (GOOD, "PASS") } else { (BAD, "FAIL") };
    write!(out, "{style}{word}{style:#} {name} ({what})  {}", figures(outcome))?;
    if outcome.unjudged > 0 {
        write!(out, ", {WARNING}{} not judged{WARNING:#}", count(outcome.unjudged))?;
    }
    writeln!(out)?;
    for finding in &outcome.findings {
        write!(out, "{BAD}FAIL{BAD:#} {name}  {}\n{}", finding_heading(finding), finding_details(finding))?;
    }
    if let Some(shortfall) = outcome.shortfall().filter(|_| outcome.findings.is_empty()) {
        writeln!(out, "{BAD}FAIL{BAD:#} {name}  {shortfall}")?;
    }
    for (label, line) in remarks(outcome) {
        let style = match label {
            "worse" => BAD,
            "better" => GOOD,
            _ => Style::new(),
        };
        writeln!(out, "  {style}{label:9}{style:#} {line}")?;
    }
    Ok(())
}

/// An outcome without colours.
pub fn plain_outcome(result: &Outcome) -> String {
    anstream::adapter::strip_str(&outcome(result)).to_string()
}

/// How many kernels passed, failed and could not run.
pub fn totals(results: &Results) -> String {
    let (run, failed, not_run) = (results.kernels.len(), results.failures(), results.errors.len());
    let plural = if run + not_run == 1 { "" } else { "s" };
    format!("{} kernel{plural}: {} pass, {failed} fail, {not_run} could not run", run + not_run, run - failed)
}

/// A line for each source that has entries which no kernel names.
pub fn uncovered(results: &Results) -> Vec<String> {
    /// Libraries instantiate a template hundreds of times, and the JSON has them all.
    const LISTED: usize = 8;
    let line = |Uncovered { source, entries }: &Uncovered| {
        let more = (entries.len() > LISTED).then(|| format!("and {} more", entries.len() - LISTED));
        let names = entries.iter().take(LISTED).cloned().chain(more).join(", ");
        visible(&format!("uncovered: no kernel names these entries of {source}: {names}"))
    };
    results.uncovered.iter().map(line).collect()
}

pub fn outcome(outcome: &Outcome) -> String {
    let mut text = String::new();
    write_outcome(&mut text, outcome).expect("writing to a string cannot fail");
    text
}

/// Values with their results, one a row.
pub fn examples<'a>(examples: impl Iterator<Item = (&'a Example, String)>) -> String {
    let both =
        |decimal: &Option<String>, hex: &Option<String>, name: &str| match decimal.as_ref().zip(hex.as_ref())
        {
            Some((decimal, hex)) => {
                vec![format!("{name} {decimal}"), if hex == decimal { String::new() } else { hex.clone() }]
            }
            None => Vec::new(),
        };
    let row = |(example, remark): (&Example, String)| {
        let error =
            example.ulp.map(|error| format!("{} ULP", if error == 0.0 { decimal(0.0) } else { ulp(error) }));
        let got = both(&example.decimal.got, &example.got, "got");
        [
            vec![example.decimal.input.join(" ")],
            got,
            both(&example.decimal.want, &example.want, "want"),
            vec![error.unwrap_or_default(), remark],
        ]
        .concat()
    };
    table(&examples.map(row).collect_vec())
}
