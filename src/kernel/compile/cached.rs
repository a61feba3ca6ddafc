//! Keeps nvcc's output between runs. A library's source takes it many seconds, and preprocessing a tenth.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use itertools::Itertools;

use super::{Compiler, Options, compile, compilers};
use crate::store::cache::Cache;

/// Flags that bring in more flags, which the key would miss.
const INDIRECT_FLAGS: [&str; 2] = ["-optf", "--options-file"];
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The PTX of a source file.
pub fn ptx(source: &Path, options: &Options) -> Result<String> {
    let Some(key) = key(source, options) else { return compile(source, options) };
    let build = || compile(source, options).map(String::into_bytes);
    Ok(String::from_utf8(Cache::standard().fetch("ptx", &key.each_ref().map(Vec::as_slice), build)?)?)
}

/// All that the PTX depends on, if that can be told: the compiler, its flags, and the text of every header.
fn key(source: &Path, options: &Options) -> Option<[Vec<u8>; 3]> {
    let compiler = compilers().next()?;
    let Compiler::Nvcc { program } = &compiler else { return None };
    let arguments = options.arguments();
    let from_environment = FLAG_VARIABLES.map(|name| env::var(name).unwrap_or_default());
    let flags = arguments.iter().chain(&from_environment).join("\0");
    if INDIRECT_FLAGS.iter().any(|flag| flags.contains(flag)) {
        return None;
    }
    let mut command = Command::new(program);
    let output =
        command.args(arguments).arg("-E").arg(Path::new(".").join(source)).stdin(Stdio::null()).output();
    let preprocessed = output.ok().filter(|output| output.status.success() && !output.stdout.is_empty())?;
    Some([compiler.version().ok()?.into_bytes(), flags.into_bytes(), preprocessed.stdout])
}
