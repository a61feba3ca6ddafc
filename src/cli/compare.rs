//! `ulpscope compare`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::exit::Exit;
use super::flags::KernelFlags;
use super::output;
use crate::device::Backend;
use crate::elementwise::compare::{Distribution, Options, compare};
use crate::elementwise::subject::Subject;
use crate::format::DEFAULT_SEED;
use crate::kernel::Declaration;
use crate::report::{comparison, operator_comparison};
use crate::tensor::{self, is_operator};

#[derive(Args)]
pub struct Compare {
    /// Bundled names, manifests, files, or FILE:ENTRY. Each is set against the first
    #[arg(value_name = "KERNEL")]
    kernels: Vec<String>,
    /// How the inputs are spread
    #[arg(long, value_enum, default_value_t)]
    distribution: Distribution,
    /// Confines an argument, both ends included. Repeat it for y and z
    #[arg(long, value_name = "LO..HI")]
    range: Vec<String>,
    /// How many inputs to draw
    #[arg(long, value_name = "N", default_value = "100000", value_parser = parse_count)]
    count: u64,
    /// Seeds the random inputs
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    /// Print the comparison as Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    flags: KernelFlags,
}

/// Reads `1000000`, `1_000_000` or `1e6`.
fn parse_count(text: &str) -> Result<u64> {
    const MOST: f64 = 1e12;
    match text.replace('_', "").trim().parse::<f64>() {
        Ok(count) if count.fract() == 0.0 && (1.0..=MOST).contains(&count) => Ok(count as u64),
        _ => bail!("expected a whole number from 1 to {MOST:e}"),
    }
}

impl Compare {
    pub fn run(self) -> Result<Exit> {
        let declarations = self.declarations()?;
        let backend = Backend::open(self.flags.device)?;
        if declarations.iter().any(is_operator) {
            return self.of_operators(&declarations, &backend);
        }
        let mut subjects = Vec::new();
        for (declaration, name) in declarations.iter().zip(distinct_names(&declarations)) {
            let mut subject = Subject::new(declaration.load()?, &backend)?;
            subject.kernel.name = name;
            subjects.push(subject);
        }
        let options = Options {
            distribution: self.distribution,
            ranges: self.range,
            count: self.count,
            seed: self.seed,
        };
        let found = compare(&subjects, &options)?;
        output::keep(&found)?;
        match (self.json, self.markdown) {
            (true, _) => output::json(&found)?,
            (_, true) => output::print(comparison::markdown(&found))?,
            _ => output::print(comparison::text(&found))?,
        }
        Ok(if found.kernels.iter().any(|row| row.fault.is_some() || row.unjudged > 0) {
            Exit::Broken
        } else {
            Exit::Well
        })
    }

    fn of_operators(&self, declarations: &[Declaration], backend: &Backend) -> Result<Exit> {
        ensure!(
            self.range.is_empty(),
            "--range is for elementwise kernels: confine an operator with --dim and --domain"
        );
        let mut subjects = Vec::new();
        for (declaration, name) in declarations.iter().zip(distinct_names(declarations)) {
            ensure!(
                is_operator(declaration),
                "{name} is elementwise, and the others are operators over tensors"
            );
            subjects.push(tensor::Subject::new(
                tensor::Kernel { name, ..tensor::Kernel::load(declaration)? },
                backend,
            )?);
        }
        let found = tensor::compare::compare(&subjects, self.seed)?;
        output::keep(&found)?;
        match (self.json, self.markdown) {
            (true, _) => output::json(&found)?,
            (_, true) => output::print(operator_comparison::markdown(&found))?,
            _ => output::print(operator_comparison::text(&found))?,
        }
        let is_whole = found.kernels.iter().all(|row| row.fault.is_none() && row.unjudged == 0);
        Ok(if is_whole { Exit::Well } else { Exit::Broken })
    }

    /// The kernels in the order given. A file takes the function and formats that the others agree on.
    fn declarations(&self) -> Result<Vec<Declaration>> {
        let (words, entries): (Vec<String>, Vec<_>) =
            self.kernels.iter().map(|word| split_entry(word)).unzip();
        let mut all = self.flags.select(&words)?;
        let mut files = all.iter_mut().filter(|found| found.place.is_none()).peekable();
        for (word, entry) in words.iter().zip(entries) {
            if let Some(file) = files.next_if(|file| file.spec.source.as_deref() == Some(Path::new(word))) {
                file.spec.entry = entry.or(file.spec.entry.take());
            }
        }
        ensure!(
            !words.is_empty() || all.iter().map(|found| &found.spec.function).all_equal(),
            "name the kernels to compare"
        );
        keep_shared_format(&mut all, &words)?;
        let is_described = |found: &&Declaration| found.spec.function.is_some() && found.spec.dtype.is_some();
        if let Some(model) = all.iter().find(is_described).map(|found| found.spec.clone()) {
            for Declaration { spec, .. } in all.iter_mut().filter(|found| found.place.is_none()) {
                spec.function = spec.function.take().or(model.function.clone());
                spec.dtype = spec.dtype.take().or(model.dtype.clone());
                spec.out_dtype = spec.out_dtype.take().or(model.out_dtype.clone());
            }
        }
        Ok(all)
    }
}

/// `kernels.ptx:exp_f32` as its file and its entry.
fn split_entry(word: &str) -> (String, Option<String>) {
    let with_entry =
        [".ptx:", ".cubin:", ".cu:"].into_iter().find_map(|ending| Some(word.find(ending)? + ending.len()));
    match with_entry {
        Some(start) => (word[..start - 1].to_owned(), Some(word[start..].to_owned())),
        None => (word.to_owned(), None),
    }
}

/// Where a word stands for a kernel in several formats, keeps the format that the most kernels have.
fn keep_shared_format(all: &mut Vec<Declaration>, words: &[String]) -> Result<()> {
    let counts = all.iter().filter_map(|found| found.spec.dtype.clone()).counts();
    let commonest = counts.iter().max_set_by_key(|(_, count)| **count).into_iter().map(|(name, _)| name);
    let shared = match commonest.sorted().collect_vec().as_slice() {
        [] => return Ok(()),
        [only] => Some((*only).clone()),
        several => bail!(
            "the kernels come in {}: choose one format, by name or with --dtype",
            several.iter().join(", ")
        ),
    };
    let manifest = |found: &Declaration| found.place.as_ref().map(|place| place.file.clone());
    let served = all.iter().filter(|found| found.spec.dtype == shared).filter_map(manifest).collect_vec();
    // A kernel that was asked for by name stays, to be refused for its format rather than left out unseen.
    all.retain(|found| {
        let has_sibling = manifest(found).is_some_and(|file| served.contains(&file));
        found.spec.dtype == shared || !has_sibling || words.contains(&found.name())
    });
    Ok(())
}

/// Two builds of one kernel share its name, so they go by their files, and failing that by their places.
fn distinct_names(declarations: &[Declaration]) -> Vec<String> {
    let own = declarations.iter().map(Declaration::name).collect_vec();
    let by_file = |(name, found): (&String, &Declaration)| match found.origin.words.first() {
        Some(file) if file != name && own.iter().filter(|other| *other == name).count() > 1 => file.clone(),
        _ => name.clone(),
    };
    let names = own.iter().zip(declarations).map(by_file).collect_vec();
    if names.iter().all_unique() {
        return names;
    }
    own.iter().zip(1..).map(|(name, place)| format!("{name} #{place}")).collect()
}
