//! Follows values from thread to thread: through shuffles, and through the tensor cores.

use itertools::Itertools;

use super::origins::{Followed, Holdings, Origins, part};
use super::path::Rule;
use crate::format::Format;
use crate::ptx::matrix::{Element, Op};
use crate::ptx::{Collective, Operation, Shuffle, Step};

const WARP: u64 = 32;

/// One warp's part in a step.
struct Warp<'a> {
    step: &'a Step<'a>,
    /// For each lane that takes part, its place in the step.
    places: [Option<usize>; WARP as usize],
}

/// Records the step if threads exchange values in it. Tells whether they do.
pub fn follow(held: &mut Holdings, step: &Step) -> bool {
    let operation = step.instruction.operation;
    if !matches!(operation, Operation::Matrix(_) | Operation::Collective(Collective::Shuffle(_))) {
        return false;
    }
    let Followed::Blocks { size, .. } = held.followed else { return false };
    let members = step
        .threads
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, thread)| held.followed.has(thread))
        .collect_vec();
    for members in members.chunk_by(|a, b| (a.1 / size, a.1 % size / WARP) == (b.1 / size, b.1 % size / WARP))
    {
        let mut warp = Warp { step, places: [None; WARP as usize] };
        members
            .iter()
            .for_each(|&(place, thread)| warp.places[(thread % size % WARP) as usize] = Some(place));
        // A result may be in a register that another lane has yet to read.
        let mut made = Vec::new();
        for (&(place, thread), (result, &register)) in
            members.iter().cartesian_product(step.instruction.results.iter().enumerate())
        {
            held.thread = thread;
            let lane = (thread % size % WARP) as usize;
            let nodes = match operation {
                Operation::Collective(Collective::Shuffle(mode)) if result == 0 => {
                    warp.shuffled(held, mode, lane, place)
                }
                Operation::Matrix(op) => warp.of_matrix(held, op, lane, result, step.results[result][place]),
                _ => Vec::new(),
            };
            made.push((thread, register, held.made_of(nodes)));
        }
        made.into_iter().for_each(|(thread, register, origins)| held.hold(thread, register, origins));
    }
    true
}

impl Warp<'_> {
    /// What a lane has in one of the instruction's sources.
    fn source(&self, held: &Holdings, lane: usize, source: usize) -> (Origins, u64) {
        match self.places[lane % WARP as usize] {
            Some(place) => (
                held.origins(self.step.threads[place], self.step.instruction.sources[source]),
                self.step.sources[source][place],
            ),
            None => (held.made_of(Vec::new()), 0),
        }
    }

    fn shuffled(&self, held: &Holdings, mode: Shuffle, lane: usize, place: usize) -> Vec<usize> {
        let [operand, control] = [1, 2].map(|source| self.step.sources[source][place] as u32);
        self.source(held, mode.partner(lane as u32, operand, control) as usize, 0).0.nodes
    }

    /// The nodes of one lane's result, which has these bits.
    fn of_matrix(&self, held: &mut Holdings, op: Op, lane: usize, result: usize, bits: u64) -> Vec<usize> {
        let unfollowed = |held: &mut Holdings, format: Format| {
            (0..32 / format.width())
                .map(|half| held.push(Rule::Unfollowed, Vec::new(), part(format, bits, half), false))
                .collect()
        };
        match op {
            Op::Multiply { product, halves, depth } => {
                let (Element::Float(a), Element::Float(b)) = (product.a, product.b) else {
                    return Vec::new();
                };
                let (halves, depth, sums) = (usize::from(halves), usize::from(depth), product.accumulator);
                let per_half = product.registers_per_half();
                let (first_b, first_c) = (halves * depth, halves * depth + depth);
                let sum = |half: u32| {
                    // Thread `4 * row + word` has one word of a row of A, or of a column of B.
                    let (row, column) = (lane / 4, 2 * (lane % 4) + result % per_half + half as usize);
                    let (origins, old) = self.source(held, lane, first_c + result);
                    let mut operands = vec![held.node_of(&origins, part(sums, old, half))];
                    for (step, word) in (0..depth).cartesian_product(0..4) {
                        let left = self.source(held, 4 * row + word, step * halves + result / per_half);
                        let right = self.source(held, 4 * column + word, first_b + step);
                        for element in 0..32 / a.width() {
                            operands.push(held.node_of(&left.0, part(a, left.1, element)));
                            operands.push(held.node_of(&right.0, part(b, right.1, element)));
                        }
                    }
                    held.push(Rule::Dot, operands, part(sums, bits, half), false)
                };
                (0..32 / sums.width()).map(sum).collect()
            }
            Op::Warpgroup(group) if group.product.accumulator.is_float() => {
                unfollowed(held, group.product.accumulator)
            }
            // These only move values, so each is known by its bits.
            Op::Transpose | Op::Spread { .. } | Op::Collect { .. } => {
                let sources = (0..WARP as usize).cartesian_product(0..self.step.sources.len());
                let nodes = sources.flat_map(|(lane, source)| self.source(held, lane, source).0.nodes);
                let is_moved =
                    |&node: &usize| [bits, bits & 0xffff, bits >> 16].contains(&held.nodes[node].actual.bits);
                nodes.filter(is_moved).unique_by(|&node| held.nodes[node].actual).collect()
            }
            Op::Warpgroup(_) | Op::MultiplyDoubles { .. } => Vec::new(),
        }
    }
}
