//! The other ways to go through all 2^32 inputs. Each gives seconds.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::DevicePtr;
use itertools::Itertools;
use rayon::prelude::*;
use ulpscope::internals::device::gpu::GpuDevice;
use ulpscope::internals::elementwise::batch::bare_launch;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::kernel::{Image, Kernel};

const INPUTS: f64 = (1u64 << 32) as f64;

/// The slow baselines take every 16th run of 4096 inputs, and their times are scaled up.
const STRIDE: u32 = 16;

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("failed")
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// PyTorch's f64 against the kernel, and against its own f32 under `torch.compile` and eagerly.
pub fn torch(kernel: &Kernel) -> Result<[f64; 3]> {
    let cuda = kernel.code.cuda().context("it is not a CUDA kernel")?;
    let Image::Ptx { text, .. } = &*cuda.image else { bail!("it is not PTX") };
    // Triton reads the source of what it compiles, so the script must be a file.
    let folder = tempfile::tempdir()?;
    let (script, ptx) = (folder.path().join("baseline.py"), folder.path().join("kernel.ptx"));
    std::fs::write(&script, include_str!("baseline.py"))?;
    std::fs::write(&ptx, text.as_bytes())?;
    let printed = output(
        Command::new("python3").arg(script).arg(kernel.reference.to_string()).arg(ptx).arg(&cuda.entry.name),
    )?;
    let times: Vec<f64> = printed.split_whitespace().map(str::parse).try_collect()?;
    times.into_iter().collect_array().context("expected three times")
}

/// An OpenMP loop of glibc's f32 function against its f64 one.
pub fn c_loop(function: &str) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("baseline.c"), folder.path().join("baseline"));
    std::fs::write(&source, include_str!("baseline.c"))?;
    let function = function.trim_start_matches("bessel_");
    let flags = [
        "-O3",
        "-march=native",
        "-fopenmp",
        &format!("-DFUNCTION={function}"),
        &format!("-DSTRIDE={STRIDE}"),
    ];
    output(Command::new("cc").args(flags).arg(&source).arg("-o").arg(&program).arg("-lm"))?;
    Ok(timed(|| output(&mut Command::new(&program)))? * f64::from(STRIDE))
}

/// One call of the oracle for each input, on all cores, scaled from an even sample.
pub fn mpfr(subject: &Subject) -> Result<f64> {
    const SAMPLE: u32 = 1 << 17;
    let case = |number: u32| [number.wrapping_mul(0x9e37_79b1).into(), 0, 0];
    let seconds = timed(|| {
        Ok((0..SAMPLE).into_par_iter().filter(|&number| subject.truth(&case(number)).is_ok()).count())
    })?;
    Ok(seconds * INPUTS / f64::from(SAMPLE))
}

/// The kernel with its inputs already in the GPU's memory, and nothing judged. It takes an input, then an output.
pub fn kernel_alone(subject: &Subject, device: &GpuDevice) -> Result<f64> {
    let runs = (0..1u32 << 20).step_by(STRIDE as usize);
    let inputs = runs.flat_map(|run| (0..4096).map(move |offset| run << 12 | offset)).collect_vec();
    let stream = device.gpu.context.new_stream()?;
    let buffers = [stream.clone_htod(&inputs)?, stream.alloc_zeros::<u32>(inputs.len())?];
    let addresses = buffers.each_ref().map(|buffer| buffer.device_ptr(&stream).0);
    let launches = |count| {
        (0..count).try_for_each(|_| {
            device.enqueue(&stream, &bare_launch(&subject.kernel, inputs.len(), &[0; 3]), &addresses)
        })?;
        Ok(stream.synchronize()?)
    };
    launches(1)?;
    timed(|| launches(STRIDE))
}
