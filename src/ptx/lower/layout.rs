//! The memory that a program declares.

use std::ops::Range;

use crate::ptx::Space;

/// Where a module's own `.global` variables start: below every buffer of a launch.
pub const GLOBALS_ADDRESS: u64 = 5 << 40;

#[derive(Default)]
pub struct Layout {
    pub params: Vec<Range<usize>>,
    pub constants: Vec<u8>,
    pub globals: Vec<u8>,
    /// Bytes for each thread.
    pub local_bytes: u64,
    /// Bytes for each block, not counting those that the launch adds.
    pub shared_bytes: u64,
    /// Where the shared memory that a launch adds begins.
    pub dynamic_start: u64,
    /// The alignment of that memory, if the program names it.
    pub dynamic_align: Option<u64>,
    /// The name and the bytes of each variable in `constants` and `globals`.
    pub variables: Vec<(String, Space, Range<usize>)>,
}

impl Layout {
    pub fn param_bytes(&self) -> usize {
        self.params.last().map_or(0, |last| last.end)
    }
}
