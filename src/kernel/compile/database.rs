//! A source file's flags, from the `compile_commands.json` of its project.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::options::{flag_name, take};
use crate::store::files::{self, MIB};

const PLACES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];
const MAX_BYTES: u64 = 512 * MIB;

/// Flags about what a build writes, or about its warnings and its own host compiler.
const DROPPED: [&str; 14] = [
    "-c",
    "--compile",
    "-dc",
    "--device-c",
    "-dlto",
    "-MD",
    "-MMD",
    "-MP",
    "--generate-dependencies-with-compile",
    "--generate-nonsystem-dependencies-with-compile",
    "-Werror",
    "-Wall",
    "--keep",
    "-keep",
];
const DROPPED_WITH_VALUE: [&str; 16] = [
    "-o",
    "--output-file",
    "-x",
    "--x",
    "-MF",
    "--dependency-output",
    "-MT",
    "--dependency-target-name",
    "-rdc",
    "--relocatable-device-code",
    "--Werror",
    "-ccbin",
    "--compiler-bindir",
    "-compress-mode",
    "--compress-mode",
    "-Xfatbin",
];
const PATH_FLAGS: [&str; 6] =
    ["-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include"];

#[derive(Deserialize)]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The nearest database in or above the source's folder that has nvcc compile it, and the flags there.
pub fn flags_of(source: &Path) -> Result<Option<(PathBuf, Vec<String>)>> {
    let Ok(source) = source.canonicalize() else { return Ok(None) };
    let owner = source.metadata()?.uid();
    let places = source.ancestors().skip(1).flat_map(|folder| PLACES.map(|place| folder.join(place)));
    // Flags can name programs to run, so a stranger's file in a shared folder does not count.
    for path in places.filter(|path| path.metadata().is_ok_and(|found| found.uid() == owner)) {
        let cannot = || format!("cannot take the flags from {}; --flags replaces it", path.display());
        let commands: Vec<Command> =
            serde_json::from_str(&files::read_text(&path, MAX_BYTES)?).with_context(cannot)?;
        let is_source = |folder: &Path, file: &Path| {
            file.file_name() == source.file_name()
                && folder.join(file).canonicalize().is_ok_and(|own| own == source)
        };
        for command in commands.into_iter().filter(|own| is_source(&own.directory, &own.file)) {
            let words = command.arguments.or_else(|| shlex::split(&command.command?)).with_context(cannot)?;
            // A cache such as ccache may stand before the compiler.
            let Some(compiler) = words.iter().position(|word| word.ends_with("nvcc")) else { continue };
            let given =
                words[compiler + 1..].iter().filter(|word| !is_source(&command.directory, Path::new(word)));
            let flags = cleaned(given.cloned().collect(), &command.directory).with_context(cannot)?;
            return Ok(Some((path, flags)));
        }
    }
    Ok(None)
}

/// The flags that decide what the code computes, with paths that hold in any folder.
fn cleaned(mut words: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    for file in take(&mut words, &["--options-file", "-optf"]) {
        let text = files::read_text(&folder.join(file), MAX_BYTES)?;
        words.extend(shlex::split(&text).context("a quote is not closed")?);
    }
    take(&mut words, &DROPPED_WITH_VALUE);
    let mut flags = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let name = if word.starts_with("-I") { "-I" } else { flag_name(&word) };
        if PATH_FLAGS.contains(&name) {
            let attached = word[name.len()..].trim_start_matches('=');
            let path =
                if attached.is_empty() { words.next().unwrap_or_default() } else { attached.to_owned() };
            let is_beside =
                name.ends_with("include") && !name.contains("system") && !folder.join(&path).exists();
            flags.extend([
                name.to_owned(),
                if is_beside { path } else { folder.join(path).display().to_string() },
            ]);
        } else if name == "-Xcompiler" && !word.contains('=') {
            flags.extend(words.next().map(|value| format!("-Xcompiler={value}")));
        } else if !DROPPED.contains(&name) {
            flags.push(word);
        } else if word == "-Werror" {
            words.next_if(|value| !value.starts_with('-'));
        }
    }
    Ok(flags)
}
