//! Reading and writing users' files: bounded on the way in, all or nothing on the way out.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const MIB: u64 = 1 << 20;

/// The bytes of a file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let too_big = || format!("{} is over the limit of {} MiB", path.display(), limit / MIB);
    ensure!(!path.metadata().is_ok_and(|found| found.len() > limit), too_big());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    // A pipe has no length until it is read.
    ensure!(bytes.len() as u64 <= limit, too_big());
    Ok(bytes)
}

/// The text of a file in UTF-8, or in the encoding that its byte-order mark names.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path, limit)?).0.into_owned())
}

/// Replaces a file in one step, so that an interruption or a full disk leaves the old one whole.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let replace = || -> Result<()> {
        // A pipe or a device, such as /dev/stdout, must be written to and never replaced.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(fs::write(path, &contents)?);
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // A file made the usual way gets the usual permissions, unlike a temporary one.
        let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        draft.write_all(contents.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// The one of `endings` that a path has, in any case.
pub fn ending(path: &Path, endings: &[&'static str]) -> Option<&'static str> {
    endings
        .iter()
        .copied()
        .find(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
}
