//! Passes over the flat list of instructions.
//!
//! The assembler may change a kernel's bits: it folds constants with the host's arithmetic, and merges a
//! `mul` that names no rounding mode into the instruction that uses it. The passes here do the same. Their
//! rules were read from the disassembly of what ptxas 13.0 makes for sm_90.

mod allocate;
mod copies;
mod doubt;
mod edit;
mod flow;
mod fold;
mod fuse;
mod mask;
mod product;
mod prune;
mod region;
mod values;

pub use allocate::allocate;

use super::lower::Code;
use super::{Error, Fusing};
use values::Values;

/// Folding a branch can make more values constant, but seldom more than once or twice.
const FOLDING_ROUNDS: usize = 4;

/// Runs every pass. Returns the lines where it cannot be told what the assembler does.
pub fn optimize(code: &mut Code, fusing: Fusing, is_debug: bool) -> Result<Vec<u32>, Error> {
    prune::prune(code)?;
    let uncertain = if is_debug { Vec::new() } else { imitate_assembler(code, fusing)? };
    copies::forward(code, &Values::new(code)?);
    prune::prune(code)?;
    Ok(uncertain)
}

fn imitate_assembler(code: &mut Code, fusing: Fusing) -> Result<Vec<u32>, Error> {
    for _ in 0..FOLDING_ROUNDS {
        let changed = fold::fold(code, &Values::new(code)?);
        prune::prune(code)?;
        if !changed {
            break;
        }
    }
    fuse::fuse_sums(code, &Values::new(code)?);
    prune::prune(code)?;
    let uncertain = doubt::settle(code, &Values::new(code)?, fusing);
    fuse::fuse_scales(code, &Values::new(code)?);
    mask::select_by_mask(code, &Values::new(code)?);
    fold::fold_signs(code, &Values::new(code)?);
    Ok(uncertain)
}
