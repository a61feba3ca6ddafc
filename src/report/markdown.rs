//! Results as GitHub's Markdown, for the summary of a CI job.

use itertools::Itertools;

use super::text::{self, count, ulp, visible, visible_lines};
use crate::results::{Outcome, Results};

/// A longer table of passing kernels is folded away.
const UNFOLDED_ROWS: usize = 20;

/// GitHub drops a summary of over 1 MiB, so only this many failures are told in full.
const DETAILED_FAILURES: usize = 100;

/// A fence of backticks that nothing in `text` closes.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// A user's words as a code span, where neither markup nor links nor mentions take effect.
pub fn code(words: &str) -> String {
    let (words, fence) = (visible(words), fence(words, 1));
    let blank = if fence.len() > 1 || words.is_empty() { " " } else { "" };
    format!("{fence}{blank}{words}{blank}{fence}")
}

/// A user's lines as a code block.
pub fn block(lines: &str) -> String {
    let fence = fence(lines, 3);
    format!("{fence}text\n{}\n{fence}\n", visible_lines(lines.trim_end()))
}

/// A table whose first row is its header. The first `labels` columns lie left, and the figures right.
pub fn table(rows: &[Vec<String>], labels: usize) -> String {
    let Some((header, body)) = rows.split_first() else { return String::new() };
    let rule = (0..header.len()).map(|column| if column < labels { "---" } else { "---:" }.into()).collect();
    // Renderers disagree on whether a backslash before an escaped bar undoes the escape.
    let escape = |cell: &String| cell.replace("\\|", "\\ |").replace('|', "\\|");
    let line = |row: &Vec<String>| format!("| {} |\n", row.iter().map(escape).join(" | "));
    [header, &rule].into_iter().chain(body).map(line).collect()
}

fn overview(outcomes: &[&Outcome]) -> String {
    let header =
        ["Kernel", "Verdict", "Device", "Max ULP", "Mean ULP", "Class errors", "Not judged", "Judged"];
    let row = |outcome: &&Outcome| {
        vec![
            code(&outcome.name),
            if outcome.passed() { "pass" } else { "**fail**" }.into(),
            code(&outcome.device),
            ulp(outcome.max_ulp),
            ulp(outcome.mean_ulp),
            count(outcome.class_errors),
            count(outcome.unjudged),
            text::coverage(outcome),
        ]
    };
    table(&[header.map(String::from).to_vec()].into_iter().chain(outcomes.iter().map(row)).collect_vec(), 3)
}

pub fn render(results: &Results) -> String {
    let (passed, failed): (Vec<_>, Vec<_>) = results.kernels.iter().partition(|outcome| outcome.passed());
    let mut parts = vec![format!("## ulpscope: {}\n", text::totals(results))];
    for error in &results.errors {
        parts.push(format!("### {} could not run\n\n{}", code(&error.name), block(&error.message)));
    }
    if !failed.is_empty() {
        parts.push(overview(&failed));
    }
    for outcome in failed.iter().take(DETAILED_FAILURES) {
        parts.push(format!("### {} fails\n\n{}", code(&outcome.name), block(&text::plain_outcome(outcome))));
    }
    if failed.len() > DETAILED_FAILURES {
        parts.push(format!("The log has the other {} failures.\n", failed.len() - DETAILED_FAILURES));
    }
    for outcome in &passed {
        if let Some(drift) = outcome.snapshot.as_ref().filter(|drift| !drift.better.is_empty()) {
            let changes = block(&drift.better.join("\n"));
            parts.push(format!("### {} is better than its snapshot\n\n{changes}", code(&outcome.name)));
        }
    }
    parts.extend((!results.uncovered.is_empty()).then(|| block(&text::uncovered(results).join("\n"))));
    if passed.len() > UNFOLDED_ROWS {
        let title = format!("<summary>{} kernels pass</summary>", passed.len());
        parts.push(format!("<details>{title}\n\n{}\n</details>\n", overview(&passed)));
    } else if !passed.is_empty() {
        parts.push(overview(&passed));
    }
    parts.join("\n")
}
