//! Manifests: TOML files that declare kernels and their contracts.
//!
//! Top-level keys are defaults for each `[[kernel]]`, and each kernel stands for one declaration for each
//! of its functions and formats. This works on the parsed tree, which keeps every key's place in the file for messages.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow, ensure};
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::spec::Snapshots;
use super::template::{self, Variant};
use super::{Declaration, Images, Origin, Place, Spec, StoredPath};
use crate::format::Format;
use crate::store::files::{self, MIB};

pub const VERSION: u32 = 1;
pub const MAX_BYTES: u64 = 4 * MIB;
const MAX_KERNELS: usize = 20_000;

/// Each kernel gets a copy of the defaults, so a small file can stand for a huge one.
const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// Keys whose lists add to the defaults, in front of them, rather than replace them.
const ADDITIVE_KEYS: [&str; 2] = ["region", "known"];

pub fn read(path: &Path) -> Result<Vec<Declaration>> {
    parse(&files::read_text(path, MAX_BYTES)?, &StoredPath::Disk(path.to_owned()))
}

/// The kernels that `text` declares. `location` is the manifest's own path.
pub fn parse(text: &str, location: &StoredPath) -> Result<Vec<Declaration>> {
    let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut manifest = Manifest {
        location,
        line_ends,
        images: Images::default(),
        addressed: HashMap::new(),
        name_places: HashMap::new(),
    };
    let mut defaults = DeTable::parse(text).map_err(|error| manifest.toml_error(&error))?.into_inner();
    if let Some(version) = defaults.remove("version") {
        let is_known =
            version.get_ref().as_integer().is_some_and(|number| number.as_str() == VERSION.to_string());
        if !is_known {
            return Err(manifest
                .error(version.span(), format!("this ulpscope reads manifests with `version = {VERSION}`")));
        }
    }
    let kernels = match defaults.remove("kernel") {
        Some(list) => manifest.tables(list)?,
        None => vec![Spanned::new(0..0, DeTable::new())],
    };
    let addressed_bytes = manifest.set_addressed_aside(&mut defaults)?;
    ensure!(
        template::expanded_size(&defaults, &kernels).saturating_add(addressed_bytes) <= MAX_EXPANDED_BYTES,
        "{} is over the limit of {} MiB once each kernel has its copy of the defaults",
        manifest.path().display(),
        MAX_EXPANDED_BYTES >> 20
    );
    let mut declarations = Vec::new();
    let mut names = HashSet::new();
    for kernel in kernels {
        let span = kernel.span();
        for declaration in manifest.expand(&defaults, kernel.into_inner(), span.clone())? {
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
    let unknown = manifest.name_places.iter().filter(|(name, _)| !names.contains(*name));
    if let Some(place) = unknown.map(|(_, place)| place).min_by_key(|place| place.start) {
        return Err(manifest.error(place.clone(), "no kernel has this name"));
    }
    if declarations.len() > 1 {
        for declaration in &mut declarations {
            let name = declaration.name();
            declaration.origin.words.extend(match name.starts_with('-') {
                true => vec![format!("--kernel={name}")],
                false => vec!["--kernel".to_owned(), name],
            });
        }
    }
    Ok(declarations)
}

struct Manifest<'a> {
    location: &'a StoredPath,
    line_ends: Vec<usize>,
    images: Images,
    /// The shared regions and known deviations that name kernels, under each name and with their keys.
    addressed: HashMap<String, Vec<KeyedTable<'a>>>,
    /// Where each of those names first stands.
    name_places: HashMap<String, Range<usize>>,
}

type KeyedTable<'a> = (&'static str, Rc<Spanned<DeValue<'a>>>);

impl<'i> Manifest<'i> {
    /// Takes the tables that name their kernels out of the defaults, of which every kernel gets a copy.
    /// Gives the bytes that they come to.
    fn set_addressed_aside(&mut self, defaults: &mut DeTable<'i>) -> Result<usize> {
        let mut bytes = 0;
        for key in ADDITIVE_KEYS {
            let Some(DeValue::Array(items)) = defaults.get_mut(key).map(Spanned::get_mut) else { continue };
            let (addressed, general): (Vec<_>, Vec<_>) =
                items.iter().cloned().partition(|item| item.get_ref().get("kernel").is_some());
            *items = general.into_iter().collect();
            for mut item in addressed {
                let names = kernels_named(&item).to_vec();
                if let DeValue::Table(table) = item.get_mut() {
                    table.remove("kernel");
                    bytes +=
                        names.len() * template::expanded_size(table, &[Spanned::new(0..0, DeTable::new())]);
                }
                let item = Rc::new(item);
                for name in names {
                    let text = name
                        .get_ref()
                        .as_str()
                        .ok_or_else(|| self.error(name.span(), "no kernel has this name"))?;
                    self.addressed.entry(text.to_owned()).or_default().push((key, item.clone()));
                    self.name_places.entry(text.to_owned()).or_insert(name.span());
                }
            }
        }
        Ok(bytes)
    }

    /// Adds the tables that name this kernel, among the shared ones in the order of the file.
    fn add_addressed(&self, name: &str, table: &mut DeTable<'i>, own: &DeTable<'i>) {
        let addressed = self.addressed.get(name).map_or(&[][..], Vec::as_slice);
        for key in ADDITIVE_KEYS.into_iter().filter(|key| addressed.iter().any(|(own, _)| own == key)) {
            let list = |table: &DeTable<'i>| {
                table
                    .get(key)
                    .and_then(|list| list.get_ref().as_array())
                    .map_or(Vec::new(), |items| items.to_vec())
            };
            let mut items = list(table);
            items.extend(addressed.iter().filter(|(own, _)| *own == key).map(|(_, item)| (**item).clone()));
            items[list(own).len()..].sort_by_key(|item| item.span().start);
            let span = items[0].span();
            table.insert(
                Spanned::new(span.clone(), key.into()),
                Spanned::new(span, DeValue::Array(items.into_iter().collect())),
            );
        }
    }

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

    fn tables(&self, list: Spanned<DeValue<'i>>) -> Result<Vec<Spanned<DeTable<'i>>>> {
        let span = list.span();
        let table =
            |item: &Spanned<DeValue<'i>>| Some(Spanned::new(item.span(), item.get_ref().as_table()?.clone()));
        let tables = list.get_ref().as_array().and_then(|items| items.iter().map(table).collect());
        tables.ok_or_else(|| self.error(span, "write each kernel under its own [[kernel]]"))
    }

    /// One declaration for each function and format that a kernel's table lists.
    fn expand(
        &self,
        defaults: &DeTable<'i>,
        own: DeTable<'i>,
        span: Range<usize>,
    ) -> Result<Vec<Declaration>> {
        let table = inherit(defaults, own.clone());
        let Some(listed) = table.get("dtype") else {
            // An unknown key, if there is one, is the likelier cause.
            let variant = template::functions(&table).into_iter().next();
            self.declare(variant.map_or(table.clone(), |variant| variant.apply(&table)), span.clone())?;
            return Err(self.error(span, "`dtype` is missing"));
        };
        let (functions, dtypes) = (template::functions(&table), template::one_or_many(listed));
        if !(1..=MAX_KERNELS).contains(&(functions.len() * dtypes.len())) {
            return Err(
                self.error(span, format!("`function` and `dtype` must make 1 to {MAX_KERNELS} kernels"))
            );
        }
        let is_named_apart =
            ["name", "entry", "python"].iter().find_map(|key| table.get(*key)).is_some_and(template::varies);
        let needs_suffix = dtypes.len() > 1 && !is_named_apart;
        let mut declarations = Vec::new();
        for (function, dtype) in functions.iter().cartesian_product(dtypes) {
            declarations.push(self.instantiate(
                [&table, &own],
                function,
                dtype,
                needs_suffix,
                span.clone(),
            )?);
        }
        Ok(declarations)
    }

    fn instantiate(
        &self,
        [table, own]: [&DeTable<'i>; 2],
        function: &Variant<'i>,
        dtype: &Spanned<DeValue<'i>>,
        needs_suffix: bool,
        span: Range<usize>,
    ) -> Result<Declaration> {
        let name =
            dtype.get_ref().as_str().ok_or_else(|| self.error(dtype.span(), "write a format in quotes"))?;
        let format: Format =
            name.parse().map_err(|error: Error| self.error(dtype.span(), error.to_string()))?;
        let concrete = |table: &DeTable<'i>| {
            let mut table = template::for_format(&function.apply(table), format);
            table.insert(Spanned::new(dtype.span(), "dtype".into()), dtype.clone());
            template::fill(&mut table, function, format);
            table
        };
        // Which regions and known deviations apply depends on the name, which depends on neither.
        let mut bare = concrete(table);
        ADDITIVE_KEYS.iter().for_each(|key| drop(bare.remove(*key)));
        let name = self.declare(bare, span.clone())?.name();
        let name = if needs_suffix { format!("{name}.{format}") } else { name };
        let mut table = table.clone();
        self.add_addressed(&name, &mut table, own);
        let mut table = concrete(&table);
        keep_tables_of(&name, &mut table);
        let mut declaration = self.declare(table, span)?;
        declaration.spec.name = Some(name);
        Ok(declaration)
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
            StoredPath::Disk(path) => (StoredPath::Disk(parent), Some(path.clone())),
            StoredPath::Embedded(_) => (StoredPath::Embedded(parent), None),
        };
        let origin = Origin {
            words: vec![self.path().display().to_string()],
            manifest,
            snapshots: Some(folder.join(match &spec.snapshots {
                Some(Snapshots::Folder(path)) => path,
                _ => Path::new("snapshots"),
            })),
            needs_snapshot: !matches!(spec.snapshots, Some(Snapshots::Kept(false))),
            corpus: Some(folder.join(spec.corpus.as_deref().unwrap_or(Path::new("corpus")))),
        };
        let place = Place { file: self.path().to_owned(), line: self.line(span), key_lines };
        Ok(Declaration { spec, folder, origin, place: Some(place), images: self.images.clone() })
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

/// The names in the `kernel` key of a region or a known deviation.
fn kernels_named<'a, 'i>(item: &'a Spanned<DeValue<'i>>) -> &'a [Spanned<DeValue<'i>>] {
    item.get_ref().get("kernel").map_or(&[], template::one_or_many)
}

/// Drops the regions and known deviations whose `kernel` key names other kernels.
fn keep_tables_of(name: &str, table: &mut DeTable) {
    for key in ADDITIVE_KEYS {
        let Some(DeValue::Array(items)) = table.get_mut(key).map(Spanned::get_mut) else { continue };
        let applies = |item: &&Spanned<DeValue>| {
            item.get_ref().get("kernel").is_none()
                || kernels_named(item).iter().any(|named| named.get_ref().as_str() == Some(name))
        };
        *items = items.iter().filter(applies).cloned().collect();
        for item in items.iter_mut() {
            if let DeValue::Table(item) = item.get_mut() {
                item.remove("kernel");
            }
        }
    }
}
