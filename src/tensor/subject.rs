//! A kernel on a device, which every strategy works through.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::array::Array;
use super::case::{Case, View};
use super::extreme::Extreme;
use super::kernel::Kernel;
use super::truth::{self, Assessment, Element, Oracle, Settings};
use crate::device::{Backend, Device, Launch, RunError, Unwritten};
use crate::judge::Kind;

/// Up to this cost, a launch for the GPU first runs on the executor, which sees races and stray reads.
pub const MAX_WATCHED_COST: u64 = 400_000_000;

/// A quantizer's codes are judged against both the true scale and the kernel's own, and often beside a tie.
const COST_OF_CODES: u64 = 8;

pub struct Subject {
    pub kernel: Kernel,
    pub device: Box<dyn Device>,
    /// One for each of the contract's regions, then one for the rest.
    oracles: Vec<Oracle>,
    /// The outputs that the kernel makes. The oracles know only these.
    pub made: Vec<usize>,
}

/// What came of one case.
pub struct Trial {
    /// A tensor for each of [`Subject::made`], or none if the launch gave no result.
    pub outputs: Vec<Array>,
    pub assessment: Option<Assessment>,
    pub flaws: Vec<Flaw>,
    pub values: Extreme,
    /// Why the code declined the case.
    pub refusal: Option<String>,
    /// An earlier launch left the device unusable.
    pub is_lost: bool,
}

/// One kind of fault in one case.
#[derive(Clone)]
pub struct Flaw {
    pub kind: Kind,
    /// The results that show it, or 1 for a launch that gave none.
    pub count: u64,
    /// The worst of those results.
    pub element: Option<Element>,
    pub message: Option<String>,
    /// The known deviation that covers it.
    pub known: Option<usize>,
}

impl Flaw {
    /// The size of its worst error, if it has one.
    pub fn ulp(&self) -> Option<f64> {
        self.element.as_ref().and_then(|element| element.measure.finite_ulp())
    }
}

impl Trial {
    pub fn broken(&self) -> impl Iterator<Item = &Flaw> {
        self.flaws.iter().filter(|flaw| flaw.known.is_none())
    }

    /// A hash of the results, NaN payloads aside.
    pub fn digest(&self) -> [u8; 32] {
        let mut hash = Sha256::new();
        for mut array in self.outputs.iter().cloned() {
            let format = array.format;
            for index in (0..array.len()).filter(|&index| format.is_nan(array.get(index))).collect_vec() {
                array.set(index, format.nan());
            }
            hash.update(&array.bytes);
        }
        hash.finalize().into()
    }
}

impl Subject {
    pub fn new(kernel: Kernel, backend: &Backend) -> Result<Self> {
        let harmless = || kernel.shapes.launch(&kernel.harmless()).expect("the least sizes were checked");
        let device = backend.load(&kernel.name, &kernel.code, harmless)?;
        Subject::on(kernel, device)
    }

    pub fn on(mut kernel: Kernel, device: Box<dyn Device>) -> Result<Self> {
        let made = kernel.arguments().outputs().sorted().collect_vec();
        let formula = Arc::new(kernel.formula.only(&made)?);
        let formats = made.iter().map(|&output| kernel.arguments().output_formats[output]).collect_vec();
        let all_bounds =
            kernel.contract.regions.iter().map(|(_, bounds)| bounds).chain([&kernel.contract.bounds]);
        let oracles = all_bounds.map(|bounds| {
            let settings = Settings { bounds: bounds.clone(), ..kernel.settings.clone() };
            let oracle = Oracle::new(formula.clone(), &kernel.arguments().input_formats, &formats, settings);
            oracle.map(|oracle| if device.name() == "gpu" { oracle.using_gpu() } else { oracle })
        });
        let oracles: Vec<Oracle> = oracles.try_collect()?;
        kernel.shapes.judging_cost =
            oracles[0].work(&kernel.least_sizes) / formula.work(&kernel.least_sizes).max(1);
        if formats.iter().any(|format| !format.is_float() || format.width() <= 8) {
            kernel.shapes.judging_cost += COST_OF_CODES;
        }
        Ok(Subject { kernel, device, oracles, made })
    }

    pub fn oracle(&self, sizes: &[usize], values: Extreme) -> &Oracle {
        let regions = &self.kernel.contract.regions;
        &self.oracles
            [regions.iter().position(|(cases, _)| cases.hold(sizes, values)).unwrap_or(regions.len())]
    }

