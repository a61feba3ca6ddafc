//! A kernel on a device: cases go in, judged samples come out. Every strategy works through this.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::limits;
use super::twin;
use crate::device::{Backend, CpuDevice, Device, Misbehaviour, RunError, Unwritten};
use crate::format::{Case, Value};
use crate::judge::contract::{Evidence, Known, Verdict};
use crate::judge::{Kind, Measure};
use crate::kernel::Kernel;
use crate::oracle::{Truth, Undecided};
use crate::ptx::Fusing;
use crate::results::{Example, Peak};

/// Few enough that the launches of a check spread over the cores, many enough that each is worth its cost.
const LAUNCH_LEN: usize = 4096;

/// The launches that may misbehave in one call before the rest is left unjudged: enough to isolate a few
/// culprits, when each timeout burns a whole tank of fuel.
const MISBEHAVIOUR_BUDGET: i32 = 32;

/// Enough for an operator to take its usual path, and little enough to cost nothing.
const HARMLESS_LEN: usize = 1024;

/// One judged result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub case: Case,
    pub got: u64,
    pub want: u64,
    pub measure: Measure,
    pub verdict: Verdict,
    /// The share of the contract's bounds that the result uses.
    pub strain: f64,
}

impl Sample {
    pub fn example(&self, kernel: &Kernel) -> Example {
        let example =
            Example::new(&kernel.inputs, kernel.output, &self.case, Some(self.got), Some(self.want));
        example.measured(&self.measure)
    }

    pub fn peak(&self, kernel: &Kernel) -> Peak {
        let input = kernel.args(&self.case).iter().map(|arg| arg.format.hex(arg.bits)).collect();
        Peak { input, ulp: self.measure.ulp }
    }
}

/// Why a case has no sample.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    Misbehaved(Arc<Misbehaviour>),
    Undecided {
        got: u64,
    },
    /// So many launches misbehaved that this one was not made.
    NotRun,
}

/// What became of a case.
pub type Trial = Result<Sample, Gap>;

/// The bits that a kernel gave for a case.
pub type Output = Result<u64, Gap>;

/// A case's part in a launch.
#[derive(Clone)]
enum Attempt {
    Own(Output),
    /// It stands for a launch of which no part misbehaves alone, or after which the device was lost.
    StandIn(Arc<Misbehaviour>),
}

const NOT_RUN: Attempt = Attempt::Own(Err(Gap::NotRun));

impl Attempt {
    fn misbehaved(&self) -> bool {
        matches!(self, Attempt::StandIn(_) | Attempt::Own(Err(Gap::Misbehaved(_))))
    }
}

pub struct Subject {
    pub kernel: Kernel,
    pub device: Box<dyn Device>,
}

impl Subject {
    pub fn new(mut kernel: Kernel, backend: &Backend) -> Result<Self> {
        limits::apply_stored(&mut kernel)?;
        let harmless = || {
            let ones =
                std::array::from_fn(|index| kernel.inputs.get(index).map_or(0, |format| format.nearest(1.0)));
            let case = kernel.contract.domain.pull_in(&kernel.inputs, ones, 1);
            Batch::of(&kernel, &[case], HARMLESS_LEN.next_multiple_of(kernel.multiple_of())).launch
        };
        let device = backend.load(&kernel.name, &kernel.code, harmless)?;
        let len = HARMLESS_LEN.next_multiple_of(kernel.multiple_of());
        kernel.signature.takes_few_values = twin::compiles_for_each_value(&kernel, &*device, len);
        Ok(Subject { device, kernel })
    }

    /// The one kernel that code in another process launches, where the executor can watch it.
    pub fn twin(&self) -> Option<Subject> {
        twin::twin(&self.kernel, &*self.device).map(|(kernel, device)| Subject { kernel, device })
    }

    /// The PTX lines where the CPU device cannot tell whether the assembler fuses. A GPU has none.
    pub fn uncertain_lines(&self) -> &[u32] {
        let executor = self.device.executor().filter(|_| self.device.gpu().is_none());
        executor.map_or(&[], |executor| executor.program.uncertain_fusing())
    }

