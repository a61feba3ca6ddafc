//! The pairs whose fusing cannot be told from the PTX.
//!
//! The assembler moves code by its own judgement of cost: it unrolls loops, and hoists, sinks and repeats
//! instructions. That can bring a product and a sum together that its rule had left apart.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::edit::Edits;
use super::fuse::{absorb, sum_for};
use super::product::{MAX_COPIES, factors, passes_on, product};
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
        fuse(code, values, &doubts);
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

/// An instruction, and the position among its sources at which it reads some value.
type Reader = (usize, usize);

struct Search<'a> {
    instructions: &'a [Instruction],
    values: &'a Values,
    regions: Vec<usize>,
    in_loop: Vec<bool>,
    /// For each instruction, those that are sure to read its result.
    direct: Vec<Vec<Reader>>,
    /// For each register, those that read it where paths have joined.
    merged: Vec<Vec<Reader>>,
    /// The registers whose merged readers were visited, from a product in a loop or not.
    followed: HashSet<(Register, bool)>,
    doubts: Doubts,
}

fn find(code: &Code, values: &Values) -> Doubts {
    let instructions = &code.instructions;
    let (mut direct, mut merged) =
        (vec![Vec::new(); instructions.len()], vec![Vec::new(); code.widths.len()]);
    for (index, instruction) in instructions.iter().enumerate() {
        for (position, source) in instruction.sources.iter().enumerate() {
            let Some(register) = source.register() else { continue };
            match values.origin(index, register) {
                Some(origin) => direct[origin].push((index, position)),
                None => merged[register.index()].push((index, position)),
            }
        }
    }
    let (regions, in_loop) = (regions(instructions, &values.flow), in_straight_loop(instructions));
    let mut search = Search {
        instructions,
        values,
        regions,
        in_loop,
        direct,
        merged,
        followed: HashSet::new(),
        doubts: Doubts::default(),
    };
    for (index, instruction) in instructions.iter().enumerate() {
        if let Some(op) = product(instruction) {
            search.follow(index, op);
        }
    }
    search.doubts
}

impl Search<'_> {
    /// Follows a product through copies and joins to the sums that read it.
    fn follow(&mut self, mul: usize, op: FloatOp) {
        let mut pending = vec![(mul, false)];
        while let Some((writer, has_joined)) = pending.pop() {
            let register = self.instructions[writer].results[0];
            self.doubts.carriers.entry(register).or_insert(op);
            let joins = self.values.is_merged[writer] && self.followed.insert((register, self.in_loop[mul]));
            let direct = self.direct[writer].iter().map(|&reader| (reader, has_joined));
            let merged = if joins { &self.merged[register.index()][..] } else { &[] };
            for ((reader, position), has_joined) in direct.chain(merged.iter().map(|&reader| (reader, true)))
            {
                if passes_on(&self.instructions[reader]).is_some() {
                    pending.push((reader, has_joined));
                } else if sum_for(&self.instructions[reader], op).is_some()
                    && self.may_meet(mul, reader, has_joined, op)
                {
                    self.doubts.sums.entry(reader).or_insert((position, mul));
                }
            }
        }
    }

    fn may_meet(&self, mul: usize, sum: usize, has_joined: bool, op: FloatOp) -> bool {
        // CUDA's `exp` adds infinity to its argument once it knows that to be large and positive.
        let is_infinite =
            |source: &Operand| source.constant().is_some_and(|bits| op.ty.format.is_infinite(bits));
        let is_away = |index: usize| self.regions[index] != self.regions[mul];
        // A guarded copy may sink to the block that reads it, and take a product of its own along.
        let may_sink = |&(reader, _): &Reader| {
            let copy = &self.instructions[reader];
            copy.guard.is_some()
                && matches!(copy.operation, Operation::Move(_))
                && self.merged[copy.results[0].index()].last().is_some_and(|&(last, _)| is_away(last))
        };
        if self.instructions[sum].sources.iter().any(is_infinite) {
            false
        } else if has_joined {
            self.in_loop[mul] || self.in_loop[sum]
        } else {
            is_away(sum)
                || self.direct[sum].iter().any(|&(reader, _)| is_away(reader))
                || self.direct[mul].iter().take(MAX_COPIES).any(may_sink)
                || (self.in_loop[mul] && self.values.is_merged[mul])
        }
    }
}

/// Keeps two factors beside each carrier, whose exact product is what it holds before rounding.
fn fuse(code: &mut Code, values: &Values, doubts: &Doubts) {
    let mut shadows = HashMap::new();
    for (&register, op) in &doubts.carriers {
        shadows.insert(register, [(); 2].map(|()| code.new_register(op.ty.width())));
    }
    let shadow_of = |operand: Operand| Some(shadows.get(&operand.register()?)?.map(Operand::Register));
    let mut edits = Edits::default();
    for index in 0..code.instructions.len() {
        let instruction = &code.instructions[index].clone();
        for result in &instruction.results {
            let Some(&op) = doubts.carriers.get(result) else { continue };
            let copy = |operation, source, position: usize| Instruction {
                operation,
                sources: vec![source],
                results: vec![shadows[result][position]],
                ..instruction.clone()
            };
            let keep = Operation::Move(op.ty);
            if let Some(own) = product(instruction).filter(|own| own.ty == op.ty) {
                let [a, b] = factors(code, values, &mut edits, index, own, index);
                edits.insert_before(index, copy(keep, a, 0));
                edits.insert_before(index, copy(keep, b, 1));
            } else if let Some((position, negates, _)) = passes_on(instruction)
                && let Some([a, b]) = shadow_of(instruction.sources[position])
            {
                let negate =
                    Operation::Float(FloatOp { kind: FloatKind::Neg, accuracy: Accuracy::Rounded, ..op });
                edits.insert_before(index, copy(if negates { negate } else { keep }, a, 0));
                edits.insert_before(index, copy(keep, b, 1));
            } else {
                let one =
                    op.ty.format.nearest(1.0) * if op.ty.packed { 1 << op.ty.format.width() | 1 } else { 1 };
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
