//! Manifests: TOML files that declare kernels and their contracts.
//!
//! Top-level keys are defaults for each `[[kernel]]`, and each kernel stands for one declaration for each
//! of its formats. This works on the parsed tree, which keeps every key's place in the file for messages.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{Declaration, Origin, Place, Spec, Store};
use crate::files::{self, MIB};
use crate::format::Format;

pub const VERSION: u32 = 1;
const MAX_BYTES: u64 = 4 * MIB;
const MAX_KERNELS: usize = 20_000;

/// Keys whose lists add to the defaults, in front of them, rather than replace them.
const ADDITIVE_KEYS: [&str; 2] = ["region", "known"];

/// Keys in whose text `{dtype}` and `{function}` stand for those values.
const TEMPLATE_KEYS: [&str; 6] = ["name", "entry", "source", "args", "define", "python"];

pub fn read(path: &Path) -> Result<Vec<Declaration>> {
    parse(&files::read_text(path, MAX_BYTES)?, &Store::Disk(path.to_owned()))
}

/// The kernels that `text` declares. `location` is the manifest's own path.
pub fn parse(text: &str, location: &Store) -> Result<Vec<Declaration>> {
    let manifest = Manifest { location, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    let mut defaults = DeTable::parse(text).map_err(|error| manifest.toml_error(&error))?.into_inner();
    if let Some(version) = defaults.remove("version") {
        let is_known =
            version.get_ref().as_integer().is_some_and(|number| number.as_str() == VERSION.to_string());
        if !is_known {
            return Err(
                manifest.error(version.span(), format!("this ulpscope reads manifests of version {VERSION}"))
            );
        }
    }
    let kernels = match defaults.remove("kernel") {
        Some(list) => manifest.tables(list)?,
        None => vec![Spanned::new(0..0, DeTable::new())],
    };
    let mut declarations = Vec::new();
    let mut names = HashSet::new();
    for kernel in kernels {
        let span = kernel.span();
        for declaration in manifest.expand(inherit(&defaults, kernel.into_inner()), span.clone())? {
            let name = declaration.name();
            if !names.insert(name.clone()) {
                return Err(
                    manifest.error(span, format!("two kernels are named `{name}`; give each a `name`"))
                );
            }
            declarations.push(declaration);
        }
        ensure!(
            declarations.len() <= MAX_KERNELS,
            "{} declares over {MAX_KERNELS} kernels",
            manifest.path().display()
        );
    }
    ensure!(!declarations.is_empty(), "{} declares no kernel", manifest.path().display());
    if declarations.len() > 1 {
        for declaration in &mut declarations {
            declaration.origin.words.extend(["--kernel".to_owned(), declaration.name()]);
        }
    }
    Ok(declarations)
}

struct Manifest<'a> {
    location: &'a Store,
    line_ends: Vec<usize>,
}