    /// The kernel with its [uncertain](Self::uncertain_lines) pairs fused, if it has any.
    pub fn fused(&self) -> Result<Option<Subject>> {
        let Some(cuda) = self.kernel.code.cuda().filter(|_| !self.uncertain_lines().is_empty()) else {
            return Ok(None);
        };
        let device = Box::new(CpuDevice::new(cuda, Fusing::Always)?);
        Ok(Some(Subject { kernel: self.kernel.clone(), device }))
    }

    /// Runs and judges each case.
    pub fn trials(&self, cases: &[Case]) -> Result<Vec<Trial>> {
        let outputs = self.outputs(cases)?;
        Ok(outputs
            .into_par_iter()
            .zip(cases)
            .with_min_len(16)
            .map(|(got, case)| self.judge(case, got?))
            .collect())
    }

    /// Judges the bits that the kernel gave for a case.
    pub fn judge(&self, case: &Case, got: u64) -> Trial {
        let truth = self
            .kernel
            .reference
            .truth_for(&self.kernel.args(case), Value { format: self.kernel.output, bits: got });
        let truth = truth.map_err(|Undecided| Gap::Undecided { got })?;
        Ok(self.judge_against(case, got, &truth))
    }

    pub fn truth(&self, case: &Case) -> Result<Truth, Undecided> {
        let Kernel { reference, output, .. } = &self.kernel;
        reference.truth(&self.kernel.args(case)[..reference.arity()], *output)
    }

    pub fn judge_against(&self, case: &Case, got: u64, truth: &Truth) -> Sample {
        let Kernel { reference, output, contract, .. } = &self.kernel;
        let measure = Measure::of(*output, got, truth);
        let result = Value { format: *output, bits: got };
        let evidence =
            Evidence { reference, args: &self.kernel.args(case), got: result, truth, measure: &measure };
        let judgement = contract.judge(&evidence);
        Sample {
            case: *case,
            got,
            want: truth.want,
            measure,
            verdict: judgement.verdict,
            strain: judgement.strain,
        }
    }

    /// The kernel's result for each case, from launches of whole blocks. A launch that misbehaves is split
    /// until the cases that cause it stand alone.
    pub fn outputs(&self, cases: &[Case]) -> Result<Vec<Output>> {
        // Cases that are allowed to misbehave get launches and a budget of their own, so they hide no others.
        let group_of = |case| {
            (self.kernel.contract.excuses_launch(&self.kernel.args(case)), self.kernel.launch_key(case))
        };
        let groups: Vec<(bool, Case)> = cases.iter().map(group_of).collect();
        let mut order: Vec<usize> = (0..cases.len()).collect();
        // Threads run together until the last of them is done, so like degrees go side by side.
        order.sort_by_cached_key(|&index| (groups[index], self.kernel.degree(&cases[index])));
        let launch_len = LAUNCH_LEN.next_multiple_of(self.kernel.whole_blocks());
        let launches: Vec<&[usize]> = order
            .chunk_by(|&a, &b| groups[a] == groups[b])
            .flat_map(|group| group.chunks(launch_len))
            .collect();
        let budgets = [MISBEHAVIOUR_BUDGET; 2].map(AtomicI32::new);
        let run = |indices: &&[usize]| {
            let launch: Vec<Case> = indices.iter().map(|&index| cases[index]).collect();
            self.isolate(&launch, &budgets[usize::from(groups[indices[0]].0)])
        };
        let results: Vec<Vec<Attempt>> = launches.par_iter().map(run).collect::<Result<_>>()?;
        let culprit_kind = |attempt: &Attempt| match attempt {
            Attempt::Own(Err(Gap::Misbehaved(misbehaviour))) => Some(misbehaviour.kind),
            _ => None,
        };
        let explained: HashSet<Kind> = results.iter().flatten().filter_map(culprit_kind).collect();
        let mut outputs = vec![Err(Gap::NotRun); cases.len()];
        for (&index, attempt) in order.iter().zip(results.into_iter().flatten()) {
            outputs[index] = match attempt {
                Attempt::Own(output) => output,
                Attempt::StandIn(misbehaviour) if explained.contains(&misbehaviour.kind) => Err(Gap::NotRun),
                Attempt::StandIn(misbehaviour) => Err(Gap::Misbehaved(misbehaviour)),
            };
        }
        Ok(outputs)
    }

