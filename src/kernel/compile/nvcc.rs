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
    let ptx = build(program, source, &[arguments, &["--ptx".to_owned()]].concat())?;
    String::from_utf8(ptx).context("nvcc wrote no PTX")
}

/// The file that nvcc makes of `source`, of whatever kind `arguments` ask for.
pub fn build(program: &Path, source: &Path, arguments: &[String]) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let output = scratch.path().join("output");
    // The leading "./" keeps a name that starts with a dash from being read as a flag.
    let source = Path::new(".").join(source);
    run(Command::new(program).args(arguments).arg(source).arg("-o").arg(&output))?;
    fs::read(&output).context("nvcc wrote nothing")
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().context("cannot start nvcc")?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "nvcc failed ({})\n{}", output.status, printed.trim_end());
    Ok(printed)
}
