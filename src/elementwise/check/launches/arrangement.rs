//! One launch to try, and what it can do wrong.

use crate::device::Misbehaviour;
use crate::format::Case;
use crate::judge::Kind;

/// The longest launch that is made whole on the executor or the GPU.
pub const LONGEST_WHOLE: usize = 1 << 24;

/// `cases`, repeated until there are `len`.
#[derive(Clone)]
pub struct Arrangement {
    pub cases: Vec<Case>,
    pub len: usize,
}

impl Arrangement {
    pub fn case(&self, index: usize) -> Case {
        self.cases[index % self.cases.len()]
    }
}

/// How an arrangement is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Plain,
    /// On the executor, for the findings that a GPU does not give.
    Watched,
    /// Several times over, with the module's variables kept.
    Again,
    /// With a buffer, or all of them, starting this many elements past an aligned address.
    Shifted {
        buffer: Option<usize>,
        elements: usize,
    },
    /// With a gap after each element of the inputs.
    Strided,
    /// With this many blocks, which is too few unless threads go round a loop.
    FewBlocks(u32),
    /// Only some of the blocks, over memory that is never allocated.
    Sampled,
    /// Whole, for code that the executor does not see.
    Long,
}

/// What an arrangement did wrong.
#[derive(Clone)]
pub struct Flaw {
    pub kind: Kind,
    pub way: Way,
    pub case: Case,
    pub got: Option<u64>,
    pub message: String,
}

impl Flaw {
    /// A flaw of the whole launch. `when` reads on from the message.
    pub fn of_launch(stop: Misbehaviour, way: Way, arrangement: &Arrangement, when: &str) -> Flaw {
        Flaw { kind: stop.kind, way, case: arrangement.cases[0], got: None, message: stop.message + when }
    }
}
