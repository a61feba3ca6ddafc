//! Files of GPU code, each read, compiled and parsed once however many kernels it holds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};

use super::compile::{self, Build, Options};
use super::{StoredPath, cubin, embedded};
use crate::judge::contract::terms::Key;
use crate::ptx::{Entry, Module};
use crate::store::files::{self, MIB};

const MAX_SOURCE_BYTES: u64 = 256 * MIB;

pub enum Image {
    Ptx { text: String, module: Module, note: Option<String> },
    Cubin { bytes: Vec<u8>, entries: Vec<Entry> },
}

impl Image {
    /// Parses PTX. `source` names it in messages.
    pub fn from_ptx(text: String, source: &str) -> Result<Self> {
        let module =
            Module::parse(&text).map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        Ok(Image::Ptx { text, module, note: None })
    }

    /// Reads a .cu, .cubin or PTX file. `options` apply to the first.
    pub fn read(path: &Path, options: &Options) -> Result<Self> {
        let source = path.display().to_string();
        let ending = files::ending(path, &["cu", "cubin"]).unwrap_or_default();
        if ending == "cu" {
            let build = Build::of(path, options)?;
            let mut image = Image::from_ptx(build.ptx()?, &Image::name(path))?;
            if let Image::Ptx { note, .. } = &mut image {
                *note = build.note;
            }
            return Ok(image);
        }
        ensure!(*options == Options::default(), "include, define and flags apply only to a .cu file");
        if ending == "cubin" {
            let bytes = files::read(path, MAX_SOURCE_BYTES)?;
            let entries = cubin::entries(&bytes).with_context(|| format!("{source} is not a cubin"))?;
            return Ok(Image::Cubin { bytes, entries });
        }
        Image::from_ptx(files::read_text(path, MAX_SOURCE_BYTES)?, &source)
    }

    /// What messages call the code of a file. Their line numbers are the PTX's, never a .cu file's.
    pub fn name(path: &Path) -> String {
        let prefix = if files::ending(path, &["cu"]).is_some() { "the PTX of " } else { "" };
        format!("{prefix}{}", path.display())
    }

    /// What results should say of how it was built.
    pub fn note(&self) -> Option<String> {
        match self {
            Image::Ptx { note, .. } => note.clone(),
            Image::Cubin { .. } => None,
        }
    }

    /// What PTX was written for, as 80 for `sm_80`.
    pub fn architecture(&self) -> Option<u32> {
        let Image::Ptx { text, .. } = self else { return None };
        text.lines().find_map(|line| compile::architecture_in(line.trim_start().strip_prefix(".target")?))
    }

    pub fn has_dynamic_shared_memory(&self) -> bool {
        let declares = |line: &str| line.split_whitespace().take(2).eq([".extern", ".shared"]);
        matches!(self, Image::Ptx { text, .. } if text.lines().any(declares))
    }

    pub fn entries(&self) -> &[Entry] {
        match self {
            Image::Ptx { module, .. } => module.entries(),
            Image::Cubin { entries, .. } => entries,
        }
    }
}

/// The images that the kernels of one manifest share. Failures are kept too: compiling again is slow.
#[derive(Clone, Default)]
pub struct Images(Arc<Mutex<Vec<Loaded>>>);

struct Loaded {
    path: PathBuf,
    options: Options,
    image: Result<Arc<Image>, String>,
}

impl Images {
    /// Makes `image` stand for the file at `path`.
    pub fn provide(&self, path: PathBuf, image: Image) -> Arc<Image> {
        let image = Arc::new(image);
        let loaded = Loaded { path, options: Options::default(), image: Ok(image.clone()) };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(loaded);
        image
    }

    /// The image of the file at `path`, which lies where `folder` does: on disk, or in the binary.
    pub(super) fn get(&self, path: &Path, options: &Options, folder: &StoredPath) -> Result<Arc<Image>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = all.iter().find(|loaded| loaded.path == path && loaded.options == *options) {
            return loaded.image.clone().map_err(|cause| anyhow!(cause).context(Key::named("source")));
        }
        let image = match folder {
            StoredPath::Disk(_) => Image::read(path, options),
            StoredPath::Embedded(_) => embedded::file(path)
                .with_context(|| format!("{} is not bundled", path.display()))
                .and_then(|text| Image::from_ptx(text.to_owned(), &path.display().to_string())),
        }
        .map(Arc::new);
        // Only the first kernel to fail repeats all that the compiler printed.
        let briefly = |error| format!("{error:#}").lines().next().unwrap_or_default().to_owned();
        all.push(Loaded {
            path: path.to_owned(),
            options: options.clone(),
            image: image.as_ref().cloned().map_err(briefly),
        });
        image.context(Key::named("source"))
    }
}

impl fmt::Debug for Images {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Images")
    }
}
