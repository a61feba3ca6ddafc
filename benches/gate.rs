//! How many regressions does `check` catch behind a gate, once a kernel's faults have been accepted?
//!
//! `cargo bench --bench gate -- [MUTANTS] [SEED] [SEEDS]`. Each faulty kernel is accepted, checked unchanged with
//! SEEDS other seeds, and mutated. Every check has a seed of its own, so only the limits decide, not the snapshot.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "mutation/mutate.rs"]
mod mutate;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use ulpscope::internals::device::Backend;
use ulpscope::internals::elementwise::check::{Effort, Options, check};
use ulpscope::internals::elementwise::generate::Generator;
use ulpscope::internals::elementwise::subject::{Subject, Trial};
use ulpscope::internals::format::{Case, Random, parse_case};
use ulpscope::internals::kernel::{Image, manifest};
use ulpscope::internals::results::Outcome;
use ulpscope::internals::suite::job::Job;
use ulpscope::internals::suite::run::judge;

const FAST_MATH: [&str; 10] = ["cos", "div", "exp", "log", "log10", "log2", "pow", "sin", "tan", "tanh"];

/// The inputs on which a mutant is set against its original.
const COMPARED: usize = 1 << 19;

/// The original's error "before" is its worst at the input and at this many others, up to 1/32 binade away.
const NEIGHBOURS: usize = 48;

struct Gate {
    folder: tempfile::TempDir,
    entry: String,
    ptx: String,
}

impl Gate {
    fn accept(ptx: String, entry: &str, keys: &str) -> Result<Gate> {
        let gate = Gate { folder: tempfile::tempdir()?, entry: entry.into(), ptx };
        fs::write(gate.folder.path().join("k.ptx"), &gate.ptx)?;
        fs::write(gate.folder.path().join("m.toml"), format!("source = 'k.ptx'\nentry = '{entry}'\n{keys}"))?;
        let declaration = manifest::read(&gate.folder.path().join("m.toml"))?.remove(0);
        let job = Job { accept_known: true, ..Job::check(Effort::Full) };
        ensure!(judge(&declaration, &Backend::Cpu, &job)?.outcome.passed(), "{entry} fails once accepted");
        Ok(gate)
    }

    fn subject(&self, ptx: &str) -> Result<Subject> {
        let declaration = manifest::read(&self.folder.path().join("m.toml"))?.remove(0);
        declaration.images.provide(self.folder.path().join("k.ptx"), Image::from_ptx(ptx.into(), "k.ptx")?);
        Subject::new(declaration.load()?, &Backend::Cpu)
    }
}

fn gates() -> Result<Vec<Gate>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &str| fs::read_to_string(root.join(path));
    let mut faulty = Vec::new();
    for row in read("tests/fixtures/field/field.tsv")?.lines().skip(1) {
        let (entry, function, flags) = row.split('\t').next_tuple().expect("a row has these");
        let key = |(flag, value): (&str, &str)| format!("{} = '{value}'\n", flag[2..].replace('-', "_"));
        let keys = format!("function = '{function}'\n") + &flags.split(' ').tuples().map(key).join("");
        faulty.push((read("tests/fixtures/field/field.ptx")?, entry.to_owned(), keys));
    }
    for function in FAST_MATH {
        let ptx = read(&format!("kernels/fast/{function}.ptx"))?;
        let entry = Image::from_ptx(ptx.clone(), function)?.entries()[0].name.clone();
        faulty.push((ptx, entry, format!("function = '{function}'\ndtype = 'f32'\n")));
    }
    faulty.into_par_iter().map(|(ptx, entry, keys)| Gate::accept(ptx, &entry, &keys)).collect()
}

fn checked(subject: &Subject, seed: u64) -> Result<Outcome> {
    Ok(check(subject, &Options { seed, ..Options::default() })?.outcome)
}

/// The error in ULP. A class error, or no result at all, is worse than any.
fn wrongness(trial: &Trial) -> f64 {
    trial.as_ref().ok().and_then(|sample| sample.measure.finite_ulp()).unwrap_or(f64::INFINITY)
}

