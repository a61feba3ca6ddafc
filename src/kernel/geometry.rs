//! The signature of an elementwise entry: its parameters, from a list or a preset, and its blocks.

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::preset::{EntryUse, PRESETS, Preset};
use super::{Cuda, Signature, Spec};
use crate::format::Format;
use crate::judge::contract::terms::{Key, within};
use crate::ptx::Entry;

const DEFAULT_BLOCK: u32 = 256;
const MAX_BLOCK: u32 = 1024;

/// The most that `per_block`, `multiple_of` and their least common multiple may be.
pub const MAX_PER_BLOCK: usize = 1 << 20;

/// The most shared memory that a block can have on any GPU.
const MAX_SHARED_BYTES: u32 = 227 << 10;

/// The instructions that a thread may run for each of its elements. A degree-1024 recurrence needs a tenth.
const DEFAULT_FUEL: u64 = 500_000;

pub fn signature_of(
    cuda: &Cuda,
    spec: &Spec,
    arity: usize,
    dtype: Format,
    output: Format,
) -> Result<Signature> {
    let preset = spec.args.as_deref().and_then(Preset::named);
    let mut signature = parameters(spec, preset, EntryUse { entry: &cuda.entry, arity, dtype, output })
        .with_context(|| cuda.declared_at())
        .context(Key::named("args"))?;
    set_geometry(&mut signature, spec, preset, &cuda.entry)?;
    if spec.shared_bytes.is_none() && cuda.image.has_dynamic_shared_memory() {
        signature.shared_bytes = preset.and_then(|preset| preset.shared_bytes).unwrap_or(0);
    }
    let elements = signature.per_block.div_ceil(signature.threads()) as u64;
    signature.fuel = spec.fuel.unwrap_or(DEFAULT_FUEL * elements.min(4));
    Ok(signature)
}

fn parameters(spec: &Spec, preset: Option<&Preset>, entry_use: EntryUse) -> Result<Signature> {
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
    let (block, shared_bytes) = spec.block_and_shared_bytes()?;
    let block = block.or(entry.required_threads()).unwrap_or(DEFAULT_BLOCK.min(most));
    within("block", block as usize, most as usize)?;
    signature.block = entry.required_block.unwrap_or([block, 1, 1]);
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
    signature.shared_bytes = shared_bytes.unwrap_or(0);
    ensure!(signature.shared_bytes <= MAX_SHARED_BYTES, "shared_bytes must be at most {MAX_SHARED_BYTES}");
    Ok(())
}
