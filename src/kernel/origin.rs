//! Where a kernel came from, and so where its snapshot and corpus are.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::bundled;
use crate::files::{self, MIB};

const MAX_STORED_BYTES: u64 = 64 * MIB;

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The words that name this kernel on a command line.
    pub words: Vec<String>,
    /// The manifest on disk that declares it.
    pub manifest: Option<PathBuf>,
    pub snapshots: Option<Store>,
    pub corpus: Option<Store>,
}

/// A folder of text files, on disk or inside the binary.
#[derive(Clone, Debug, PartialEq)]
pub enum Store {
    Disk(PathBuf),
    Embedded(PathBuf),
}

impl Store {
    pub fn folder(&self) -> &Path {
        let (Store::Disk(folder) | Store::Embedded(folder)) = self;
        folder
    }

    pub fn join(&self, path: impl AsRef<Path>) -> Store {
        match self {
            Store::Disk(folder) => Store::Disk(folder.join(path)),
            Store::Embedded(folder) => Store::Embedded(folder.join(path)),
        }
    }

    /// The text of a file, or nothing if there is no such file.
    pub fn read(&self, file: &str) -> Result<Option<String>> {
        let path = self.folder().join(file);
        match self {
            Store::Embedded(_) => Ok(bundled::file(&path).map(str::to_owned)),
            Store::Disk(_) if path.try_exists()? => files::read_text(&path, MAX_STORED_BYTES).map(Some),
            Store::Disk(_) => Ok(None),
        }
    }

    pub fn write(&self, file: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder().join(file);
        if let Store::Embedded(_) = self {
            bail!("{} is built into ulpscope: change it in ulpscope's own repository", path.display());
        }
        files::write(&path, text).map(|()| path)
    }
}
