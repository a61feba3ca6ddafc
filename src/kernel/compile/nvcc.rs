//! Runs nvcc.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn version(program: &Path) -> Result<String> {
    let banner = run(Command::new(program).arg("--version"))?;
    // As in "Cuda compilation tools, release 13.0, V13.0.88".
    let version = banner.lines().find_map(|line| line.split_once(", V")).map(|(_, version)| version);
    Ok(version.with_context(|| format!("no version in {banner:?}"))?.to_owned())
}

pub fn compile(program: &Path, source: &Path, arguments: &[String]) -> Result<String> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let ptx = scratch.path().join("out.ptx");
    // The leading "./" keeps a name that starts with a dash from being read as a flag.
    let source = Path::new(".").join(source);
    run(Command::new(program).args(arguments).arg("--ptx").arg(source).arg("-o").arg(&ptx))?;
    fs::read_to_string(&ptx).context("nvcc wrote no PTX")
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().context("cannot start nvcc")?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "nvcc failed ({})\n{}", output.status, printed.trim_end());
    Ok(printed)
}
