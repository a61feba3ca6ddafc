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

/// Whether a path names a pipe, a device or an open descriptor, which must be added to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    let names_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|own| path.starts_with(own));
    names_descriptor || path.metadata().is_ok_and(|found| !found.is_file())
}

/// Replaces a file in one step, so that an interruption or a full disk leaves the old one whole.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if is_stream(path) {
        return append(path, contents.as_ref());
    }
    let replace = || -> Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // A file made the usual way gets the usual permissions, unlike a temporary one.
        let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        if let Ok(old) = target.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(contents.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Adds to a stream or a log that others write to as well.
pub fn append(path: &Path, contents: &[u8]) -> Result<()> {
    // Opened afresh, standard output would have a position of its own in the file that it goes to.
    let written = match path.to_str() {
        Some("/dev/stdout" | "/dev/fd/1") => std::io::stdout().write_all(contents),
        _ => {
            File::options().append(true).create(true).open(path).and_then(|mut file| file.write_all(contents))
        }
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Adds lines to a user's text file, in its own encoding and line ends. The bytes that it has stay as they are.
pub fn append_lines(path: &Path, lines: &str, limit: u64) -> Result<()> {
    let mut bytes = read(path, limit)?;
    let (text, encoding, _) = encoding_rs::UTF_8.decode(&bytes);
    let lines = if text.is_empty() || text.ends_with('\n') { lines.to_owned() } else { format!("\n{lines}") };
    let lines = if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines };
    match encoding.name() {
        "UTF-16LE" => bytes.extend(lines.encode_utf16().flat_map(u16::to_le_bytes)),
        "UTF-16BE" => bytes.extend(lines.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(lines.bytes()),
    }
    write(path, bytes)
}

/// Refuses to replace a file whose first bytes `is_same_kind` does not recognise. `kind` names it for the user.
pub fn ensure_replaceable(path: &Path, kind: &str, is_same_kind: impl Fn(&[u8]) -> bool) -> Result<()> {
    /// Every kind of output shows what it is within this.
    const HEAD_BYTES: u64 = 1024;
    ensure!(!path.is_dir(), "{} is a folder", path.display());
    if is_stream(path) || !path.exists() {
        return Ok(());
    }
    let mut head = Vec::new();
    File::open(path)
        .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        head.is_empty() || is_same_kind(&head),
        "{} exists and is not {kind}, so it is left as it is",
        path.display()
    );
    Ok(())
}

/// The one of `endings` that a path has, in any case.
pub fn ending(path: &Path, endings: &[&'static str]) -> Option<&'static str> {
    endings
        .iter()
        .copied()
        .find(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
}
