//! Results as GitHub's Markdown, for the summary of a CI job.

use itertools::Itertools;

use super::summary::{LEADING, LISTED, Triage, gist, lead, standing};
use super::text::{self, count, ulp, visible, visible_lines};
use crate::results::{NotRun, Outcome, Results};

/// GitHub drops a summary of over 1 MiB, and other steps add theirs.
const MAX_BYTES: usize = 512 << 10;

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

fn failures(outcomes: &[&Outcome]) -> String {
    let header = ["Kernel", "Impact", "First finding"].map(String::from).to_vec();
    let row = |outcome: &&Outcome| vec![code(&outcome.name), standing(outcome), code(&gist(outcome))];
    table(&[header].into_iter().chain(outcomes.iter().map(row)).collect_vec(), 3)
}

fn fold(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}

/// `results` are ranked.
pub fn render(results: &Results) -> String {
    /// Rows and kernels come in parts of this many, so that the limit on bytes drops little.
    const PART: usize = 500;
    let Triage { urgent, slight, passed } = Triage::of(results);
    let mut parts = vec![format!("## ulpscope: {}\n", text::totals(results))];
    let not_run =
        |error: &NotRun| format!("### {} could not run\n\n{}", code(&error.name), block(&error.message));
    parts.extend(results.errors.iter().take(LEADING).map(not_run));
    if !urgent.is_empty() {
        parts.push(block(&urgent.iter().take(LEADING).map(|outcome| lead(outcome)).join("\n")));
        parts.push(failures(&urgent[..urgent.len().min(LISTED)]));
    }
    parts.extend((!results.uncovered.is_empty()).then(|| block(&text::uncovered(results).join("\n"))));
    let errors = results.errors.get(LEADING..).unwrap_or_default().chunks(PART);
    parts.extend(errors.map(|errors| {
        fold(&format!("{} more could not run", errors.len()), &errors.iter().map(not_run).join("\n"))
    }));
    for (outcomes, what) in [
        (&urgent[urgent.len().min(LISTED)..], "more need attention"),
        (&slight, "have only findings of low impact"),
    ] {
        parts.extend(
            outcomes.chunks(PART).map(|part| fold(&format!("{} {what}", part.len()), &failures(part))),
        );
    }
    let better = passed.iter().filter_map(|outcome| {
        let drift = outcome.snapshot.as_ref().filter(|drift| !drift.better.is_empty())?;
        Some(format!(
            "{} is better than its snapshot:\n\n{}",
            code(&outcome.name),
            block(&drift.better.join("\n"))
        ))
    });
    parts.extend(
        better
            .collect_vec()
            .chunks(PART)
            .map(|part| fold(&format!("{} better than before", part.len()), &part.join("\n"))),
    );
    parts.extend(passed.chunks(PART).map(|part| match urgent.len() + passed.len() <= LISTED {
        true => overview(part),
        false => fold(&format!("{} kernels pass", part.len()), &overview(part)),
    }));
    let in_full = |outcome: &&Outcome| {
        format!("### {} fails\n\n{}", code(&outcome.name), block(&text::plain_outcome(outcome)))
    };
    let mut room = MAX_BYTES;
    let mut fits = |part: &String| room.checked_sub(part.len()).inspect(|left| room = *left).is_some();
    let wanted = parts.len() + urgent.len() + slight.len();
    parts.retain(&mut fits);
    let details = urgent.iter().chain(&slight).map(in_full).filter(fits).collect_vec();
    let is_cut = parts.len() + details.len() < wanted;
    parts.extend((!details.is_empty()).then(|| fold("Every finding", &details.join("\n"))));
    parts.extend(is_cut.then(|| "The rest would not fit here; `--json` has it all.\n".into()));
    parts.join("\n")
}
