//! Exit statuses.

/// How a command ended. The worst of several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Well = 0,
    Broken = 1,
    CouldNotRun = 2,
}
