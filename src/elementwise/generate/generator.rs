//! The axes of all arguments together.

use anyhow::{Context, Result};
use arbitrary::{Arbitrary, Unstructured};
use itertools::Itertools;

use super::axis::{Axis, Draw, with};
use super::thresholds;
use crate::format::{Case, Interval, Random};
use crate::kernel::Kernel;

/// Arguments that go by value change only this often, since each change costs a launch.
const CASES_PER_LAUNCH_KEY: usize = 128;

pub struct Generator {
    pub axes: Vec<Axis>,
}

impl Generator {
    /// `range`, as `LO..HI`, confines the first argument.
    pub fn new(kernel: &Kernel, range: Option<&str>) -> Result<Self> {
        let mut axes: Vec<Axis> = (0..kernel.inputs.len()).map(|index| Axis::new(kernel, index)).collect();
        let typical = typical_case(&axes);
        for (index, axis) in axes.iter_mut().enumerate() {
            axis.add_landmarks(thresholds::find(kernel, &typical, index, axis));
        }
        if let Some(range) = range {
            axes[0].range = Interval::parse(axes[0].format, range).context("--range")?;
        }
        Ok(Generator { axes })
    }

    /// Whether each argument is valid and in range.
    pub fn admits(&self, case: &Case) -> bool {
        self.axes.iter().zip(case).all(|(axis, &bits)| axis.admits(bits))
    }

    /// An unremarkable case.
    pub fn typical(&self) -> Case {
        typical_case(&self.axes)
    }

    /// Every case, if there are at most `most`.
    pub fn all(&self, most: usize) -> Option<Vec<Case>> {
        let count = self.axes.iter().try_fold(1u128, |count, axis| count.checked_mul(axis.count()))?;
        (count <= most as u128).then(|| product(self.axes.iter().map(Axis::all).collect()))
    }

    /// Every combination of the arguments' special values.
    pub fn specials(&self) -> Vec<Case> {
        product(self.axes.iter().map(Axis::specials).collect())
    }

    /// The special values, and each argument's landmarks and binade edges beside typical other arguments.
    pub fn edges(&self) -> Vec<Case> {
        let mut cases = self.specials();
        for (index, axis) in self.axes.iter().enumerate() {
            let dense = self.axes.len() == 1;
            cases.extend(axis.edges(dense).into_iter().map(|bits| with(self.typical(), index, bits)));
        }
        cases
    }

    /// The bytes that [`Generator::case`] reads.
    pub fn case_bytes(&self) -> usize {
        self.axes.len() * Draw::BYTES
    }

    /// Decodes one case. Each argument sees the one before it, to land on relations such as y = -x.
    pub fn case(&self, data: &mut Unstructured) -> arbitrary::Result<Case> {
        let mut case = Case::default();
        let mut previous = None;
        for (bits, axis) in case.iter_mut().zip(&self.axes) {
            *bits = axis.value(Draw::arbitrary(data)?, previous);
            previous = Some(axis.format.to_f64(*bits));
        }
        Ok(case)
    }

    /// Decodes as many cases as `bytes` holds.
    pub fn cases(&self, bytes: &[u8]) -> Vec<Case> {
        let decode = |bytes| self.case(&mut Unstructured::new(bytes)).expect("integers always decode");
        bytes.chunks(self.case_bytes()).map(decode).collect()
    }

    /// The bytes that decode to `case`.
    pub fn encode(&self, case: &Case) -> Vec<u8> {
        case[..self.axes.len()].iter().flat_map(|&bits| Draw::exactly(bits)).collect()
    }

    pub fn random(&self, random: &mut Random, count: usize) -> Vec<Case> {
        let mut cases = self.cases(&random.bytes(count * self.case_bytes()));
        self.share_launches(&mut cases);
        cases
    }

    /// Gives runs of cases the same value for each argument that goes by value.
    pub fn share_launches(&self, cases: &mut [Case]) {
        for (index, _) in self.axes.iter().enumerate().filter(|(_, axis)| axis.by_value) {
            for launch in cases.chunks_mut(CASES_PER_LAUNCH_KEY) {
                let shared = launch[0][index];
                launch.iter_mut().for_each(|case| case[index] = shared);
            }
        }
    }
}

fn typical_case(axes: &[Axis]) -> Case {
    std::array::from_fn(|index| axes.get(index).map_or(0, Axis::typical))
}

fn product(values: Vec<Vec<u64>>) -> Vec<Case> {
    let pad = |bits: Vec<u64>| std::array::from_fn(|index| bits.get(index).copied().unwrap_or(0));
    values.into_iter().multi_cartesian_product().map(pad).collect()
}
