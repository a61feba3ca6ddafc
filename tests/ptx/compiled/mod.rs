//! Whole kernels, as Triton and nvcc compile them. `tests/fixtures/ptx/compiled` has their sources.

mod kernel;

use std::process::Command;

use itertools::Itertools;
use rayon::prelude::*;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::{Fusing, TrapKind};

use crate::recording::{self, Recording, digest};
use kernel::{KERNELS, Kernel};

crate::tests!(
    kernels_give_the_recorded_bits_and_no_finding,
    races_that_racecheck_recorded_are_found,
    gpu_runs_compiled_kernels_alike,
    gpu_racecheck_finds_no_other_race,
);

/// Names a kernel whose mutants this process is to launch, under the sanitizer that started it.
const MUTANTS_VARIABLE: &str = "ULPSCOPE_MUTANTS_OF";
/// Comes before a mutant's number in that process's output.
const MUTANT_MARK: &str = "without barrier ";

fn assert_none(problems: Vec<String>) {
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// What is amiss on the CPU device, where the results should have the digest `wanted`.
fn problem(kernel: &Kernel, wanted: &str) -> Option<String> {
    let program = kernel.compile(Fusing::Assembler);
    let problem = match kernel.on_cpu(&program, true) {
        Err(trap) => trap.to_string(),
        Ok(results) if digest(&results) != wanted => "the results differ from the GPU's".into(),
        Ok(_) if !program.uncertain_fusing().is_empty() => "its fusing is uncertain".into(),
        Ok(_) => return None,
    };
    Some(format!("{}: {problem}", kernel.name))
}

fn kernels_give_the_recorded_bits_and_no_finding() {
    let recording = Recording::new(include_str!("../../fixtures/ptx/compiled/gpu_digests.tsv"));
    let check = |kernel: &Kernel| problem(kernel, recording.outcome(&kernel.name, &kernel.ptx));
    assert_none(KERNELS.par_iter().filter_map(check).collect());
}

fn gpu_runs_compiled_kernels_alike() {
    let gpu = Gpu::shared().unwrap().unwrap();
    let run = |kernel: &Kernel| {
        let results = digest(&kernel.on_gpu(&gpu).unwrap());
        (recording::row(&kernel.ptx, &results), problem(kernel, &results))
    };
    let (rows, problems): (String, Vec<_>) = KERNELS.par_iter().map(run).unzip();
    recording::save(&gpu, "of its results", &rows);
    assert_none(problems.into_iter().flatten().collect());
}

/// The kernel without each of its block's barriers in turn.
fn mutants(kernel: &Kernel) -> Vec<Kernel> {
    let is_barrier = |line: &str| line.trim_start().starts_with("bar.sync") || line.contains("barrier.sync");
    let without = |(number, removed): (usize, usize)| {
        let lines =
            kernel.ptx.lines().enumerate().map(|(index, line)| if index == removed { "" } else { line });
        let mut mutant = kernel.clone();
        mutant.name = format!("{} {MUTANT_MARK}{number}", kernel.name);
        mutant.ptx = Vec::from_iter(lines).join("\n");
        mutant
    };
    kernel.ptx.lines().positions(is_barrier).enumerate().map(without).collect()
}

/// The mutants among `numbers` in which the CPU device finds no race.
fn missed_races(kernel: &Kernel, numbers: &str) -> Vec<String> {
    let mutants = mutants(kernel);
    let missed = |number: &str| {
        let mutant = &mutants[number.parse::<usize>().unwrap()];
        match mutant.on_cpu(&mutant.compile(Fusing::Assembler), true) {
            Err(trap) if trap.kind == TrapKind::Race => None,
            outcome => Some(format!("{}: {:?}", mutant.name, outcome.err())),
        }
    };
    numbers.split_whitespace().filter_map(missed).collect()
}

fn races_that_racecheck_recorded_are_found() {
    let recording = Recording::new(include_str!("../../fixtures/ptx/compiled/racecheck.tsv"));
    let racy = |kernel: &Kernel| recording.outcome(&kernel.name, &kernel.ptx);
    let count = KERNELS.iter().filter(|kernel| !racy(kernel).is_empty()).count();
    assert!(
        2 * count > KERNELS.len(),
        "racecheck saw races in only {count} kernels, so it cannot have worked"
    );
    let check = |kernel: &Kernel| missed_races(kernel, racy(kernel));
    assert_none(KERNELS.par_iter().flat_map(check).collect());
}

/// The numbers of the mutants, from `first` on, in which compute-sanitizer reports a race.
fn racecheck(kernel: &Kernel, first: usize) -> Vec<usize> {
    let mut sanitizer = Command::new("compute-sanitizer");
    sanitizer.args(["--tool", "racecheck", "--print-limit", "0"]).arg(std::env::current_exe().unwrap());
    sanitizer
        .args(["gpu_racecheck", "--nocapture"])
        .env(MUTANTS_VARIABLE, format!("{} {first}", kernel.name));
    let output = sanitizer.output().expect("compute-sanitizer is on the PATH");
    let text = String::from_utf8_lossy(&output.stdout);
    let number = |report: &str| report.split_whitespace().next().unwrap().parse::<usize>().unwrap();
    let reports = Vec::from_iter(text.split(MUTANT_MARK).skip(1));
    let mut racy =
        Vec::from_iter(reports.iter().copied().filter(|report| report.contains("Race reported")).map(number));
    if !output.status.success() {
        // A mutant that faults ends its process.
        let last = reports.last().unwrap_or_else(|| panic!("{}: {text}", kernel.name));
        racy.extend(racecheck(kernel, number(last) + 1));
    }
    racy
}

fn gpu_racecheck_finds_no_other_race() {
    let gpu = Gpu::shared().unwrap().unwrap();
    if let Ok(request) = std::env::var(MUTANTS_VARIABLE) {
        let (name, first) = request.split_once(' ').unwrap();
        let kernels = KERNELS.iter().filter(|kernel| kernel.name == name && !kernel.may_hang());
        for mutant in kernels.flat_map(mutants).skip(first.parse().unwrap()) {
            let outcome = mutant.on_cpu(&mutant.compile(Fusing::Assembler), false);
            if !outcome.is_err_and(|trap| trap.kind == TrapKind::Timeout) {
                println!("{}", mutant.name);
                mutant.on_gpu(&gpu).unwrap();
            }
        }
        return;
    }
    let run = |kernel: &Kernel| {
        let numbers = racecheck(kernel, 0).iter().join(" ");
        (recording::row(&kernel.ptx, &numbers), missed_races(kernel, &numbers))
    };
    let (rows, missed): (String, Vec<_>) = KERNELS.par_iter().map(run).unzip();
    recording::save(&gpu, "the barriers without which racecheck reports a race", &rows);
    assert_none(missed.concat());
}
