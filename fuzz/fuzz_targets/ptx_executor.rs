//! Input that is PTX must run without a panic or a hang, and alike with and without an observer. Other input
//! steers the tests' generator of programs, whose threads must give in a batch what each gives alone.

#![no_main]

mod ptx;

use arbitrary::Unstructured;
use ptx::generator::sequence;
use ulpscope::ptx::{Buffer, Entry, Fusing, Launch, Module, Param, Program, Step, Trap, TrapKind};

const THREADS: u32 = 70;
const BUFFERS: usize = 4;

fn address(buffer: usize) -> u64 {
    (16 + (buffer % BUFFERS) as u64) << 40
}

/// Gives each 8-byte parameter a buffer filled from `data`, and any other the number of threads.
fn run(program: &Program, entry: &Entry, data: &[u8], is_observed: bool) -> Result<Vec<Vec<u8>>, Trap> {
    let argument = |(index, param): (usize, &Param)| {
        let value = if param.size == 8 { address(index) } else { THREADS.into() };
        value.to_le_bytes().into_iter().cycle().take(param.size).collect()
    };
    let params: Vec<Vec<u8>> = entry.params.iter().enumerate().map(argument).collect();
    let launch = Launch {
        grid: 2,
        block: 40,
        shared_bytes: 64 * (data.len() as u32 % 2),
        params: &params,
        fuel: 2000,
    };
    let mut contents =
        vec![
            Vec::from_iter(data.iter().rev().cycle().take(1 << 14).map(|byte| byte.wrapping_mul(167)));
            BUFFERS
        ];
    let mut buffers: Vec<Buffer> = contents
        .iter_mut()
        .enumerate()
        .map(|(index, bytes)| Buffer { address: address(index), bytes })
        .collect();
    match is_observed {
        true => program.observe(&launch, &mut buffers, &mut |step: &Step| {
            assert!(step.sources.iter().chain(step.results).all(|column| column.len() == step.threads.len()));
        })?,
        false => program.launch(&launch, &mut buffers)?,
    }
    Ok(contents)
}

libfuzzer_sys::fuzz_target!(init: ptx::seed(), |data: &[u8]| {
    if let Ok(text) = str::from_utf8(data)
        && text.contains(".version")
    {
        if let Ok(module) = Module::parse(text)
            && let Some(entry) = module.entries().first()
            && let Ok(program) = Program::compile(&module, &entry.name, Fusing::Assembler)
        {
            let observed = run(&program, entry, data, true);
            // Observing counts as work, so it can use up a launch's allowance sooner.
            let timed_out = matches!(observed, Err(Trap { kind: TrapKind::Timeout, .. }));
            assert!(run(&program, entry, data, false) == observed || timed_out);
        }
    } else if let Ok(mut job) = sequence::job("fuzzed", 64, &mut Unstructured::new(data)) {
        job.block = 32;
        job.assert_threads_are_independent();
    }
});
