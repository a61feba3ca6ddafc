//! Basic blocks, and where each register is live.

use std::ops::Range;

use crate::ptx::lower::Code;
use crate::ptx::{Error, Instruction, Operation, Register};

/// The most pairs of a block and a register live in it that are worked through.
const MAX_LIVE_PAIRS: usize = 1 << 23;

pub struct Block {
    pub range: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

pub struct Flow {
    pub blocks: Vec<Block>,
    /// The block of each instruction.
    pub block_of: Vec<usize>,
}

impl Flow {
    /// Splits the code at branches and their targets, and before the instructions that `starts_block` picks.
    pub fn new(instructions: &[Instruction], starts_block: impl Fn(&Instruction) -> bool) -> Flow {
        let mut is_start: Vec<bool> = instructions.iter().map(starts_block).chain([true]).collect();
        is_start[0] = true;
        for (index, instruction) in instructions.iter().enumerate() {
            match instruction.operation {
                Operation::Branch(target) => (is_start[target], is_start[index + 1]) = (true, true),
                Operation::Exit | Operation::Trap(_) => is_start[index + 1] = true,
                _ => {}
            }
        }
        let starts: Vec<usize> = (0..is_start.len()).filter(|&index| is_start[index]).collect();
        let block =
            |ends: &[usize]| Block { range: ends[0]..ends[1], successors: vec![], predecessors: vec![] };
        let mut blocks: Vec<Block> = starts.windows(2).map(block).collect();
        let block_of: Vec<usize> = blocks
            .iter()
            .enumerate()
            .flat_map(|(number, block)| block.range.clone().map(move |_| number))
            .collect();
        for number in 0..blocks.len() {
            let last = &instructions[blocks[number].range.end - 1];
            let (target, falls_through) = match last.operation {
                Operation::Branch(target) => (Some(block_of[target]), last.guard.is_some()),
                Operation::Exit | Operation::Trap(_) => (None, last.guard.is_some()),
                _ => (None, true),
            };
            for successor in target.into_iter().chain(falls_through.then_some(number + 1)) {
                blocks[number].successors.push(successor);
                blocks[successor].predecessors.push(number);
            }
        }
        Flow { blocks, block_of }
    }

    /// For each block, the registers whose value on entry may still be read, in ascending order.
    pub fn live_in(&self, code: &Code) -> Result<Vec<Vec<Register>>, Error> {
        // For each register, the blocks that overwrite it, and those that read it before they do.
        let mut writers = vec![Vec::new(); code.widths.len()];
        let mut readers = vec![Vec::new(); code.widths.len()];
        for (instruction, &block) in code.instructions.iter().zip(&self.block_of) {
            for register in instruction.reads() {
                if writers[register.index()].last() != Some(&block) {
                    readers[register.index()].push(block);
                }
            }
            for register in instruction.results.iter().filter(|_| instruction.guard.is_none()) {
                writers[register.index()].push(block);
            }
        }
        let mut live_in = vec![Vec::new(); self.blocks.len()];
        let mut work = 0;
        for (number, mut pending) in readers.into_iter().enumerate() {
            let register = Register(number as u32);
            while let Some(block) = pending.pop() {
                if live_in[block].last() != Some(&register) {
                    live_in[block].push(register);
                    let predecessors = &self.blocks[block].predecessors;
                    pending.extend(
                        predecessors.iter().filter(|block| writers[number].binary_search(block).is_err()),
                    );
                    work += 1 + predecessors.len();
                }
            }
            if work > MAX_LIVE_PAIRS {
                return Err(Error::new(
                    code.instructions[0].line,
                    "the entry has too many branches and registers",
                ));
            }
        }
        Ok(live_in)
    }
}
