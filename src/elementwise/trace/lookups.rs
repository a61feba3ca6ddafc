//! The entries of a kernel's own tables that each case loads.

use anyhow::Result;
use itertools::Itertools;

use super::lanes::Lanes;
use crate::device::CpuDevice;
use crate::format::Case;
use crate::ptx::{Instruction, Observer, Operation, Space, Step};

/// A case that loads more than this walks through a table, rather than choosing from it.
const MAX_LOOKUPS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lookup {
    /// The index of the load.
    pub instruction: usize,
    pub address: u64,
    pub bytes: u64,
}

/// The loads whose address may depend on the arguments, and on nothing else.
pub struct TableLoads<'a> {
    lanes: &'a Lanes<'a>,
    /// By instruction.
    is_watched: Vec<bool>,
}

impl<'a> TableLoads<'a> {
    pub fn new(lanes: &'a Lanes<'a>, typical: &Case) -> Result<Self> {
        let is_load = |step: &Instruction| matches!(step.operation, Operation::Load(access) if access.space != Space::Param);
        let mut loads = TableLoads { lanes, is_watched: lanes.instructions().iter().map(is_load).collect() };
        // With one case in every lane, an address that still differs is the thread's own.
        let mut unwatch = |step: &Step| {
            if !step.addresses.iter().all_equal() {
                loads.is_watched[step.instruction.index] = false;
            }
        };
        lanes.observe(&[*typical], &mut unwatch)?;
        Ok(loads)
    }

    pub fn is_empty(&self) -> bool {
        !self.is_watched.contains(&true)
    }

    /// What each case loads, in order. Nothing for one whose launch misbehaved.
    pub fn lookups(&self, cases: &[Case]) -> Result<Vec<Option<Vec<Lookup>>>> {
        self.lanes.each(cases, |cases| {
            let mut recorder = Recorder { loads: self, lookups: vec![Vec::new(); cases.len()] };
            let behaved = self.lanes.observe(cases, &mut recorder)?;
            Ok(recorder.lookups.into_iter().map(|lookups| behaved.then_some(lookups)).collect())
        })
    }
}

struct Recorder<'a> {
    loads: &'a TableLoads<'a>,
    lookups: Vec<Vec<Lookup>>,
}

impl Observer for Recorder<'_> {
    fn wants(&self, instruction: &Instruction) -> bool {
        self.loads.is_watched[instruction.index]
    }

    fn executed(&mut self, step: &Step) {
        let (true, Operation::Load(access)) = (self.wants(step.instruction), step.instruction.operation)
        else {
            return;
        };
        let bytes = (access.ty.bytes() * step.results.len()) as u64;
        for (place, lane) in self.loads.lanes.of(step.threads, self.lookups.len()) {
            let (address, lookups) = (step.addresses[place], &mut self.lookups[lane]);
            if address < CpuDevice::address(0) && lookups.len() < MAX_LOOKUPS {
                lookups.push(Lookup { instruction: step.instruction.index, address, bytes });
            }
        }
    }
}
