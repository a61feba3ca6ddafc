//! Goes on in a fresh process after a kernel has faulted or hung, which costs a process its GPU for good.

use std::env;
use std::io::{self, Seek};
use std::process::Command;

use anyhow::{Context, Error, Result};

use crate::results::Results;

/// Tells the new process that the results so far are on its standard input.
const RESUMED: &str = "ULPSCOPE_RESUMED";

/// The results of the process that this one replaced, if any.
pub fn earlier_results() -> Result<Option<Results>> {
    let read = |_| serde_json::from_reader(io::stdin().lock()).context("cannot read the results so far");
    env::var_os(RESUMED).map(read).transpose()
}

/// Replaces this process by the same command line. The driver then ends a kernel that still runs.
pub fn start_again(results: &Results) -> Result<()> {
    let mut file = tempfile::tempfile()?;
    serde_json::to_writer(io::BufWriter::new(&mut file), results)?;
    file.rewind()?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(RESUMED, "1").stdin(file);
    Err(replace_process(&mut command).context("cannot go on in a fresh process"))
}

#[cfg(unix)]
fn replace_process(command: &mut Command) -> Error {
    std::os::unix::process::CommandExt::exec(command).into()
}

#[cfg(not(unix))]
fn replace_process(command: &mut Command) -> Error {
    command.status().map_or_else(Error::from, |status| exit_at_once(status.code().unwrap_or(2)))
}

/// Ends the process without the driver's exit handlers, which would wait for a kernel that hangs.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: all output has been flushed, and nothing else needs cleaning up.
    unsafe { libc::_exit(status) }
}
