//! Kernels: what claims to compute a function, what it promises, and where it came from.

pub mod bundled;
mod code;
pub mod compile;
mod cubin;
pub mod entry;
mod external;
pub mod guess;
mod image;
pub mod manifest;
mod origin;
pub mod preset;
mod signature;
mod spec;
mod template;

pub use code::{Code, Cuda};
pub use external::{ARRAY_LIBRARIES, External, Server};
pub use image::{Image, Images};
pub use origin::{Origin, StoredPath};
pub use signature::{Item, Role, Scalar, Signature};
pub use spec::{Declaration, Place, Spec};
pub use template::ctype;

use std::ops::Deref;

use anyhow::{Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::format::{Case, Format, MAX_ARITY, Value};
use crate::judge::contract::Contract;
use crate::judge::contract::terms::Key;
use crate::oracle::{Argument, Reference};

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
        match &self.code {
            Code::Cuda(cuda) => cuda.signature.by_value.get(index) == Some(&true),
            Code::External(external) => external.by_value.get(index) == Some(&true),
            Code::Host => false,
        }
    }

    /// The highest degree among a case's arguments, or zero. It is what a recurrence's cost grows with.
    pub fn degree(&self, case: &Case) -> u32 {
        let degrees =
            (0..self.reference.arity()).filter(|&index| self.reference.argument(index) == Argument::Degree);
        degrees.map(|index| self.inputs[index].to_f64(case[index]) as u32).max().unwrap_or(0)
    }

    /// The part of `case` that a whole launch shares.
    pub fn launch_key(&self, case: &Case) -> Case {
        std::array::from_fn(|index| if self.is_by_value(index) { case[index] } else { 0 })
    }

    /// The kernel accepts only lengths that are a multiple of this.
    pub fn multiple_of(&self) -> usize {
        match &self.code {
            Code::Cuda(cuda) => cuda.signature.multiple_of,
            Code::External(external) => external.multiple_of,
            Code::Host => 1,
        }
    }

    /// Lengths that are a multiple of this leave no block partly filled, which any kernel should handle.
    pub fn whole_blocks(&self) -> usize {
        let per_block = self.signature().map_or(HOST_BLOCK, |signature| signature.per_block);
        (1..).map(|blocks| blocks * per_block).find(|len| len % self.multiple_of() == 0).unwrap_or(per_block)
    }
}

/// Code on the host has no blocks, but its vector loops have tails too.
const HOST_BLOCK: usize = 64;

/// The most that `per_block`, `multiple_of` and their least common multiple may be.
const MAX_PER_BLOCK: usize = 1 << 20;

/// The value of the key `name`, which must be from 1 to `most`.
fn within(name: &'static str, value: usize, most: usize) -> Result<usize> {
    match (1..=most).contains(&value) {
        true => Ok(value),
        false => Err(anyhow!("must be from 1 to {most}, not {value}").context(Key::named(name))),
    }
}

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
