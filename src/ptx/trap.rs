//! Why a launch ended early.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, thread {thread}: {message}")]
pub struct Trap {
    pub kind: TrapKind,
    pub line: u32,
    /// The thread's index in the whole grid.
    pub thread: u64,
    pub message: String,
    /// The sort of access and its buffer, such as "store to out", which other launches of the kernel may share.
    pub access: Option<String>,
    /// The most bytes by which a thread of the instruction missed its buffer.
    pub overrun: u64,
}

impl Trap {
    pub(super) fn new(kind: TrapKind, line: u32, thread: u64, message: String) -> Trap {
        Trap { kind, line, thread, message, access: None, overrun: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrapKind {
    OutOfBounds,
    Misaligned,
    /// A write to read-only memory, a `trap` or a failed assertion.
    Fault,
    /// A launch that a GPU would not start.
    Refused,
    /// The threads used up their fuel, or wait for what can never come.
    Timeout,
    /// Two threads accessed the same memory, one of them wrote, and nothing orders them.
    Race,
    /// A value that was never written reached a result, an address or a branch.
    Uninitialized,
    /// An input was changed.
    Clobber,
}