    fn isolate(&self, cases: &[Case], budget: &AtomicI32) -> Result<Vec<Attempt>> {
        if budget.load(Ordering::Relaxed) <= 0 {
            return Ok(vec![NOT_RUN; cases.len()]);
        }
        match self.launch(cases, cases.len().next_multiple_of(self.kernel.whole_blocks())) {
            Ok(outputs) => self.fill_in(cases, outputs, budget),
            Err(error) => self.blame(cases, error, budget),
        }
    }

    /// Where it is accepted that some places of a launch are not written, the cases that stood there run again.
    fn fill_in(&self, cases: &[Case], outputs: Vec<Output>, budget: &AtomicI32) -> Result<Vec<Attempt>> {
        let mut attempts: Vec<Attempt> =
            outputs.iter().take(cases.len()).cloned().map(Attempt::Own).collect();
        let skips_places = |known: &Known| known.kind == Kind::Unwritten && known.launches.is_some();
        if !self.kernel.contract.known.iter().any(skips_places) {
            return Ok(attempts);
        }
        // The padding repeats the cases.
        for (index, output) in
            outputs.into_iter().enumerate().skip(cases.len()).filter(|(_, output)| output.is_ok())
        {
            if attempts[index % cases.len()].misbehaved() {
                attempts[index % cases.len()] = Attempt::Own(output);
            }
        }
        let left: Vec<usize> = (0..cases.len()).filter(|&index| attempts[index].misbehaved()).collect();
        if (1..cases.len()).contains(&left.len()) {
            let again = self.isolate(&left.iter().map(|&index| cases[index]).collect::<Vec<_>>(), budget)?;
            left.into_iter().zip(again).for_each(|(index, attempt)| attempts[index] = attempt);
        }
        Ok(attempts)
    }

    /// Finds which of the cases of a failed launch made it fail. The first culprit is always found.
    fn blame(&self, cases: &[Case], error: RunError, budget: &AtomicI32) -> Result<Vec<Attempt>> {
        let mut misbehaviour = match error {
            RunError::Misbehaved(misbehaviour) => misbehaviour,
            RunError::DeviceLost | RunError::Refused(_) => return Ok(vec![NOT_RUN; cases.len()]),
            RunError::Failed(error) => return Err(error),
        };
        budget.fetch_sub(1, Ordering::Relaxed);
        if cases.len() == 1 {
            return Ok(vec![Attempt::Own(Err(Gap::Misbehaved(Arc::new(misbehaviour))))]);
        }
        let mut attempts: Vec<Attempt> = Vec::new();
        for half in cases.chunks(cases.len().div_ceil(2)) {
            let one_more = AtomicI32::new(1);
            let needs_more = budget.load(Ordering::Relaxed) <= 0 && !attempts.iter().any(Attempt::misbehaved);
            attempts.extend(self.isolate(half, if needs_more { &one_more } else { budget })?);
        }
        if !attempts.iter().any(Attempt::misbehaved) {
            misbehaviour.message +=
                &format!("; this input is only the first of a launch of {} inputs", cases.len());
            attempts[0] = Attempt::StandIn(Arc::new(misbehaviour));
        }
        Ok(attempts)
    }

    /// One launch of exactly `len` elements: `cases`, repeated as needed.
    pub fn launch(&self, cases: &[Case], len: usize) -> Result<Vec<Output>, RunError> {
        let mut batch = Batch::of(&self.kernel, cases, len);
        let unwritten = batch.launch.run(&*self.device)?;
        let results = batch.results();
        let mut outputs: Vec<Output> =
            (0..len).map(|index| Ok(self.kernel.output.load(results, index))).collect();
        for Unwritten { index, .. } in unwritten {
            let message = format!("element {index} of {len} was not written");
            outputs[index] = Err(Gap::Misbehaved(Arc::new(Misbehaviour::new(Kind::Unwritten, message))));
        }
        Ok(outputs)
    }

    pub fn verdict(&self, case: &Case, trial: &Trial) -> Verdict {
        let (contract, args) = (&self.kernel.contract, self.kernel.args(case));
        match trial {
            Ok(sample) => sample.verdict,
            Err(Gap::Misbehaved(misbehaviour)) => contract.admit(misbehaviour.kind, &args, None),
            Err(Gap::NotRun) if contract.excuses_launch(&args) => Verdict::Pass,
            Err(Gap::Undecided { .. } | Gap::NotRun) => contract.admit(Kind::Unjudged, &args, None),
        }
    }
}
