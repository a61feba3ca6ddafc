//! One kernel as a manifest or the flags describe it, and its loading.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::{Code, Cuda, External, Images, Kernel, Origin, StoredPath};
use crate::format::Format;
use crate::judge::contract::terms::{
    BoundTerms, DomainTerm, Key, KnownTerms, LimitTerm, RegionTerms, Texts, applies,
};
use crate::judge::contract::{Contract, RelativelyEqual};
use crate::oracle::Reference;

/// The keys of a manifest, for one kernel in one format.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub name: Option<String>,
    pub function: Option<String>,
    pub dtype: Option<String>,
    pub out_dtype: Option<String>,

    pub source: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub define: Vec<String>,
    pub flags: Vec<String>,

    pub python: Option<String>,
    pub arrays: Option<String>,
    pub command: Option<Texts>,
    pub timeout: Option<f64>,

    pub entry: Option<String>,
    pub args: Option<String>,
    pub block: Option<u32>,
    pub per_block: Option<usize>,
    pub multiple_of: Option<usize>,
    pub shared_bytes: Option<u32>,
    pub fuel: Option<u64>,

    pub max_ulp: Option<LimitTerm>,
    pub max_steps: Option<LimitTerm>,
    pub max_abs: Option<LimitTerm>,
    pub max_rel: Option<LimitTerm>,
    pub or_abs: Option<LimitTerm>,
    pub relatively_equal: Option<RelativelyEqual>,
    pub domain: Option<DomainTerm>,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    pub zero_sign: Option<bool>,
    pub region: Vec<RegionTerms>,
    pub known: Vec<KnownTerms>,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,

    pub snapshots: Option<PathBuf>,
    pub corpus: Option<PathBuf>,
}

/// A kernel that is described but not yet loaded, which is cheap.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub spec: Spec,
    /// What the spec's paths are relative to.
    pub folder: StoredPath,
    pub origin: Origin,
    /// Where the spec was written, if in a file.
    pub place: Option<Place>,
    pub images: Images,
}

/// The lines of a manifest that describe a kernel.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
    pub key_lines: BTreeMap<(String, Option<usize>), usize>,
}

/// Given a kernel's function, dtype and output, loads its code and gives the format of each argument.
trait LoadCode: FnOnce(&Reference, Format, Format) -> Result<(Code, Vec<Format>)> {}

impl<F: FnOnce(&Reference, Format, Format) -> Result<(Code, Vec<Format>)>> LoadCode for F {}

impl Declaration {
    /// A kernel that flags describe. It has no snapshot and no corpus of its own.
    pub fn from_flags(spec: Spec, words: Vec<String>) -> Self {
        let origin = Origin { words, ..Origin::default() };
        Declaration {
            spec,
            folder: StoredPath::Disk(PathBuf::new()),
            origin,
            place: None,
            images: Images::default(),
        }
    }

    pub fn name(&self) -> String {
        let stem = || {
            self.spec
                .source
                .as_deref()
                .and_then(Path::file_stem)
                .map(|stem| stem.to_string_lossy().into_owned())
        };
        let name = self.spec.name.clone().or_else(|| self.spec.entry.clone()).or_else(stem);
        let name = name.or_else(|| self.spec.python.as_deref().map(|operator| operator.trim().to_owned()));
        name.or_else(|| self.spec.function.clone()).unwrap_or_default()
    }

    pub fn load(&self) -> Result<Kernel> {
        self.load_with(|reference, dtype, output| {
            let spec = &self.spec;
            let codes = [spec.source.is_some(), spec.python.is_some(), spec.command.is_some()];
            let given = codes.into_iter().filter(|&is_given| is_given).count();
            ensure!(given <= 1, "a kernel has only one of `source`, `python` and `command`");
            if spec.python.is_some() || spec.command.is_some() {
                let (external, inputs) = External::load(spec, &self.folder, dtype, reference)?;
                return Ok((Code::External(Arc::new(external)), inputs));
            }
            let cuda = Cuda::load(self, dtype, output, reference.arity().max(1))?;
            let inputs = cuda.signature.inputs.clone();
            Ok((Code::Cuda(Arc::new(cuda)), inputs))
        })
    }

    /// Loads a kernel whose device the caller brings, and whose arguments have these formats.
    pub fn load_host(&self, inputs: &[Format]) -> Result<Kernel> {
        self.load_with(|reference, _, _| {
            let arity = reference.arity().max(1);
            ensure!(arity == inputs.len(), "{reference} takes {arity} argument(s), not {}", inputs.len());
            Ok((Code::Host, inputs.to_vec()))
        })
    }

    fn load_with(&self, code: impl LoadCode) -> Result<Kernel> {
        self.build(code).map_err(|error| {
            let Some(place) = &self.place else { return error };
            let key = error.downcast_ref::<Key>().map(|key| (key.name.to_owned(), key.index));
            let line = key.and_then(|key| place.key_lines.get(&key)).unwrap_or(&place.line);
            error.context(format!("{}:{line}", place.file.display()))
        })
    }

    fn build(&self, code: impl LoadCode) -> Result<Kernel> {
        let spec = &self.spec;
        let missing = |key: &str| match self.place {
            Some(_) => anyhow!("`{key}` is missing"),
            None => {
                anyhow!("--{key} is missing: --function and --dtype say what a kernel computes")
            }
        };
        let function = spec.function.as_ref().ok_or_else(|| missing("function"))?;
        let reference = Reference::parse(function).context(Key::named("function"))?;
        let dtype: Format =
            spec.dtype.as_ref().ok_or_else(|| missing("dtype"))?.parse().context(Key::named("dtype"))?;
        let output = spec
            .out_dtype
            .as_ref()
            .map_or(Ok(dtype), |name| name.parse())
            .context(Key::named("out_dtype"))?;
        ensure!(output.is_float(), "results must be floats, not {output}: name their format with out-dtype");
        let (code, inputs) = code(&reference, dtype, output)?;
        Ok(Kernel {
            name: self.name(),
            contract: spec.contract(&inputs, dtype)?,
            reference,
            inputs,
            dtype,
            output,
            code,
            origin: self.origin.clone(),
        })
    }
}

impl Spec {
    pub fn contract(&self, inputs: &[Format], dtype: Format) -> Result<Contract> {
        let limits = [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs];
        let bounds =
            BoundTerms { limits, relatively_equal: self.relatively_equal }.build(inputs.len(), None)?;
        let domain = self.domain.as_ref().map(|domain| domain.build(inputs)).transpose();
        Ok(Contract {
            regions: each("region", &self.region, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs, &bounds)).transpose()
            })?,
            known: each("known", &self.known, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs)).transpose()
            })?,
            bounds,
            domain: domain.context(Key::named("domain"))?.unwrap_or_default(),
            flush_inputs: self.flush_inputs,
            flush_outputs: self.flush_outputs,
            zero_sign: self.zero_sign.unwrap_or(true),
            require_ptx: self.require_ptx.clone(),
            forbid_ptx: self.forbid_ptx.clone(),
        })
    }
}

/// Builds each of a key's tables that applies.
fn each<T, U>(name: &'static str, tables: &[T], build: impl Fn(&T) -> Result<Option<U>>) -> Result<Vec<U>> {
    let built = tables
        .iter()
        .enumerate()
        .map(|(index, table)| build(table).context(Key { name, index: Some(index) }));
    built.filter_map(Result::transpose).collect()
}
