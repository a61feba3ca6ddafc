//! The bound where a contract states none.

use super::bounds::{Bounds, DEFAULT_MAX_ULP, Limit};
use crate::format::Format;
use crate::oracle::Reference;

/// Correct rounding, and a hundredth of a step for the wider arithmetic before it.
const COARSE_MAX_ULP: f64 = 0.51;

/// A few ULP would forgive nearly anything in a cast, in a format of a few bits, or in an integer.
pub fn default_bounds(reference: &Reference, output: Format) -> Bounds {
    if reference.only_selects_or_rounds() {
        // Half an ULP would let a tie go either way.
        Bounds { max_steps: Some(Limit::Constant(0.0)), ..Bounds::default() }
    } else if output.width() <= 8 || !output.is_float() {
        Bounds::ulp(COARSE_MAX_ULP)
    } else {
        Bounds::ulp(DEFAULT_MAX_ULP)
    }
}
