//! Whole Triton kernels on the CPU device, with its findings on, beside Triton's own interpreter.
//!
//!     cargo bench --bench interpreter
//!
//! It needs a `python3` that can import Triton and PyTorch, but no GPU. Compiling is left out on both sides.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/ptx/compiled/kernel.rs"]
mod kernel;

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use ulpscope::ptx::Fusing;

use kernel::Kernel;

/// The fastest round counts, here as in the script.
const ROUNDS: u32 = 3;

fn python<T: DeserializeOwned>(interprets: bool) -> Result<T> {
    let mut python = Command::new("python3");
    python.args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/interpreter.py")]);
    python.env("TRITON_INTERPRET", u8::from(interprets).to_string()).stderr(Stdio::inherit());
    let output = python.output().context("cannot run python3")?;
    ensure!(output.status.success(), "the script failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn seconds(kernel: &Kernel) -> Result<f64> {
    let (program, mut arrays) = (kernel.compile(Fusing::Assembler), kernel.arrays());
    (0..ROUNDS).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        kernel.launch(&program, &mut arrays, true)?;
        Ok(least.min(start.elapsed().as_secs_f64()))
    })
}

fn main() -> Result<()> {
    let (kernels, interpreted): (Vec<[Kernel; 2]>, Vec<f64>) = (python(false)?, python(true)?);
    println!("| Kernel | Interpreter, ms | sm_80, ms | Times as fast | sm_90, ms | Times as fast |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut means = [1.0; 2];
    for (targets, theirs) in kernels.iter().zip(interpreted) {
        print!("| {} | {:.0} |", targets[0].name.trim_end_matches("_sm80"), 1e3 * theirs);
        for (kernel, mean) in targets.iter().zip(&mut means) {
            let ours = seconds(kernel)?;
            print!(" {:.1} | {:.1} |", 1e3 * ours, theirs / ours);
            *mean *= (theirs / ours).powf((kernels.len() as f64).recip());
        }
        println!();
    }
    println!("| Geometric mean | | | {:.1} | | {:.1} |", means[0], means[1]);
    Ok(())
}
