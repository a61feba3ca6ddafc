//! `ulpscope compare`.

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::select::KernelFlags;
use super::{Exit, output};
use crate::compare::{Distribution, Options, compare};
use crate::device::Device;
use crate::generate::DEFAULT_SEED;
use crate::kernel::Declaration;
use crate::report::comparison;
use crate::subject::Subject;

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
        let device = Device::open(self.flags.device)?;
        let mut subjects = Vec::new();
        for (declaration, name) in declarations.iter().zip(distinct_names(&declarations)) {
            let mut subject = Subject::new(declaration.load()?, &device)?;
            subject.kernel.name = name;
            subjects.push(subject);
        }
        let options =
            Options { distribution: self.distribution, ranges: self.range, count: self.count, seed: self.seed };
        let found = compare(&subjects, &options)?;
        match (self.json, self.markdown) {
            (true, _) => output::json(&found)?,
            (_, true) => output::print(comparison::markdown(&found))?,
            _ => output::print(comparison::text(&found))?,
        }
        Ok(if found.kernels.iter().any(|row| row.unjudged > 0) { Exit::Broken } else { Exit::Well })
    }

    /// The kernels in the order given. A file takes the function and formats that the others agree on.
    fn declarations(&self) -> Result<Vec<Declaration>> {
        let mut named: Vec<Vec<Declaration>> = self.kernels.iter().map(|word| self.resolve(word)).try_collect()?;
        ensure!(!named.is_empty(), "name the kernels to compare");
        keep_shared_format(&mut named)?;
        let mut all = named.concat();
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

    fn resolve(&self, word: &str) -> Result<Vec<Declaration>> {
        let mut flags = self.flags.clone();
        let file = match word.rsplit_once(':') {
            Some((file, entry)) if is_code_file(file) => {
                flags.file.entry = Some(entry.to_owned());
                file
            }
            _ => word,
        };
        flags.resolve(file)
    }
}

/// Where a name stands for several formats, keeps the one that every name has.
fn keep_shared_format(named: &mut [Vec<Declaration>]) -> Result<()> {
    let formats = |found: &Vec<Declaration>| found.iter().filter_map(|one| one.spec.dtype.clone()).unique().collect_vec();
    let each = named.iter().map(formats).filter(|formats| !formats.is_empty()).collect_vec();
    let shared = each.iter().flatten().unique().filter(|format| each.iter().all(|own| own.contains(format)));
    match shared.collect_vec().as_slice() {
        [] => {}
        [only] => {
            for found in named {
                found.retain(|one| one.spec.dtype.as_ref().is_none_or(|own| own == *only));
            }
        }
        several => bail!("the kernels come in {}: choose one with --dtype", several.iter().join(", ")),
    }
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
