//! Matrix operations, as data. Their sources and results are 32-bit registers, or a predicate.

use crate::format::Format;
use crate::ptx::Rounding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `mma.sync` with 8 columns and `8 * halves` rows. Each row has `4 * depth` words along k.
    /// The sources are A, B and the accumulator.
    Multiply { product: Product, halves: u8, depth: u8 },
    /// The same in f64, with `4 * depth` elements along k. Each value comes as two words, the lower first.
    MultiplyDoubles { rounding: Rounding, halves: u8, depth: u8 },
    /// `wgmma`. The sources are whether to accumulate, B's descriptor as two words, A's descriptor or its
    /// four registers, and the accumulator.
    Warpgroup(Warpgroup),
    /// `movmatrix`
    Transpose,
    /// The end of `ldmatrix`: each thread has one row as four words, and gets its part of each matrix.
    Spread { matrices: u8, transposed: bool },
    /// The start of `stmatrix`, and the reverse of `Spread`. Threads past the last row repeat the rows.
    Collect { matrices: u8, transposed: bool },
}

/// The types of a matrix product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub a: Element,
    pub b: Element,
    /// `F16`, `F32`, `F64` or `I32`.
    pub accumulator: Format,
    /// `.satfinite`: an integer sum stops at the ends of its range.
    pub saturates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// `F32` stands for tf32.
    Float(Format),
    Integer {
        width: u8,
        signed: bool,
    },
    /// Single bits, whose `and` or `xor` is counted.
    Bit {
        xor: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Warpgroup {
    pub product: Product,
    /// The result's columns, in eights.
    pub tiles: u8,
    pub a_in_registers: bool,
    pub negated: bool,
    /// For A and B, whether neighbours in memory lie along m or n, not along k.
    pub transposed: [bool; 2],
}

impl Element {
    pub fn width(self) -> u32 {
        match self {
            Element::Float(format) => format.width(),
            Element::Integer { width, .. } => width.into(),
            Element::Bit { .. } => 1,
        }
    }
}

impl Product {
    /// How many of a thread's registers hold 8 rows and 8 columns of the accumulator.
    pub fn registers_per_half(self) -> usize {
        if self.accumulator == Format::F16 { 1 } else { 2 }
    }
}

impl Op {
    /// How many threads do it together.
    pub fn threads(self) -> usize {
        if let Op::Warpgroup(_) = self { 128 } else { 32 }
    }

    /// Roughly how many nanoseconds one run takes.
    pub fn work(self) -> u64 {
        const TILE: u64 = 200;
        match self {
            Op::Multiply { .. } => TILE,
            Op::MultiplyDoubles { halves, depth, .. } => 2 * TILE * u64::from(halves * depth),
            Op::Warpgroup(group) => 4 * TILE * u64::from(group.tiles),
            Op::Transpose | Op::Spread { .. } | Op::Collect { .. } => 50,
        }
    }
}
