//! Turns KERNEL words and their flags into declarations.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::output;
use crate::device::Choice;
use crate::format::Format;
use crate::judge::contract::terms::{LimitTerm, Texts};
use crate::kernel::{ARRAY_LIBRARIES, Declaration, Spec, bundled, compile, guess, manifest};
use crate::store::files;

/// The manifest that stands in when no kernel is named.
pub const DEFAULT_MANIFEST: &str = "ulpscope.toml";

const PYTHON: &str = "python:";
const COMMAND: &str = "command:";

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
    /// The bound in ULP, in place of the contract's [default: 4]
    #[arg(long, value_name = "U")]
    pub max_ulp: Option<f64>,
    // These two are here for the help: `flags_as_words` takes them before clap does.
    /// A KERNEL in Python: `torch.special.i0`, `lambda x: ...` or `FILE.py:NAME`. Same as the word python:OPERATOR
    #[arg(long, value_name = "OPERATOR")]
    pub python: Vec<String>,
    /// A KERNEL that is a program and speaks ulpscope's protocol. Same as the word command:COMMAND
    #[arg(id = "program", long = "command", value_name = "COMMAND")]
    pub command: Vec<String>,
    #[command(flatten, next_help_heading = "For a file, a Python operator or a command")]
    pub file: FileFlags,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct FileFlags {
    /// What the kernel computes: a name from `ulpscope list`, or an expression in x, y and z
    #[arg(long, value_name = "F")]
    pub function: Option<String>,
    /// The results' format [default: --dtype]
    #[arg(long, value_name = "T")]
    pub out_dtype: Option<Format>,
    /// The entry to launch, by its symbol or its C++ name; needless if the file has one
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The entry's parameters, or a preset: candle, cubecl, ferrotorch, ggml, hpt, numba, triton, vllm [default: an `in` for each argument, `out`, the length]
    #[arg(long, value_name = "LIST")]
    pub args: Option<String>,
    /// Threads in a block [default: the PTX's .reqntid, else 256]
    #[arg(long, value_name = "N")]
    pub block: Option<u32>,
    /// Elements that one block covers [default: the block size]
    #[arg(long, value_name = "N")]
    pub per_block: Option<usize>,
    /// Pad lengths to a multiple of this
    #[arg(long, value_name = "N")]
    pub multiple_of: Option<usize>,
    /// Instructions that a thread may run before it counts as never ending
    #[arg(long, value_name = "N")]
    pub fuel: Option<u64>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "N")]
    pub shared_bytes: Option<u32>,
    #[command(flatten)]
    pub build: BuildFlags,
    /// The arrays that a Python operator gets [default: those of the library that it names]
    #[arg(long, value_name = "LIBRARY", value_parser = ARRAY_LIBRARIES)]
    pub arrays: Option<String>,
    /// Seconds that a Python operator or a command may take for one batch [default: 30]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

#[derive(Args, Clone, Default, PartialEq)]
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

impl FileFlags {
    /// The kernel that a word names: a file, a Python operator or a command.
    fn spec(&self, word: &str, dtype: Option<Format>) -> Result<Spec> {
        let mut spec = Spec {
            function: self.function.as_ref().map(|text| text.trim().to_owned()),
            dtype: dtype.map(|format| format.to_string()),
            out_dtype: self.out_dtype.map(|format| format.to_string()),
            multiple_of: self.multiple_of,
            ..Spec::default()
        };
        if let Some(operator) = word.strip_prefix(PYTHON) {
            spec.python = Some(operator.to_owned());
            (spec.arrays, spec.timeout) = (self.arrays.clone(), self.timeout);
        } else if let Some(command) = word.strip_prefix(COMMAND) {
            spec.name = Some(command.to_owned());
            spec.command = Some(Texts::One(command.to_owned()));
            (spec.entry, spec.timeout) = (self.entry.clone(), self.timeout);
        } else {
            spec.source = Some(word.into());
            (spec.entry, spec.block, spec.per_block) = (self.entry.clone(), self.block, self.per_block);
            (spec.fuel, spec.shared_bytes) = (self.fuel, self.shared_bytes);
        }
        if ending(word) == Some("cu") {
            compile::Options { include: spec.include, define: spec.define, flags: spec.flags } =
                self.build.options()?;
        }
        Ok(spec)
    }
}

