//! Where a kernel came from, and so where its snapshot and corpus are.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::embedded;
use crate::store::files::{self, MIB};

const MAX_STORED_BYTES: u64 = 64 * MIB;

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The words that name this kernel on a command line.
    pub words: Vec<String>,
    /// The manifest on disk that declares it.
    pub manifest: Option<PathBuf>,
    pub snapshots: Option<StoredPath>,
    /// Whether it is a fault for the snapshot to be missing.
    pub needs_snapshot: bool,
    pub corpus: Option<StoredPath>,
}

/// A folder of text files, on disk or inside the binary.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredPath {
    Disk(PathBuf),
    Embedded(PathBuf),
}

impl StoredPath {
    pub fn folder(&self) -> &Path {
        let (StoredPath::Disk(folder) | StoredPath::Embedded(folder)) = self;
        folder
    }

    pub fn join(&self, path: impl AsRef<Path>) -> StoredPath {
        match self {
            StoredPath::Disk(folder) => StoredPath::Disk(folder.join(path)),
            StoredPath::Embedded(folder) => StoredPath::Embedded(folder.join(path)),
        }
    }

    /// The text of a file, or nothing if there is no such file.
    pub fn read(&self, file: &str) -> Result<Option<String>> {
        let path = self.folder().join(file);
        match self {
            StoredPath::Embedded(_) => Ok(embedded::file(&path).map(str::to_owned)),
            StoredPath::Disk(_) if path.try_exists()? => files::read_text(&path, MAX_STORED_BYTES).map(Some),
            StoredPath::Disk(_) => Ok(None),
        }
    }

    pub fn write(&self, file: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder().join(file);
        if let StoredPath::Embedded(_) = self {
            bail!("{} is built into ulpscope: change it in ulpscope's own repository", path.display());
        }
        files::write(&path, text).map(|()| path)
    }
}

/// `name` as part of a file's name, with `%XX` for each byte that is unsafe in one.
pub fn file_stem(name: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    const MAX_LEN: usize = 160;
    let stem = utf8_percent_encode(name, UNSAFE).to_string();
    if stem.len() <= MAX_LEN {
        return stem;
    }
    // Mangled names outgrow what file systems allow, and differ only near their ends.
    format!("{}-{:.16x}", &stem[..MAX_LEN], Sha256::digest(name))
}