    /// Runs a case and judges it.
    pub fn trial(&self, case: &Case) -> Result<Trial> {
        let values = Extreme::of(&case.inputs);
        let mut trial = Trial {
            outputs: Vec::new(),
            assessment: None,
            flaws: Vec::new(),
            values,
            refusal: None,
            is_lost: false,
        };
        let mut launch = self.kernel.shapes.launch(case)?;
        let of_the_launch =
            |kind, count, message| Flaw { kind, count, element: None, message: Some(message), known: None };
        let is_known = |kind| self.kernel.contract.covering(kind, None, &case.sizes, values).is_some();
        match self.run(&mut launch, case) {
            Ok(unwritten) => {
                trial.outputs = self.kernel.arguments().results(&self.kernel.formula, &case.sizes, &launch);
                if let Some(first) = unwritten.first() {
                    trial.flaws.push(of_the_launch(
                        Kind::Unwritten,
                        unwritten.len() as u64,
                        never_written(&launch, first),
                    ));
                }
                if unwritten.is_empty() {
                    self.assess(case, &mut trial);
                } else if is_known(Kind::Unwritten) {
                    self.assess_the_written(case, &unwritten, &mut trial);
                }
            }
            // An entry that faults on unaligned buffers has only shown that it needs aligned ones.
            Err(RunError::Misbehaved(fault)) if fault.kind == Kind::Fault && case.view == View::Offset => {
                trial.refusal = Some(fault.message)
            }
            Err(RunError::Misbehaved(fault)) => trial.flaws.push(of_the_launch(fault.kind, 1, fault.message)),
            Err(RunError::Refused(reason)) => trial.refusal = Some(reason),
            Err(RunError::DeviceLost) => trial.is_lost = true,
            Err(RunError::Failed(error)) => return Err(error),
        }
        for flaw in &mut trial.flaws {
            flaw.known = self.kernel.contract.covering(flaw.kind, flaw.ulp(), &case.sizes, values);
        }
        Ok(trial)
    }

    fn run(&self, launch: &mut Launch, case: &Case) -> Result<Vec<Unwritten>, RunError> {
        if let Some(gpu) = self.device.gpu() {
            match gpu.executor.as_ref().filter(|_| self.kernel.shapes.cost(&case.sizes) <= MAX_WATCHED_COST) {
                Some(executor) => drop(launch.clone().run(executor)?),
                // A misaligned access would cost the GPU's context.
                None if case.view == View::Offset => {
                    return Err(RunError::Refused("it could not be watched".into()));
                }
                None => {}
            }
        }
        launch.run(&*self.device)
    }

    fn assess(&self, case: &Case, trial: &mut Trial) {
        let assessment = self.oracle(&case.sizes, trial.values).assess(evidence(case), &trial.outputs);
        trial.flaws.extend(assessment.broken.iter().map(|(&kind, breach)| Flaw {
            kind,
            count: breach.count,
            element: Some(breach.worst),
            message: None,
            known: None,
        }));
        trial.assessment = Some(assessment);
    }

    /// Judges a case as if what it left unwritten were right, so that accepting that hides nothing else.
    fn assess_the_written(&self, case: &Case, unwritten: &[Unwritten], trial: &mut Trial) {
        let (as_they_are, wants) =
            (trial.outputs.clone(), self.oracle(&case.sizes, trial.values).want(evidence(case)));
        for &Unwritten { buffer, index } in unwritten {
            let output = self.kernel.arguments().output_in(buffer);
            if let Some(place) = self.made.iter().position(|&made| Some(made) == output) {
                trial.outputs[place].set(index, wants[place].array.get(index));
            }
        }
        self.assess(case, trial);
        trial.outputs = as_they_are;
    }

    /// The share of what the contract allows that a trial uses.
    pub fn strain(&self, trial: &Trial) -> f64 {
        let of_flaw = |flaw: &Flaw| match flaw.known {
            Some(known) => flaw
                .ulp()
                .zip(self.kernel.contract.known[known].max_ulp)
                .map_or(0.0, |(ulp, most)| ulp / most),
            None => flaw.element.as_ref().map_or(f64::MAX, |element| element.strain),
        };
        let of_flaws = trial.flaws.iter().map(of_flaw).reduce(f64::max);
        of_flaws.or(trial.assessment.as_ref().map(Assessment::strain)).unwrap_or(0.0)
    }

    /// Whether a GPU may give other bits, because the CPU cannot tell how the assembler fuses.
    pub fn is_inexact(&self) -> bool {
        let executor = self.device.executor().filter(|_| self.device.gpu().is_none());
        executor.is_some_and(|executor| !executor.program.uncertain_fusing().is_empty())
    }

    /// A result as `out[0,3]`.
    pub fn name_of(&self, element: &Element, sizes: &[usize]) -> String {
        let output = &self.kernel.formula.outputs[self.made[element.output]];
        element_name(&output.name, &output.shape(sizes), element.index)
    }
}

pub fn evidence(case: &Case) -> truth::Case<'_> {
    truth::Case { sizes: &case.sizes, inputs: &case.inputs }
}

fn element_name(tensor: &str, shape: &[usize], index: usize) -> String {
    let position =
        (1..=shape.len()).map(|inner| index / shape[inner..].iter().product::<usize>() % shape[inner - 1]);
    if shape.is_empty() { tensor.to_owned() } else { format!("{tensor}[{}]", { position }.join(",")) }
}

fn never_written(launch: &Launch, first: &Unwritten) -> String {
    let buffer = &launch.buffers[first.buffer];
    format!("{} was never written", element_name(&buffer.name, &buffer.shape, first.index))
}
