//! `explain` for the worst result of an operator's case.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rug::Float;

use super::case::Case;
use super::example::brief;
use super::subject::{Subject, Trial, evidence};
use super::summary::Sourced;
use super::truth::{Element, Standing};
use crate::device::{CpuDevice, Launch};
use crate::judge::blame::{Claim, Explanation, Followed, Inquiry, Judged, Place, Recorder};
use crate::ptx::Step;
use crate::results::Example;

pub fn explain(subject: &Subject, case: Case) -> Result<Explanation<Example>> {
    let kernel = &subject.kernel;
    let executor =
        subject.device.executor().context("explain needs one entry of PTX that the CPU device can run")?;
    kernel.shapes.check(&case.sizes).context("the kernel cannot be launched with these sizes")?;
    let trial = subject.trial(&case)?;
    let Element { output, index, .. } = worst(&trial)?;
    let format = trial.outputs[output].format;
    let recorder = record(subject, executor, kernel.shapes.launch(&case)?, subject.made[output], index)?;

    let sourced = Sourced { case: Arc::new(case), source: "given" };
    let case = &*sourced.case;
    let is_promised = kernel.contract.outsider(&kernel.formula, case).is_none();
    let confirm = |bits| {
        let mut outputs = trial.outputs.clone();
        outputs[output].set(index, bits);
        subject.oracle(&case.sizes, trial.values).confirm(evidence(case), &outputs, output, index)
    };
    let judged = |element: &Element| {
        let kind = if let Standing::Broken(kind) = element.standing { Some(kind) } else { None };
        let is_new = |&kind: &_| {
            kernel.contract.covering(kind, element.measure.finite_ulp(), &case.sizes, trial.values).is_none()
        };
        Judged {
            example: brief(subject, &sourced, Some(element)),
            ulp: element.measure.finite_ulp(),
            kind: kind.filter(|kind| is_promised && is_new(kind)),
            is_wrong: kind.is_some(),
        }
    };
    let got = confirm(trial.outputs[output].get(index));
    let truth = Float::with_val(53, got.truth);
    let ulp = Float::with_val(53, 1)
        << format.ulp_exponent(truth.get_exp().map_or(i32::MIN, |exponent| exponent - 1));
    let inquiry = Inquiry {
        kernel: &kernel.name,
        instructions: executor.program.instructions(),
        claim: Claim::Operator,
        truth,
        unit: ulp + if got.slack.is_finite() { got.slack } else { 0.0 },
        got: judged(&got),
    };
    inquiry.answer(recorder, |bits| Ok(judged(&confirm(bits))))
}

/// A result that breaks the contract if there is one, else one that is a known deviation, else the least accurate.
fn worst(trial: &Trial) -> Result<Element> {
    let flawed = trial.broken().chain(&trial.flaws).find_map(|flaw| flaw.element);
    match flawed.or(trial.assessment.as_ref().and_then(|assessment| assessment.worst)) {
        Some(element) => Ok(element),
        None => {
            let reason =
                trial.flaws.iter().find_map(|flaw| flaw.message.as_deref()).or(trial.refusal.as_deref());
            bail!("there is no result to explain: {}", reason.unwrap_or("nothing is promised of any"))
        }
    }
}

/// Runs the launch twice: to see which blocks write the result, and to follow those.
fn record(
    subject: &Subject,
    executor: &CpuDevice,
    mut launch: Launch,
    output: usize,
    index: usize,
) -> Result<Recorder> {
    let holds_output = |&(place, _): &(usize, _)| subject.kernel.arguments().output_in(place) == Some(output);
    let (place, buffer) =
        launch.buffers.iter().enumerate().find(holds_output).context("no buffer holds the output")?;
    let address = CpuDevice::address(place) + buffer.misalignment as u64;
    let place = Place { buffer: address, index: buffer.place(index), format: buffer.format };
    let (size, mut writers) = (launch.block.iter().map(|&threads| u64::from(threads)).product(), Vec::new());
    executor.observe(&mut launch.clone(), &mut |step: &Step| writers.extend(place.writers(step)))?;
    let indices = writers.into_iter().map(|thread| thread / size).unique().collect();
    let mut recorder = Recorder::new(Followed::Blocks { size, indices }, place);
    executor.observe(&mut launch, &mut recorder)?;
    Ok(recorder)
}
