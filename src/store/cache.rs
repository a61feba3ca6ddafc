//! A folder of things that are slow to build: screens and compiled code, never results.
//!
//! An entry is named by a hash of everything it was built from, and starts with a checksum. The cache is
//! only a shortcut, so one that is damaged, missing or read-only costs time and nothing else.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use sha2::{Digest, Sha256};

/// The version of an entry's layout.
const LAYOUT: &str = "1";

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `$ULPSCOPE_CACHE`, or else `ulpscope` in the user's cache folder.
    pub fn standard() -> Self {
        let chosen = env::var_os("ULPSCOPE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Cache { folder: chosen.or_else(|| Some(dirs::cache_dir()?.join("ulpscope"))) }
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Cache { folder: Some(folder.into()) }
    }

    /// A cache that keeps nothing.
    pub fn none() -> Self {
        Cache { folder: None }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The entry of `kind` that `sources` determine, which `build` makes if it is missing or damaged.
    pub fn fetch(
        &self,
        kind: &str,
        sources: &[&[u8]],
        build: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(folder) = self.folder.as_ref().map(|folder| folder.join(kind)) else { return build() };
        let versions = [LAYOUT, env!("CARGO_PKG_VERSION")].map(str::as_bytes);
        let name = fingerprint(&[&versions, sources].concat());
        let checksum = |content: &[u8]| fingerprint(&[name.as_bytes(), content]);
        if let Ok(entry) = fs::read(folder.join(&name))
            && let Some((stored, content)) = entry.split_at_checked(name.len())
            && stored == checksum(content).as_bytes()
        {
            return Ok(content.to_vec());
        }
        let content = build()?;
        let store = || -> Result<()> {
            fs::create_dir_all(&folder)?;
            // Renaming a finished file into place keeps a concurrent run from reading half of it.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(checksum(&content).as_bytes())?;
            file.write_all(&content)?;
            file.persist(folder.join(&name))?;
            Ok(())
        };
        store().ok();
        Ok(content)
    }
}

/// A hash, in hex, that tells different lists of byte strings apart.
pub fn fingerprint(parts: &[&[u8]]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{:x}", hash.finalize())
}
