//! A kernel on a device: cases go in, judged samples come out. Every strategy works through this.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::device::{Backend, Batch, CpuDevice, Device, Misbehaviour, RunError};
use crate::format::{Case, Value};
use crate::judge::contract::{Evidence, Verdict};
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

/// What fills the output before a launch. A result that equals the first is tried again with the second.
const POISONS: [u8; 2] = [0x5a, 0xa5];

/// Ends the message of a case that only stands for a launch in which no culprit was found.
const STAND_IN: &str = "; this input is only the first of a launch of";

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
        Example { ulp: self.measure.finite_ulp(), ..example }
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

pub struct Subject {
    pub kernel: Kernel,
    pub device: Box<dyn Device>,
}

/// The arguments of some cases, packed as a launch takes them.
pub struct Packed {
    len: usize,
    columns: Vec<Vec<u8>>,
    scalars: Case,
}

impl Packed {
    /// `cases`, repeated as often as it takes to reach `len`. They must agree in what goes by value.
    pub fn new(kernel: &Kernel, cases: &[Case], len: usize) -> Self {
        let column = |(argument, format): (usize, &crate::format::Format)| {
            let len = if kernel.is_by_value(argument) { 0 } else { len };
            let mut bytes = vec![0; len * format.bytes()];
            for (index, case) in cases.iter().cycle().take(len).enumerate() {
                format.store(&mut bytes, index, case[argument]);
            }
            bytes
        };
        Packed {
            len,
            columns: kernel.inputs.iter().enumerate().map(column).collect(),
            scalars: kernel.launch_key(&cases[0]),
        }
    }

    pub fn with_batch<T>(&self, run: impl FnOnce(&Batch) -> T) -> T {
        let columns: Vec<&[u8]> = self.columns.iter().map(Vec::as_slice).collect();
        run(&Batch { len: self.len, columns: &columns, scalars: self.scalars })
    }
}

impl Subject {
    pub fn new(kernel: Kernel, backend: &Backend) -> Result<Self> {
        Ok(Subject { device: backend.load(&kernel)?, kernel })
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
        let device = Box::new(CpuDevice::new(cuda, &self.kernel, Fusing::Always)?);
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
        let truth = self.truth(case).map_err(|Undecided| Gap::Undecided { got })?;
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
        let results: Vec<Vec<Output>> = launches.par_iter().map(run).collect::<Result<_>>()?;
        let mut outputs = vec![Err(Gap::NotRun); cases.len()];
        for (&index, output) in order.iter().zip(results.into_iter().flatten()) {
            outputs[index] = output;
        }
        let is_culprit = |output: &Output, kind| matches!(output, Err(Gap::Misbehaved(gap)) if gap.kind == kind && !gap.message.contains(STAND_IN));
        for index in 0..outputs.len() {
            if let Err(Gap::Misbehaved(gap)) = &outputs[index]
                && gap.message.contains(STAND_IN)
                && outputs.iter().any(|other| is_culprit(other, gap.kind))
            {
                outputs[index] = Err(Gap::NotRun);
            }
        }
        Ok(outputs)
    }

    fn isolate(&self, cases: &[Case], budget: &AtomicI32) -> Result<Vec<Output>> {
        if budget.load(Ordering::Relaxed) <= 0 {
            return Ok(vec![Err(Gap::NotRun); cases.len()]);
        }
        match self.launch(cases, cases.len().next_multiple_of(self.kernel.whole_blocks())) {
            Ok(mut outputs) => {
                outputs.truncate(cases.len());
                Ok(outputs)
            }
            Err(error) => self.blame(cases, error, budget),
        }
    }

    /// Finds which of the cases of a failed launch made it fail. The first culprit is always found.
    fn blame(&self, cases: &[Case], error: RunError, budget: &AtomicI32) -> Result<Vec<Output>> {
        let mut misbehaviour = match error {
            RunError::Misbehaved(misbehaviour) => misbehaviour,
            RunError::DeviceLost => return Ok(vec![Err(Gap::NotRun); cases.len()]),
            RunError::Failed(error) => return Err(error),
        };
        budget.fetch_sub(1, Ordering::Relaxed);
        let mut outputs = Vec::new();
        if cases.len() > 1 {
            for half in cases.chunks(cases.len().div_ceil(2)) {
                let has_culprit = outputs.iter().any(|output| matches!(output, Err(Gap::Misbehaved(_))));
                let one_more = AtomicI32::new(1);
                let spent = budget.load(Ordering::Relaxed) <= 0;
                outputs.extend(self.isolate(half, if spent && !has_culprit { &one_more } else { budget })?);
            }
        }
        if !outputs.iter().any(|output| matches!(output, Err(Gap::Misbehaved(_)))) {
            // No part misbehaves alone, or the device is lost: the launch's first case stands for it.
            if cases.len() > 1 {
                misbehaviour.message += &format!("{STAND_IN} {} inputs", cases.len());
            }
            outputs.resize(cases.len(), Err(Gap::NotRun));
            outputs[0] = Err(Gap::Misbehaved(Arc::new(misbehaviour)));
        }
        Ok(outputs)
    }

    /// One launch of exactly `len` elements: `cases`, repeated as needed.
    pub fn launch(&self, cases: &[Case], len: usize) -> Result<Vec<Output>, RunError> {
        let format = self.kernel.output;
        let packed = Packed::new(&self.kernel, cases, len);
        let run = |poison: u8| {
            let mut bytes = vec![poison; len * format.bytes()];
            packed.with_batch(|batch| self.device.run(batch, &mut bytes))?;
            let poison = format.load(&[poison; 8], 0);
            let written =
                (0..len).map(move |index| Some(format.load(&bytes, index)).filter(|&bits| bits != poison));
            Ok::<Vec<_>, RunError>(written.collect())
        };
        let mut results = run(POISONS[0])?;
        if results.contains(&None) {
            results =
                results.into_iter().zip(run(POISONS[1])?).map(|(first, second)| first.or(second)).collect();
        }
        let unwritten = |index: usize| {
            let message = format!("element {index} of {len} was not written");
            Gap::Misbehaved(Arc::new(Misbehaviour { kind: Kind::Unwritten, message }))
        };
        Ok(results
            .into_iter()
            .enumerate()
            .map(|(index, bits)| bits.ok_or_else(|| unwritten(index)))
            .collect())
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
