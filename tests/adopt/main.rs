//! What a new user brings: their own signatures, Python operators, programs and crates.
//!
//! A trial that needs NumPy, a compiler or a Hopper GPU is ignored without it.

mod api;
mod gpu;
mod launchers;
mod machines;
mod manifests;
mod processes;
mod starting;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use tempfile::TempDir;

/// Trials named for these functions, ignored unless the condition holds.
#[macro_export]
macro_rules! trials {
    ($can_run:expr; $($test:ident),+ $(,)?) => {
        [$(libtest_mimic::Trial::test(format!("{}::{}", module_path!(), stringify!($test)), || {
            $test();
            Ok(())
        }).with_ignored_flag(!$can_run)),+].into_iter()
    };
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn fixtures() -> PathBuf {
    repository("tests/fixtures/adopt")
}

/// A user's folder, with copies of some of the repository's files.
struct Project(TempDir);

impl Project {
    fn with(files: &[&str]) -> Self {
        let project = Project(tempfile::tempdir().unwrap());
        for file in files.iter().map(|file| repository(file)) {
            fs::copy(&file, project.0.path().join(file.file_name().unwrap())).unwrap();
        }
        project
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Ran {
        run(self.0.path(), line, status)
    }
}

struct Ran {
    stdout: String,
    stderr: String,
}

impl Ran {
    fn kernels(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.stdout).unwrap()["kernels"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(printed.contains(text), "no `{text}` in:\n{printed}");
        self
    }
}

/// Runs a command line in `folder`, and checks its exit status.
#[track_caller]
fn run(folder: &Path, line: &str, status: i32) -> Ran {
    run_with(folder, line, status, &[])
}

#[track_caller]
fn run_with(folder: &Path, line: &str, status: i32, variables: &[(&str, &str)]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ulpscope"));
    command.args(shlex::split(line.trim_start_matches("ulpscope ")).unwrap()).current_dir(folder);
    command.envs(variables.iter().copied());
    let output =
        command.env_remove("CI").env("ULPSCOPE_CACHE", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{line}\n{stdout}{stderr}");
    Ran { stdout, stderr }
}

fn main() {
    let groups = [
        api::trials(),
        gpu::trials(),
        launchers::trials(),
        machines::trials(),
        manifests::trials(),
        processes::trials(),
        starting::trials(),
    ];
    let trials: Vec<Trial> = groups.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
