//! Times a sweep of all 2^32 inputs beside each baseline, in one run.
//!
//!     cargo bench --bench sweep -- --device gpu ndtri.f32 i0=path/to/i0.ptx

mod baselines;

use anyhow::{Context, Result};
use clap::Parser;
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::elementwise::sweep::{Options, Watch, sweep};
use ulpscope::internals::kernel::{Declaration, Kernel, Spec, bundled};
use ulpscope::internals::store::cache::Cache;

use baselines::timed;

#[derive(Parser)]
struct Flags {
    /// Bundled f32 kernels of one argument, or FUNCTION=FILE for PTX that takes `in,out,u32:n`
    #[arg(default_values = ["exp.f32", "log.f32", "tanh.f32", "erf.f32", "sin.f32"])]
    kernels: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    device: Choice,
    /// Time ulpscope alone
    #[arg(long)]
    no_baselines: bool,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

fn load(word: &str) -> Result<Kernel> {
    let Some((function, file)) = word.split_once('=') else { return bundled::find(word)?[0].load() };
    let spec = Spec {
        function: Some(function.into()),
        source: Some(file.into()),
        dtype: Some("f32".into()),
        ..Spec::default()
    };
    Declaration::from_flags(spec, Vec::new()).load()
}

/// Prints a line for each way to sweep the kernel, and returns how many times as long each baseline took.
fn compare(subject: &Subject, flags: &Flags) -> Result<Vec<(&'static str, f64)>> {
    let folder = tempfile::tempdir()?;
    // The baselines do not vary their launches either.
    let options = Options { cache: Cache::at(folder.path()), checks_first: false, ..Options::default() };
    let time_sweep = || timed(|| sweep(subject, &options, &Watch::default()));
    let function = subject.kernel.reference.to_string();
    let row = |label: &str, seconds: f64| println!("  {label:<26} {:>14.1} ms", seconds * 1e3);
    println!("{} on {}", subject.kernel.name, subject.device.hardware());
    let mut own = time_sweep()?;
    row("ulpscope, empty cache", own);
    let mut others = Vec::new();
    if let Some(device) = subject.device.gpu() {
        own = (0..5).try_fold(own, |best, _| anyhow::Ok(best.min(time_sweep()?)))?;
        row("ulpscope, warm", own);
        if !flags.no_baselines {
            row("the kernel alone", baselines::kernel_alone(subject, device)?);
            let [ours, own, eager] = baselines::torch(&subject.kernel).context("the PyTorch baseline")?;
            others = vec![
                ("the kernel, torch.compile", ours),
                ("PyTorch's own, compiled", own),
                ("PyTorch's own, eager", eager),
            ];
        }
    } else if !flags.no_baselines {
        let c_loop = baselines::c_loop(&function).context("the C baseline")?;
        others = vec![("OpenMP C loop", c_loop), ("MPFR for each input", baselines::mpfr(subject)?)];
    }
    others.iter().for_each(|&(label, seconds)| row(label, seconds));
    Ok(others.into_iter().map(|(label, seconds)| (label, seconds / own)).collect())
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let backend = Backend::open(flags.device)?;
    let mut ratios = Vec::new();
    for word in &flags.kernels {
        ratios.push(compare(&Subject::new(load(word)?, &backend)?, &flags)?);
    }
    for (place, (label, _)) in ratios[0].iter().enumerate() {
        let mean = ratios.iter().map(|row| row[place].1.ln()).sum::<f64>() / ratios.len() as f64;
        println!("{:.2} times as fast as {label} (geometric mean)", mean.exp());
    }
    Ok(())
}
