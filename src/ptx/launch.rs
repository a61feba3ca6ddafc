//! What a caller gives to a launch.

use std::collections::HashMap;
use std::ops::Range;

use super::sparse::Sparse;

/// What one block can have on an H100.
pub(super) const MAX_SHARED_BYTES: u64 = 227 << 10;
pub(super) const MAX_BLOCK_THREADS: usize = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// A launch in one dimension, which is not searched for races or unwritten values.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub grid: u32,
    pub block: u32,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The little-endian bytes of each parameter.
    pub params: &'a [Vec<u8>],
    /// How many instructions one thread may run.
    pub fuel: u64,
}

/// A piece of global memory for a [`Launch`]. Addresses are multiples of 2^40, from 2^44 up.
#[derive(Debug)]
pub struct Buffer<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
}

/// A launch of any shape.
#[derive(Clone, Copy, Debug)]
pub struct GridLaunch<'a> {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The little-endian bytes of each parameter.
    pub params: &'a [Vec<u8>],
    /// How many instructions one thread may run.
    pub fuel: u64,
    /// Runs only these blocks, by their index in the grid, in which x counts fastest.
    pub only_blocks: Option<&'a [Range<u64>]>,
    /// Whether to look for races, unwritten values and changed inputs.
    pub is_tracked: bool,
}

impl<'a> From<&Launch<'a>> for GridLaunch<'a> {
    fn from(&Launch { grid, block, shared_bytes, params, fuel }: &Launch<'a>) -> Self {
        let (grid, block) = ([grid, 1, 1], [block, 1, 1]);
        GridLaunch { grid, block, shared_bytes, params, fuel, only_blocks: None, is_tracked: false }
    }
}

/// A piece of global memory for a [`GridLaunch`].
pub struct Region<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// A multiple of 2^40 of its own, from 2^44 up, plus any small offset by which it is not aligned.
    pub address: u64,
    pub usage: Usage,
    pub contents: Contents<'a>,
    /// For dense contents that several launches fill: a mask for each byte, of the bits that were never
    /// written. A tracked launch keeps it up to date. Without it, `usage` says how the region starts.
    pub unwritten: Option<&'a mut [u8]>,
}

impl<'a> From<&'a mut Buffer<'_>> for Region<'a> {
    fn from(buffer: &'a mut Buffer) -> Self {
        let contents = Contents::Dense(buffer.bytes);
        Region { name: "", address: buffer.address, usage: Usage::InOut, contents, unwritten: None }
    }
}

/// What a kernel may do with a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It must not change.
    Input,
    /// It starts unwritten, and holds results.
    Output,
    /// It starts with values, and holds results.
    InOut,
    /// It starts unwritten, and may be left in any state.
    Scratch,
}

pub enum Contents<'a> {
    /// Less than 4 GiB.
    Dense(&'a mut [u8]),
    Sparse(&'a mut Sparse),
}

/// A module's `.global` and `.const` variables, which last from one launch to the next. Those that are not
/// here have their initial values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(HashMap<String, Vec<u8>>);

impl Variables {
    /// The bytes of a variable that was set, or that a launch may have changed.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    /// Gives a variable its first bytes.
    pub fn set(&mut self, name: &str, bytes: &[u8]) {
        self.0.insert(name.to_owned(), bytes.to_vec());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Why an H100 would start no launch of this shape, whatever the kernel.
pub fn refusal(grid: [u32; 3], block: [u32; 3], shared_bytes: u32) -> Option<String> {
    let outside = |name: &str, sizes: [u32; 3], limits: [u32; 3]| {
        let axis = (0..3).find(|&axis| !(1..=limits[axis]).contains(&sizes[axis]))?;
        let letter = ["x", "y", "z"][axis];
        Some(format!("a {name}'s size in {letter} is 1 to {}, not {}", limits[axis], sizes[axis]))
    };
    outside("block", block, MAX_BLOCK).or_else(|| outside("grid", grid, MAX_GRID)).or_else(|| {
        let threads: u32 = block.iter().product();
        if threads as usize > MAX_BLOCK_THREADS {
            return Some(format!("a block has at most {MAX_BLOCK_THREADS} threads, not {threads}"));
        }
        (u64::from(shared_bytes) > MAX_SHARED_BYTES).then(|| {
            format!("a block has at most {MAX_SHARED_BYTES} bytes of shared memory, not {shared_bytes}")
        })
    })
}
