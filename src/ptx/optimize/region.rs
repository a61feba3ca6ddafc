//! The basic blocks that the assembler sees when it fuses.

use super::flow::Flow;
use crate::format::Format;
use crate::ptx::{Accuracy, FloatKind, Instruction, IntegerKind, Operation};

/// Whether the assembler turns the instruction into code with branches.
pub fn splits_block(instruction: &Instruction) -> bool {
    match instruction.operation {
        Operation::Load(_) | Operation::Store(_) | Operation::Atomic(..) | Operation::Collective(_) => {
            instruction.guard.is_some()
        }
        Operation::Float(op) => match op.kind {
            FloatKind::Div | FloatKind::Rcp | FloatKind::Sqrt => op.accuracy == Accuracy::Rounded,
            FloatKind::Rsqrt => op.ty.format == Format::F64 && !op.ftz,
            _ => false,
        },
        Operation::Integer(IntegerKind::Div | IntegerKind::Rem, ty) => {
            ty.is_signed_integer() || ty.width() == 64
        }
        _ => instruction.is_call(),
    }
}

/// For each instruction, a number that it shares with those in the same block.
pub fn regions(instructions: &[Instruction], flow: &Flow) -> Vec<usize> {
    // A block continues the one before it in the flow if neither has another neighbour on that side.
    let continuation = |block: usize| match flow.blocks[block].successors[..] {
        [next] if next != 0 && flow.blocks[next].predecessors.len() == 1 => {
            let last = &instructions[flow.blocks[block].range.end - 1];
            let may_leave =
                last.guard.is_some() && matches!(last.operation, Operation::Exit | Operation::Trap(_));
            (!may_leave).then_some(next)
        }
        _ => None,
    };
    let mut continues = vec![false; flow.blocks.len()];
    (0..flow.blocks.len()).filter_map(continuation).for_each(|block| continues[block] = true);
    let mut regions = vec![0; instructions.len()];
    let mut region = 0;
    for head in (0..flow.blocks.len()).filter(|&block| !continues[block]) {
        region += 1;
        for block in std::iter::successors(Some(head), |&block| continuation(block)) {
            for index in flow.blocks[block].range.clone() {
                regions[index] = region;
                region += usize::from(splits_block(&instructions[index]));
            }
        }
    }
    regions
}
