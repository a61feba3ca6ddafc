//! Packs registers into few slots, so that the columns in use stay in the processor's nearest cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::flow::Flow;
use crate::ptx::lower::Code;
use crate::ptx::{Error, Operation, Register};

/// The most registers that may be live at once. A GPU thread has 255.
const MAX_SLOTS: usize = 1 << 14;

pub struct Allocation {
    /// The slot of each register.
    pub slots: Vec<usize>,
    /// For each slot, whether it holds 64 bits.
    pub is_wide: Vec<bool>,
    /// The slots live before each instruction at which threads can wait; empty for the others.
    pub live: Vec<Vec<u16>>,
    pub live_at_entry: Vec<Register>,
}

/// A linear scan: a register keeps its slot from the first to the last place where it is live.
pub fn allocate(code: &Code) -> Result<Allocation, Error> {
    let flow = Flow::new(&code.instructions, |instruction| {
        matches!(instruction.operation, Operation::Collective(_) | Operation::Matrix(_))
    });
    let live_in = flow.live_in(code)?;
    // Instruction i reads at time 2i and writes at 2i + 1.
    let mut spans = vec![(usize::MAX, 0); code.widths.len()];
    let mut extend = |register: usize, time: usize| {
        spans[register] = (spans[register].0.min(time), spans[register].1.max(time));
    };
    for (index, instruction) in code.instructions.iter().enumerate() {
        instruction.reads().for_each(|register| extend(register.index(), 2 * index));
        instruction.results.iter().for_each(|register| extend(register.index(), 2 * index + 1));
    }
    for (block, registers) in flow.blocks.iter().zip(&live_in) {
        let last_exit = block.predecessors.iter().map(|&before| 2 * flow.blocks[before].range.end - 1).max();
        let first_exit = block.predecessors.iter().map(|&before| 2 * flow.blocks[before].range.end - 1).min();
        for time in [first_exit, last_exit, Some(2 * block.range.start)].into_iter().flatten() {
            registers.iter().for_each(|register| extend(register.index(), time));
        }
    }

    let mut order: Vec<usize> =
        (0..spans.len()).filter(|&register| spans[register].0 != usize::MAX).collect();
    order.sort_by_key(|&register| spans[register].0);
    let (mut slots, mut is_wide) = (vec![usize::MAX; spans.len()], Vec::<bool>::new());
    let mut free: [Vec<usize>; 2] = Default::default();
    let mut in_use = BinaryHeap::<Reverse<(usize, usize)>>::new();
    for register in order {
        let (start, end) = spans[register];
        while let Some(&Reverse((expiry, slot))) = in_use.peek()
            && expiry < start
        {
            in_use.pop();
            free[usize::from(is_wide[slot])].push(slot);
        }
        let wide = code.widths[register] == 64;
        slots[register] = free[usize::from(wide)].pop().unwrap_or_else(|| {
            is_wide.push(wide);
            is_wide.len() - 1
        });
        if is_wide.len() > MAX_SLOTS {
            return Err(Error::new(
                code.instructions[start / 2].line,
                format!("over {MAX_SLOTS} registers are in use"),
            ));
        }
        in_use.push(Reverse((end, slots[register])));
    }

    let live_at_entry = live_in[0].clone();
    let mut live = vec![Vec::new(); code.instructions.len()];
    for (block, registers) in flow.blocks.iter().zip(live_in) {
        live[block.range.start] = registers.iter().map(|register| slots[register.index()] as u16).collect();
    }
    Ok(Allocation { slots, is_wide, live, live_at_entry })
}
