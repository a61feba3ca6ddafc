//! How many broken kernels does `check` catch, and how many does uniform sampling with rtol=1e-5?
//!
//! `cargo bench --bench mutation -- [MUTANTS] [SEED]`. A mutant breaks its contract if `check` shows a
//! counterexample that MPFR confirms, or else if a sweep of all 2^32 inputs does. That takes a GPU, or hours.

mod mutate;

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::{Context, Result};
use rayon::prelude::*;
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::check::{self, check};
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::elementwise::sweep::{self, Watch, sweep};
use ulpscope::internals::format::{Case, Format, Random, ldexp};
use ulpscope::internals::kernel::{Declaration, Kernel, StoredPath, bundled, embedded};
use ulpscope::ptx::{Instruction, Operation, Register, Space};

use mutate::{Mutant, mutate};

const UNIFORM_INPUTS: usize = 100_000;
const UNIFORM_REACH: f64 = 10.0;
const RTOL: f64 = 1e-5;

struct Trial {
    original: &'static Declaration,
    mutant: Mutant,
    subject: Subject,
}

fn draw(originals: &[&'static Declaration], random: &mut Random) -> Result<Trial> {
    let original = originals[random.below(originals.len())];
    let (source, entry) =
        original.spec.source.as_ref().zip(original.spec.entry.as_ref()).context("no entry")?;
    let ptx = embedded::file(&original.folder.folder().join(source)).context("no PTX")?;
    let mutant = std::iter::repeat_with(|| mutate(ptx, entry, random)).flatten().next().expect("endless");
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(source), &mutant.ptx)?;
    let kernel =
        Declaration { folder: StoredPath::Disk(folder.path().to_owned()), ..original.clone() }.load()?;
    // Instructions that a contract requires would give some mutants away without running them.
    let contract = ulpscope::internals::judge::contract::Contract {
        require_ptx: Vec::new(),
        forbid_ptx: Vec::new(),
        ..kernel.contract.clone()
    };
    Ok(Trial { original, mutant, subject: Subject::new(Kernel { contract, ..kernel }, &Backend::Cpu)? })
}

impl Trial {
    /// Whether a usual test fails: results within `RTOL` of the truth, wherever the original's are.
    fn fails_uniform_test(&self) -> Result<bool> {
        let mut random = Random::new(0, "uniform");
        let uniform =
            |_| [Format::F32.nearest((ldexp((random.word() >> 11) as f64, -52) - 1.0) * UNIFORM_REACH), 0, 0];
        let cases: Vec<Case> = (0..UNIFORM_INPUTS).map(uniform).collect();
        let original = Subject::new(self.original.load()?, &Backend::Cpu)?;
        let is_close = |case: &Case, got: u64| {
            original.judge(case, got).is_ok_and(|sample| {
                sample.measure.class_error.is_none()
                    && (sample.measure.relative <= RTOL || sample.measure.steps == 0)
            })
        };
        let mut outputs = itertools::izip!(&cases, original.outputs(&cases)?, self.subject.outputs(&cases)?);
        Ok(outputs.any(|(case, before, after)| match (before, after) {
            (Ok(before), Ok(after)) => before != after && !is_close(case, after) && is_close(case, before),
            _ => true,
        }))
    }

    /// Whether the change could make some untried input loop for ever or stray, which no GPU should meet.
    fn may_run_away(&self) -> bool {
        let instructions = self.subject.device.executor().expect("it is on the CPU").program.instructions();
        let ends_a_loop = |instruction: &&Instruction| matches!(instruction.operation, Operation::Branch(to) if to <= instruction.index);
        let loops = instructions.iter().filter(ends_a_loop).flat_map(|back| match back.operation {
            Operation::Branch(to) => &instructions[to..=back.index],
            _ => &[],
        });
        let exits = loops
            .filter(|inside| matches!(inside.operation, Operation::Branch(_)))
            .flat_map(Instruction::reads);
        let accesses = instructions
            .iter()
            .filter(|step| matches!(step.operation, Operation::Load(_) | Operation::Store(_)));
        let addresses = accesses.filter_map(|access| access.sources[0].register());
        let (steering, addressing) =
            (feeding(instructions, exits.collect()), feeding(instructions, addresses.collect()));
        let reads_input = |step: &&Instruction| matches!(step.operation, Operation::Load(access) if access.space == Space::Global);
        steering.iter().any(reads_input)
            || steering.iter().chain(&addressing).any(|step| step.line == self.mutant.line)
    }
}

/// The instructions whose results can reach `registers`.
fn feeding(instructions: &[Instruction], mut registers: HashSet<Register>) -> Vec<&Instruction> {
    loop {
        let writes =
            |instruction: &&Instruction| instruction.results.iter().any(|result| registers.contains(result));
        let writers: Vec<&Instruction> = instructions.iter().filter(writes).collect();
        let before = registers.len();
        registers.extend(writers.iter().flat_map(|writer| writer.reads()));
        if registers.len() == before {
            return writers;
        }
    }
}

fn main() -> Result<()> {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|word| word.parse().ok()).collect();
    let (count, seed) = (*numbers.first().unwrap_or(&500), *numbers.get(1).unwrap_or(&0));
    let is_unary_f32 = |kernel: &&Declaration| {
        kernel.spec.dtype.as_deref() == Some("f32")
            && kernel.load().is_ok_and(|kernel| kernel.inputs.len() == 1)
    };
    let originals: Vec<_> = bundled::all().iter().filter(is_unary_f32).collect();
    let mut random = Random::new(seed, "mutants");
    let trials: Vec<Trial> = (0..count).map(|_| draw(&originals, &mut random)).collect::<Result<_>>()?;

    let survivors = Mutex::new(Vec::new());
    let caught: Vec<bool> = (trials.par_iter())
        .map(|trial| {
            if check(&trial.subject, &check::Options::default())?.outcome.passed() {
                survivors.lock().unwrap().push(trial);
                return Ok(None);
            }
            trial.fails_uniform_test().map(Some)
        })
        .filter_map(Result::transpose)
        .collect::<Result<_>>()?;
    println!("{count} mutants of {} kernels: check fails {}", originals.len(), caught.len());

    let fastest = Backend::open(Choice::Auto)?;
    let (mut missed, mut unsettled, mut by_uniform) = (0, 0, caught.iter().filter(|&&fails| fails).count());
    for trial in survivors.into_inner().unwrap() {
        let subject = Subject::new(
            trial.subject.kernel.clone(),
            if trial.may_run_away() { &Backend::Cpu } else { &fastest },
        )?;
        let outcome = sweep(
            &subject,
            &sweep::Options { checks_first: false, ..Default::default() },
            &Watch::default(),
        )?;
        if let Some(finding) = outcome.findings.first() {
            missed += 1;
            by_uniform += usize::from(trial.fails_uniform_test()?);
            let Mutant { line, change, .. } = &trial.mutant;
            println!(
                "missed  {}:{line}  {change}  {}",
                outcome.name,
                ulpscope::internals::report::text::finding_heading(finding)
            );
        } else if !outcome.exhaustive {
            unsettled += 1;
        }
    }
    let broken = caught.len() + missed;
    let share = |count: usize| format!("{count} ({:.1}%)", 100.0 * count as f64 / broken as f64);
    println!("{broken} break their contract; {unsettled} more passed a sweep that was not exhaustive");
    println!("check catches {}", share(caught.len()));
    println!(
        "{UNIFORM_INPUTS} inputs uniform in ±{UNIFORM_REACH} with rtol={RTOL:e} catch {}",
        share(by_uniform)
    );
    Ok(())
}
