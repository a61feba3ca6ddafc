//! Runs arrangements, and compares each result with what its case gives alone.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrangement::{Arrangement, Flaw, LONGEST_WHOLE, Seen, Way};
use crate::device::{CpuDevice, Misbehaviour, RunError};
use crate::elementwise::conclude::replay;
use crate::elementwise::subject::Subject;
use crate::format::Case;
use crate::judge::contract::Verdict;
use crate::kernel::Contents;
use crate::ptx::Fusing;
use crate::results::{Example, Finding};

/// Past this length, launches are varied in no other way.
const LONGEST_VARIED: usize = 1 << 20;
/// How many results of one launch go to the oracle because they are not as usual.
const MAX_JUDGED: usize = 4099;

pub struct Prober<'a> {
    pub(super) subject: &'a Subject,
    /// The same kernel on the executor, if the subject is on a GPU.
    twin: Option<Subject>,
    alone: FxHashMap<(bool, Case), Option<u64>>,
}

/// Sorts out the ways in which a launch can end. `None` stands for one that says nothing about the kernel.
pub(super) fn ended<T>(outcome: Result<T, RunError>) -> Result<Option<Result<T, Misbehaviour>>> {
    match outcome {
        Ok(value) => Ok(Some(Ok(value))),
        Err(RunError::Misbehaved(stop)) => Ok(Some(Err(stop))),
        Err(RunError::DeviceLost | RunError::Refused(_)) => Ok(None),
        Err(RunError::Failed(error)) => Err(error),
    }
}

