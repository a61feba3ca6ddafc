//! Writes a kernel for each node that is stored, and one that judges each output.

use super::emit::{BLOCK, Double, Flag, Register, WARP, address, define, emit, entry, repeat, thread};
use super::layout::{BUCKETS, FIRST_BUFFER, Params, Position, Product, Slot, Tally};
use super::product;
use crate::judge::HISTOGRAM_EDGES;
use crate::tensor::formula::{Dims, MAX_DIMS, NodeId, Op, Reduction};
use crate::tensor::truth::estimate::Estimate;
use crate::tensor::truth::number::Number;
use crate::tensor::truth::plan::Plan;
use crate::tensor::truth::rule::{binary_value, holds, is_position, step_value, unary_value};
use crate::tensor::truth::sieve::{NEEDS_A_LOOK, UNPROMISED, VACUOUS};
use crate::tensor::truth::target::Target;
use crate::tensor::truth::total::{Gathered, merged_shares};

#[derive(Clone, Copy)]
pub enum Kernel {
    /// A node, and how many lanes share each of its elements.
    Store(NodeId, usize),
    Pack(Product, usize),
    Norms(Product, usize),
    /// Whether it is of the sizes.
    Multiply(Product, bool),
    Judge(usize),
}

/// The kernels of a formula, in the order of their launches, and the buffers that they take.
pub struct Module {
    /// Whether products of inputs are on tensor cores.
    pub is_quick: bool,
    pub kernels: Vec<Kernel>,
    pub slots: Vec<Slot>,
}

pub fn name(kernel: usize) -> String {
    format!("screen{kernel}")
}

impl Module {
    pub fn new(plan: &Plan, is_quick: bool) -> Module {
        let (formula, mut kernels) = (&plan.formula, Vec::new());
        let mut slots = vec![Slot::Tallies, Slot::Looks];
        slots.extend(
            (0..formula.inputs.len()).map(Slot::Input).chain((0..formula.outputs.len()).map(Slot::Output)),
        );
        for id in (0..formula.graph.nodes.len()).filter(|&id| plan.is_stored[id]) {
            if let Some(product) = Product::of(plan, id).filter(|_| is_quick) {
                kernels.extend(
                    [0, 1]
                        .into_iter()
                        .flat_map(|side| [Kernel::Pack(product, side), Kernel::Norms(product, side)]),
                );
                kernels.extend([false, true].map(|is_of_sizes| Kernel::Multiply(product, is_of_sizes)));
                slots.extend(
                    [0, 1].into_iter().flat_map(|side| [Slot::Packed(id, side), Slot::Norms(id, side)]),
                );
                slots.extend([Slot::Values(id), Slot::Sizes(id)]);
            } else {
                // A product has elements enough for every thread, and neighbours that read the same factors.
                let is_row = matches!(formula.graph.nodes[id].op, Op::Reduce(..))
                    && formula.graph.factors(id).is_none();
                kernels.push(Kernel::Store(id, if is_row { WARP } else { 1 }));
                slots.push(Slot::Stored(id));
            }
        }
        kernels.extend((0..formula.outputs.len()).map(Kernel::Judge));
        Module { is_quick, kernels, slots }
    }

    pub fn ptx(&self, plan: &Plan, targets: &[Target]) -> String {
        // The tensor cores' wide form for f64 came with the H100.
        let header =
            if self.is_quick { ".version 7.8\n.target sm_90" } else { ".version 6.4\n.target sm_60" };
        let entries = self.kernels.iter().enumerate().map(|(index, kernel)| {
            entry(&name(index), FIRST_BUFFER + self.slots.len(), || {
                let params = &Params::new(plan, &self.slots);
                match *kernel {
                    Kernel::Store(id, lanes) => store(params, id, lanes),
                    Kernel::Pack(product, side) => product::pack(params, &product, side),
                    Kernel::Norms(product, side) => product::norms(params, &product, side),
                    Kernel::Multiply(product, is_of_sizes) => {
                        product::multiply(params, &product, is_of_sizes)
                    }
                    Kernel::Judge(output) => judge(params, &targets[output]),
                }
            })
        });
        format!("{header}\n.address_size 64\n{}", entries.collect::<String>())
    }
}

fn parts(estimate: Estimate<Double>) -> [Double; 3] {
    [estimate.value, estimate.slack, estimate.doubt]
}

