//! `ulpscope doctor`.

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::exit::Exit;
use super::output;
use crate::device::doctor::compare::{Agreement, Mismatch};
use crate::device::doctor::installation::{FoundCompiler, Installation};
use crate::device::doctor::{Diagnosis, checksums};
use crate::kernel::compile::HOW_TO_INSTALL;
use crate::report::text::{count, table};

#[derive(Args)]
#[command(after_help = "Exit status: 0 nothing differs; 1 the model differs; 2 the GPU could not be used.")]
pub struct Doctor {
    /// Also check the model against every recorded checksum (minutes; needs no GPU)
    #[arg(long)]
    exhaustive: bool,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<Exit> {
        let progress = ProgressBar::new(checksums::by_instruction().flatten().count() as u64)
            .with_style(ProgressStyle::with_template("checksums {wide_bar} {pos}/{len}, {eta} left")?);
        let diagnosis = Diagnosis::make(self.exhaustive, || progress.inc(1));
        progress.finish_and_clear();

        if self.json {
            output::json(&diagnosis)?;
        } else {
            output::print(findings(&diagnosis) + &advice(&diagnosis))?;
        }
        Ok(match diagnosis.gpu_error {
            Some(_) => Exit::CouldNotRun,
            None if diagnosis.model_differs() => Exit::Broken,
            None => Exit::Well,
        })
    }
}

fn findings(diagnosis: &Diagnosis) -> String {
    let Installation { gpu, driver, nvcc, nvrtc, cache } = &diagnosis.installation;
    let gpu = gpu.as_ref().map(|gpu| format!("{} ({})", gpu.name, gpu.architecture));
    let found = [
        ("GPU", diagnosis.gpu_error.clone().or(gpu)),
        ("driver", driver.as_ref().map(|version| format!("supports CUDA {version}"))),
        ("nvcc", nvcc.as_ref().map(compiler)),
        ("NVRTC", nvrtc.as_ref().map(compiler)),
        ("cache", cache.as_ref().map(|folder| folder.display().to_string())),
    ];
    let row = |label: &str, text: String| vec![label.to_owned(), text];
    let mut rows = found.map(|(label, text)| row(label, text.unwrap_or("not found".into()))).to_vec();

    rows.push(row("model", format!("the CPU device models the {}", diagnosis.modelled)));
    let checks = [
        ("this GPU", &diagnosis.against_gpu, "that needs a working GPU"),
        ("the recordings", &diagnosis.against_recordings, "--exhaustive does that"),
    ];
    for (subject, comparisons, how) in checks {
        match comparisons {
            Some(comparisons) => {
                rows.push(row("", verdict(subject, comparisons)));
                rows.extend(
                    comparisons.iter().filter_map(exception).map(|line| row("", format!("  {line}"))),
                );
            }
            None => rows.push(row("", format!("not compared with {subject}: {how}"))),
        }
    }
    table(&rows)
}

fn compiler(compiler: &FoundCompiler) -> String {
    let state = compiler.version.iter().chain(&compiler.error).join("");
    format!("{state} ({})", compiler.path.display())
}

fn verdict(subject: &str, comparisons: &[Agreement]) -> String {
    let compared = comparisons.iter().filter(|comparison| comparison.skipped.is_none()).count();
    let inputs: u64 = comparisons.iter().map(|comparison| comparison.inputs).sum();
    let slices: usize = comparisons.iter().map(|comparison| comparison.slices).sum();
    let amounts = [(inputs, "results"), (slices as u64, "checksums")];
    let extent = amounts.iter().filter(|(amount, _)| *amount > 0);
    let extent = extent.map(|&(amount, unit)| format!("{} {unit}", count(amount))).join(", ");
    match comparisons.iter().filter(|comparison| comparison.differs()).count() {
        0 if compared == 0 => format!("not compared with {subject}"),
        0 => format!("matches {subject} in {compared} instructions ({extent})"),
        differing => format!("DIFFERS from {subject} in {differing} of {compared} instructions ({extent})"),
    }
}

/// A line about an instruction that did not simply match.
fn exception(comparison: &Agreement) -> Option<String> {
    let skipped = comparison.skipped.as_ref().map(|reason| format!("not compared, {reason}"));
    let results = comparison.first_mismatch.as_ref().map(|Mismatch { input, gpu, model }| {
        let (mismatches, input) = (count(comparison.mismatches), input.join(" "));
        format!("{mismatches} results differ, first at {input} (GPU {gpu}, model {model})")
    });
    let slices = (comparison.mismatched_slices.first())
        .map(|first| format!("{} checksums differ, first from {first}", comparison.mismatched_slices.len()));
    let details = [skipped, results, slices].into_iter().flatten().join("; ");
    (!details.is_empty()).then(|| format!("{}: {details}", comparison.instruction))
}

fn advice(diagnosis: &Diagnosis) -> String {
    let mut advice = String::new();
    if diagnosis.against_gpu.iter().flatten().any(Agreement::differs) {
        advice += "\nOn this GPU, --device cpu and --device gpu can give different results.\n";
    }
    if diagnosis.installation.nvcc.is_none() && diagnosis.installation.nvrtc.is_none() {
        advice += &format!(
            "\nBundled kernels and .ptx files need no compiler, but .cu files do.\n{HOW_TO_INSTALL}\n"
        );
    }
    advice
}
