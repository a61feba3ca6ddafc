//! Kernels for unit tests, from `tests/fixtures`.

use std::path::{Path, PathBuf};

use crate::device::Backend;
use crate::elementwise::subject::Subject;
use crate::kernel::{StoredPath, manifest};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The one kernel of a manifest that lies among the fixtures, on the CPU.
pub fn subject(manifest_text: &str) -> Subject {
    let declarations = manifest::parse(manifest_text, &StoredPath::Disk(fixture("test.toml"))).unwrap();
    Subject::new(declarations[0].load().unwrap(), &Backend::Cpu).unwrap()
}
