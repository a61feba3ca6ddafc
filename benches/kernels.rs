//! GPU throughput of the bundled f32 special functions beside PyTorch's, as a Markdown table.
//!
//!     cargo bench --bench kernels
//!
//! It needs a GPU, and a `python3` that can import PyTorch.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cudarc::driver::DevicePtr;
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::batch::bare_launch;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::kernel::bundled;

/// 512 MiB a buffer, which no cache holds.
const ELEMENTS: usize = 1 << 27;
/// The inputs repeat after this many, so that making them is quick.
const DISTINCT: usize = 1 << 22;
const CALLS: u32 = 10;
/// The fastest round counts, which leaves out compiling and warming up.
const ROUNDS: u32 = 3;

/// Each function and the range of its uniform inputs. A range crosses the changes of method, so
/// warps diverge as they do on real data.
const CASES: &[(&str, f32, f32)] = &[
    ("airy_ai", -10.0, 10.0),
    ("digamma", 0.0, 10.0),
    ("entr", 0.0, 1.0),
    ("i0", -10.0, 10.0),
    ("i0e", -10.0, 10.0),
    ("i1", -10.0, 10.0),
    ("i1e", -10.0, 10.0),
    ("log_ndtr", -10.0, 10.0),
    ("modified_bessel_k0", 0.0, 10.0),
    ("modified_bessel_k1", 0.0, 10.0),
    ("ndtr", -10.0, 10.0),
    ("ndtri", 0.0, 1.0),
    ("scaled_modified_bessel_k0", 0.0, 10.0),
    ("scaled_modified_bessel_k1", 0.0, 10.0),
    ("spherical_bessel_j0", -10.0, 10.0),
];

/// A second range for every function, mostly within one method: PyTorch's best case.
const NARROW: (f32, f32) = (0.0, 1.0);

fn main() -> Result<()> {
    let backend = Backend::open(Choice::Gpu)?;
    let runs: Vec<_> =
        CASES.iter().flat_map(|&(name, lo, hi)| [(name, lo, hi), (name, NARROW.0, NARROW.1)]).collect();
    let mut cells = Vec::new();
    for (&(name, lo, hi), theirs) in runs.iter().zip(pytorch_seconds(&runs)?) {
        let ours = bundled_seconds(&backend, name, &uniform(lo, hi))?;
        let rate = |seconds: f64| ELEMENTS as f64 / seconds / 1e9;
        cells.push(format!("{:.0} / {:.0} = {:.2}", rate(ours), rate(theirs), theirs / ours));
    }
    println!("10^9 elements a second, ulpscope / PyTorch\n");
    println!("| Function | Wide range | On it | On {}..{} |", NARROW.0, NARROW.1);
    println!("|---|---|--:|--:|");
    for ((name, lo, hi), cells) in CASES.iter().zip(cells.chunks(2)) {
        println!("| `{name}` | {lo}..{hi} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn uniform(lo: f32, hi: f32) -> Vec<f32> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    (0..DISTINCT).map(|_| lo + (hi - lo) * (random.next_u32() as f32 / u32::MAX as f32)).collect()
}

/// The time of one launch on `ELEMENTS` inputs that are already on the GPU.
fn bundled_seconds(backend: &Backend, name: &str, distinct: &[f32]) -> Result<f64> {
    let kernel = bundled::find(&format!("{name}.f32"))?.first().context("no such kernel")?.load()?;
    let Subject { kernel, device } = Subject::new(kernel, backend)?;
    let device = device.gpu().context("the kernel is not on the GPU")?;
    let stream = device.gpu.context.new_stream()?;

    let mut inputs = stream.alloc_zeros::<f32>(ELEMENTS)?;
    for start in (0..ELEMENTS).step_by(DISTINCT) {
        stream.memcpy_htod(distinct, &mut inputs.slice_mut(start..start + DISTINCT))?;
    }
    let outputs = stream.alloc_zeros::<f32>(ELEMENTS)?;
    let addresses = [inputs.device_ptr(&stream).0, outputs.device_ptr(&stream).0];

    let mut fastest = f64::INFINITY;
    for _ in 0..ROUNDS {
        let start = stream.record_event(Some(CU_EVENT_DEFAULT))?;
        for _ in 0..CALLS {
            device.enqueue(&stream, &bare_launch(&kernel, ELEMENTS, &[0; 3]), &addresses)?;
        }
        let milliseconds = start.elapsed_ms(&stream.record_event(Some(CU_EVENT_DEFAULT))?)?;
        fastest = fastest.min(f64::from(milliseconds) / 1000.0 / f64::from(CALLS));
    }
    Ok(fastest)
}

/// The time of one call for each function and range.
fn pytorch_seconds(runs: &[(&str, f32, f32)]) -> Result<Vec<f64>> {
    let mut python = Command::new("python3")
        .args(["-c", include_str!("kernels.py")])
        .args([ELEMENTS.to_string(), CALLS.to_string(), ROUNDS.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start python3")?;
    let cases: String = runs.iter().map(|(name, lo, hi)| format!("{name} {lo} {hi}\n")).collect();
    python.stdin.take().context("python3 has no input")?.write_all(cases.as_bytes())?;
    let output = python.wait_with_output()?;
    ensure!(output.status.success(), "the PyTorch side failed");
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}
