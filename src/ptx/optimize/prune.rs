//! Removes what cannot run or has no effect. The assembler does too, before it counts a product's uses.

use super::edit::Edits;
use super::values::Values;
use crate::ptx::lower::Code;
use crate::ptx::{Error, Operation, Space};

/// Emptying one branch's body can leave its condition unused, and so on outwards.
const ROUNDS: usize = 4;

pub fn prune(code: &mut Code) -> Result<(), Error> {
    for _ in 0..ROUNDS {
        let values = Values::new(code)?;
        let is_needed = needed(code, &values);
        let mut edits = Edits::default();
        // The last instruction stays, so that every branch has somewhere to lead.
        (0..is_needed.len() - 1).filter(|&index| !is_needed[index]).for_each(|index| edits.remove(index));
        if !edits.apply(code) || !(0..code.instructions.len()).any(|index| is_idle_branch(code, index)) {
            break;
        }
    }
    Ok(())
}

fn is_idle_branch(code: &Code, index: usize) -> bool {
    code.instructions[index].operation == Operation::Branch(index + 1) && !code.instructions[index].is_call()
}

fn needed(code: &Code, values: &Values) -> Vec<bool> {
    let flow = &values.flow;
    let mut is_reachable = vec![false; flow.blocks.len()];
    let mut blocks = vec![0];
    while let Some(block) = blocks.pop() {
        if !std::mem::replace(&mut is_reachable[block], true) {
            blocks.extend(&flow.blocks[block].successors);
        }
    }
    let has_effect = |&index: &usize| match code.instructions[index].operation {
        Operation::Load(access) => access.space != Space::Param,
        operation => !operation.is_pure() && !is_idle_branch(code, index),
    };
    let mut pending: Vec<usize> = (0..code.instructions.len()).filter(has_effect).collect();
    let mut is_needed = vec![false; code.instructions.len()];
    let mut is_read_merged = vec![false; code.widths.len()];
    while let Some(index) = pending.pop() {
        if !is_reachable[flow.block_of[index]] || std::mem::replace(&mut is_needed[index], true) {
            continue;
        }
        for register in code.instructions[index].reads() {
            match values.origin(index, register) {
                Some(writer) => pending.push(writer),
                None if std::mem::replace(&mut is_read_merged[register.index()], true) => {}
                None => pending
                    .extend(values.writers(register).iter().filter(|&&writer| values.is_merged[writer])),
            }
        }
    }
    is_needed
}
