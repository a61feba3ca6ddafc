//! Gathers what an observer is shown.

use super::mask::Mask;
use super::plan::{Action, Input};
use super::state::Machine;
use crate::ptx::{Observer, Operation, Step};

/// An observer, and buffers that are reused from step to step.
pub struct Watch<'o> {
    pub observer: &'o mut dyn Observer,
    threads: Vec<u64>,
    skipped: Vec<u64>,
    sources: Vec<Vec<u64>>,
    results: Vec<Vec<u64>>,
    addresses: Vec<u64>,
}

impl<'o> Watch<'o> {
    pub fn new(observer: &'o mut dyn Observer) -> Self {
        Watch {
            observer,
            threads: vec![],
            skipped: vec![],
            sources: vec![],
            results: vec![],
            addresses: vec![],
        }
    }

    /// Notes what the instruction is about to read. `lanes` are those of `reached` whose guard holds.
    pub fn before(&mut self, machine: &Machine, action: &Action, reached: &Mask, lanes: &Mask) {
        let thread = |lane: usize| machine.batch.first_thread + lane as u64;
        refill(&mut self.threads, lanes, thread);
        self.skipped.clear();
        if lanes.count() < reached.count() {
            self.skipped.extend(reached.without(lanes).lanes().map(thread));
        }
        read(&mut self.sources, machine, action.inputs.iter().copied(), lanes);
        self.addresses.clear();
        if let Operation::Load(access) | Operation::Store(access) | Operation::Atomic(_, access) =
            action.operation
        {
            self.addresses.extend(lanes.lanes().map(|lane| machine.address(action.inputs[0], access, lane)));
        }
    }

    pub fn after(&mut self, machine: &Machine, action: &Action, lanes: &Mask) {
        read(&mut self.results, machine, action.outputs.iter().copied().map(Input::Slot), lanes);
        self.observer.executed(&Step {
            instruction: &machine.plan.instructions[machine.current],
            threads: &self.threads,
            skipped: &self.skipped,
            sources: &self.sources[..action.inputs.len()],
            results: &self.results[..action.outputs.len()],
            addresses: &self.addresses,
        });
    }
}

fn refill(buffer: &mut Vec<u64>, lanes: &Mask, value: impl Fn(usize) -> u64) {
    buffer.clear();
    if lanes.is_dense() {
        buffer.extend(lanes.span().map(value));
    } else {
        lanes.lanes().for_each(|lane| buffer.push(value(lane)));
    }
}

fn read(
    buffers: &mut Vec<Vec<u64>>,
    machine: &Machine,
    inputs: impl ExactSizeIterator<Item = Input>,
    lanes: &Mask,
) {
    buffers.resize_with(buffers.len().max(inputs.len()), Vec::new);
    for (buffer, input) in buffers.iter_mut().zip(inputs) {
        match (machine.batch.registers.formula(input), input) {
            (None, Input::Slot(slot)) => {
                let column = machine.batch.registers.filled(slot);
                let (narrow, wide) = (column.narrow(), column.wide());
                if column.is_wide {
                    refill(buffer, lanes, |lane| wide[lane])
                } else {
                    refill(buffer, lanes, |lane| narrow[lane].into())
                }
            }
            _ => match machine.batch.registers.uniform(input) {
                Some(bits) => {
                    buffer.clear();
                    buffer.resize(lanes.count(), bits);
                }
                None => refill(buffer, lanes, |lane| machine.batch.registers.get(input, lane)),
            },
        }
    }
}
