//! Turns today's findings into known deviations, so that only a regression fails.

mod cover;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::device::gpu;
use crate::elementwise::check::{Options, check};
use crate::elementwise::subject::Subject;
use crate::format::Interval;
use crate::judge::Kind;
use crate::judge::contract::Known;
use crate::kernel::{Kernel, StoredPath, manifest};
use crate::results::Outcome;
use crate::store::files;

/// Searches with other seeds go on until this many in a row find nothing new.
const CLEAN_SEARCHES: u32 = 2;
const MAX_SEARCHES: u64 = 12;

/// Judges a kernel, adds what is found to its manifest as known deviations, and judges it again.
pub fn accept(
    subject: &mut Subject,
    options: &Options,
    mut judge: impl FnMut(&Subject) -> Result<Outcome>,
) -> Result<Outcome> {
    let path = subject.kernel.origin.manifest.clone();
    let path = path.context("only a manifest's kernels have known deviations; see `ulpscope init`")?;
    let mut recorder = Recorder { inherited: subject.kernel.contract.known.len(), misses: Vec::new() };
    let mut outcome = judge(subject)?;
    ensure!(outcome.inputs > 0, "no input gives a result, so there is nothing to accept: check `args`");
    let mut seeds = (1..=MAX_SEARCHES).map(|round| options.seed.wrapping_add(round));
    // Forgiving a launch that stops can bring other faults to light, so the judge may need several turns.
    for _ in 0..MAX_SEARCHES {
        let mut has_changed = recorder.absorb(subject, &outcome)?;
        let mut clean = if outcome.exhaustive { CLEAN_SEARCHES } else { 0 };
        while let Some(seed) = seeds.next().filter(|_| clean < CLEAN_SEARCHES) {
            let other = check(subject, &Options { seed, ..options.clone() })?.outcome;
            let found_more = recorder.absorb(subject, &other)?;
            clean = if found_more { 0 } else { clean + 1 };
            has_changed |= found_more;
        }
        if !has_changed {
            break;
        }
        let notes = outcome.notes;
        outcome = judge(subject)?;
        outcome.notes = notes.into_iter().chain(outcome.notes).unique().collect();
        if outcome.findings.is_empty() {
            break;
        }
    }
    let added = &subject.kernel.contract.known[recorder.inherited..];
    if !added.is_empty() {
        ensure!(!gpu::is_lost(), "a kernel that faults or hangs on the GPU cannot be searched further");
        append(&path, &subject.kernel, added)?;
        outcome.notes.push(format!("recorded {} known deviation(s) in {}", added.len(), path.display()));
    }
    Ok(outcome)
}

/// Keeps one new deviation for each kind, at the end of the subject's contract.
struct Recorder {
    /// How many deviations the manifest had already.
    inherited: usize,
    /// A kind, for each time that its deviation was made or widened.
    misses: Vec<Kind>,
}

impl Recorder {
    /// Covers an outcome's findings, and says whether it had any. What was not judged is never accepted.
    fn absorb(&mut self, subject: &mut Subject, outcome: &Outcome) -> Result<bool> {
        let findings = outcome
            .findings
            .iter()
            .filter(|finding| finding.kind.is_of_a_value() || finding.kind.is_of_a_launch())
            .collect_vec();
        let mut added = subject.kernel.contract.known[self.inherited..].to_vec();
        for finding in &findings {
            let place = added.iter().position(|known| known.kind == finding.kind);
            let misses = self.misses.iter().filter(|kind| **kind == finding.kind).count() as u32;
            let known =
                cover::deviation(subject, outcome, finding, place.map(|place| &added[place]), misses)?;
            match place {
                Some(place) => added[place] = known,
                None => added.push(known),
            }
            self.misses.push(finding.kind);
        }
        subject.kernel.contract.known.splice(self.inherited.., added);
        Ok(!findings.is_empty())
    }
}

fn table(kernel: &Kernel, known: &Known) -> Table {
    let format = kernel.inputs[0];
    let range = |run: &Interval| match Interval::numbers(format).contains(run.first) {
        true => run.text(format),
        false => "nan".to_owned(),
    };
    let mut table = Table::new();
    table["kernel"] = value(&kernel.name);
    table["kind"] = value(known.kind.to_string());
    match known.scope.intervals[0].iter().map(range).dedup().collect_vec().as_slice() {
        [] => {}
        [only] => table["x"] = value(only),
        several => table["x"] = value(several.iter().collect::<Array>()),
    }
    if let Some(cap) = known.max_ulp {
        // toml_edit would write every digit of a huge number.
        table["max_ulp"] = crate::format::decimal(cap).parse().unwrap_or(value(cap));
    }
    if let Some(case) = &known.example {
        table["example"] = value(kernel.words_of(case).join(" "));
    }
    table["reason"] = value(&known.reason);
    table
}

/// Adds `[[known]]` tables to a manifest, and changes nothing else in it.
fn append(path: &Path, kernel: &Kernel, deviations: &[Known]) -> Result<()> {
    /// Kernels of one manifest are judged side by side.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let text = files::read_text(path, manifest::MAX_BYTES)?;
    let mut document: DocumentMut = text.parse()?;
    let tables = deviations.iter().map(|known| table(kernel, known));
    let ensure_valid = |text: &str| {
        manifest::parse(text, &StoredPath::Disk(path.to_owned())).context("the manifest was left as it is")
    };
    if let Some(Item::Value(inline)) = document.get_mut("known") {
        let Some(list) = inline.as_array_mut() else { bail!("`known` is not a list") };
        list.extend(tables.map(Table::into_inline_table));
        let is_utf8 = str::from_utf8(&files::read(path, manifest::MAX_BYTES)?).is_ok();
        ensure!(is_utf8, "{} is not UTF-8: save it so, or write `known` as [[known]] tables", path.display());
        ensure_valid(&document.to_string())?;
        return files::write(path, document.to_string());
    }
    let mut addition = DocumentMut::new();
    addition["known"] = Item::ArrayOfTables(ArrayOfTables::from_iter(tables));
    ensure_valid(&format!("{text}\n{addition}"))?;
    files::append_lines(path, &format!("\n{addition}"), manifest::MAX_BYTES)
}
