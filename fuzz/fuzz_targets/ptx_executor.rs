//! Input that is PTX must run without a panic or a hang, and alike however it is watched. Other input steers the
//! tests' generators of programs: threads must give in a batch what each gives alone, and those that work together
//! must race exactly when a barrier is missing.

#![no_main]

mod ptx;

use arbitrary::Unstructured;
use ptx::generator::cooperation::Cooperation;
use ptx::generator::sequence;
use ulpscope::ptx::{
    Contents, Entry, Fusing, GridLaunch, Module, Observer, Param, Program, Region, Step, Trap, TrapKind,
    Usage, Variables,
};

const THREADS: u32 = 70;
const USAGES: [Usage; 4] = [Usage::Input, Usage::Output, Usage::InOut, Usage::Scratch];
/// Whole warpgroups, and a warp that is partly filled.
const BLOCKS: [[u32; 3]; 4] = [[128, 1, 1], [128, 1, 1], [40, 1, 1], [8, 4, 2]];

fn address(buffer: usize) -> u64 {
    (16 + (buffer % USAGES.len()) as u64) << 40
}

/// Gives each 8-byte parameter a buffer filled from `data`, and any other a small number.
fn run(
    program: &Program,
    entry: &Entry,
    data: &[u8],
    is_tracked: bool,
    observer: Option<&mut dyn Observer>,
) -> Result<Vec<Vec<u8>>, Trap> {
    let argument = |(index, param): (usize, &Param)| {
        let value = if param.size == 8 { address(index) } else { THREADS.into() };
        value.to_le_bytes().into_iter().cycle().take(param.size).collect()
    };
    let launch = GridLaunch {
        grid: [2, 1, 1],
        block: entry.required_block.unwrap_or(BLOCKS[data.len() / 2 % BLOCKS.len()]),
        shared_bytes: (32 << 10) * (data.len() as u32 % 2),
        params: &Vec::from_iter(entry.params.iter().enumerate().map(argument)),
        fuel: 2000,
        only_blocks: None,
        is_tracked,
    };
    let bytes = Vec::from_iter(data.iter().rev().map(|byte| byte.wrapping_mul(167)));
    let mut contents = vec![bytes.repeat((1 << 16) / bytes.len() + 1); USAGES.len()];
    let regions = contents.iter_mut().zip(USAGES).enumerate().map(|(index, (bytes, usage))| Region {
        name: "",
        address: address(index),
        usage,
        contents: Contents::Dense(bytes),
        unwritten: None,
    });
    program.run(&launch, &mut Vec::from_iter(regions), &mut Variables::default(), observer)?;
    Ok(contents)
}

fn run_every_way(program: &Program, entry: &Entry, data: &[u8]) {
    let mut observer = |step: &Step| {
        assert!(step.sources.iter().chain(step.results).all(|column| column.len() == step.threads.len()));
    };
    let plain = run(program, entry, data, false, None);
    let observed = run(program, entry, data, false, Some(&mut observer));
    for (other, is_tracked) in [(observed, false), (run(program, entry, data, true, None), true)] {
        // Watching changes how much work a launch takes, and so where it runs out.
        let may_differ = |outcome: &Result<_, Trap>| match outcome.as_ref().map_err(|trap| trap.kind) {
            Err(TrapKind::Race | TrapKind::Uninitialized | TrapKind::Clobber) => is_tracked,
            kind => kind == Err(TrapKind::Timeout),
        };
        assert!(plain == other || may_differ(&plain) || may_differ(&other));
    }
}

libfuzzer_sys::fuzz_target!(init: ptx::seed(), |data: &[u8]| {
    if let Ok(text) = str::from_utf8(data)
        && text.contains(".version")
    {
        if let Ok(module) = Module::parse(text)
            && let Some(entry) = module.entries().first()
            && let Ok(program) = Program::compile(&module, &entry.name, Fusing::Assembler)
        {
            run_every_way(&program, entry, data);
        }
    } else if data.len().is_multiple_of(4) {
        Cooperation::new(&mut Unstructured::new(data)).iter().for_each(Cooperation::assert_findings_are_exact);
    } else if let Ok(mut job) = sequence::job("fuzzed", 64, &mut Unstructured::new(data)) {
        job.block = 32;
        job.assert_threads_are_independent();
    }
});
