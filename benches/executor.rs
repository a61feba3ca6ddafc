//! Nanoseconds an element for the CPU executor, on one core. Arguments pick kernels by a part of their name.

use std::time::Instant;

use ulpscope::internals::format::Format;
use ulpscope::ptx::{Buffer, Fusing, Launch, Module, Program};

const KERNELS: [(&str, Format); 14] = [
    ("elementary/exp", Format::F32),
    ("elementary/log", Format::F32),
    ("elementary/tanh", Format::F32),
    ("library/erf", Format::F32),
    ("elementary/sin", Format::F32),
    ("activation/gelu", Format::F32),
    ("special/ndtri", Format::F32),
    ("special/i0", Format::F32),
    ("elementary/exp", Format::F16),
    ("activation/silu", Format::Bf16),
    ("elementary/exp", Format::F64),
    ("elementary/log", Format::F64),
    ("elementary/sin", Format::F64),
    ("special/ndtri", Format::F64),
];
const BATCH: usize = 1 << 14;
const BATCHES: u64 = 256;
const ATTEMPTS: usize = 5;
const BLOCK: usize = 256;

/// The least time that a launch over `inputs` takes, in nanoseconds.
fn time(program: &Program, format: Format, inputs: &[u64]) -> f64 {
    let mut input = vec![0; inputs.len() * format.bytes()];
    inputs
        .iter()
        .enumerate()
        .for_each(|(index, &bits)| format.store(&mut input, index, bits & format.mask()));
    let mut output = input.clone();
    let (from, to) = (16u64 << 40, 17u64 << 40);
    let params =
        [from.to_le_bytes().into(), to.to_le_bytes().into(), (inputs.len() as u32).to_le_bytes().into()];
    let grid = inputs.len().div_ceil(BLOCK) as u32;
    let launch = Launch { grid, block: BLOCK as u32, shared_bytes: 0, params: &params, fuel: 1 << 20 };
    let buffers =
        &mut [Buffer { address: from, bytes: &mut input }, Buffer { address: to, bytes: &mut output }];
    let attempt = |_| {
        let start = Instant::now();
        program.launch(&launch, buffers).expect("bundled kernels do not trap");
        start.elapsed().as_secs_f64() * 1e9
    };
    (0..ATTEMPTS).map(attempt).fold(f64::INFINITY, f64::min)
}

/// The mean over batches whose elements `bits` gives, by batch and position.
fn per_element(program: &Program, format: Format, batches: u64, bits: impl Fn(u64, u64) -> u64) -> f64 {
    let batch =
        |batch| time(program, format, &Vec::from_iter((0..BATCH as u64).map(|index| bits(batch, index))));
    (0..batches).map(batch).sum::<f64>() / (batches as f64 * BATCH as f64)
}

fn scramble(index: u64) -> u64 {
    let product = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ product >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn main() -> anyhow::Result<()> {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!("{:12}{:>10}{:>14}{:>16}{:>14}", "ns", "in order", "random bits", "launch of one", "compile");
    for (path, format) in KERNELS {
        let entry = format!("{}_{format}", path.rsplit('/').next().unwrap_or(path));
        if !filters.is_empty() && !filters.iter().any(|filter| entry.contains(filter)) {
            continue;
        }
        let text = std::fs::read_to_string(format!("{}/kernels/{path}.ptx", env!("CARGO_MANIFEST_DIR")))?;
        let start = Instant::now();
        let program = Program::compile(&Module::parse(&text)?, &entry, Fusing::Assembler)?;
        let compile = start.elapsed().as_nanos();
        // As in a sweep: runs of neighbouring inputs, from all over the format.
        let spacing = format.mask() / BATCHES + 1;
        let in_order = per_element(&program, format, BATCHES, |batch, index| {
            batch * spacing + scramble(batch) % spacing / 2 + index
        });
        let random = per_element(&program, format, 8, |batch, index| {
            scramble(batch * BATCH as u64 + index) >> (64 - format.width())
        });
        let single = time(&program, format, &[format.nearest(0.7)]);
        println!("{entry:12}{in_order:10.2}{random:14.2}{single:16.0}{compile:14}");
    }
    Ok(())
}