impl Manifest<'_> {
    fn path(&self) -> &Path {
        self.location.folder()
    }

    fn line(&self, span: Range<usize>) -> usize {
        1 + self.line_ends.partition_point(|&end| end < span.start)
    }

    fn error(&self, span: Range<usize>, message: impl AsRef<str>) -> Error {
        anyhow!("{}:{}: {}", self.path().display(), self.line(span), message.as_ref())
    }

    fn toml_error(&self, error: &toml::de::Error) -> Error {
        self.error(error.span().unwrap_or_default(), error.message())
    }

    fn tables<'i>(&self, list: Spanned<DeValue<'i>>) -> Result<Vec<Spanned<DeTable<'i>>>> {
        let span = list.span();
        let table =
            |item: &Spanned<DeValue<'i>>| Some(Spanned::new(item.span(), item.get_ref().as_table()?.clone()));
        let tables = list.get_ref().as_array().and_then(|items| items.iter().map(table).collect());
        tables.ok_or_else(|| self.error(span, "write each kernel under its own [[kernel]]"))
    }

    /// One declaration for each format that a kernel's table lists.
    fn expand(&self, table: DeTable, span: Range<usize>) -> Result<Vec<Declaration>> {
        let Some(listed) = table.get("dtype") else {
            // An unknown key, if there is one, is the likelier cause.
            self.declare(table, span.clone())?;
            return Err(self.error(span, "`dtype` is missing"));
        };
        let dtypes = listed.get_ref().as_array().map_or(std::slice::from_ref(listed), |list| &list[..]);
        let is_named_apart = ["name", "entry"].iter().find_map(|key| table.get(*key)).is_some_and(varies);
        let mut declarations = Vec::new();
        for dtype in dtypes {
            let name = dtype
                .get_ref()
                .as_str()
                .ok_or_else(|| self.error(dtype.span(), "write a format in quotes"))?;
            let format: Format =
                name.parse().map_err(|error: Error| self.error(dtype.span(), error.to_string()))?;
            let mut table = for_format(&table, format);
            table.insert(Spanned::new(dtype.span(), "dtype".into()), dtype.clone());
            fill_templates(&mut table);
            let mut declaration = self.declare(table, span.clone())?;
            if dtypes.len() > 1 && !is_named_apart {
                declaration.spec.name = Some(format!("{}.{format}", declaration.name()));
            }
            declarations.push(declaration);
        }
        Ok(declarations)
    }

    fn declare(&self, table: DeTable, span: Range<usize>) -> Result<Declaration> {
        let mut key_lines = BTreeMap::new();
        for (key, value) in &table {
            key_lines.insert((key.get_ref().to_string(), None), self.line(value.span()));
            for (index, item) in value.get_ref().as_array().into_iter().flatten().enumerate() {
                key_lines.insert((key.get_ref().to_string(), Some(index)), self.line(item.span()));
            }
        }
        let deserializer = Deserializer::from(Spanned::new(span.clone(), table));
        let spec = Spec::deserialize(deserializer).map_err(|error| self.toml_error(&error))?;
        let parent = self.path().parent().unwrap_or(Path::new("")).to_owned();
        let (folder, manifest) = match self.location {
            Store::Disk(path) => (Store::Disk(parent), Some(path.clone())),
            Store::Embedded(_) => (Store::Embedded(parent), None),
        };
        let origin = Origin {
            words: vec![self.path().display().to_string()],
            manifest,
            snapshots: Some(folder.join(spec.snapshots.as_deref().unwrap_or(Path::new("snapshots")))),
            corpus: Some(folder.join(spec.corpus.as_deref().unwrap_or(Path::new("corpus")))),
        };
        let place = Place { file: self.path().to_owned(), line: self.line(span), key_lines };
        Ok(Declaration { spec, folder, origin, place: Some(place) })
    }
}

fn inherit<'i>(defaults: &DeTable<'i>, mut kernel: DeTable<'i>) -> DeTable<'i> {
    for (key, default) in defaults {
        match (kernel.get_mut(key).map(Spanned::get_mut), default.get_ref()) {
            (None, _) => drop(kernel.insert(key.clone(), default.clone())),
            (Some(DeValue::Array(own)), DeValue::Array(shared))
                if ADDITIVE_KEYS.contains(&&**key.get_ref()) =>
            {
                shared.iter().for_each(|item| own.push(item.clone()));
            }
            _ => {}
        }
    }
    kernel
}

fn is_by_format(table: &DeTable) -> bool {
    !table.is_empty() && table.keys().all(|key| key.get_ref().parse::<Format>().is_ok())
}

/// Whether a name differs from one format to the next.
fn varies(name: &Spanned<DeValue>) -> bool {
    name.get_ref().as_str().is_none_or(|text| text.contains("{dtype}"))
}

/// `table` with each table of values by format replaced by its value for `format`, or left out.
fn for_format<'i>(table: &DeTable<'i>, format: Format) -> DeTable<'i> {
    fn value_for<'i>(value: &Spanned<DeValue<'i>>, format: Format) -> Option<Spanned<DeValue<'i>>> {
        let chosen = match value.get_ref() {
            DeValue::Table(table) if is_by_format(table) => return table.get(format.name()).cloned(),
            DeValue::Table(table) => DeValue::Table(for_format(table, format)),
            DeValue::Array(items) => {
                DeValue::Array(items.iter().filter_map(|item| value_for(item, format)).collect())
            }
            other => other.clone(),
        };
        Some(Spanned::new(value.span(), chosen))
    }
    table.iter().filter_map(|(key, value)| Some((key.clone(), value_for(value, format)?))).collect()
}

fn fill_templates(table: &mut DeTable) {
    fn fill(value: &mut DeValue, placeholder: &str, replacement: &str) {
        match value {
            DeValue::String(text) => *text = text.replace(placeholder, replacement).into(),
            DeValue::Array(items) => {
                items.iter_mut().for_each(|item| fill(item.get_mut(), placeholder, replacement))
            }
            _ => {}
        }
    }
    for variable in ["dtype", "function"] {
        let Some(text) = table.get(variable).and_then(|value| value.get_ref().as_str()).map(str::to_owned)
        else {
            continue;
        };
        for key in TEMPLATE_KEYS {
            if let Some(value) = table.get_mut(key) {
                fill(value.get_mut(), &format!("{{{variable}}}"), &text);
            }
        }
    }
}
