//! Passes over the flat list of instructions.

mod allocate;
mod flow;

pub use allocate::allocate;

use super::lower::Code;
use super::{Error, Fusing};

pub fn imitate_assembler(_code: &mut Code, _fusing: Fusing, _is_debug: bool) -> Result<Vec<u32>, Error> {
    Ok(Vec::new())
}
