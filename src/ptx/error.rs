//! Why PTX cannot be compiled.

/// PTX that is malformed, or that the executor does not support.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: u32,
    pub message: String,
}

impl Error {
    pub(super) fn new(line: u32, message: impl Into<String>) -> Error {
        Error { line, message: message.into() }
    }
}
