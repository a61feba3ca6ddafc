//! The time to judge a result of 4096 by 4096: on the host, on a GPU, and by PyTorch's f64 reference and `allclose`.
//!
//! Both GPU times are the best of ten, with the tensors on the GPU already. `--gpu` leaves out the host.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::internals::format::{Format, Random};
use ulpscope::internals::tensor::array::Array;
use ulpscope::internals::tensor::formula::Formula;
use ulpscope::internals::tensor::truth::{Assessment, Case, Oracle, Settings};

const SIZE: usize = 4096;

const CASES: [(&str, Format); 5] = [
    ("softmax", Format::F32),
    ("softmax", Format::F16),
    ("layer_norm", Format::F32),
    ("matmul", Format::F32),
    ("matmul", Format::F16),
];

/// Close to normal.
fn normal(random: &mut Random) -> f64 {
    let word = random.word();
    ((0..4).map(|part| f64::from((word >> (16 * part)) as u16)).sum::<f64>() / 65536.0 - 2.0) * 3f64.sqrt()
}

/// What a plain kernel gives, which sums in order in f32.
fn plainly(name: &str, inputs: &[Array]) -> Vec<f32> {
    let inputs: Vec<Vec<f32>> =
        inputs.iter().map(|input| (0..input.len()).map(|i| input.to_f64(i) as f32).collect()).collect();
    let mut out = vec![0.0; SIZE * SIZE];
    // Rows go in groups, so that a product reads its second factor less often.
    out.par_chunks_mut(16 * SIZE).zip(inputs[0].par_chunks(16 * SIZE)).for_each(|(out, x)| match name {
        "matmul" => {
            for (k, b) in inputs[1].chunks(SIZE).enumerate() {
                for (out, a) in out.chunks_mut(SIZE).zip(x.chunks(SIZE)) {
                    out.iter_mut().zip(b).for_each(|(sum, b)| *sum += a[k] * b);
                }
            }
        }
        _ => out.chunks_mut(SIZE).zip(x.chunks(SIZE)).for_each(|(out, x)| {
            let total: f32 = x.iter().map(|x| if name == "softmax" { x.exp() } else { *x }).sum();
            let mean = total / SIZE as f32;
            let variance = x.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / SIZE as f32;
            for (i, (out, x)) in out.iter_mut().zip(x).enumerate() {
                *out = match name {
                    "softmax" => x.exp() / total,
                    _ => (x - mean) / (variance + inputs[3][0]).sqrt() * inputs[1][i] + inputs[2][i],
                };
            }
        }),
    });
    out
}

fn milliseconds(assess: impl FnOnce() -> Result<Assessment>) -> Result<f64> {
    let start = Instant::now();
    let assessment = assess()?;
    ensure!(assessment.broken.is_empty() && assessment.judged == (SIZE * SIZE) as u64, "{assessment:?}");
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn torch() -> Result<Vec<f64>> {
    let cases = CASES.into_iter().flat_map(|(name, dtype)| [name, dtype.name()]);
    let output = Command::new("python3").args(["-c", include_str!("baseline.py")]).args(cases).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

fn main() -> Result<()> {
    let gpu = Gpu::shared()?;
    let baselines = gpu.as_ref().map(|_| torch()).transpose()?.unwrap_or_default();
    for (number, (name, dtype)) in CASES.into_iter().enumerate() {
        let (formula, mut random) = (Arc::new(Formula::parse(name)?), Random::new(0, name));
        let sizes = vec![SIZE; formula.dims.len()];
        let inputs = formula.inputs.iter().map(|input| match input.dims.len() {
            0 => Array::from_fn(Format::F32, Vec::new(), |_| 1e-5),
            _ => Array::from_fn(dtype, input.shape(&sizes), |_| normal(&mut random)),
        });
        let inputs: Vec<_> = inputs.collect();
        let (case, results) = (Case { sizes: &sizes, inputs: &inputs }, plainly(name, &inputs));
        let outputs = [Array::from_fn(dtype, vec![SIZE; 2], |index| results[index].into())];
        let formats: Vec<_> = inputs.iter().map(|input| input.format).collect();
        let oracle = Oracle::new(formula, &formats, &[dtype], Settings::of(dtype))?;
        print!("{name:10} {dtype}");
        if !std::env::args().any(|arg| arg == "--gpu") {
            print!("  host {:.0} ms", milliseconds(|| Ok(oracle.assess(case, &outputs)))?);
        }
        if gpu.is_some() {
            let oracle = oracle.using_gpu();
            let mut assess = oracle.upload(case, &outputs)?;
            let times = (0..10).map(|_| milliseconds(&mut assess)).collect::<Result<Vec<_>>>()?;
            let (best, torch) = (times.iter().copied().fold(f64::MAX, f64::min), baselines[number]);
            let copying = milliseconds(|| oracle.upload(case, &outputs)?())?;
            print!("  gpu {best:.2} ms  PyTorch {torch:.2} ms  ratio {:.2}", best / torch);
            print!(
                "  (with the copies from the host {copying:.0} ms; the first, with assembling, {:.0} ms)",
                times[0]
            );
        }
        println!();
    }
    Ok(())
}
