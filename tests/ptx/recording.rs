//! What a GPU once gave, kept so that tests need none. A recording has a row for each test kernel.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use ulpscope::internals::device::gpu::Gpu;

/// Names the file to which a GPU test writes a new recording.
const RECORD_VARIABLE: &str = "ULPSCOPE_RECORD";

pub fn digest(bytes: &[u8]) -> String {
    format!("{:.12x}", Sha256::digest(bytes))
}

/// A kernel is known by its text, so that one which has changed is never taken as recorded.
pub fn row(ptx: &str, outcome: &str) -> String {
    format!("{}\t{outcome}\n", digest(ptx.as_bytes()))
}

/// Writes the rows, if a new recording was asked for.
pub fn save(gpu: &Gpu, outcomes: &str, rows: &str) {
    if let Some(path) = std::env::var_os(RECORD_VARIABLE) {
        let header = format!("# Generated on an {}: digests of each test kernel and {outcomes}.", gpu.name);
        std::fs::write(path, format!("{header}\n{rows}")).unwrap();
    }
}

pub struct Recording(HashMap<&'static str, &'static str>);

impl Recording {
    pub fn new(text: &'static str) -> Recording {
        Recording(text.lines().filter_map(|row| row.split_once('\t')).collect())
    }

    pub fn outcome(&self, name: &str, ptx: &str) -> &'static str {
        self.0.get(&*digest(ptx.as_bytes())).unwrap_or_else(|| {
            panic!("`{name}` is not recorded; run these tests on a GPU with {RECORD_VARIABLE} set")
        })
    }
}
