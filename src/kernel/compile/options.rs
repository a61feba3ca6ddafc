//! How a source file is built, in nvcc's terms.

use std::path::{Path, PathBuf};

/// The oldest architecture with bf16. It applies unless the flags or a GPU name another.
pub const DEFAULT_ARCHITECTURE: u32 = 80;
const ARCHITECTURE_FLAGS: [&str; 4] = ["-arch", "--gpu-architecture", "-gencode", "--generate-code"];
const CODE_FLAGS: [&str; 2] = ["-code", "--gpu-code"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Folders to search for headers.
    pub include: Vec<PathBuf>,
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    /// Other arguments of nvcc, one word each, such as `--use_fast_math`.
    pub flags: Vec<String>,
}

impl Options {
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = self.flags.clone();
        if !self.flags.iter().any(|flag| ARCHITECTURE_FLAGS.contains(&flag_name(flag))) {
            arguments.push(format!("-arch=sm_{DEFAULT_ARCHITECTURE}"));
        }
        arguments.extend(self.include.iter().map(|folder| include_flag(folder)));
        arguments.extend(self.define.iter().map(|definition| format!("-D{definition}")));
        arguments
    }

    /// Takes the flags about architectures out, and gives those that they name, such as `80` and `90a`.
    pub(super) fn take_architectures(&mut self) -> Vec<String> {
        take(&mut self.flags, &CODE_FLAGS);
        let named = take(&mut self.flags, &ARCHITECTURE_FLAGS);
        named.iter().filter_map(|value| Some(architecture_named(value)?.to_owned())).collect()
    }
}

/// Takes each of the flags `names` out of `words`, as `FLAG VALUE` or `FLAG=VALUE`, and gives the values.
pub(super) fn take(words: &mut Vec<String>, names: &[&str]) -> Vec<String> {
    let (mut values, mut rest) = (Vec::new(), std::mem::take(words).into_iter());
    while let Some(word) = rest.next() {
        match word.split_once('=') {
            _ if !names.contains(&flag_name(&word)) => words.push(word),
            Some((_, value)) => values.push(value.to_owned()),
            None => values.extend(rest.next()),
        }
    }
    values
}

/// What follows the first `compute_` or `sm_`.
fn architecture_named(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("compute_").or(text.split_once("sm_"))?;
    rest.split(|c: char| !c.is_ascii_alphanumeric()).next()
}

/// The first architecture that a flag or a `.target` names, as 90 for `sm_90a`.
pub fn architecture_in(text: &str) -> Option<u32> {
    architecture_named(text)?.trim_end_matches(char::is_alphabetic).parse().ok()
}

pub(super) fn flag_name(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

pub(super) fn include_flag(folder: &Path) -> String {
    format!("-I{}", folder.display())
}
