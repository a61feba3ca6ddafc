//! The files that are built into the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};

pub static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");
static CORPUS: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus");
static SNAPSHOTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/snapshots");

/// The text of an embedded file, by its path in the repository.
pub fn file(path: &Path) -> Option<&'static str> {
    let folders = [("kernels", &KERNELS), ("corpus", &CORPUS), ("snapshots", &SNAPSHOTS)];
    folders.iter().find_map(|(name, folder)| folder.get_file(path.strip_prefix(name).ok()?)?.contents_utf8())
}
