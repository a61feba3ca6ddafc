use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}\n{}{}", self.stdout, self.stderr))
    }
}

/// Runs a command line in `folder`, with any GPU hidden.
pub fn run(folder: &Path, line: &str) -> Ran {
    run_with(folder, line, &[])
}

pub fn run_with(folder: &Path, line: &str, variables: &[(&str, &str)]) -> Ran {
    let words = shlex::split(line.trim_start_matches("ulpscope ")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ulpscope"));
    let output = command
        .args(words)
        .current_dir(folder)
        .env("CUDA_VISIBLE_DEVICES", "")
        .env_remove("CI")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}
