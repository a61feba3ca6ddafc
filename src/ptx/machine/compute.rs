//! Runs a pure instruction in the cheapest way that its operands allow, and writes results back.

use super::affine::{self, Affine};
use super::mask::Mask;
use super::plan::{Action, Input};
use super::state::Machine;
use crate::ptx::Operation;
use crate::ptx::semantics::Source;

/// Lanes are taken one by one when fewer than one in this many are active.
const SPARSE: usize = 32;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn compute(&mut self, action: &Action, lanes: &Mask) {
        let mut scalars = [0; 4];
        let (mut has_column, mut has_formula) = (false, false);
        for (scalar, &input) in scalars.iter_mut().zip(&action.inputs) {
            match self.batch.registers.formula(input) {
                Some(formula) if formula.as_uniform().is_some() => *scalar = formula.base,
                _ if lanes.count() == 1 => *scalar = self.batch.registers.get(input, lanes.span().start),
                Some(_) => has_formula = true,
                None => has_column = true,
            }
        }
        if !has_column && !has_formula {
            for (function, &slot) in action.functions.iter().zip(&action.outputs) {
                self.commit_formula(slot, Affine::uniform(function.scalar(&scalars)), lanes);
            }
        } else if let Some(result) = self.formula_for(action, has_column) {
            self.commit_formula(action.outputs[0], result, lanes);
        } else {
            if has_formula {
                action.inputs.iter().for_each(|&input| self.batch.registers.prepare(input));
            }
            self.compute_lanes(action, lanes);
        }
    }

    #[inline(always)]
    fn formula_for(&self, action: &Action, has_column: bool) -> Option<Affine> {
        let input = |position: usize| action.inputs.get(position).copied().unwrap_or(Input::Constant(0));
        let formula = |position: usize| self.batch.registers.formula(input(position));
        match action.operation {
            Operation::Select(_) => formula(usize::from(self.batch.registers.uniform(input(2))? == 0)),
            _ if has_column => None,
            _ => affine::apply(
                &action.operation,
                &[formula(0)?, formula(1)?, formula(2)?],
                self.batch.registers.shape,
            ),
        }
    }

    #[inline(always)]
    fn compute_lanes(&mut self, action: &Action, lanes: &Mask) {
        let registers = &self.batch.registers;
        let mut sources = [Source::Uniform(0); 4];
        for (source, &input) in sources.iter_mut().zip(&action.inputs) {
            *source = registers.source(input);
        }
        let chunks = lanes.chunks();
        let is_sparse = lanes.count() * SPARSE < chunks.len();
        for (index, (function, &slot)) in action.functions.iter().zip(&action.outputs).enumerate() {
            let column = self.stage.column(index, registers, slot);
            if !is_sparse && function.columns(&sources, &mut column.lines, chunks.clone()) {
                self.work += chunks.len() as u64 / 8;
                continue;
            }
            self.work += 16 * lanes.count() as u64;
            let mut scalars = [0; 4];
            lanes.lanes().for_each(|lane| {
                for (scalar, &input) in scalars.iter_mut().zip(&action.inputs) {
                    *scalar = registers.get(input, lane);
                }
                column.set(lane, function.scalar(&scalars));
            });
        }
        self.commit_staged(action, lanes);
    }

    /// Whether threads that are not running this instruction still need what the slot holds.
    #[inline(always)]
    pub(super) fn is_shared(&self, slot: usize) -> bool {
        self.is_partly_skipped || self.batch.scheduler.is_claimed(slot)
    }

    #[inline(always)]
    pub(super) fn commit_formula(&mut self, slot: usize, value: Affine, lanes: &Mask) {
        match self.is_shared(slot) {
            true => self.batch.registers.set_lanes(slot, value, lanes, &mut self.stage),
            false => self.batch.registers.set(slot, value),
        }
    }

    #[inline(always)]
    pub(super) fn commit_staged(&mut self, action: &Action, lanes: &Mask) {
        for (index, &slot) in action.outputs.iter().enumerate() {
            let is_shared = self.is_shared(slot);
            let staged = self.stage.column(index, &self.batch.registers, slot);
            if is_shared {
                self.batch.registers.blend(slot, staged, lanes);
            } else {
                self.batch.registers.swap(slot, staged, lanes);
            }
        }
    }
}