/// An input at which the mutant's error is over ten times both the default bound and the original's there.
fn far_worse_at(
    original: &Subject,
    mutant: &Subject,
    outcome: &Outcome,
    random: &mut Random,
) -> Result<Option<Case>> {
    let (kernel, generator) = (&original.kernel, Generator::new(&original.kernel, None)?);
    let mut cases = generator.random(random, COMPARED / 2);
    let any_bits = |_| {
        std::array::from_fn(|index| {
            kernel.inputs.get(index).map_or(0, |format| random.word() & format.mask())
        })
    };
    cases.extend((0..COMPARED / 2).map(any_bits));
    generator.share_launches(&mut cases);
    let mut widest: BTreeMap<(u64, u64), (u64, Case)> = BTreeMap::new();
    for (case, before, after) in itertools::izip!(&cases, original.outputs(&cases)?, mutant.outputs(&cases)?)
    {
        let steps = before
            .ok()
            .zip(after.ok())
            .map_or(0, |(a, b)| if kernel.output.same(a, b) { 0 } else { kernel.output.steps_between(a, b) });
        let place = |index: usize| {
            kernel
                .inputs
                .get(index)
                .map_or(0, |format| case[index] >> (format.width() - 10 / kernel.inputs.len() as u32))
        };
        let held = widest.entry((place(0), place(1))).or_default();
        *held = (steps, *case).max(*held);
    }
    let mut suspects =
        widest.into_values().filter(|(steps, _)| *steps > 20).map(|(_, case)| case).collect_vec();
    for example in
        outcome.findings.iter().flat_map(|finding| [&finding.smallest].into_iter().chain(&finding.worst))
    {
        suspects.extend(parse_case(&kernel.inputs, &example.input.iter().map(String::as_str).collect_vec()));
    }
    for (case, trial) in suspects.iter().zip(mutant.trials(&suspects)?) {
        let nearby = |number| {
            std::array::from_fn(|index| match kernel.inputs.get(index) {
                Some(format)
                    if number > 0 && format.is_finite(case[index]) && !format.is_zero(case[index]) =>
                {
                    let reach = 1 << (format.precision() - 6);
                    format.step(case[index], random.below(2 * reach + 1) as i64 - reach as i64)
                }
                _ => case[index],
            })
        };
        let before = original
            .trials(&(0..=NEIGHBOURS).map(nearby).collect_vec())?
            .iter()
            .map(wrongness)
            .fold(4.0, f64::max);
        if wrongness(&trial) > 10.0 * before {
            return Ok(Some(*case));
        }
    }
    Ok(None)
}

fn main() -> Result<()> {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|word| word.parse().ok()).collect();
    let [count, seed, seeds] =
        [(0, 400), (1, 0), (2, 20)].map(|(place, usual)| *numbers.get(place).unwrap_or(&usual));
    let gates = gates()?;

    let unchanged = gates.iter().cartesian_product(0..seeds).collect_vec();
    let alarm = |&(gate, round): &(&Gate, u64)| {
        let outcome = checked(&gate.subject(&gate.ptx)?, seed * 1000 + 100 + round)?;
        if let Some(finding) = outcome.findings.first() {
            let shown = finding.worst.as_ref().unwrap_or(&finding.smallest);
            println!(
                "false alarm  {}  {} at {:?}, {:?} ULP",
                gate.entry, finding.kind, shown.decimal.input, shown.ulp
            );
        }
        anyhow::Ok(usize::from(!outcome.passed()))
    };
    let alarms: usize = unchanged.par_iter().map(alarm).sum::<Result<_>>()?;
    println!("{} unchanged kernels with {seeds} seeds each: {alarms} false alarms", gates.len());

    let trial = |number: u64| {
        let mut random = Random::new(seed * 1_000_000 + number, "gate");
        let gate = &gates[random.below(gates.len())];
        let mutant = std::iter::repeat_with(|| mutate::mutate(&gate.ptx, &gate.entry, &mut random))
            .flatten()
            .next()
            .expect("endless");
        let subject = gate.subject(&mutant.ptx)?;
        let outcome = checked(&subject, random.word())?;
        let worse_at = far_worse_at(&gate.subject(&gate.ptx)?, &subject, &outcome, &mut random)?;
        if let Some(case) = worse_at.filter(|_| outcome.passed()) {
            println!("missed  {}  {}  at {:?}", gate.entry, mutant.change, subject.kernel.words_of(&case));
        }
        anyhow::Ok(worse_at.map(|_| !outcome.passed()))
    };
    let caught: Vec<bool> =
        (0..count).into_par_iter().filter_map(|number| trial(number).transpose()).collect::<Result<_>>()?;
    let failed = caught.iter().filter(|&&fails| fails).count();
    let share = 100.0 * failed as f64 / caught.len() as f64;
    println!(
        "{} of {count} mutants are over ten times as wrong somewhere: check fails {failed} ({share:.1}%)",
        caught.len()
    );
    Ok(())
}
