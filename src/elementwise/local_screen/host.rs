//! Goes through the runs of local screens on the CPU, for any device.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::fit::{LocalScreen, variable_arguments};
use crate::device::RunError;
use crate::elementwise::batch::Batch;
use crate::elementwise::generate::Generator;
use crate::elementwise::subject::Subject;
use crate::format::Case;

/// The input with the worst result among up to `width` consecutive floats around each centre, along each
/// argument. It takes no clock and no randomness, and gives the same on every device.
pub fn worst_near(
    subject: &Subject,
    generator: &Generator,
    centres: &[Case],
    width: u64,
) -> Result<Vec<Case>> {
    let width = width.next_power_of_two();
    let places = centres.iter().cartesian_product(variable_arguments(&subject.kernel)).collect_vec();
    let screen = |&(centre, varying): &(&Case, usize)| {
        LocalScreen::around(subject, centre, varying, width, width.ilog2(), |case| generator.admits(case))
    };
    worst_inputs(subject, &places.par_iter().filter_map(screen).collect::<Vec<_>>())
}

/// The input with the worst result in each screen's run. A launch that fails gives all of its inputs, for the caller
/// to find the culprit among.
pub fn worst_inputs(subject: &Subject, screens: &[LocalScreen]) -> Result<Vec<Case>> {
    // One failed launch is enough to show the fault, and each that hangs takes long.
    let has_failed = AtomicBool::new(false);
    let worst = |screen| -> Result<Vec<Case>> {
        let cases =
            if has_failed.load(Ordering::Relaxed) { Vec::new() } else { worst_input(subject, screen)? };
        has_failed.fetch_or(cases.len() > 1, Ordering::Relaxed);
        Ok(cases)
    };
    Ok(screens.par_iter().map(worst).collect::<Result<Vec<_>>>()?.concat())
}

fn worst_input(subject: &Subject, screen: &LocalScreen) -> Result<Vec<Case>> {
    let kernel = &subject.kernel;
    let len = (screen.count as usize).next_multiple_of(kernel.whole_blocks());
    let mut batch = Batch::new(kernel, len, &screen.first);
    for argument in 0..kernel.inputs.len() {
        let stride = if argument as u64 == screen.varying { screen.stride } else { 0 };
        batch.fill(argument, |place| screen.first[argument] + (place as u64 & (screen.count - 1)) * stride);
    }
    // The poison is NaN, so a result that is not written is the worst.
    match batch.launch.run_once(&*subject.device) {
        Ok(()) => Ok(vec![screen.case(screen.worst(kernel.output, batch.results()))]),
        Err(RunError::Failed(error)) => Err(error),
        Err(_) => Ok((0..screen.count).map(|place| screen.case(place)).collect()),
    }
}