/// An element of a node that needs no computing.
fn read(params: &Params, id: NodeId, position: &Position) -> Option<Estimate<Double>> {
    let (plan, node) = (params.plan, &params.plan.formula.graph.nodes[id]);
    match node.op {
        _ if params.slots.contains(&Slot::Values(id)) => {
            Some(product::element(params, &Product::of(plan, id)?, position))
        }
        _ if plan.is_stored[id] => {
            let from = address(params.buffer(Slot::Stored(id)), params.index(position, node.dims.iter()), 24);
            let [value, slack, doubt] = [0, 1, 2].map(|part| Double::load(from, part));
            Some(Estimate { value, slack, doubt })
        }
        Op::Input(input) => Some(plan.rules[id].input(params.input(input, position))),
        Op::Index(dim) => Some(Estimate::exact(Double::of_word(position[dim]))),
        Op::Size(dim) => Some(Estimate::exact(Double::of_word(params.sizes[dim]))),
        _ => plan.constant(id, &[]).map(|Estimate { value, slack, doubt }| Estimate {
            value: value.into(),
            slack: slack.into(),
            doubt: doubt.into(),
        }),
    }
}

fn compute(params: &Params, root: NodeId, is_being_stored: bool, position: &Position) -> Estimate<Double> {
    let (plan, mut known) = (params.plan, vec![None; root + 1]);
    for id in plan.steps(root, is_being_stored) {
        let (node, rule) = (&plan.formula.graph.nodes[id], &plan.rules[id]);
        let operand =
            |index: usize| -> Estimate<Double> { known[node.operands[index]].expect("operands come first") };
        let readable = (id != root || !is_being_stored).then(|| read(params, id, position));
        known[id] = readable.flatten().or_else(|| {
            Some(match node.op {
                Op::Unary(op) => rule.unary(op, operand(0), unary_value(op, operand(0).value)),
                Op::Binary(op) => rule.binary(
                    op,
                    operand(0),
                    operand(1),
                    binary_value(op, operand(0).value, operand(1).value),
                ),
                Op::Step(step) => rule.step(step, operand(0), step_value(step, operand(0).value)),
                Op::Where(test) => {
                    rule.choice(std::array::from_fn(operand), holds(test, operand(0).value, operand(1).value))
                }
                Op::Narrow | Op::Saved(_) => rule.narrow(operand(0)),
                Op::Index(dim) => Estimate::exact(Double::of_word(position[dim])),
                Op::At(dim) => {
                    let (is_inside, mut place) =
                        (is_position(operand(1), Double::of_word(params.sizes[dim])), *position);
                    place[dim] = define!(
                        Word,
                        "cvt.rzi.u32.f64",
                        "{}",
                        Double::choose(is_inside, operand(1).value, 0.0).0
                    );
                    Estimate::choose(
                        is_inside,
                        read(params, node.operands[0], &place)?,
                        Estimate::unpromised(),
                    )
                }
                _ => operand(0),
            })
        });
    }
    known[root].expect("the root is the last step")
}

fn store(params: &Params, id: NodeId, lanes: usize) {
    let (node, thread) = (&params.plan.formula.graph.nodes[id], thread());
    let [index, lane] = ["div.u32", "rem.u32"].map(|opcode| define!(Word, opcode, "{thread}, {lanes}"));
    emit!("@{} ret", define!(Flag, "setp.ge.u32", "{index}, {}", params.count(node.dims)));
    let mut position = params.origin();
    params.locate(&mut position, index, node.dims.iter());
    let estimate = match node.op {
        Op::Reduce(reduction, over) => reduce(params, id, (reduction, over), (lane, lanes), position),
        _ => compute(params, id, true, &position),
    };
    let is_first = Flag(define!(Flag, "setp.eq.u32", "{lane}, 0"));
    Double::store(is_first, address(params.buffer(Slot::Stored(id)), index, 24), &parts(estimate));
}

