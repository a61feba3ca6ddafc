//! What `init` is told, and what it guesses.

use crate::format::Format;
use crate::kernel::compile::Options;

/// What the user says, and so need not be guessed.
#[derive(Default)]
pub struct Given {
    pub function: Option<String>,
    pub dtype: Option<Format>,
    pub args: Option<String>,
    pub build: Options,
}

pub struct Guess {
    /// `entry`, `launcher` or `python`.
    pub key: &'static str,
    pub template: String,
    pub op: String,
    pub function: String,
    /// The comment on the function: how it was found, and what is unsure.
    pub basis: String,
    /// Further lines of its table.
    pub more: Vec<String>,
    pub dtype: Format,
    pub output: Option<Format>,
    pub args: Option<String>,
}

impl Guess {
    /// What kernels must share to share a table.
    pub fn launch(&self) -> (&str, Option<Format>, Option<&str>, &[String]) {
        (&self.template, self.output, self.args.as_deref(), &self.more)
    }
}
