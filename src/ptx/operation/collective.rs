//! Operations of several threads together, as data.

use super::arithmetic::{FloatOp, Type};
use super::memory::AtomicKind;

/// An instruction at which threads wait for each other. In those of a warp, the last source is the mask of the
/// threads that take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// `bar.sync`, or with a vote `bar.red`. The sources are the barrier's number, how many threads it waits
    /// for or 0 for all, and the vote's predicate.
    BlockBarrier(Option<Vote>),
    /// `bar.arrive`, which has the same sources and does not wait.
    Arrival,
    /// Without a source, for the whole warp.
    WarpBarrier,
    /// `activemask`, which waits for nobody.
    Present,
    /// `match.any`, or `match.all`.
    Match {
        all: bool,
    },
    /// `elect`: the first member's lane, and whether that is this thread.
    Elect,
    Vote(Vote),
    Shuffle(Shuffle),
    /// `redux.sync`
    Reduce(AtomicKind, Type),
    /// `redux.sync` of f32, by `min` or `max`.
    ReduceFloats(FloatOp),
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

impl Shuffle {
    /// The lane of the warp that `lane` reads from. If that lies outside its segment, its own number plus 32.
    #[inline(always)]
    pub fn partner(self, lane: u32, operand: u32, control: u32) -> u32 {
        let (lane, operand) = (lane as i32, operand as i32 & 31);
        let (segment, clamp) = (control as i32 >> 8 & 31, control as i32 & 31);
        let bound = lane & segment | clamp & !segment;
        let source = match self {
            Shuffle::Up => lane - operand,
            Shuffle::Down => lane + operand,
            Shuffle::Butterfly => lane ^ operand,
            Shuffle::Index => lane & segment | operand & !segment,
        };
        let is_inside = if self == Shuffle::Up { source >= bound } else { source <= bound };
        (if is_inside { source } else { lane + 32 }) as u32
    }
}