fn reduce(
    params: &Params,
    id: NodeId,
    (reduction, over): (Reduction, Dims),
    (lane, lanes): (Register, usize),
    position: Position,
) -> Estimate<Double> {
    let (rule, count) = (&params.plan.rules[id], params.count(over));
    let term = |index| {
        let mut position = position;
        params.locate(&mut position, index, over.iter());
        compute(params, params.plan.formula.graph.nodes[id].operands[0], false, &position)
    };
    let flat = |Gathered { total, size, nans }: Gathered<Double>| {
        [total.value, total.slack, total.doubt, size, nans]
    };
    let whole = |[value, slack, doubt, size, nans]: [Double; 5]| Gathered {
        total: Estimate { value, slack, doubt },
        size,
        nans,
    };
    let mut all = flat(Gathered::nothing(reduction)).map(Double::variable);
    repeat(lane, count, lanes, |index| {
        Double::update(&all, &flat(whole(all).merged(reduction, Gathered::one(term(index)))))
    });
    if lanes > 1 {
        all = Double::across_warp(all, |a, b| flat(whole(a).merged(reduction, whole(b))));
    }
    let mut shares = [0.0; 2].map(Double::from);
    repeat(lane, count, lanes, |index| {
        Double::update(&shares, &rule.share(reduction, &whole(all), term(index), shares))
    });
    if lanes > 1 {
        shares = Double::across_warp(shares, |a, b| merged_shares(reduction, a, b));
    }
    rule.total(reduction, &whole(all), shares, Double::of_word(count))
}

/// Counts add up. Of two errors that are as large, the first element's is kept.
fn merged_tallies(a: [Double; Tally::LEN], b: [Double; Tally::LEN]) -> [Double; Tally::LEN] {
    let [error, index] = [Tally::WORST, Tally::WORST + 1];
    let is_worse = b[error].above(a[error]) | b[error].equals(a[error]) & b[index].below(a[index]);
    std::array::from_fn(|place| {
        if place < error { a[place] + b[place] } else { Double::choose(is_worse, b[place], a[place]) }
    })
}

fn judge(params: &Params, target: &Target) {
    let (formula, thread) = (&params.plan.formula, thread());
    let (output, tallies) = (&formula.outputs[target.output], params.buffer(Slot::Tallies));
    let tally =
        std::array::from_fn(|place| Double::from(if place == Tally::WORST { NEEDS_A_LOOK } else { 0.0 }));
    let threads = define!(Word, "mul.lo.u32", "{}, {BLOCK}", define!(Word, "mov.u32", "%nctaid.x"));
    repeat(thread, params.count(output.dim_set()), threads, |index| {
        let mut position = params.origin();
        params.locate(&mut position, index, output.dims.iter().copied());
        let truth = compute(params, formula.roots[target.output], false, &position);
        let error =
            target.sieve.sift(truth, params.element(Slot::Output(target.output), target.format, index));
        let error = Double::choose(error.above(HISTOGRAM_EDGES[BUCKETS - 1]), NEEDS_A_LOOK, error);
        let record = [Double::of_word(index), truth.value, truth.slack, truth.doubt];
        let one = |flag| Double::choose(flag, 1.0, 0.0);
        let own = std::array::from_fn(|place| match place {
            0 => one(error.at_least(0.0) & error.at_most(HISTOGRAM_EDGES[0])),
            1..BUCKETS => {
                one(error.above(HISTOGRAM_EDGES[place - 1]) & error.at_most(HISTOGRAM_EDGES[place]))
            }
            Tally::UNPROMISED => one(error.equals(UNPROMISED)),
            Tally::VACUOUS => one(error.equals(VACUOUS)),
            Tally::ERROR_SUM => error.greater(0.0),
            Tally::WORST => error,
            _ => record[place - Tally::WORST - 1],
        });
        Double::update(&tally, &merged_tallies(tally, own));
        let (needs_a_look, place) = (error.equals(NEEDS_A_LOOK), define!(Word, "mov.u32", "0"));
        emit!("@{} atom.global.add.u32 {place}, [{tallies}], 1", needs_a_look.0);
        let has_room = Flag(define!(Flag, "setp.lt.u32", "{place}, {}", Params::word(MAX_DIMS)));
        Double::store(needs_a_look & has_room, address(params.buffer(Slot::Looks), place, 32), &record);
    });
    let [warp, lane] = ["div.u32", "rem.u32"].map(|opcode| define!(Word, opcode, "{thread}, {WARP}"));
    let to = define!(Wide, "add.u64", "{}, 8", address(tallies, warp, 8 * Tally::LEN));
    Double::store(
        Flag(define!(Flag, "setp.eq.u32", "{lane}, 0")),
        to,
        &Double::across_warp(tally, merged_tallies),
    );
}
