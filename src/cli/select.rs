//! Turns KERNEL words and their flags into declarations.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::contract::terms::LimitTerm;
use crate::device::Choice;
use crate::format::Format;
use crate::kernel::{Declaration, Spec, bundled, manifest};

/// The manifest that stands in when no kernel is named.
const DEFAULT_MANIFEST: &str = "ulpscope.toml";

#[derive(Args, Clone, Default)]
pub struct KernelFlags {
    /// Where PTX runs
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
    #[command(flatten, next_help_heading = "For a .ptx, .cubin or .cu file")]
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
    /// The entry to launch; needless if the file has one
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The entry's parameters [default: an `in` for each argument, `out`, the length]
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
}

impl FileFlags {
    fn spec(&self, source: PathBuf, dtype: Option<Format>) -> Spec {
        Spec {
            source: Some(source),
            function: self.function.as_ref().map(|text| text.trim().to_owned()),
            dtype: dtype.map(|format| format.to_string()),
            out_dtype: self.out_dtype.map(|format| format.to_string()),
            entry: self.entry.clone(),
            args: self.args.clone(),
            block: self.block,
            per_block: self.per_block,
            multiple_of: self.multiple_of,
            fuel: self.fuel,
            ..Spec::default()
        }
    }
}

/// The words that describe `spec` again, for a replay command.
fn words_of(spec: &Spec) -> Vec<String> {
    let number = |value: Option<usize>| value.map(|value| value.to_string());
    let flags = [
        ("--entry", spec.entry.clone()),
        ("--function", spec.function.clone()),
        ("--dtype", spec.dtype.clone()),
        ("--out-dtype", spec.out_dtype.clone()),
        ("--args", spec.args.clone()),
        ("--block", spec.block.map(|block| block.to_string())),
        ("--per-block", number(spec.per_block)),
        ("--multiple-of", number(spec.multiple_of)),
        ("--fuel", spec.fuel.map(|fuel| fuel.to_string())),
    ];
    let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    spec.source.iter().map(|path| path.display().to_string()).chain(given).collect()
}

fn ending(word: &str) -> Option<&str> {
    Path::new(word).extension()?.to_str()
}

fn is_code_file(word: &str) -> bool {
    matches!(ending(word), Some("ptx" | "cubin" | "cu"))
}

impl KernelFlags {
    /// The kernels that `words` name. No word means ./ulpscope.toml if there is one, else every bundled kernel.
    pub fn select(&self, words: &[String]) -> Result<Vec<Declaration>> {
        ensure!(
            self.file == FileFlags::default() || words.iter().any(|word| is_code_file(word)),
            "flags such as --function and --entry describe a .ptx, .cubin or .cu file, and none was named"
        );
        let mut selected = match words {
            [] if Path::new(DEFAULT_MANIFEST).exists() => self.resolve(DEFAULT_MANIFEST)?,
            [] => self.narrow(bundled::all().to_vec(), "the bundle")?,
            _ => words.iter().map(|word| self.resolve(word)).collect::<Result<Vec<_>>>()?.concat(),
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

    fn resolve(&self, word: &str) -> Result<Vec<Declaration>> {
        if is_code_file(word) {
            let spec = self.file.spec(word.into(), self.dtype);
            return Ok(vec![Declaration::from_flags(spec.clone(), words_of(&spec))]);
        }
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
