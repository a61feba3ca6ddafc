//! Runs a pure instruction in the cheapest way that its operands allow, and writes results back.

use super::Machine;
use super::affine::{self, Affine};
use super::mask::Mask;
use super::plan::Action;
use crate::ptx::semantics::Source;

/// Lanes are taken one by one when fewer than one in this many are active.
const SPARSE: usize = 32;

impl Machine<'_, '_, '_> {
    #[inline]
    pub(super) fn compute(&mut self, action: &Action, lanes: &Mask) {
        let mut formulas = [Affine::uniform(0); 4];
        if lanes.count() == 1 {
            for (formula, &input) in formulas.iter_mut().zip(&action.inputs) {
                formula.base = self.registers.get(input, lanes.span().start);
            }
        } else {
            for (formula, &input) in formulas.iter_mut().zip(&action.inputs) {
                match self.registers.formula(input) {
                    Some(known) => *formula = known,
                    None => return self.compute_lanes(action, lanes),
                }
            }
        }
        if formulas.iter().all(|formula| formula.as_uniform().is_some()) {
            let sources = formulas.map(|formula| formula.base);
            for (function, &slot) in action.functions.iter().zip(&action.outputs) {
                self.commit_formula(slot, Affine::uniform(function.scalar(sources)), lanes);
            }
        } else if let Some(result) = affine::apply(&action.operation, formulas, self.registers.shape) {
            self.commit_formula(action.outputs[0], result, lanes);
        } else {
            self.compute_lanes(action, lanes);
        }
    }

    fn compute_lanes(&mut self, action: &Action, lanes: &Mask) {
        action.inputs.iter().for_each(|&input| self.registers.prepare(input));
        let registers = &self.registers;
        let mut sources = [Source::Uniform(0); 4];
        sources.iter_mut().zip(&action.inputs).for_each(|(source, &input)| *source = registers.source(input));
        let chunks = lanes.chunks();
        let is_sparse = lanes.count() * SPARSE < chunks.len();
        for (index, (function, &slot)) in action.functions.iter().zip(&action.outputs).enumerate() {
            let column = self.stage.column(index, registers, slot);
            if !is_sparse && function.columns(&sources, &mut column.lines, chunks.clone()) {
                self.work += chunks.len() as u64 / 8;
                continue;
            }
            self.work += 16 * lanes.count() as u64;
            lanes.lanes().for_each(|lane| {
                let mut values = [0; 4];
                values
                    .iter_mut()
                    .zip(&action.inputs)
                    .for_each(|(value, &input)| *value = registers.get(input, lane));
                column.set(lane, function.scalar(values));
            });
        }
        self.commit_staged(action, lanes);
    }

    /// Whether threads that are not running this instruction still need what the slot holds.
    #[inline]
    fn is_shared(&self, slot: usize) -> bool {
        self.is_partly_skipped || self.scheduler.is_claimed(slot)
    }

    #[inline]
    pub(super) fn commit_formula(&mut self, slot: usize, value: Affine, lanes: &Mask) {
        match self.is_shared(slot) {
            true => self.registers.set_lanes(slot, value, lanes, &mut self.stage),
            false => self.registers.set(slot, value),
        }
    }

    #[inline]
    pub(super) fn commit_staged(&mut self, action: &Action, lanes: &Mask) {
        for (index, &slot) in action.outputs.iter().enumerate() {
            let is_shared = self.is_shared(slot);
            let staged = self.stage.column(index, &self.registers, slot);
            if is_shared {
                self.registers.blend(slot, staged, lanes)
            } else {
                self.registers.swap(slot, staged)
            }
        }
    }
}
