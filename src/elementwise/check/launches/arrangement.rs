//! One launch to try, and what it can do wrong.

use crate::device::Misbehaviour;
use crate::format::Case;
use crate::judge::Kind;
use crate::judge::contract::LaunchFault;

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

/// One result, beside what its case usually gives.
pub struct Seen {
    pub index: usize,
    pub got: u64,
    pub usual: u64,
}

/// What an arrangement did wrong.
#[derive(Clone)]
pub struct Flaw {
    pub fault: LaunchFault,
    pub way: Way,
    pub case: Case,
    pub got: Option<u64>,
    pub message: String,
}

impl Way {
    /// Keeps a fault that is accepted in one way of launching from excusing it in another.
    fn fault(self, kind: Kind, len: usize, size: f64, access: Option<String>) -> LaunchFault {
        let own = match self {
            Way::Plain => None,
            Way::Again => Some("second launch"),
            Way::Shifted { .. } => Some("unaligned"),
            Way::Strided => Some("strided"),
            Way::FewBlocks(_) => Some("small grid"),
            Way::Sampled | Way::Long => Some("huge launch"),
        };
        let what =
            access.into_iter().chain(own.map(String::from)).reduce(|access, own| format!("{access}, {own}"));
        LaunchFault { kind, length: len as u64, size, what }
    }
}

impl Flaw {
    /// A flaw of the whole launch. `when` reads on from the message.
    pub fn of_launch(stop: Misbehaviour, way: Way, arrangement: &Arrangement, when: &str) -> Flaw {
        let fault = way.fault(stop.kind, arrangement.len, stop.size, stop.what);
        Flaw { fault, way, case: arrangement.cases[0], got: None, message: stop.message + when }
    }

    /// `count` elements, from `index` on, were not written.
    pub fn unwritten(way: Way, arrangement: &Arrangement, index: usize, count: usize, when: &str) -> Flaw {
        let message = format!("element {index} of {} was not written{when}", arrangement.len);
        let fault = way.fault(Kind::Unwritten, arrangement.len, count as f64, None);
        Flaw { fault, way, case: arrangement.case(index), got: None, message }
    }

    /// A result is not what its case usually gives. `excess` is its error, if the contract does not allow that.
    pub fn moved(
        way: Way,
        arrangement: &Arrangement,
        index: usize,
        got: u64,
        excess: f64,
        message: String,
    ) -> Flaw {
        let fault = way.fault(Kind::Position, arrangement.len, excess, None);
        Flaw { fault, way, case: arrangement.case(index), got: Some(got), message }
    }
}
