//! The registers of a batch: for each slot a formula or a column of lanes.
//!
//! Results are first staged in spare columns, so an instruction may overwrite its own sources. A staged
//! column is swapped in whole, unless threads that did not run the instruction still need the old one.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::affine::{Affine, Shape};
use super::mask::Mask;
use super::plan::Input;
use crate::ptx::semantics::{CHUNK, Line, Source};

/// The most results that one instruction has.
const MAX_RESULTS: usize = 8;

#[derive(Default)]
pub struct Column {
    /// Empty until first needed.
    pub lines: Vec<Line>,
    pub is_wide: bool,
}

impl Column {
    fn allocate(&mut self, capacity: usize) {
        if self.lines.is_empty() {
            self.lines =
                vec![Line::zeroed(); capacity * if self.is_wide { 8 } else { 4 } / size_of::<Line>()];
        }
    }

    pub fn narrow(&self) -> &[u32] {
        cast_slice(&self.lines)
    }

    pub fn wide(&self) -> &[u64] {
        cast_slice(&self.lines)
    }

    pub fn narrow_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.lines)
    }

    pub fn wide_mut(&mut self) -> &mut [u64] {
        cast_slice_mut(&mut self.lines)
    }

    #[inline]
    pub fn get(&self, lane: usize) -> u64 {
        if self.is_wide { self.wide()[lane] } else { self.narrow()[lane].into() }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, bits: u64) {
        if self.is_wide { self.wide_mut()[lane] = bits } else { self.narrow_mut()[lane] = bits as u32 }
    }

    fn fill(&mut self, value: Affine, shape: Shape) {
        let run = if value.stride(shape).is_some() { shape.lanes() } else { shape.block };
        for start in (0..shape.lanes()).step_by(run) {
            let (first, step) = (value.at(shape, start), value.per_thread);
            match self.is_wide {
                true => fill_wide(&mut self.wide_mut()[start..][..run], first, step as u64),
                false => fill_narrow(&mut self.narrow_mut()[start..][..run], first as u32, step as u32),
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn fill_narrow(lanes: &mut [u32], mut value: u32, step: u32) {
    for lane in lanes {
        *lane = value;
        value = value.wrapping_add(step);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn fill_wide(lanes: &mut [u64], mut value: u64, step: u64) {
    for lane in lanes {
        *lane = value;
        value = value.wrapping_add(step);
    }
}

struct Slot {
    formula: Option<Affine>,
    /// Whether the column holds the value. It always does if there is no formula.
    is_filled: bool,
    column: Column,
}

pub struct Registers {
    slots: Vec<Slot>,
    pub shape: Shape,
    /// Lanes in a column.
    capacity: usize,
}

/// Spare columns, narrow and wide, for each result of an instruction.
pub struct Stage([[Column; 2]; MAX_RESULTS]);

impl Stage {
    pub fn new() -> Stage {
        Stage(std::array::from_fn(|_| [false, true].map(|is_wide| Column { lines: Vec::new(), is_wide })))
    }

    /// Where result number `result` is put on its way to `slot`.
    #[inline]
    pub fn column(&mut self, result: usize, registers: &Registers, slot: usize) -> &mut Column {
        let column = &mut self.0[result][usize::from(registers.slots[slot].column.is_wide)];
        column.allocate(registers.capacity);
        column
    }
}

impl Registers {
    pub fn new(is_wide: &[bool], shape: Shape) -> Registers {
        let slot = |&is_wide| Slot {
            formula: Some(Affine::uniform(0)),
            is_filled: false,
            column: Column { lines: Vec::new(), is_wide },
        };
        Registers {
            slots: is_wide.iter().map(slot).collect(),
            shape,
            capacity: shape.lanes().next_multiple_of(CHUNK),
        }
    }

    #[inline]
    pub fn formula(&self, input: Input) -> Option<Affine> {
        match input {
            Input::Slot(slot) => self.slots[slot].formula,
            Input::Constant(bits) => Some(Affine::uniform(bits)),
        }
    }

    #[inline]
    pub fn uniform(&self, input: Input) -> Option<u64> {
        self.formula(input)?.as_uniform()
    }

    #[inline]
    pub fn get(&self, input: Input, lane: usize) -> u64 {
        match input {
            Input::Constant(bits) => bits,
            Input::Slot(slot) => match &self.slots[slot] {
                Slot { formula: Some(value), is_filled: false, column } => {
                    value.as_uniform().unwrap_or_else(|| {
                        value.at(self.shape, lane) & if column.is_wide { u64::MAX } else { u32::MAX.into() }
                    })
                }
                Slot { column, .. } => column.get(lane),
            },
        }
    }

    /// The slot's value, spelled out.
    #[inline]
    pub fn column(&mut self, slot: usize) -> &mut Column {
        let slot = &mut self.slots[slot];
        if !slot.is_filled
            && let Some(value) = slot.formula
        {
            slot.column.allocate(self.capacity);
            slot.column.fill(value, self.shape);
            slot.is_filled = true;
        }
        &mut slot.column
    }

    /// Makes `input` ready for `source`.
    #[inline]
    pub fn prepare(&mut self, input: Input) {
        if let Input::Slot(slot) = input
            && self.uniform(input).is_none()
        {
            self.column(slot);
        }
    }

    #[inline]
    pub fn source(&self, input: Input) -> Source<'_> {
        match (input, self.uniform(input)) {
            (Input::Slot(slot), None) => Source::Column(&self.slots[slot].column.lines),
            (_, bits) => Source::Uniform(bits.unwrap_or(0)),
        }
    }

    /// Gives the slot a new value in all lanes.
    #[inline]
    pub fn set(&mut self, slot: usize, value: Affine) {
        let slot = &mut self.slots[slot];
        (slot.formula, slot.is_filled) = (Some(value), false);
    }

    /// Gives the slot a new value in `lanes` only.
    pub fn set_lanes(&mut self, slot: usize, value: Affine, lanes: &Mask, stage: &mut Stage) {
        if self.slots[slot].formula == Some(value) {
            return;
        }
        if lanes.count() == 1 {
            let bits = value.as_uniform().unwrap_or_else(|| value.at(self.shape, lanes.span().start));
            self.column(slot).set(lanes.span().start, bits);
            self.slots[slot].formula = None;
        } else {
            let staged = stage.column(0, self, slot);
            staged.fill(value, self.shape);
            self.blend(slot, staged, lanes);
        }
    }

    /// Takes a staged column as the slot's value in all lanes.
    #[inline]
    pub fn swap(&mut self, slot: usize, staged: &mut Column) {
        let slot = &mut self.slots[slot];
        std::mem::swap(&mut slot.column.lines, &mut staged.lines);
        (slot.formula, slot.is_filled) = (None, true);
    }

    /// Takes a staged column as the slot's value in `lanes` only.
    pub fn blend(&mut self, slot: usize, staged: &Column, lanes: &Mask) {
        let column = self.column(slot);
        match column.is_wide {
            true => lanes.blend(staged.wide(), column.wide_mut()),
            false => lanes.blend(staged.narrow(), column.narrow_mut()),
        }
        self.slots[slot].formula = None;
    }
}
