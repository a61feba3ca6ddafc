//! Prints docs/accuracy.md from the JSON of checks of the bundled kernels and of pytorch.toml.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use ulpscope::internals::format::Format;
use ulpscope::internals::kernel::{Declaration, bundled};
use ulpscope::internals::report::{markdown, text};
use ulpscope::internals::results::{Outcome, Results};

const INTRODUCTION: &str = include_str!("introduction.md");
const FORMATS: [Format; 4] = [Format::F32, Format::F64, Format::F16, Format::Bf16];
const PYTORCH: &str = "torch.";

/// Each folder under kernels/, and its heading.
const GROUPS: [(&str, &str); 7] = [
    ("special", "Special functions"),
    ("activation", "Activations"),
    ("composite", "Composite functions"),
    ("polynomial", "Polynomials"),
    ("library", "Special functions of CUDA's math library"),
    ("elementary", "Elementary functions of CUDA's math library"),
    ("fast", "Fast math"),
];

type Outcomes = BTreeMap<String, Outcome>;

fn main() -> Result<()> {
    let mut outcomes = Outcomes::new();
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let results = Results::read(&path)?;
        if let Some(error) = results.errors.first() {
            bail!("{}: {} could not run: {}", path.display(), error.name, error.message);
        }
        outcomes.extend(results.kernels.into_iter().map(|outcome| (outcome.name.clone(), outcome)));
    }
    let hardware = |of_pytorch: bool| {
        let side = outcomes.values().filter(|outcome| outcome.name.starts_with(PYTORCH) == of_pytorch);
        side.map(|outcome| &outcome.hardware).unique().join(", ")
    };
    ensure!(!hardware(true).is_empty(), "give the JSON files of both checks");
    print!("{}", INTRODUCTION.replace("{ours}", &hardware(false)).replace("{pytorch}", &hardware(true)));
    let mut left = bundled::all()
        .iter()
        .filter(|kernel| !ulpscope::internals::tensor::is_operator(kernel))
        .collect_vec();
    for (folder, heading) in GROUPS {
        let group = left.extract_if(.., |kernel| kernel.folder.folder().ends_with(folder)).collect_vec();
        print!("\n## {heading}\n\n{}", table(&group, &outcomes)?);
    }
    ensure!(left.is_empty(), "{} is in a folder that has no heading", left[0].name());
    Ok(())
}

/// One row for each function, with two columns for each format.
fn table(kernels: &[&Declaration], outcomes: &Outcomes) -> Result<String> {
    let mut ours: BTreeMap<&str, BTreeMap<Format, &Outcome>> = BTreeMap::new();
    for name in kernels.iter().map(|kernel| kernel.name()) {
        let outcome = outcomes.get(&name).with_context(|| format!("the results lack {name}"))?;
        ours.entry(&outcome.function).or_default().insert(outcome.dtype, outcome);
    }
    let formats =
        FORMATS.into_iter().filter(|format| ours.values().any(|row| row.contains_key(format))).collect_vec();
    let titles = formats.iter().flat_map(|format| [format.to_string(), "PyTorch".to_owned()]);
    let mut rows = vec![["Function".to_owned()].into_iter().chain(titles).collect_vec()];
    for (function, by_format) in &ours {
        let pair =
            |format| [by_format.get(format).copied(), outcomes.get(&format!("{PYTORCH}{function}.{format}"))];
        let cells = formats.iter().flat_map(pair).map(|outcome| outcome.map_or("-".to_owned(), cell));
        rows.push([markdown::code(function)].into_iter().chain(cells).collect());
    }
    Ok(markdown::table(&rows, 1))
}

fn cell(outcome: &Outcome) -> String {
    let mut cell = match outcome.max_ulp {
        ..100.0 => format!("{:.2}", outcome.max_ulp),
        ..1e4 => format!("{:.0}", outcome.max_ulp),
        ..1e20 => format!("{:.1e}", outcome.max_ulp),
        _ => ">1e20".to_owned(),
    };
    for (number, mark) in [(outcome.class_errors, ""), (outcome.unjudged, "?")] {
        if number > 0 {
            cell += &format!(" ({}{mark})", text::count(number));
        }
    }
    cell
}
