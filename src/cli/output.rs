//! Standard output and error: coloured only on a terminal, and quiet about a closed pipe.

use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Error, Result};
use rayon::prelude::*;
use serde::Serialize;

use crate::report::text::visible_lines;

/// Prints results. A reader that has left changes neither the run nor its exit status.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(colours_only(text.as_ref()).as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints a JSON array a few items at a time, each on a line.
#[derive(Default)]
pub struct JsonList {
    is_open: bool,
}

impl JsonList {
    pub fn extend(&mut self, items: &[impl Serialize + Sync]) -> Result<()> {
        let lines: Vec<String> = items.par_iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        let start = if std::mem::replace(&mut self.is_open, true) { ",\n" } else { "[\n" };
        print(start.to_owned() + &lines.join(",\n"))
    }

    pub fn close(self) -> Result<()> {
        print(if self.is_open { "\n]\n" } else { "[]\n" })
    }
}

/// Where the Python package wants the JSON, beside the text that is printed.
pub static RESULTS_FILE: OnceLock<PathBuf> = OnceLock::new();

pub fn keep(value: &impl Serialize) -> Result<()> {
    let Some(path) = RESULTS_FILE.get() else { return Ok(()) };
    let mut file = File::create_new(path).with_context(|| format!("cannot make {}", path.display()))?;
    Ok(file.write_all(&serde_json::to_vec(value)?)?)
}

/// Prints a line that is not part of the results.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(anstream::stderr(), "{}", colours_only(&text.to_string()));
}

pub fn error(error: &Error) {
    const STYLE: Style = AnsiColor::Red.on_default().bold();
    remark(format_args!("{STYLE}error:{STYLE:#} {}", visible_lines(&format!("{error:#}"))));
}

/// `text` with no command for the terminal but colours, whatever file or program its words came from.
fn colours_only(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = visible_lines(parts.next().unwrap_or_default());
    parts.fold(first, |shown, part| {
        let is_colour = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m');
        shown + if is_colour { "\x1b[" } else { "\\u001b[" } + &visible_lines(part)
    })
}
