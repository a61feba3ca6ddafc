//! What an instruction does, as data.

mod arithmetic;
mod collective;
mod memory;

pub use arithmetic::*;
pub use collective::*;
pub use memory::*;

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
    Fence(Reach),
    Background(Background),
    Phase(PhaseOp, Access),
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
        matches!(
            self,
            Move(_)
                | Pack(_)
                | Unpack(_)
                | Float(_)
                | Integer(..)
                | Convert(_)
                | Compare(_)
                | Test(..)
                | Select(_)
        )
    }
}
