//! Standard output and error: coloured only on a terminal, and quiet about a closed pipe.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Error, Result};
use serde::Serialize;

/// Prints results. A reader that has left changes neither the run nor its exit status.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_ref().as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints a line that is not part of the results.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn error(error: &Error) {
    const STYLE: Style = AnsiColor::Red.on_default().bold();
    remark(format_args!("{STYLE}error:{STYLE:#} {error:#}"));
}