/// The words that describe a kernel again, for a replay command.
fn words_of(word: &str, spec: &Spec) -> Vec<String> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let nvcc_flags = shlex::try_join(spec.flags.iter().map(String::as_str)).ok();
    let flags = [
        ("--entry", spec.entry.clone()),
        ("--function", spec.function.clone()),
        ("--dtype", spec.dtype.clone()),
        ("--out-dtype", spec.out_dtype.clone()),
        ("--args", spec.args.clone()),
        ("--block", text(spec.block)),
        ("--per-block", text(spec.per_block)),
        ("--multiple-of", text(spec.multiple_of)),
        ("--fuel", text(spec.fuel)),
        ("--shared-bytes", text(spec.shared_bytes)),
        ("--arrays", spec.arrays.clone()),
        ("--timeout", text(spec.timeout)),
        ("--flags", nvcc_flags.filter(|flags| !flags.is_empty())),
    ];
    let includes = spec.include.iter().map(|folder| ("--include", text(Some(folder.display()))));
    let defines = spec.define.iter().map(|definition| ("--define", Some(definition.clone())));
    let all = flags.into_iter().chain(includes).chain(defines);
    let given = all.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    [word.to_owned()].into_iter().chain(given).collect()
}

fn ending(word: &str) -> Option<&'static str> {
    files::ending(Path::new(word), &["ptx", "cubin", "cu", "toml"])
}

fn is_process(word: &str) -> bool {
    word.starts_with(PYTHON) || word.starts_with(COMMAND)
}

fn is_code_file(word: &str) -> bool {
    matches!(ending(word), Some("ptx" | "cubin" | "cu")) && !is_process(word)
}

/// Whether flags describe the kernel that `word` names, rather than a manifest.
fn takes_flags(word: &str) -> bool {
    is_code_file(word) || is_process(word)
}

impl KernelFlags {
    /// The kernels that `words` name. No word means ./ulpscope.toml if there is one, else every bundled kernel.
    pub fn select(&self, words: &[String]) -> Result<Vec<Declaration>> {
        ensure!(
            self.file == FileFlags::default() || words.iter().any(|word| takes_flags(word)),
            "flags such as --function and --entry describe a .ptx, .cubin or .cu file, a Python operator or a \
             command, and none was named"
        );
        ensure!(
            self.file.build == BuildFlags::default() || words.iter().any(|word| ending(word) == Some("cu")),
            "--include, --define and --flags are for a .cu file, and none was named"
        );
        let resolve = |word: &String| match takes_flags(word) {
            true => self.describe(word, words).map(|declaration| vec![declaration]),
            false => self.resolve(word),
        };
        let mut selected = match words {
            [] if Path::new(DEFAULT_MANIFEST).exists() => self.resolve(DEFAULT_MANIFEST)?,
            [] => self.narrow(bundled::all().to_vec(), "the bundle")?,
            _ => words.iter().map(resolve).collect::<Result<Vec<_>>>()?.concat(),
        };
        if let Some(name) =
            self.kernel.iter().find(|name| selected.iter().all(|found| found.name() != **name))
        {
            bail!("no kernel is named `{name}`");
        }
        if let Some(bound) = self.max_ulp {
            for Declaration { spec, origin, .. } in &mut selected {
                (spec.max_ulp, spec.max_steps) = (Some(LimitTerm::Number(bound)), None);
                origin.words.extend(["--max-ulp".to_owned(), bound.to_string()]);
            }
        }
        Ok(selected)
    }

    /// The kernel that `word`, one of `words`, names and that the flags describe.
    fn describe(&self, word: &str, words: &[String]) -> Result<Declaration> {
        let mut spec = self.file.spec(word, self.dtype)?;
        // Beside a file, --args lists that file's parameters.
        if is_code_file(word) || !words.iter().any(|word| is_code_file(word)) {
            spec.args = self.file.args.clone();
        }
        if let Some(operator) = &spec.python {
            if let (None, Some(function)) = (&spec.function, guess::function_of_operator(operator)) {
                output::remark(format_args!(
                    "note: {operator} is taken for {function}; --function says otherwise"
                ));
                spec.function = Some(function.to_owned());
            }
            if spec.dtype.is_none() && words.iter().all(|word| takes_flags(word)) {
                spec.dtype = Some(Format::F32.to_string());
            }
        }
        let words = words_of(word, &spec);
        Ok(Declaration::from_flags(spec, words))
    }

    fn resolve(&self, word: &str) -> Result<Vec<Declaration>> {
        let declared = match ending(word) {
            Some("toml") => manifest::read(Path::new(word))?,
            _ if Path::new(word).is_file() => bundled::find(word).ok().with_context(|| {
                format!("{word}: a kernel's file must end in .ptx, .cubin or .cu, and a manifest in .toml")
            })?,
            _ => bundled::find(word)?,
        };
        self.narrow(declared, word)
    }

    fn narrow(&self, mut declared: Vec<Declaration>, what: &str) -> Result<Vec<Declaration>> {
        if let Some(dtype) = self.dtype {
            declared.retain(|declaration| declaration.spec.dtype.as_deref() == Some(dtype.name()));
            ensure!(!declared.is_empty(), "{what} has no kernel in {dtype}");
        }
        declared.retain(|declaration| self.kernel.is_empty() || self.kernel.contains(&declaration.name()));
        Ok(declared)
    }
}
