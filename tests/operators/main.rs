//! Operators over tensors, through the command line and the Rust API.

mod bad_input;
mod commands;
mod contracts;
mod explain;
mod faults;
#[path = "../harness/support.rs"]
mod support;

use std::fs;

use tempfile::TempDir;

/// A folder that holds the fixtures' PTX.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in ["tensor.ptx", "layouts.ptx"] {
        fs::copy(support::fixture("operators").join(file), folder.path().join(file)).unwrap();
    }
    folder
}

/// The words for a softmax of the fixtures.
fn softmax(entry: &str) -> String {
    format!("tensor.ptx --entry {entry} --function softmax --dtype f32 --args x,out,i32:cols --grid rows")
}
