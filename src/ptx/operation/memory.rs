//! Operations on memory, as data.

use super::arithmetic::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Const,
    /// A kernel's parameters. Those of a device function are in `Local`.
    Param,
}

impl Space {
    pub(in crate::ptx) fn parse(name: &str) -> Option<Space> {
        Some(match name {
            "global" => Space::Global,
            // A cluster is one block.
            "shared" | "shared::cta" | "shared::cluster" => Space::Shared,
            "local" => Space::Local,
            "const" => Space::Const,
            "param" | "param::entry" | "param::func" => Space::Param,
            _ => return None,
        })
    }

    /// What turns an address in this space into a generic one.
    pub const fn window(self) -> u64 {
        match self {
            Space::Generic | Space::Global => 0,
            Space::Shared => 1 << 40,
            Space::Local => 2 << 40,
            Space::Const => 3 << 40,
            Space::Param => 4 << 40,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The type of each element.
    pub ty: Type,
    pub offset: i64,
    /// Whether the base has 32 bits, so that it wraps with its offset.
    pub wraps: bool,
    pub order: MemoryOrder,
}

/// What an access promises to other threads. Every one that is not plain acquires what was released to its
/// place, as much sound code assumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Plain,
    Volatile,
    /// `.relaxed` or `.acquire`, and an atomic by default.
    Relaxed(Reach),
    /// `.release` or `.acq_rel`
    Release(Reach),
}

/// The threads to which a fence or an access makes a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Block,
    Device,
}

/// Work that goes on while its thread runs further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Background {
    /// `cp.async`. The sources are the two addresses, and how many of the bytes are read; the rest are zero.
    Copy { to: Access, from: Access, bytes: u8 },
    /// `cp.async.bulk`. The sources are the two addresses, the size, and for a copy into shared memory the
    /// address of the `mbarrier` that hears of it.
    BulkCopy { to: Access, from: Access },
    /// `cp.async.bulk.tensor`. The sources are the tile's address, the tensor map's, the tile's corner in the
    /// tensor, and for a copy into shared memory the address of the `mbarrier` that hears of it.
    TileCopy { tile: Access, rank: u8 },
    /// Makes a group of what the thread has started since its last group.
    Commit(Queue),
    /// Waits for all but this many of the thread's latest groups.
    Wait(Queue, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Copies,
    BulkCopies,
    Products,
}

/// An operation on an `mbarrier`. The first source is its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PhaseOp {
    /// The second source is how many arrivals end a phase.
    Initialize,
    Invalidate,
    /// The other sources are how many arrivals this makes, and how many more bytes to expect. It gives the phase.
    Arrive {
        leaves: bool,
    },
    /// The phase is not over until the thread's copies so far are done.
    AttachCopies,
    /// Whether the phase that has the second source's parity is over.
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicKind {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

pub(in crate::ptx) const MAP_BYTES: usize = 128;
pub(in crate::ptx) const MAX_RANK: usize = 5;

/// A field of a tensor map. A GPU's layout of them is not published, so the executor has its own.
#[derive(Clone, Copy)]
pub(in crate::ptx) enum MapField {
    Address,
    Stride,
    Size,
    TileSide,
    Step,
    /// One less than the number of dimensions.
    Rank,
    Element,
    Interleave,
    Swizzle,
    Fill,
}

impl MapField {
    /// How many values it has. The innermost dimension has no stride.
    pub fn dimensions(self) -> usize {
        match self {
            MapField::Stride => MAX_RANK - 1,
            MapField::Size | MapField::TileSide | MapField::Step => MAX_RANK,
            _ => 1,
        }
    }

    /// The offset and the size of one value.
    pub fn place(self, dimension: usize) -> (usize, usize) {
        const STARTS: [usize; 10] = [0, 8, 40, 60, 80, 100, 104, 108, 112, 116];
        let size = if matches!(self, MapField::Address | MapField::Stride) { 8 } else { 4 };
        (STARTS[self as usize] + dimension * size, size)
    }
}
