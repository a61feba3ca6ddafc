//! The flags that name and describe kernels. Each is the manifest's key of the same name.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use super::output;
use super::terms::TermFlags;
use crate::device::Choice;
use crate::format::Format;
use crate::kernel::{ARRAY_LIBRARIES, Declaration, compile};
use crate::suite::select::{COMMAND, PYTHON, Selection};

#[derive(Args, Clone, Default)]
pub struct KernelFlags {
    /// Where kernels run
    #[arg(long, value_enum, default_value_t)]
    pub device: Choice,
    /// The inputs' format; for bundled kernels and manifests, only kernels of this format
    #[arg(long, value_name = "T")]
    pub dtype: Option<Format>,
    /// Only the manifest's kernel of this name
    #[arg(long, value_name = "NAME")]
    pub kernel: Vec<String>,
    // These two are here for the help: `flags_as_words` takes them before clap does.
    /// A KERNEL in Python: `torch.special.i0`, `lambda x: ...` or `FILE.py:NAME`. Same as the word python:OPERATOR
    #[arg(long, value_name = "OPERATOR")]
    pub python: Vec<String>,
    /// A KERNEL that is a program and speaks ulpscope's protocol. Same as the word command:COMMAND
    #[arg(id = "program", long = "command", value_name = "COMMAND")]
    pub command: Vec<String>,
    /// Every bundled kernel
    #[arg(long)]
    pub bundled: bool,
    #[command(flatten, next_help_heading = "The contract, in place of a manifest's terms")]
    pub terms: TermFlags,
    #[command(flatten, next_help_heading = "For a file, a Python operator or a command")]
    pub file: FileFlags,
}

#[derive(Args, Clone, Default, Serialize)]
pub struct FileFlags {
    /// What the kernel computes: a name from `ulpscope list`, an expression in x, y and z, or a formula over tensors
    #[arg(long, value_name = "F")]
    pub function: Option<String>,
    /// The results' format [default: --dtype]
    #[arg(long, value_name = "T")]
    pub out_dtype: Option<Format>,
    /// The entry to launch, by its symbol or its C++ name; needless if the file has one
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The host function of a .cu file that launches the kernels
    #[arg(long, value_name = "NAME")]
    pub launcher: Option<String>,
    /// The entry's parameters, or a preset: candle, cubecl, ferrotorch, ggml, hpt, numba, triton, vllm [default: an `in` for each argument, `out`, the length]
    #[arg(long, value_name = "LIST")]
    pub args: Option<String>,
    /// An operator's blocks, as expressions of its sizes: 'ceil(n/16),ceil(m/16)'
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<String>,
    /// Threads in a block; for an operator, as --grid [default: the PTX's .reqntid, else 256]
    #[arg(long, value_name = "N")]
    pub block: Option<String>,
    /// Elements that one block covers [default: the block size]
    #[arg(long, value_name = "N")]
    pub per_block: Option<usize>,
    /// Pad lengths to a multiple of this
    #[arg(long, value_name = "N")]
    pub multiple_of: Option<usize>,
    /// Instructions that a thread may run before it counts as never ending
    #[arg(long, value_name = "N")]
    pub fuel: Option<u64>,
    /// Dynamic shared memory for each block; for an operator, an expression of its sizes
    #[arg(long, value_name = "N")]
    pub shared_bytes: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    pub build: BuildFlags,
    /// The arrays that a Python operator gets [default: those of the library that it names]
    #[arg(long, value_name = "LIBRARY", value_parser = ARRAY_LIBRARIES)]
    pub arrays: Option<String>,
    /// Judge the gradients that autograd gives for a Python operator
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub backward: bool,
    /// Only this configuration of an autotuned Triton kernel [default: each in turn]
    #[arg(long, value_name = "N")]
    pub config: Option<usize>,
    /// What results and snapshots call it
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// The folder of its snapshot, which must then be there
    #[arg(long, value_name = "FOLDER")]
    pub snapshots: Option<PathBuf>,
    /// Seconds that a Python operator or a command may take for one batch [default: 30]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

#[derive(Args, Clone, Default)]
pub struct BuildFlags {
    /// A folder of headers for a .cu file
    #[arg(long, value_name = "FOLDER")]
    pub include: Vec<PathBuf>,
    /// A macro for a .cu file
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// nvcc's flags for a .cu file, such as '--use_fast_math -std=c++17'
    #[arg(id = "nvcc_flags", long = "flags", value_name = "FLAGS", allow_hyphen_values = true)]
    pub flags: Vec<String>,
}

impl BuildFlags {
    pub fn options(&self) -> Result<compile::Options> {
        let flags = shlex::split(&self.flags.join(" ")).context("--flags: a quote is not closed")?;
        Ok(compile::Options { include: self.include.clone(), define: self.define.clone(), flags })
    }
}

/// Turns `--python X` and `--command X` into KERNEL words where they stand, so that every command takes them.
pub fn flags_as_words(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.into_iter();
    let mut words = Vec::new();
    while let Some(mut word) = arguments.next() {
        for (flag, prefix) in [("--python", PYTHON), ("--command", COMMAND)] {
            let value = match word.to_str().and_then(|text| text.strip_prefix(flag)) {
                Some("") => arguments.next(),
                rest => rest.and_then(|rest| rest.strip_prefix('=')).map(OsString::from),
            };
            if let Some(value) = value {
                word = [prefix.into(), value].into_iter().collect();
            }
        }
        words.push(word);
    }
    words
}

impl KernelFlags {
    pub fn selection(&self, words: &[String]) -> Result<Selection> {
        let compile::Options { include, define, flags } = self.file.build.options()?;
        let mut keys = toml::Table::try_from(&self.file)?;
        keys.extend([
            ("include".into(), toml::Value::try_from(include)?),
            ("define".into(), define.into()),
            ("flags".into(), flags.into()),
        ]);
        keys.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
        Ok(Selection {
            words: words.to_vec(),
            all_bundled: self.bundled,
            dtype: self.dtype,
            names: self.kernel.clone(),
            keys,
            terms: self.terms.table()?,
        })
    }

    /// The kernels that `words` name.
    pub fn select(&self, words: &[String]) -> Result<Vec<Declaration>> {
        self.selection(words)?.declarations(&mut |note| output::remark(format_args!("note: {note}")))
    }
}
