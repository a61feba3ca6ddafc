//! Kernels: what claims to compute a function, what it promises, and where it came from.

pub mod bundled;
mod code;
pub mod compile;
pub mod manifest;
mod origin;
mod signature;
mod spec;

pub use code::{Code, Cuda, Image};
pub use origin::{Origin, Store};
pub use signature::{Item, Role, Scalar, Signature};
pub use spec::{Declaration, Place, Spec};

use std::ops::Deref;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::contract::Contract;
use crate::format::{Case, Format, MAX_ARITY, Value};
use crate::function::Reference;

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub reference: Reference,
    /// The format of each of the function's arguments.
    pub inputs: Vec<Format>,
    /// The format that `--dtype` names.
    pub dtype: Format,
    pub output: Format,
    pub contract: Contract,
    pub code: Code,
    pub origin: Origin,
}

/// A case's arguments, each with its format.
pub struct Args {
    values: [Value; MAX_ARITY],
    arity: usize,
}

impl Args {
    pub fn new(formats: &[Format], case: &Case) -> Self {
        let value =
            |index: usize| Value { format: *formats.get(index).unwrap_or(&Format::F64), bits: case[index] };
        Args { values: std::array::from_fn(value), arity: formats.len() }
    }
}

impl Deref for Args {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values[..self.arity]
    }
}

impl Kernel {
    pub fn args(&self, case: &Case) -> Args {
        Args::new(&self.inputs, case)
    }

    /// A case as a command line or a corpus writes it.
    pub fn words_of(&self, case: &Case) -> Vec<String> {
        self.args(case).iter().map(|arg| arg.format.replay(arg.bits)).collect()
    }

    pub fn signature(&self) -> Option<&Signature> {
        self.code.cuda().map(|cuda| &cuda.signature)
    }

    /// Whether argument `index` has one value for a whole launch.
    pub fn is_by_value(&self, index: usize) -> bool {
        self.signature().is_some_and(|signature| signature.by_value.get(index) == Some(&true))
    }

    /// The part of `case` that a whole launch shares.
    pub fn launch_key(&self, case: &Case) -> Case {
        std::array::from_fn(|index| if self.is_by_value(index) { case[index] } else { 0 })
    }

    /// The kernel accepts only lengths that are a multiple of this.
    pub fn multiple_of(&self) -> usize {
        self.signature().map_or(1, |signature| signature.multiple_of)
    }

    /// Lengths that are a multiple of this leave no block partly filled, which any kernel should handle.
    pub fn whole_blocks(&self) -> usize {
        let per_block = self.signature().map_or(HOST_BLOCK, |signature| signature.per_block);
        (1..).map(|blocks| blocks * per_block).find(|len| len % self.multiple_of() == 0).unwrap_or(per_block)
    }
}

/// Code on the host has no blocks, but its vector loops have tails too.
const HOST_BLOCK: usize = 64;

/// `name` as part of a file's name, with `%XX` for each byte that is unsafe in one.
pub fn file_stem(name: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    const MAX_LEN: usize = 160;
    let stem = utf8_percent_encode(name, UNSAFE).to_string();
    if stem.len() <= MAX_LEN {
        return stem;
    }
    // Mangled names outgrow what file systems allow, and differ only near their ends.
    format!("{}-{:.16x}", &stem[..MAX_LEN], Sha256::digest(name))
}