impl<'a> Prober<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        let executor = subject.device.gpu().and(subject.device.executor());
        let twin = executor.and_then(|executor| CpuDevice::new(&executor.cuda, Fusing::Assembler).ok());
        let twin = twin.map(|device| Subject { kernel: subject.kernel.clone(), device: Box::new(device) });
        Prober { subject, twin, alone: FxHashMap::default() }
    }

    /// Where launches of a way run. Only plain ones go to a GPU, which a misaligned access would leave unusable.
    pub(super) fn runner(&self, way: Way) -> &Subject {
        self.twin.as_ref().filter(|_| way != Way::Plain).unwrap_or(self.subject)
    }

    pub(super) fn alone(&mut self, way: Way, case: &Case) -> Result<Option<u64>> {
        let key = (self.twin.is_some() && way != Way::Plain, *case);
        if !self.alone.contains_key(&key) {
            self.alone.insert(key, self.runner(way).outputs(&[*case])?.remove(0).ok());
        }
        Ok(self.alone[&key])
    }

    /// Every way in which a launch of this length can be made.
    pub(super) fn ways(&self, len: usize) -> Vec<Way> {
        let signature = &self.subject.kernel.signature;
        let (has_executor, is_external) =
            (self.subject.device.executor().is_some(), self.subject.kernel.code.cuda().is_none());
        if len > LONGEST_WHOLE {
            return Vec::from_iter(has_executor.then_some(Way::Sampled).or(is_external.then_some(Way::Long)));
        }
        let mut ways = vec![Way::Plain];
        if len > LONGEST_VARIED || !(has_executor || is_external) {
            return ways;
        }
        let buffers =
            signature.buffers.iter().positions(|contents| !matches!(contents, Contents::Constants(_)));
        ways.extend(buffers.map(|buffer| Way::Shifted { buffer: Some(buffer), elements: 1 }));
        // A kernel may have a path for each width of vector that the addresses allow.
        ways.extend([1, 2, 4].map(|elements| Way::Shifted { buffer: None, elements }));
        if has_executor {
            let grids =
                [1, 3].into_iter().filter(|&blocks| blocks < signature.grid(len) && !signature.is_by_rows());
            ways.extend(grids.map(Way::FewBlocks).chain([Way::Again]));
        } else if self.subject.kernel.code.is_python() {
            // No other code is told the strides.
            ways.push(Way::Strided);
        }
        ways
    }

    /// A flaw of each kind, over all ways of launching. One that is known gives way to one that is not.
    pub fn flaws(&mut self, arrangement: &Arrangement) -> Result<Vec<Flaw>> {
        let ways = self.ways(arrangement.len);
        anyhow::ensure!(
            !ways.is_empty(),
            "a launch of over {LONGEST_WHOLE} elements needs PTX that the CPU device runs"
        );
        let flaws: Vec<Vec<Flaw>> =
            ways.into_iter().map(|way| self.flaws_in(arrangement, way)).try_collect()?;
        Ok(flaws
            .into_iter()
            .flatten()
            .sorted_by_key(|flaw| self.verdict(flaw).broken().is_none())
            .unique_by(|flaw| flaw.fault.kind)
            .collect())
    }

    pub(super) fn flaws_in(&mut self, arrangement: &Arrangement, way: Way) -> Result<Vec<Flaw>> {
        Ok(match way {
            Way::Plain => self.flaws_of_place(arrangement)?,
            Way::Again => Vec::from_iter(self.flaw_of_repeating(arrangement)?),
            Way::Shifted { .. } | Way::Strided => Vec::from_iter(self.flaw_of_layout(arrangement, way)?),
            Way::FewBlocks(blocks) => Vec::from_iter(self.flaw_of_few_blocks(arrangement, blocks)?),
            Way::Sampled => Vec::from_iter(self.flaw_of_sample(arrangement)?),
            Way::Long => Vec::from_iter(self.flaw_of_length(arrangement)?),
        })
    }

    fn flaws_of_place(&mut self, arrangement: &Arrangement) -> Result<Vec<Flaw>> {
        let (way, format, len) = (Way::Plain, self.subject.kernel.output, arrangement.len);
        let outputs = match ended(self.runner(way).launch(&arrangement.cases, len))? {
            Some(Ok(outputs)) => outputs,
            Some(Err(stop)) => return Ok(vec![Flaw::of_launch(stop, way, arrangement, "")]),
            None => return Ok(Vec::new()),
        };
        let alone: Vec<Option<u64>> =
            arrangement.cases.iter().take(len).map(|case| self.alone(way, case)).try_collect()?;
        let mut missing = outputs.iter().positions(Result::is_err);
        let unwritten =
            missing.next().map(|index| Flaw::unwritten(way, arrangement, index, 1 + missing.count(), ""));
        let results = outputs.iter().zip(alone.into_iter().cycle()).enumerate();
        let results = results.filter_map(|(index, (got, usual))| {
            Some(Seen { index, got: *got.as_ref().ok()?, usual: usual? })
        });
        let moved = self.worst(arrangement, results).map(|(Seen { index, got, usual }, excess)| {
            let ([here, there], apart) = ([got, usual].map(|bits| format.decimal(bits)), format.steps_between(got, usual));
            let message = format!("element {index} of {len} is {here}, but the same input alone gives {there}, {apart} float(s) away");
            Flaw::moved(way, arrangement, index, got, excess.unwrap_or(0.0), message)
        });
        Ok(unwritten.into_iter().chain(moved).collect())
    }

    /// The worst of the results that are not as usual, with its error in ULP if the contract does not allow that.
    pub(super) fn worst(
        &self,
        arrangement: &Arrangement,
        results: impl Iterator<Item = Seen>,
    ) -> Option<(Seen, Option<f64>)> {
        let (subject, mut judged) = (self.subject, FxHashSet::default());
        let changed = results.filter(|seen| !subject.kernel.output.same(seen.got, seen.usual));
        let new =
            changed.filter(|seen| judged.insert((arrangement.case(seen.index), seen.got))).take(MAX_JUDGED);
        let weighed = new.map(|seen| {
            let sample = subject.judge(&arrangement.case(seen.index), seen.got).ok();
            let broken = sample.filter(|sample| sample.verdict.broken().is_some());
            (seen, broken.map(|sample| sample.measure.finite_ulp().unwrap_or(f64::MAX)))
        });
        weighed.reduce(|worst, next| if next.1 > worst.1 { next } else { worst })
    }

    pub fn verdict(&self, flaw: &Flaw) -> Verdict {
        let kernel = &self.subject.kernel;
        kernel.contract.admit_launch(&flaw.fault, &kernel.args(&flaw.case))
    }

    pub fn finding(&self, arrangement: &Arrangement, flaw: Flaw) -> Finding {
        let kernel = &self.subject.kernel;
        let want = self.subject.truth(&flaw.case).ok().map(|truth| truth.want);
        let smallest = match flaw.got.map(|got| self.subject.judge(&flaw.case, got)) {
            Some(Ok(sample)) => sample.example(kernel),
            _ => Example::new(&kernel.inputs, kernel.output, &flaw.case, flaw.got, want),
        };
        let replay = replay(kernel, &arrangement.cases, Some(arrangement.len));
        Finding {
            smallest,
            count: 1,
            length: Some(arrangement.len),
            replay,
            ..Finding::general(flaw.fault.kind, flaw.message)
        }
    }
}
