//! Turns the words that name kernels, and the keys that describe them, into declarations.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toml::{Table, Value};

use crate::format::Format;
use crate::kernel::{Cuda, Declaration, Spec, StoredPath, bundled, entry, guess, manifest};
use crate::results::Uncovered;
use crate::store::files;
use crate::tensor::catalog;

/// The manifest that stands in when no kernel is named.
pub const DEFAULT_MANIFEST: &str = "ulpscope.toml";

pub const PYTHON: &str = "python:";
pub const COMMAND: &str = "command:";

/// One command may name kernels of several sorts, and each takes the keys that concern it.
const BUILD_KEYS: &[&str] = &["include", "define", "flags", "launcher"];
const GEOMETRY_KEYS: &[&str] = &["grid", "block", "per_block", "fuel", "shared_bytes"];
const PYTHON_KEYS: &[&str] = &["arrays", "backward", "config"];

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Bundled names, manifests, files, `python:OPERATOR` and `command:COMMAND`.
    pub words: Vec<String>,
    pub all_bundled: bool,
    /// The inputs' format. Of bundled kernels and manifests, only those that have it.
    pub dtype: Option<Format>,
    /// Of bundled kernels and manifests, only those with these names.
    pub names: Vec<String>,
    /// A manifest's keys, for each file, operator or command.
    pub keys: Table,
    /// A contract's terms, which override those of every kernel.
    pub terms: Table,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    CudaSource,
    GpuCode,
    Python,
    Command,
    Manifest,
    Bundled,
}

impl Sort {
    fn of(word: &str) -> Sort {
        match files::ending(Path::new(word), &["ptx", "cubin", "cu", "toml"]) {
            _ if word.starts_with(PYTHON) => Sort::Python,
            _ if word.starts_with(COMMAND) => Sort::Command,
            Some("cu") => Sort::CudaSource,
            Some("toml") => Sort::Manifest,
            Some(_) => Sort::GpuCode,
            None => Sort::Bundled,
        }
    }

    fn is_file(self) -> bool {
        matches!(self, Sort::CudaSource | Sort::GpuCode)
    }

    fn takes_keys(self) -> bool {
        !matches!(self, Sort::Manifest | Sort::Bundled)
    }
}

impl Selection {
    /// `note` hears of each guess that is made.
    pub fn declarations(&self, note: &mut dyn FnMut(String)) -> Result<Vec<Declaration>> {
        ensure!(
            self.keys.is_empty() || self.sorts().any(Sort::takes_keys),
            "flags such as --function and --entry describe a .ptx, .cubin or .cu file, a Python operator or a \
             command, and none was named"
        );
        ensure!(
            BUILD_KEYS.iter().all(|key| !self.keys.contains_key(*key))
                || self.sorts().any(|sort| sort == Sort::CudaSource),
            "--include, --define, --flags and --launcher are for a .cu file, and none was named"
        );
        let mut selected = Vec::new();
        if self.all_bundled {
            selected = self.narrow(bundled::all().to_vec(), "the bundle")?;
        } else if self.words.is_empty() {
            ensure!(
                Path::new(DEFAULT_MANIFEST).exists(),
                "there is no {DEFAULT_MANIFEST} here: name the kernels, write it with `ulpscope init`, or ask for \
                 the bundled kernels with --bundled"
            );
            selected = self.listed(DEFAULT_MANIFEST)?;
        }
        for word in &self.words {
            match Sort::of(word).takes_keys() {
                true => selected.push(self.described(word, note)?),
                false => selected.extend(self.listed(word)?),
            }
        }
        if let Some(name) = self.names.iter().find(|name| selected.iter().all(|found| found.name() != **name))
        {
            bail!("no kernel is named `{name}`");
        }
        let terms: Spec = self.terms.clone().try_into()?;
        for declaration in &mut selected {
            declaration.spec.override_terms(&terms);
            declaration.origin.words.extend(as_flags(&self.terms));
        }
        Ok(selected)
    }

    /// The entries that the sources of whole manifests hold, and that none of the `declarations` names.
    pub fn uncovered(&self, declarations: &[Declaration]) -> Vec<Uncovered> {
        let is_whole = self.names.is_empty() && self.dtype.is_none();
        let (launchers, entries): (Vec<_>, Vec<_>) = declarations
            .iter()
            .filter(|found| is_whole && found.origin.manifest.is_some())
            .partition(|found| found.spec.launcher.is_some());
        let mut by_source: BTreeMap<String, Vec<Cuda>> = BTreeMap::new();
        // What a launcher reaches is only known once it has run.
        let is_launched =
            |found: &Declaration| launchers.iter().any(|other| other.spec.source == found.spec.source);
        for cuda in
            entries.into_iter().filter(|found| !is_launched(found)).filter_map(|found| Cuda::load(found).ok())
        {
            by_source.entry(cuda.source.clone()).or_default().push(cuda);
        }
        let left = |(source, named): (String, Vec<Cuda>)| {
            let all = named[0].image.entries();
            let names = all.iter().zip(entry::distinct_names(all));
            let left = names.filter(|(entry, _)| named.iter().all(|cuda| cuda.entry.name != entry.name));
            Uncovered { source, entries: left.map(|(_, name)| name).collect() }
        };
        by_source.into_iter().map(left).filter(|source| !source.entries.is_empty()).collect()
    }

