//! Outcomes for a terminal. The colours are ANSI codes, which the caller strips where they are unwanted.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::format::decimal;
use crate::outcome::{Example, Finding, Outcome, Span};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default();

/// A count with commas between thousands.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn ulp(error: f64) -> String {
    if error < 1e5 { format!("{error:.4}") } else { format!("{error:.4e}") }
}

fn inputs(number: u64) -> String {
    format!("{} input{}", count(number), if number == 1 { "" } else { "s" })
}

/// Rows with their columns aligned.
pub fn table(rows: &[Vec<String>]) -> String {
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
    let is_nan = |span: &Span| span.low == "nan" || span.low.starts_with("bits:");
    let mirrors = |negative: &Span, positive: &Span| {
        negative.low.strip_prefix('-') == Some(&positive.high)
            && negative.high.strip_prefix('-') == Some(&positive.low)
    };
    let describe = |span: &Span| {
        let x = if spans.iter().any(|other| mirrors(other, span)) { "|x|" } else { "x" };
        match span.low == span.high {
            _ if is_nan(span) && (span.high == "nan" || span.high.starts_with("bits:")) => {
                "x is NaN".to_owned()
            }
            true => format!("{x} = {}", span.low),
            false => format!("{} <= {x} <= {}", span.low, span.high),
        }
    };
    spans
        .iter()
        .filter(|span| !spans.iter().any(|other| mirrors(span, other)))
        .map(describe)
        .unique()
        .join("; ")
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
    let mut rows = arguments.chain(results).map(row).collect_vec();
    rows.extend(example.ulp.map(|error| vec![String::new(), "error".into(), format!("{} ULP", ulp(error))]));
    if let Some(first) = rows.first_mut() {
        first[0] = format!("{label:8}");
    }
    rows
}

/// The lines under a finding's heading.
pub fn finding_details(finding: &Finding) -> String {
    let mut rows = example_rows("smallest", &finding.smallest);
    rows.extend(finding.length.map(|length| vec![String::new(), "n".into(), length.to_string()]));
    if let Some(worst) = finding.worst.as_ref().filter(|worst| **worst != finding.smallest) {
        rows.extend(example_rows("worst", worst));
    }
    let replay = finding.replay.iter().map(|command| format!("replay    {command}\n"));
    table(&rows)
        .lines()
        .map(|line| format!("{line}\n"))
        .chain(replay)
        .map(|line| format!("  {line}"))
        .collect()
}

/// What a finding is, in one line.
pub fn finding_heading(finding: &Finding) -> String {
    let seen = (!finding.extent.is_empty())
        .then(|| format!("{}, {}", inputs(finding.count), extent(&finding.extent)));
    format!("{}: {}", finding.kind, seen.into_iter().chain(finding.message.clone()).join("; "))
}

fn write_outcome(out: &mut String, outcome: &Outcome) -> fmt::Result {
    let title = format!("{} ({}, {}, on {})", outcome.name, outcome.function, outcome.dtype, outcome.device);
    let (style, word) = if outcome.passed() { (GOOD, "PASS") } else { (BAD, "FAIL") };
    write!(out, "{style}{word}{style:#} {title}  max {} ULP", ulp(outcome.max_ulp))?;
    if let Some(worst) = &outcome.worst {
        write!(out, " at {}", worst.decimal.input.join(" "))?;
    }
    write!(
        out,
        ", mean {}, {}{}",
        ulp(outcome.mean_ulp),
        if outcome.exhaustive { "all " } else { "" },
        inputs(outcome.inputs)
    )?;
    if outcome.class_errors > 0 {
        write!(out, ", {} with a class error", count(outcome.class_errors))?;
    }
    if outcome.unjudged > 0 {
        write!(out, ", {WARNING}{} not judged{WARNING:#}", count(outcome.unjudged))?;
    }
    writeln!(out)?;
    for finding in &outcome.findings {
        write!(
            out,
            "{BAD}FAIL{BAD:#} {}  {}\n{}",
            outcome.name,
            finding_heading(finding),
            finding_details(finding)
        )?;
    }
    for known in &outcome.known_deviations {
        writeln!(
            out,
            "  known     {}: {}; {}",
            known.kind,
            inputs(known.count),
            known.reason.as_deref().unwrap_or_default()
        )?;
    }
    if let Some(drift) = &outcome.snapshot {
        drift.worse.iter().try_for_each(|change| writeln!(out, "  {BAD}worse{BAD:#}     {change}"))?;
        drift.better.iter().try_for_each(|change| writeln!(out, "  {GOOD}better{GOOD:#}    {change}"))?;
    }
    if let Some(digest) = &outcome.digest {
        writeln!(out, "  digest    {digest}")?;
    }
    if !outcome.unreached_branches.is_empty() {
        writeln!(
            out,
            "  unreached one side of the branches at PTX lines {}",
            outcome.unreached_branches.iter().join(", ")
        )?;
    }
    outcome.notes.iter().try_for_each(|note| writeln!(out, "  note      {note}"))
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
