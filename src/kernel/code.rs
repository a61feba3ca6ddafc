//! The code behind a kernel, loaded and checked against its signature.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::{Item, Signature, Spec, Store, bundled, compile};
use crate::contract::terms::Key;
use crate::files::{self, MIB};
use crate::format::Format;
use crate::ptx::{Entry, Module};

const MAX_SOURCE_BYTES: u64 = 256 * MIB;
const DEFAULT_BLOCK: u32 = 256;
const MAX_BLOCK: u32 = 1024;
const MAX_PER_BLOCK: usize = 1 << 20;

/// The instructions that a thread may run for each of its elements. A degree-1024 recurrence needs a tenth.
const DEFAULT_FUEL: u64 = 500_000;

#[derive(Clone)]
pub enum Code {
    Cuda(Arc<Cuda>),
    /// The caller brings the runner.
    Host,
}

pub struct Cuda {
    pub image: Image,
    /// The file's name, for messages.
    pub source: String,
    pub entry: String,
    pub signature: Signature,
    /// The instructions that a thread may run before it counts as never ending.
    pub fuel: u64,
}

pub enum Image {
    Ptx { text: String, module: Module },
}

impl Code {
    pub fn cuda(&self) -> Option<&Arc<Cuda>> {
        match self {
            Code::Cuda(cuda) => Some(cuda),
            Code::Host => None,
        }
    }
}

impl Cuda {
    /// Loads the code that `spec` names, with paths relative to `folder`.
    pub(super) fn load(spec: &Spec, folder: &Store, dtype: Format, arity: usize) -> Result<Self> {
        let path = folder.folder().join(spec.source.as_ref().context("`source` is missing")?);
        let source = path.display().to_string();
        let text = read_ptx(spec, folder, &path).context(Key::named("source"))?;
        let module =
            Module::parse(&text).map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        let entry =
            find_entry(module.entries(), spec.entry.as_deref(), &source).context(Key::named("entry"))?;
        let mut signature = signature_for(spec, entry, dtype, arity).context(Key::named("args"))?;
        set_geometry(&mut signature, spec, entry)?;
        let elements = signature.per_block.div_ceil(signature.block as usize) as u64;
        let fuel = spec.fuel.unwrap_or(DEFAULT_FUEL * elements.min(4));
        Ok(Cuda { entry: entry.name.clone(), image: Image::Ptx { text, module }, source, signature, fuel })
    }

    pub fn module(&self) -> Option<&Module> {
        let Image::Ptx { module, .. } = &self.image;
        Some(module)
    }
}

fn read_ptx(spec: &Spec, folder: &Store, path: &Path) -> Result<String> {
    if let Store::Embedded(_) = folder {
        return bundled::file(path)
            .map(str::to_owned)
            .with_context(|| format!("{} is not bundled", path.display()));
    }
    if path.extension().is_some_and(|ending| ending == "cu") {
        let include = spec.include.iter().map(|path| folder.folder().join(path)).collect();
        let options = compile::Options { include, define: spec.define.clone(), flags: spec.flags.clone() };
        return compile::compile(path, &options);
    }
    files::read_text(path, MAX_SOURCE_BYTES)
}

fn find_entry<'a>(entries: &'a [Entry], name: Option<&str>, source: &str) -> Result<&'a Entry> {
    let names = || entries.iter().map(|entry| &entry.name).join(", ");
    match (name, entries) {
        (_, []) => bail!("{source} has no entry"),
        (None, [only]) => Ok(only),
        (None, _) => bail!("{source} has several entries, so name one with --entry: {}", names()),
        (Some(name), _) => (entries.iter().find(|entry| entry.name == name))
            .with_context(|| format!("{source} has no entry `{name}`; it has {}", names())),
    }
}

fn signature_for(spec: &Spec, entry: &Entry, dtype: Format, arity: usize) -> Result<Signature> {
    let length =
        if entry.params.last().is_some_and(|param| param.size == 8) { Format::U64 } else { Format::U32 };
    let list = spec.args.clone().unwrap_or_else(|| Signature::default_list(arity, length));
    let signature = Signature::parse(&list, dtype)?;
    let supplied = signature.inputs.len();
    ensure!(supplied == arity, "the function takes {arity} argument(s), but `{list}` supplies {supplied}");
    let declared = || entry.params.iter().map(|param| &param.type_name).join(", ");
    ensure!(
        signature.params.len() == entry.params.len(),
        "`{list}` has {} items, but {} takes {} ({}); describe them with --args",
        signature.params.len(),
        entry.name,
        entry.params.len(),
        declared()
    );
    let encoded = signature.encode(0, &Default::default(), &vec![0; signature.buffers.len()]);
    for (place, (item, bytes), param) in
        itertools::izip!(1.., signature.params.iter().zip(encoded), &entry.params)
    {
        let is_float = matches!(item, Item::Scalar(format, _) if format.is_float());
        let wants_float = matches!(param.type_name.trim_start_matches('.'), "f32" | "f64");
        ensure!(
            bytes.len() == param.size as usize && (is_float || !wants_float),
            "item {place} of `{list}` does not fit parameter {place} of {}, which takes ({})",
            entry.name,
            declared()
        );
    }
    Ok(signature)
}

fn set_geometry(signature: &mut Signature, spec: &Spec, entry: &Entry) -> Result<()> {
    let most = entry.max_block.unwrap_or(MAX_BLOCK).min(MAX_BLOCK);
    let block = spec.block.or(entry.required_block).unwrap_or(DEFAULT_BLOCK.min(most));
    let within = |name, value: usize, most: usize| match (1..=most).contains(&value) {
        true => Ok(value),
        false => Err(anyhow!("must be from 1 to {most}, not {value}").context(Key::named(name))),
    };
    signature.block = within("block", block as usize, most as usize)? as u32;
    if let Some(required) = entry.required_block.filter(|&required| required != block) {
        return Err(anyhow!("{} requires {required}, not {block}", entry.name).context(Key::named("block")));
    }
    signature.per_block = within("per_block", spec.per_block.unwrap_or(block as usize), MAX_PER_BLOCK)?;
    signature.multiple_of = within("multiple_of", spec.multiple_of.unwrap_or(1), MAX_PER_BLOCK)?;
    signature.shared_bytes = spec.shared_bytes.unwrap_or(0);
    Ok(())
}
