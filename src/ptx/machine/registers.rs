//! The registers of a batch: for each slot a formula or a column of lanes.
//!
//! Results are first staged in spare columns, so an instruction may overwrite its own sources. A staged
//! column is swapped in whole, unless threads that did not run the instruction still need the old one.

use std::ops::{BitOr, BitXor, Range};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::affine::{Affine, Extent};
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
    #[inline(always)]
    fn allocate(&mut self, capacity: usize) {
        if self.lines.is_empty() {
            self.lines = new_lines(capacity * if self.is_wide { 8 } else { 4 });
        }
    }

    /// The value of the lanes in `span`, if they all have the same.
    #[inline(always)]
    fn common_value(&self, span: Range<usize>) -> Option<u64> {
        let first = self.get(span.start);
        let is_common = first == self.get(span.end - 1)
            && if self.is_wide { all_equal(&self.wide()[span]) } else { all_equal(&self.narrow()[span]) };
        is_common.then_some(first)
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

    #[inline(always)]
    pub fn get(&self, lane: usize) -> u64 {
        if self.is_wide { self.wide()[lane] } else { self.narrow()[lane].into() }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, bits: u64) {
        if self.is_wide { self.wide_mut()[lane] = bits } else { self.narrow_mut()[lane] = bits as u32 }
    }

    fn fill(&mut self, value: Affine, shape: Extent) {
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

#[cold]
fn new_lines(bytes: usize) -> Vec<Line> {
    vec![Line::zeroed(); bytes / size_of::<Line>()]
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn all_equal<T: Copy + Default + PartialEq + BitXor<Output = T> + BitOr<Output = T>>(lanes: &[T]) -> bool {
    let is_even =
        |part: &[T]| part.iter().fold(T::default(), |odd, &lane| odd | (lane ^ lanes[0])) == T::default();
    // A first look at a few lanes spares most columns the full one.
    is_even(&lanes[..lanes.len().min(CHUNK)]) && is_even(lanes)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn fill_narrow(lanes: &mut [u32], mut value: u32, step: u32) {
    for lane in lanes {
        *lane = value;
        value = value.wrapping_add(step);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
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
    pub shape: Extent,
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
    #[inline(always)]
    pub fn column(&mut self, result: usize, registers: &Registers, slot: usize) -> &mut Column {
        let column = &mut self.0[result][usize::from(registers.slots[slot].column.is_wide)];
        column.allocate(registers.capacity);
        column
    }
}

impl Registers {
    pub fn new(is_wide: &[bool], shape: Extent) -> Registers {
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

    #[inline(always)]
    pub fn formula(&self, input: Input) -> Option<Affine> {
        match input {
            Input::Slot(slot) => self.slots[slot].formula,
            Input::Constant(bits) => Some(Affine::uniform(bits)),
        }
    }

    #[inline(always)]
    pub fn uniform(&self, input: Input) -> Option<u64> {
        self.formula(input)?.as_uniform()
    }

    #[inline(always)]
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
    #[inline(always)]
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

    /// The slot's value, spelled out to be changed in place.
    #[inline(always)]
    pub fn column_to_change(&mut self, slot: usize) -> &mut Column {
        self.column(slot);
        self.slots[slot].formula = None;
        &mut self.slots[slot].column
    }

    /// The column of a slot that has no formula, or on which `column` has been called.
    pub fn filled(&self, slot: usize) -> &Column {
        &self.slots[slot].column
    }

    /// Makes `input` ready for `source`.
    #[inline(always)]
    pub fn prepare(&mut self, input: Input) {
        if let Input::Slot(slot) = input
            && self.uniform(input).is_none()
        {
            self.column(slot);
        }
    }

    #[inline(always)]
    pub fn source(&self, input: Input) -> Source<'_> {
        match (input, self.uniform(input)) {
            (Input::Slot(slot), None) => Source::Column(&self.slots[slot].column.lines),
            (_, bits) => Source::Uniform(bits.unwrap_or(0)),
        }
    }

    /// Gives the slot a new value in all lanes.
    #[inline(always)]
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

    /// Takes a staged column as the slot's value, which only `lanes` will read.
    ///
    /// Neighbouring inputs mostly agree in their exponents, their branches and whatever has saturated.
    /// Noticing that turns all that follows from such a value into scalar work.
    #[inline(always)]
    pub fn swap(&mut self, slot: usize, staged: &mut Column, lanes: &Mask) {
        if let Some(bits) = staged.common_value(lanes.span()) {
            return self.set(slot, Affine::uniform(bits));
        }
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
