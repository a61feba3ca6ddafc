//! Compiles the named CUDA sources, or else every stale one under kernels/, to the PTX or fatbin beside each.
//! It also writes each function's fuzz target, and the header that the sweep's kernels share with the host.
//!
//! Run it through scripts/build-kernels, which installs the pinned compiler.

mod fuzz_targets;
mod generated;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use rayon::prelude::*;
use ulpscope::internals::elementwise::sweep::header;
use ulpscope::internals::kernel::compile::{Compiler, compilers, nvcc};

use generated::{NVCC_VERSION, Source, State, files_under};

/// The exit status that makes scripts/build-kernels install the compiler and try again.
const NO_COMPILER: u8 = 3;

/// PTX versions and targets, oldest first. A CUDA 12.0 driver reads all of these versions.
const DIALECTS: [(&str, &str); 6] = [
    ("6.0", "sm_70"),
    ("6.5", "sm_70"),
    ("7.0", "sm_75"),
    ("7.0", "sm_80"),
    ("8.0", "sm_80"),
    ("8.0", "sm_90"),
];

fn main() -> Result<ExitCode> {
    for (path, text) in fuzz_targets::outdated(Path::new(""))? {
        ulpscope::internals::store::files::write(&path, text)?;
    }
    if std::fs::read_to_string(header::PATH).ok() != Some(header::text()) {
        ulpscope::internals::store::files::write(Path::new(header::PATH), header::text())?;
    }
    let sources = sources_to_build(env::args_os().skip(1).map(PathBuf::from).collect())?;
    if sources.is_empty() {
        println!("All PTX is up to date.");
        return Ok(ExitCode::SUCCESS);
    }
    let Some(nvcc) = compilers().find(is_pinned) else {
        eprintln!("nvcc {NVCC_VERSION} is not installed.");
        return Ok(ExitCode::from(NO_COMPILER));
    };
    let failures: Vec<_> = sources.par_iter().filter_map(|source| build(&nvcc, source).err()).collect();
    for failure in &failures {
        eprintln!("error: {failure:#}");
    }
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn sources_to_build(named: Vec<PathBuf>) -> Result<Vec<Source>> {
    let kernels = Path::new("kernels");
    let read = |paths: Vec<PathBuf>| -> Result<Vec<Source>> {
        paths.iter().map(|path| Source::read(path, kernels)).collect()
    };
    if !named.is_empty() {
        return read(named);
    }
    let mut sources = read(files_under(kernels, "cu")?)?;
    sources.retain(|source| source.state() != State::Fresh);
    Ok(sources)
}

fn is_pinned(compiler: &Compiler) -> bool {
    matches!(compiler, Compiler::Nvcc { .. }) && compiler.version().is_ok_and(|found| found == NVCC_VERSION)
}

fn build(compiler: &Compiler, source: &Source) -> Result<()> {
    let Compiler::Nvcc { program } = compiler else { bail!("bundled kernels are built with nvcc") };
    let body = match source.is_fatbin() {
        true => nvcc::build(program, &source.path, &source.options.arguments())?,
        false => {
            let ptx = without_path_hashes(compiler.compile(&source.path, &source.options)?);
            in_oldest_dialect(program, &ptx)?.into_bytes()
        }
    };
    ulpscope::internals::store::files::write(&source.output_path(), source.stamp(&body))?;
    println!("Built {}", source.output_path().display());
    Ok(())
}

/// nvcc marks all PTX with its own version, which older drivers refuse unread. The assembler knows which version
/// and target each instruction needs, so it says how far back the marks can go.
fn in_oldest_dialect(program: &Path, ptx: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("marked.ptx");
    for (version, target) in DIALECTS {
        let mark = |line: &str| match line.split_once(' ') {
            Some((".version", _)) => format!(".version {version}\n"),
            Some((".target", _)) => format!(".target {target}\n"),
            _ => format!("{line}\n"),
        };
        let marked: String = ptx.lines().map(mark).collect();
        std::fs::write(&file, &marked)?;
        if nvcc::build(program, &file, &["-cubin", "-arch=sm_90", "-Xptxas=-O0"].map(String::from)).is_ok() {
            return Ok(marked);
        }
    }
    bail!("the PTX uses an instruction that a CUDA 12.0 driver does not know")
}

/// nvcc names internal symbols after a hash of the source's full path, which differs by checkout.
fn without_path_hashes(mut ptx: String) -> String {
    const ZEROS: &str = "00000000";
    for prefix in ["_INTERNAL_", "_GLOBAL__N__"] {
        if let Some(hash) = ptx.split_once(prefix).and_then(|(_, rest)| rest.get(..ZEROS.len())) {
            ptx = ptx.replace(&format!("{prefix}{hash}"), &format!("{prefix}{ZEROS}"));
        }
    }
    ptx
}
