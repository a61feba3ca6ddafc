//! Looks through lenses on the CPU, for any device.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::Lens;
use crate::device::RunError;
use crate::elementwise::batch::Batch;
use crate::elementwise::subject::Subject;
use crate::format::Case;

/// The input with the worst result under each lens. A launch that fails gives all of its inputs, for the caller
/// to find the culprit among.
pub fn look(subject: &Subject, lenses: &[Lens]) -> Result<Vec<Case>> {
    // One failed launch is enough to show the fault, and each that hangs takes long.
    let has_failed = AtomicBool::new(false);
    let look = |lens| -> Result<Vec<Case>> {
        let cases = if has_failed.load(Ordering::Relaxed) { Vec::new() } else { look_once(subject, lens)? };
        has_failed.fetch_or(cases.len() > 1, Ordering::Relaxed);
        Ok(cases)
    };
    Ok(lenses.par_iter().map(look).collect::<Result<Vec<_>>>()?.concat())
}

fn look_once(subject: &Subject, lens: &Lens) -> Result<Vec<Case>> {
    let kernel = &subject.kernel;
    let len = (lens.count as usize).next_multiple_of(kernel.whole_blocks());
    let mut batch = Batch::new(kernel, len, &lens.first);
    for argument in 0..kernel.inputs.len() {
        let stride = if argument as u64 == lens.varying { lens.stride } else { 0 };
        batch.fill(argument, |place| lens.first[argument] + (place as u64 & (lens.count - 1)) * stride);
    }
    // The poison is NaN, so a result that is not written is the worst.
    match batch.launch.run_once(&*subject.device) {
        Ok(()) => Ok(vec![lens.case(lens.worst(kernel.output, batch.results()))]),
        Err(RunError::Failed(error)) => Err(error),
        Err(_) => Ok((0..lens.count).map(|place| lens.case(place)).collect()),
    }
}
