//! Many kernels in a few lines: what is new or worse, then what needs attention, then counts.

use itertools::Itertools;

use super::text::{self, BAD, GOOD, visible};
use crate::results::{Impact, Outcome, Results};

/// Up to this many kernels, a terminal gets each in full.
const FEW: usize = 12;

/// The kernels whose first finding is shown in full, and those that get a line. With them a summary fits a screen.
pub const LEADING: usize = 2;
pub const LISTED: usize = 20;

/// Ranked results, parted by how much they ask of their reader.
pub struct Triage<'a> {
    /// New or worse first, then the other failures that are not slight.
    pub urgent: Vec<&'a Outcome>,
    pub slight: Vec<&'a Outcome>,
    pub passed: Vec<&'a Outcome>,
}

impl<'a> Triage<'a> {
    pub fn of(results: &'a Results) -> Self {
        let (passed, failed): (Vec<_>, Vec<_>) = results.kernels.iter().partition(|outcome| outcome.passed());
        let is_urgent = |outcome: &&Outcome| {
            outcome.has_regressed() || outcome.impact() > Some(Impact::Low) || results.kernels.len() <= FEW
        };
        let (mut urgent, slight): (Vec<_>, Vec<_>) = failed.into_iter().partition(is_urgent);
        urgent.sort_by_key(|outcome| !outcome.has_regressed());
        Triage { urgent, slight, passed }
    }
}

/// A failing kernel's impact, and whether that is news.
pub fn standing(outcome: &Outcome) -> String {
    outcome.impact().map(|impact| impact.to_string()).unwrap_or_default()
        + if outcome.has_regressed() { ", new or worse" } else { "" }
}

/// What fails a kernel most, in one line.
pub fn gist(outcome: &Outcome) -> String {
    let Some(finding) = outcome.findings.first() else {
        let worse = outcome.snapshot.iter().flat_map(|drift| drift.worse.first().cloned());
        return visible(&outcome.shortfall().into_iter().chain(worse).join("; "));
    };
    let values = &finding.smallest.decimal;
    let what = match values.got.as_ref().zip(values.want.as_ref()).filter(|_| finding.kind.is_of_a_value()) {
        Some((got, want)) => format!("{} gives {got}, not {want}", values.input.join(" ")),
        None => finding.message.clone().unwrap_or_default(),
    };
    let more = (outcome.findings.len() > 1).then(|| format!(" (and {} more)", outcome.findings.len() - 1));
    visible(&format!("{}: {what}{}", finding.kind, more.unwrap_or_default()))
}

/// A failing kernel's first finding in full.
pub fn lead(outcome: &Outcome) -> String {
    let name = visible(&outcome.name);
    match outcome.findings.first() {
        Some(finding) => {
            format!("{name}  {}\n{}", text::finding_heading(finding), text::finding_details(finding))
        }
        None => format!("{name}  {}\n", gist(outcome)),
    }
}

/// All that a terminal gets of a run.
pub fn terminal(results: &Results, is_verbose: bool) -> String {
    let declared = results.kernels.len() + results.errors.len();
    let mut parts = match is_verbose || results.kernels.len() <= FEW {
        true => vec![results.kernels.iter().map(text::outcome).collect()],
        false => folded(&Triage::of(results)),
    };
    let ending = text::uncovered(results).into_iter().chain((declared > 1).then(|| text::totals(results)));
    parts.push(ending.map(|line| line + "\n").collect());
    parts.into_iter().filter(|part| !part.is_empty()).join("\n")
}

fn folded(triage: &Triage) -> Vec<String> {
    let leads =
        triage.urgent.iter().take(LEADING).map(|outcome| format!("{BAD}FAIL{BAD:#} {}", lead(outcome)));
    let row = |outcome: &&Outcome| vec![outcome.name.clone(), standing(outcome), gist(outcome)];
    let rows = text::table(&triage.urgent.iter().take(LISTED).map(row).collect_vec());
    let mut lines: String = rows.lines().map(|line| format!("{BAD}FAIL{BAD:#} {line}\n")).collect();
    let counts = [
        (BAD, "FAIL", triage.urgent.len().saturating_sub(LISTED), "more"),
        (BAD, "FAIL", triage.slight.len(), "with only findings of low impact"),
        (GOOD, "PASS", triage.passed.len(), "kernels"),
    ];
    for (style, word, count, what) in counts.into_iter().filter(|(_, _, count, _)| *count > 0) {
        lines += &format!("{style}{word}{style:#} {count} {what}\n");
    }
    let noted = triage.passed.iter().filter(|outcome| !outcome.notes.is_empty()).collect_vec();
    if let Some(first) = noted.first() {
        lines += &visible(&format!(
            "  {} of them with notes, such as {}: {}",
            noted.len(),
            first.name,
            first.notes[0]
        ));
        lines += "\n";
    }
    leads.chain([lines + "--verbose shows every kernel in full, with what was not tried.\n"]).collect()
}