    fn sorts(&self) -> impl Iterator<Item = Sort> {
        self.words.iter().map(|word| Sort::of(word))
    }

    fn concerns(&self, key: &str, sort: Sort) -> bool {
        match key {
            _ if BUILD_KEYS.contains(&key) => sort == Sort::CudaSource,
            _ if GEOMETRY_KEYS.contains(&key) => sort.is_file(),
            _ if PYTHON_KEYS.contains(&key) => sort == Sort::Python,
            "entry" => sort != Sort::Python,
            "timeout" => !sort.is_file() || self.keys.contains_key("launcher"),
            // Beside a file, it lists that file's parameters.
            "args" => sort.is_file() || !self.sorts().any(Sort::is_file),
            _ => true,
        }
    }

    /// The file, operator or command that `word` names.
    fn described(&self, word: &str, note: &mut dyn FnMut(String)) -> Result<Declaration> {
        let sort = Sort::of(word);
        let mut keys = self.keys.clone();
        keys.retain(|key, _| self.concerns(key, sort));
        if let Some(Value::String(function)) = keys.get_mut("function") {
            *function = function.trim().to_owned();
        }
        let usual = (sort == Sort::Python && self.sorts().all(Sort::takes_keys)).then_some(Format::F32);
        keys.extend(self.dtype.or(usual).map(|dtype| ("dtype".into(), dtype.name().into())));
        if let Some(operator) = word.strip_prefix(PYTHON).filter(|_| !keys.contains_key("function"))
            && let Some(function) =
                guess::function_of_operator(operator, |name| Some(catalog::operator(name)?.name))
        {
            note(format!("{operator} is taken for {function}; --function says otherwise"));
            keys.insert("function".into(), function.into());
        }
        let snapshots = keys.remove("snapshots").map(Value::try_into).transpose()?.map(StoredPath::Disk);
        let name = keys.remove("name");
        let words = [word.to_owned()].into_iter().chain(as_flags(&keys)).collect();
        match (word.strip_prefix(PYTHON), word.strip_prefix(COMMAND)) {
            (Some(operator), _) => keys.extend([("python".into(), operator.into())]),
            (_, Some(command)) => keys.extend(["name", "command"].map(|key| (key.into(), command.into()))),
            _ => keys.extend([("source".into(), word.into())]),
        }
        keys.extend(name.map(|name| ("name".into(), name)));
        let mut declaration = Declaration::from_flags(keys.try_into()?, words);
        (declaration.origin.needs_snapshot, declaration.origin.snapshots) = (snapshots.is_some(), snapshots);
        Ok(declaration)
    }

    /// The kernels of a manifest, or those with a bundled name.
    fn listed(&self, word: &str) -> Result<Vec<Declaration>> {
        let declared = match Sort::of(word) {
            Sort::Manifest => manifest::read(Path::new(word))?,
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
        declared.retain(|declaration| self.names.is_empty() || self.names.contains(&declaration.name()));
        Ok(declared)
    }
}

/// The flags that set these keys again, for a replay command.
fn as_flags(keys: &Table) -> Vec<String> {
    /// The keys that say what a kernel is come first, in the order that people write them.
    const FIRST: [&str; 6] = ["entry", "launcher", "function", "dtype", "out_dtype", "args"];
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => crate::format::decimal(*number),
        other => other.to_string(),
    };
    let list =
        |value: &Value| value.as_array().map_or(vec![text(value)], |items| items.iter().map(text).collect());
    let mut keys: Vec<_> = keys.iter().collect();
    keys.sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    let mut words = Vec::new();
    for (key, value) in keys {
        let flag = format!("--{}", key.replace('_', "-"));
        let values = match (key.as_str(), value) {
            ("flags", _) => shlex::try_join(list(value).iter().map(String::as_str)).into_iter().collect(),
            _ => list(value),
        };
        for value_text in values {
            match value {
                Value::Boolean(true) if key != "zero_sign" => words.push(flag.clone()),
                _ if value.is_bool() || value_text.starts_with('-') => {
                    words.push(format!("{flag}={value_text}"))
                }
                _ => words.extend([flag.clone(), value_text]),
            }
        }
    }
    words
}
