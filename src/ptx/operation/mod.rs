//! What an instruction does, as data.

mod arithmetic;

pub use arithmetic::*;

use super::matrix;
use crate::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Move(Type),
    /// Joins sources of this type into one result, the first in the lowest bits.
    Pack(Type),
    /// Splits the source into results of this type, the first from the lowest bits.
    Unpack(Type),
    Float(FloatOp),
    Integer(IntegerKind, Type),
    Convert(Conversion),
    Compare(Condition),
    /// `testp`
    Test(Class, Format),
    /// The first source if the third holds, else the second.
    Select(Type),
    /// Reads one element for each result, from the first source plus the offset.
    Load(Access),
    /// Writes the sources after the first, to the first plus the offset.
    Store(Access),
    Atomic(AtomicKind, Access),
    /// Goes to the instruction with this index.
    Branch(usize),
    Exit,
    /// Ends the launch with a fault, for this reason.
    Trap(&'static str),
    Collective(Collective),
    /// Done by a whole warp or warpgroup together.
    Matrix(matrix::Op),
}

impl Operation {
    /// Whether the results depend on the sources alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Operation::*;
        !matches!(
            self,
            Load(_) | Store(_) | Atomic(..) | Branch(_) | Exit | Trap(_) | Collective(_) | Matrix(_)
        )
    }
}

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
    pub(super) fn parse(name: &str) -> Option<Space> {
        Some(match name {
            "global" => Space::Global,
            "shared" | "shared::cta" => Space::Shared,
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

/// An instruction at which threads wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// `bar.sync`, or with a vote `bar.red`.
    BlockBarrier(Option<Vote>),
    WarpBarrier,
    Vote(Vote),
    Shuffle(Shuffle),
    /// `redux.sync`
    Reduce(AtomicKind, Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}
