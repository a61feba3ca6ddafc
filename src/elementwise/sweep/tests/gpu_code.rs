//! The GPU's code, run on the CPU device, against the host's screen and the real judge.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::super::gpu::machine::{BLOCK, Machine};
use super::super::gpu::{GpuRuns, header};
use super::super::{Watch, run, screening};
use super::drawn::{SUBJECTS, bundled, draw_contract, options, placeless, swept};
use crate::internals::device::{Backend, Launch, RunError};
use crate::internals::elementwise::generate::Generator;
use crate::internals::elementwise::local_screen::{LocalScreen, worst_inputs};
use crate::internals::elementwise::subject::Subject;
use crate::internals::format::{Format, Random};
use crate::internals::judge::Kind;
use crate::internals::results::Outcome;
use crate::ptx::{self, Buffer, Fusing, Module, Program};

const CONTRACTS_EACH: usize = 2;

const BASE: u64 = 1 << 44;

static PROGRAMS: LazyLock<Vec<(&str, Program)>> = LazyLock::new(|| {
    let module = Module::parse(include_str!("../../../../kernels/sweep/portable.ptx")).unwrap();
    let entries = ["index_tiles", "advance", "advance_f32", "settle", "make_inputs", "find_worst"];
    entries.map(|entry| (entry, Program::compile(&module, entry, Fusing::Assembler).unwrap())).into()
});

struct Emulated<'a> {
    subject: &'a Program,
    memory: Vec<u8>,
    /// How far from its place the kernel under test is told that its last buffer is.
    stray_bytes: u64,
}

impl<'a> Emulated<'a> {
    fn boxed(subject: &'a Subject, stray_bytes: u64) -> Box<dyn Machine + 'a> {
        Box::new(Emulated {
            subject: &subject.device.executor().unwrap().program,
            memory: Vec::new(),
            stray_bytes,
        })
    }

    fn bytes(&mut self, address: u64, len: usize) -> &mut [u8] {
        &mut self.memory[(address - BASE) as usize..][..len]
    }

    fn run(&mut self, program: &Program, grid: u32, block: u32, params: &[Vec<u8>]) -> Result<()> {
        let launch = ptx::Launch { grid, block, shared_bytes: 0, params, fuel: 1 << 26 };
        Ok(program.launch(&launch, &mut [Buffer { address: BASE, bytes: &mut self.memory }])?)
    }
}

impl Machine for Emulated<'_> {
    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        self.memory = vec![0; bytes];
        Ok(BASE)
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.bytes(address, bytes.len()).copy_from_slice(bytes);
        Ok(())
    }

    fn clear(&mut self, address: u64, len: usize) -> Result<()> {
        self.bytes(address, len).fill(0);
        Ok(())
    }

    fn download(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(self.bytes(address, bytes.len()));
        Ok(())
    }

    unsafe fn launch(&mut self, entry: &'static str, _: usize, grid: u32, params: &[&[u8]]) -> Result<()> {
        let (_, program) = PROGRAMS.iter().find(|(name, _)| *name == entry).context(entry)?;
        self.run(program, grid, BLOCK, &params.iter().map(|param| param.to_vec()).collect::<Vec<_>>())
            .context(entry)
    }

    fn launch_subject(&mut self, _: usize, launch: &Launch, addresses: &[u64]) -> Result<(), RunError> {
        let params = launch
            .encode(|buffer| addresses[buffer] + u64::from(buffer + 1 == addresses.len()) * self.stray_bytes);
        Ok(self.run(self.subject, launch.grid[0], launch.block[0], &params)?)
    }

    fn wait(&mut self) -> Result<(), RunError> {
        Ok(())
    }
}

fn emulated(subject: &Subject, range: &str, stray_bytes: u64) -> Result<Outcome> {
    let options = options(range);
    let plan = run::plan(&subject.kernel, &options)?.context("no screen applies")?;
    let machine = || Some(Emulated::boxed(subject, stray_bytes));
    let partial = screening::sweep(subject, &plan, &options, &Watch::default(), machine)?;
    run::finish(subject, &Generator::new(&subject.kernel, Some(range))?, partial, None, &options)
}

fn agrees(subject: &Subject, range: &str) -> Result<()> {
    let (host, gpu) =
        (placeless(&swept(subject, &options(range))?), placeless(&emulated(subject, range, 0)?));
    ensure!(host == gpu, "on {} the host gives {host}, and the GPU's code {gpu}", subject.kernel.name);
    Ok(())
}

#[test]
fn the_header_is_fresh() {
    let kept = std::fs::read_to_string(format!("{}/{}", env!("CARGO_MANIFEST_DIR"), header::PATH)).unwrap();
    assert!(kept == header::text(), "run scripts/build-kernels");
}

#[test]
fn it_judges_as_the_host_does_under_random_contracts() -> Result<()> {
    SUBJECTS.into_par_iter().try_for_each(|(name, [low, high])| {
        let (mut subject, range) = (bundled(name, &Backend::Cpu)?, format!("{low:e}..{high:e}"));
        let mut random = Random::new(1, &range);
        (0..CONTRACTS_EACH).try_for_each(|_| {
            let text = draw_contract(&mut subject.kernel, [low, high], &mut random)?;
            agrees(&subject, &range).context(text)
        })
    })
}

#[test]
fn it_runs_each_step_of_a_program_as_the_host_does() -> Result<()> {
    let sweeps = [
        ("airy_ai.f32", "", "-1.006e30..-1e30"),
        ("lgamma.f32", "", "-9.07..-9"),
        ("pow.f16", "", "-1.501..-1.5"),
        ("sin.f32", "floor(x) + ceil(x) + trunc(-x) + rint(x) + round_away(x)", "1e6..1.005e6"),
        ("div.f16", "copysign(remainder(x, y), y) + min(x, y)", "1.5..1.501"),
        // Whole chunks, which have an entry of their own.
        ("sqrt.f32", "", "1..1.0156249"),
    ];
    sweeps.into_par_iter().try_for_each(|(name, function, range)| {
        let mut subject = bundled(name, &Backend::Cpu)?;
        if !function.is_empty() {
            subject.kernel.reference = crate::internals::oracle::Reference::parse(function)?;
        }
        agrees(&subject, range)
    })
}

#[test]
fn a_store_past_a_buffer_is_found_in_its_guard_zone() -> Result<()> {
    let outcome = emulated(&bundled("sqrt.f32", &Backend::Cpu)?, "1..1.01", 16)?;
    assert!(
        outcome.findings.iter().any(|finding| finding.kind == Kind::OutOfBounds),
        "{:?}",
        outcome.findings
    );
    Ok(())
}

#[test]
fn it_finds_the_worst_of_a_run_as_the_host_does() -> Result<()> {
    const RUN: u64 = 1 << 13;
    let subject = bundled("exp.f64", &Backend::Cpu)?;
    let around =
        |x| LocalScreen::around(&subject, &[Format::F64.nearest(x), 0, 0], 0, RUN, 24, |_| true).unwrap();
    let screens = [-300.3, 0.3, 7.7].map(around);
    let mut runs = GpuRuns::new(&subject.kernel, Emulated::boxed(&subject, 0), screens.len(), RUN)?;
    assert_eq!(runs.worst_inputs(&screens)?, worst_inputs(&subject, &screens)?);
    Ok(())
}
