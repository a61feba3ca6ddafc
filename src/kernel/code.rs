//! The code behind a kernel, loaded and checked against its signature.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::preset::{EntryUse, PRESETS, Preset};
use super::{Declaration, External, Image, MAX_PER_BLOCK, Signature, Spec, entry, within};
use crate::format::Format;
use crate::judge::contract::terms::Key;
use crate::ptx::{Entry, Module};

const DEFAULT_BLOCK: u32 = 256;
const MAX_BLOCK: u32 = 1024;

/// The most shared memory that a block can have on any GPU.
const MAX_SHARED_BYTES: u32 = 227 << 10;

/// The instructions that a thread may run for each of its elements. A degree-1024 recurrence needs a tenth.
const DEFAULT_FUEL: u64 = 500_000;

#[derive(Clone)]
pub enum Code {
    Cuda(Arc<Cuda>),
    External(Arc<External>),
    /// The caller brings the device.
    Host,
}

pub struct Cuda {
    pub image: Arc<Image>,
    /// The file's name, for messages.
    pub source: String,
    pub entry: String,
    pub signature: Signature,
    /// The instructions that a thread may run before it counts as never ending.
    pub fuel: u64,
}

impl Code {
    pub fn cuda(&self) -> Option<&Arc<Cuda>> {
        match self {
            Code::Cuda(cuda) => Some(cuda),
            Code::External(_) | Code::Host => None,
        }
    }
}

impl Cuda {
    pub(super) fn load(
        declaration: &Declaration,
        dtype: Format,
        output: Format,
        arity: usize,
    ) -> Result<Self> {
        let Declaration { spec, folder, images, .. } = declaration;
        let file = spec.source.as_ref().context("one of `source`, `python` and `command` is missing")?;
        let path = folder.folder().join(file);
        let source = path.display().to_string();
        let image = images.get(&path, spec, folder)?;
        let entry =
            entry::find(image.entries(), spec.entry.as_deref(), &source).context(Key::named("entry"))?;
        let preset = spec.args.as_deref().and_then(Preset::named);
        let entry_use = EntryUse { entry, arity, dtype, output };
        // A cubin has no lines.
        let declared_at = || if entry.line > 0 { format!("{source}:{}", entry.line) } else { source.clone() };
        let mut signature =
            signature_for(spec, preset, entry_use).with_context(declared_at).context(Key::named("args"))?;
        set_geometry(&mut signature, spec, preset, entry)?;
        let elements = signature.per_block.div_ceil(signature.block as usize) as u64;
        let fuel = spec.fuel.unwrap_or(DEFAULT_FUEL * elements.min(4));
        Ok(Cuda { entry: entry.name.clone(), image, source, signature, fuel })
    }

    /// The parsed PTX, unless the code is a cubin.
    pub fn module(&self) -> Option<&Module> {
        match &*self.image {
            Image::Ptx { module, .. } => Some(module),
            Image::Cubin { .. } => None,
        }
    }
}

fn signature_for(spec: &Spec, preset: Option<&Preset>, entry_use: EntryUse) -> Result<Signature> {
    let list = preset.map(|preset| preset.list(entry_use)).or(spec.args.clone());
    entry_use.signature(&list.unwrap_or_else(|| entry_use.default_list())).map_err(|error| {
        let fitting =
            PRESETS.iter().filter(|preset| preset.fits(entry_use)).map(|preset| preset.name).join(", ");
        match fitting.is_empty() {
            true => anyhow!("{error:#}. List the parameters with --args"),
            false => anyhow!(
                "{error:#}. List the parameters with --args, or give it a preset that fits: {fitting}"
            ),
        }
    })
}

fn set_geometry(
    signature: &mut Signature,
    spec: &Spec,
    preset: Option<&Preset>,
    entry: &Entry,
) -> Result<()> {
    let most = entry.max_threads().unwrap_or(MAX_BLOCK).min(MAX_BLOCK);
    let block = spec.block.or(entry.required_threads()).unwrap_or(DEFAULT_BLOCK.min(most));
    signature.block = within("block", block as usize, most as usize)? as u32;
    if let Some(required) = entry.required_threads().filter(|&required| required != block) {
        return Err(anyhow!("{} requires {required}, not {block}", entry.name).context(Key::named("block")));
    }
    // Until here, `multiple_of` is the width of the vectors that the list counts its length in.
    let vector = signature.multiple_of;
    let per_block = spec.per_block.or(preset.and_then(|preset| preset.per_block));
    signature.per_block = within("per_block", per_block.unwrap_or(block as usize * vector), MAX_PER_BLOCK)?;
    let multiple_of = spec.multiple_of.or(preset.and_then(|preset| preset.multiple_of));
    signature.multiple_of = within("multiple_of", multiple_of.unwrap_or(vector), MAX_PER_BLOCK)?;
    ensure!(signature.multiple_of.is_multiple_of(vector), "multiple_of must be a multiple of {vector}");
    let mut lengths = (signature.per_block..=MAX_PER_BLOCK).step_by(signature.per_block);
    ensure!(
        lengths.any(|len| len.is_multiple_of(signature.multiple_of)),
        "per_block and multiple_of need a common multiple of at most {MAX_PER_BLOCK}"
    );
    signature.shared_bytes = spec.shared_bytes.unwrap_or(0);
    ensure!(signature.shared_bytes <= MAX_SHARED_BYTES, "shared_bytes must be at most {MAX_SHARED_BYTES}");
    Ok(())
}
