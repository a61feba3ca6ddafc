//! How a launch can go wrong.

use crate::judge::Kind;

/// A launch that went wrong through the kernel's own fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Misbehaviour {
    pub kind: Kind,
    pub message: String,
    /// What sort of access it was, such as a store to `out`, where the device can tell.
    pub what: Option<String>,
    /// How many bytes past its buffer an access went, where the device can tell.
    pub size: f64,
}

impl Misbehaviour {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Misbehaviour { kind, message: message.into(), what: None, size: 0.0 }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{}: {}", .0.kind, .0.message)]
    Misbehaved(Misbehaviour),
    /// An earlier launch left the device unusable, so this one says nothing about the kernel.
    #[error("an earlier fault or timeout left the device unusable")]
    DeviceLost,
    /// The code declined the launch with an error of its own, as it may for a view or a size that it does not take.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

impl RunError {
    pub fn misbehaved(kind: Kind, message: impl Into<String>) -> Self {
        RunError::Misbehaved(Misbehaviour::new(kind, message))
    }
}
