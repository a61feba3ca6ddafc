//! Looks through lenses on the CPU, for any device.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::Lens;
use crate::device::{Batch, RunError};
use crate::elementwise::subject::Subject;
use crate::format::{Case, Format};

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
    let column = |(argument, &format): (usize, &Format)| {
        let mut bytes = vec![0; if kernel.is_by_value(argument) { 0 } else { len * format.bytes() }];
        let stride = if argument as u64 == lens.varying { lens.stride } else { 0 };
        let bits =
            |place: usize| (lens.first[argument] + (place as u64 & (lens.count - 1)) * stride).to_le_bytes();
        match format.bytes() {
            8 => fill::<8>(&mut bytes, bits),
            4 => fill::<4>(&mut bytes, bits),
            2 => fill::<2>(&mut bytes, bits),
            _ => fill::<1>(&mut bytes, bits),
        }
        bytes
    };
    let columns: Vec<Vec<u8>> = kernel.inputs.iter().enumerate().map(column).collect();
    let columns: Vec<&[u8]> = columns.iter().map(Vec::as_slice).collect();
    // All ones is NaN, so a result that is not written is the worst.
    let mut results = vec![u8::MAX; len * kernel.output.bytes()];
    match subject
        .device
        .run(&Batch { len, columns: &columns, scalars: kernel.launch_key(&lens.first) }, &mut results)
    {
        Ok(()) => Ok(vec![lens.case(lens.worst(kernel.output, &results))]),
        Err(RunError::Failed(error)) => Err(error),
        Err(_) => Ok((0..lens.count).map(|place| lens.case(place)).collect()),
    }
}

fn fill<const WIDTH: usize>(column: &mut [u8], bits: impl Fn(usize) -> [u8; 8]) {
    for (place, element) in column.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
        element.copy_from_slice(&bits(place)[..WIDTH]);
    }
}
