//! The committed PTX is what the pinned compiler makes of the committed sources.

use std::fs;
use std::path::PathBuf;

use crate::generated::{self, Source, State, files_under};
use crate::{fuzz_targets, root};

fn kernels() -> PathBuf {
    root().join("kernels")
}

#[test]
fn every_source_has_fresh_ptx() {
    let paths = files_under(&kernels(), "cu").unwrap();
    assert!(!paths.is_empty());
    let sources = paths.iter().map(|path| Source::read(path, &kernels()).unwrap());
    let outdated: Vec<_> = sources
        .filter(|source| source.state() != State::Fresh)
        .map(|source| format!("{:?}: the output of {}", source.state(), source.path.display()))
        .collect();
    assert!(outdated.is_empty(), "{}\nRun scripts/build-kernels", outdated.join("\n"));
}

#[test]
fn every_function_has_a_fuzz_target() {
    let outdated = fuzz_targets::outdated(root()).unwrap();
    let paths: Vec<_> = outdated.iter().map(|(path, _)| path).collect();
    assert!(paths.is_empty(), "{paths:?}\nRun scripts/build-kernels");
}

#[test]
fn every_ptx_has_a_source() {
    let mut orphans = files_under(&kernels(), "ptx").unwrap();
    orphans.retain(|ptx| !ptx.with_extension("cu").exists());
    assert!(orphans.is_empty(), "no source for {orphans:?}");
}

/// The state of a freshly stamped kernel after `old` becomes `new` in one of its files.
fn state_after_edit(file: &str, old: &str, new: &str) -> State {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::create_dir(root.join("include")).unwrap();
    fs::write(root.join("k.cu"), "// nvcc-flags: -O2\n#include \"near.cuh\"\nsource").unwrap();
    fs::write(root.join("near.cuh"), "  #  include \"far.cuh\"").unwrap();
    fs::write(root.join("include/far.cuh"), "#include \"far.cuh\"\nheader").unwrap();
    fs::write(root.join("include/unused.cuh"), "header").unwrap();
    let read = || Source::read(&root.join("k.cu"), root).unwrap();
    assert_eq!(read().state(), State::Missing);
    fs::write(read().output_path(), read().stamp(b"add.f32")).unwrap();

    let text = fs::read_to_string(root.join(file)).unwrap();
    assert!(text.contains(old));
    fs::write(root.join(file), text.replace(old, new)).unwrap();
    read().state()
}

#[test]
fn a_change_to_any_input_or_to_the_output_is_noticed() {
    assert_eq!(state_after_edit("k.cu", "source", "other"), State::Stale);
    assert_eq!(state_after_edit("k.cu", "-O2", "--use_fast_math"), State::Stale);
    assert_eq!(state_after_edit("include/far.cuh", "header", "other"), State::Stale);
    assert_eq!(state_after_edit("k.ptx", generated::NVCC_VERSION, "12.0.0"), State::Stale);
    assert_eq!(state_after_edit("k.ptx", "add.f32", "sub.f32"), State::Edited);
    assert_eq!(state_after_edit("include/unused.cuh", "header", "other"), State::Fresh);
}
