//! The pairs whose fusing cannot be told from the PTX.
//!
//! The assembler unrolls some loops before it fuses, by its own judgement of cost. That puts a product that
//! enters, leaves or goes around such a loop in one block with its sum, in some iterations or in all.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::edit::Edits;
use super::fuse::{absorb, sum_for};
use super::product::{passes_on, product};
use super::region::{regions, splits_block};
use super::values::Values;
use crate::ptx::lower::Code;
use crate::ptx::{Accuracy, FloatKind, FloatOp, Fusing, Instruction, Operand, Operation, Register};

/// A longer loop is not unrolled.
const MAX_UNROLLED_BODY: usize = 512;

/// The doubtful sums, and the registers through which products reach them.
#[derive(Default)]
struct Doubts {
    /// For each sum, the position of the product among its sources, and the product's instruction.
    sums: BTreeMap<usize, (usize, usize)>,
    carriers: BTreeMap<Register, FloatOp>,
}

/// Fuses the doubtful pairs if `fusing` asks for it, and returns their sums' lines.
pub fn settle(code: &mut Code, values: &Values, fusing: Fusing) -> Vec<u32> {
    let doubts = find(code, values);
    let lines: BTreeSet<u32> = doubts.sums.keys().map(|&sum| code.instructions[sum].line).collect();
    if fusing == Fusing::Always && !lines.is_empty() {
        fuse(code, &doubts);
    }
    lines.into_iter().collect()
}

/// For each instruction, whether it lies in a loop that unrolling would turn into one block.
fn in_straight_loop(instructions: &[Instruction]) -> Vec<bool> {
    let mut marks = vec![false; instructions.len()];
    for (end, instruction) in instructions.iter().enumerate() {
        if let Operation::Branch(start) = instruction.operation
            && end.checked_sub(start).is_some_and(|length| length < MAX_UNROLLED_BODY)
            && !instructions[start..end].iter().any(|inner| {
                splits_block(inner)
                    || matches!(inner.operation, Operation::Branch(to) if (start..=end).contains(&to))
            })
        {
            marks[start..=end].fill(true);
        }
    }
    marks
}

fn find(code: &Code, values: &Values) -> Doubts {
    let instructions = &code.instructions;
    let in_loop = in_straight_loop(instructions);
    let regions = regions(instructions, &values.flow);
    let (mut direct, mut merged) = (HashMap::<usize, Vec<_>>::new(), HashMap::<Register, Vec<_>>::new());
    for (index, instruction) in instructions.iter().enumerate() {
        for (position, register) in
            instruction.sources.iter().enumerate().filter_map(|(at, source)| Some((at, source.register()?)))
        {
            match values.origin(index, register) {
                Some(origin) => direct.entry(origin).or_default().push((index, position)),
                None => merged.entry(register).or_default().push((index, position)),
            }
        }
    }
    let mut doubts = Doubts::default();
    let mut followed = HashSet::new();
    for (mul, instruction) in instructions.iter().enumerate() {
        let Some(op) = product(instruction).filter(|op| op.kind == FloatKind::Mul) else { continue };
        let readers = |writer: usize| direct.get(&writer).into_iter().flatten();
        let takes_rounded = |reader: usize| {
            sum_for(&instructions[reader], op).is_none() && passes_on(&instructions[reader]).is_none()
        };
        let stays_home = !values.is_merged[mul]
            && readers(mul).all(|&(reader, _)| {
                regions[reader] == regions[mul] && passes_on(&instructions[reader]).is_none()
            });
        if stays_home
            || readers(mul).any(|&(reader, _)| regions[reader] == regions[mul] && takes_rounded(reader))
        {
            continue;
        }
        let mut pending = vec![mul];
        while let Some(writer) = pending.pop() {
            let register = instructions[writer].results[0];
            doubts.carriers.entry(register).or_insert(op);
            let is_new_merge = values.is_merged[writer] && followed.insert((Err(register), in_loop[mul]));
            for &(reader, position) in
                readers(writer).chain(merged.get(&register).filter(|_| is_new_merge).into_iter().flatten())
            {
                if sum_for(&instructions[reader], op).is_some() && (in_loop[mul] || in_loop[reader]) {
                    doubts.sums.entry(reader).or_insert((position, mul));
                } else if passes_on(&instructions[reader]).is_some()
                    && followed.insert((Ok(reader), in_loop[mul]))
                {
                    pending.push(reader);
                }
            }
        }
    }
    doubts
}

/// Keeps two factors beside each carrier, whose exact product is what it holds before rounding.
fn fuse(code: &mut Code, doubts: &Doubts) {
    let mut shadows = HashMap::new();
    for (&register, op) in &doubts.carriers {
        shadows.insert(register, [(); 2].map(|()| code.new_register(op.ty.width())));
    }
    let shadow_of = |operand: Operand| Some(shadows.get(&operand.register()?)?.map(Operand::Register));
    let mut edits = Edits::default();
    for (index, instruction) in code.instructions.iter().enumerate() {
        for result in &instruction.results {
            let Some(&op) = doubts.carriers.get(result) else { continue };
            let copy = |operation, source, position: usize| Instruction {
                operation,
                sources: vec![source],
                results: vec![shadows[result][position]],
                ..instruction.clone()
            };
            let keep = Operation::Move(op.ty);
            if product(instruction) == Some(op) {
                (0..2).for_each(|position| {
                    edits.insert_before(index, copy(keep, instruction.sources[position], position))
                });
            } else if let Some((position, negates, _)) = passes_on(instruction)
                && let Some([a, b]) = shadow_of(instruction.sources[position])
            {
                let negate =
                    Operation::Float(FloatOp { kind: FloatKind::Neg, accuracy: Accuracy::Rounded, ..op });
                edits.insert_before(index, copy(if negates { negate } else { keep }, a, 0));
                edits.insert_before(index, copy(keep, b, 1));
            } else {
                let one = op.ty.format.nearest(1.0) * if op.ty.packed { 0x1_0001 } else { 1 };
                edits.insert_after(index, copy(keep, Operand::Register(*result), 0));
                edits.insert_after(index, copy(keep, Operand::Constant(one), 1));
            }
        }
    }
    for (&sum, &(position, mul)) in &doubts.sums {
        let line = code.instructions[mul].line;
        if let Some(factors) = shadow_of(code.instructions[sum].sources[position]) {
            absorb(&mut code.instructions[sum], position, factors, false, line);
        }
    }
    edits.apply(code);
}
