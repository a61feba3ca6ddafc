//! PTX as Triton and numba emit it.

use ulpscope::internals::format::Format;
use ulpscope::ptx::{Buffer, Fusing, Launch, Module, Program};

use crate::job::{INPUT, OUTPUT};

crate::tests!(triton_kernels_give_the_recorded_bits, numba_kernels_compute_softplus);

fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Runs a file's only entry. Each parameter is cut to the size that the entry declares.
fn run(path: &str, format: Format, inputs: &[u64], params: &[u64], per_block: usize) -> Vec<u64> {
    let module = Module::parse(&fixture(path)).unwrap();
    let entry = &module.entries()[0];
    let program = Program::compile(&module, &entry.name, Fusing::Assembler).unwrap();
    assert!(program.uncertain_fusing().is_empty());
    let mut input = vec![0; inputs.len() * format.bytes()];
    inputs.iter().enumerate().for_each(|(index, &bits)| format.store(&mut input, index, bits));
    let mut output = vec![0xff; input.len()];
    let params = Vec::from_iter(
        params.iter().zip(&entry.params).map(|(value, param)| value.to_le_bytes()[..param.size].to_vec()),
    );
    let (grid, block) =
        (inputs.len().div_ceil(per_block) as u32, entry.required_threads().unwrap_or(per_block as u32));
    let buffers =
        &mut [Buffer { address: INPUT, bytes: &mut input }, Buffer { address: OUTPUT, bytes: &mut output }];
    program.launch(&Launch { grid, block, shared_bytes: 0, params: &params, fuel: 1000 }, buffers).unwrap();
    (0..inputs.len()).map(|index| format.load(&output, index)).collect()
}

fn triton_kernels_give_the_recorded_bits() {
    for (format, table, position) in
        [(Format::F16, "16", 1), (Format::Bf16, "16", 2), (Format::F32, "f32", 1)]
    {
        let table = fixture(&format!("triton/gpu_outputs_{table}.tsv"));
        let column = |position: usize| {
            let cell = |row: &str| u64::from_str_radix(row.split('\t').nth(position).unwrap(), 16).unwrap();
            Vec::from_iter(table.lines().skip(1).map(cell))
        };
        let inputs = column(0);
        let params = [INPUT, OUTPUT, inputs.len() as u64, 0, 0];
        let outputs = run(&format!("triton/triton_sigmoid_{format}.ptx"), format, &inputs, &params, 1024);
        assert!(outputs == column(position), "{format} differs");
    }
}

fn numba_kernels_compute_softplus() {
    let inputs = Vec::from_iter((0..1000).map(|step| Format::F32.nearest(f64::from(step) / 50.0 - 2.0)));
    let array = |address| [0, 0, 1000, 4, address, 1000, 4];
    for variant in ["fast", "precise"] {
        let path = format!("numba/numba_softplus_{variant}_f32.ptx");
        let outputs = run(&path, Format::F32, &inputs, &[array(INPUT), array(OUTPUT)].concat(), 96);
        for (&input, output) in inputs.iter().zip(outputs) {
            let want = Format::F32.to_f64(input).exp().ln_1p();
            assert!((Format::F32.to_f64(output) / want - 1.0).abs() < 2e-6, "{variant} at {input:08x}");
        }
    }
}
