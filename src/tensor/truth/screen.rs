//! Evaluates a formula in f64, a strip of elements at a time.
//!
//! Only reductions, and what is spread over more dimensions, are stored; all else is computed again where it is
//! used. A large case is cut into windows along its independent dimensions, so that little is stored at once.

use rayon::prelude::*;

use super::call;
use super::estimate::Estimate;
use super::lanes::{self, Lanes, Run, RunMut};
use super::plan::{Plan, Position, locate, offset, strides};
use super::rule::is_position;
use super::settings::Case;
use crate::tensor::formula::{Dims, NodeId, Op, Reduction};

/// The elements of one step, so that all of a program's steps stay in the first-level cache.
pub const STRIP: usize = 128;

/// The elements of one task: enough to be worth handing to another thread.
const TASK: usize = 1 << 15;

/// The most elements of one stored node in a window, at 24 bytes each.
const WINDOW: usize = 1 << 19;

/// The rows of a matrix product that share one pass over the other factor.
const TILE: usize = 8;

/// Hands each strip of each output to `visit`, with the output and the strip's first element. Gives the state
/// that each task ended with, in an order that no number of threads changes.
pub fn outputs<T: Default + Send>(
    plan: &Plan,
    case: Case,
    visit: impl Fn(&mut T, usize, usize, Run) + Sync,
) -> Vec<T> {
    let formula = &plan.formula;
    let (mut whole, lengths) = (Position::default(), window_lengths(plan, case.sizes));
    whole[..case.sizes.len()].copy_from_slice(case.sizes);
    let counts: Vec<_> = case.sizes.iter().zip(lengths).map(|(size, length)| size.div_ceil(length)).collect();
    let all: Vec<_> = (0..counts.len()).collect();
    let mut states = Vec::new();
    for index in 0..counts.iter().product() {
        let mut window = Window { plan, case, start: Position::default(), lengths, stored: Vec::new() };
        locate(&mut window.start, index, &all, &counts);
        for &dim in &all {
            window.start[dim] *= lengths[dim];
            window.lengths[dim] = lengths[dim].min(whole[dim] - window.start[dim]);
        }
        for id in 0..formula.graph.nodes.len() {
            let stored = plan.is_stored[id].then(|| window.store(id));
            window.stored.push(stored);
        }
        for (output, tensor) in formula.outputs.iter().enumerate() {
            let strides = strides(&tensor.dims, case.sizes);
            let (program, count) = (window.program(formula.roots[output], false), window.count(&tensor.dims));
            let task = |task: usize| {
                let mut state = T::default();
                let mut walker = Walker::new(&window, &program);
                walker.walk(&tensor.dims, task * TASK, TASK.min(count - task * TASK), |position, _, run| {
                    visit(
                        &mut state,
                        output,
                        offset(position, &strides) + offset(&window.start, &strides),
                        run,
                    );
                });
                state
            };
            match count.div_ceil(TASK) {
                1 => states.push(task(0)),
                tasks => states.par_extend((0..tasks).into_par_iter().map(task)),
            }
        }
    }
    states
}

/// Halves independent dimensions until nothing that is stored is too large, or none is left.
fn window_lengths(plan: &Plan, sizes: &[usize]) -> Position {
    let (graph, independent) = (&plan.formula.graph, plan.formula.independent());
    let mut lengths = Position::default();
    lengths[..sizes.len()].copy_from_slice(sizes);
    for id in (0..graph.nodes.len()).filter(|&id| plan.is_stored[id]) {
        for dims in graph.factors(id).into_iter().flatten().chain([id]).map(|id| graph.dims(id)) {
            while dims.count(&lengths) > WINDOW
                && let Some(dim) = (dims & independent).iter().find(|&dim| lengths[dim] > 1)
            {
                lengths[dim] = lengths[dim].div_ceil(2);
            }
        }
    }
    lengths
}

/// Runs `work` on each piece, on other threads only if there are several.
fn in_tasks(pieces: Vec<RunMut>, work: impl Fn(usize, RunMut) + Sync) {
    match pieces.len() {
        1 => pieces.into_iter().for_each(|piece| work(0, piece)),
        _ => pieces.into_par_iter().enumerate().for_each(|(index, piece)| work(index, piece)),
    }
}

struct Stored {
    lanes: Lanes,
    strides: Position,
}

/// A part of a case. Positions count from its start.
struct Window<'a> {
    plan: &'a Plan,
    case: Case<'a>,
    start: Position,
    lengths: Position,
    stored: Vec<Option<Stored>>,
}

enum Source<'a> {
    Constant(Estimate),
    Stored(&'a Stored),
    /// An input, with its strides.
    Input(NodeId, usize, Position),
}

enum Action<'a> {
    Read(Source<'a>),
    Gather(Source<'a>, usize),
    Compute,
}

/// A node, how to get it, and the steps that hold its operands.
type Step<'a> = (NodeId, Action<'a>, Vec<usize>);

impl Window<'_> {
    fn count(&self, order: &[usize]) -> usize {
        order.iter().map(|&dim| self.lengths[dim]).product()
    }

    fn source(&self, id: NodeId) -> Option<Source<'_>> {
        let formula = &self.plan.formula;
        match (self.stored.get(id), &formula.graph.nodes[id].op) {
            (Some(Some(stored)), _) => Some(Source::Stored(stored)),
            (_, &Op::Input(input)) => {
                Some(Source::Input(id, input, strides(&formula.inputs[input].dims, self.case.sizes)))
            }
            _ => self.plan.constant(id, self.case.sizes).map(Source::Constant),
        }
    }

    fn program(&self, root: NodeId, is_being_stored: bool) -> Vec<Step<'_>> {
        let ids = self.plan.steps(root, is_being_stored);
        let step = |&id: &NodeId| {
            let node = &self.plan.formula.graph.nodes[id];
            let action = match (self.source(id), &node.op) {
                (Some(source), _) => Action::Read(source),
                (None, &Op::At(dim)) => {
                    Action::Gather(self.source(node.operands[0]).expect("it is stored"), dim)
                }
                _ => Action::Compute,
            };
            (
                id,
                action,
                node.operands.iter().map(|operand| ids.binary_search(operand).unwrap_or(0)).collect(),
            )
        };
        ids.iter().map(step).collect()
    }

    /// The elements of `root`, dense along `order`.
    fn fill(&self, root: NodeId, is_being_stored: bool, order: &[usize]) -> Lanes {
        let (program, mut lanes) = (self.program(root, is_being_stored), Lanes::new(self.count(order)));
        in_tasks(lanes.chunks_mut(TASK), |task, mut piece| {
            Walker::new(self, &program).copy(order, task * TASK, &mut piece);
        });
        lanes
    }

    fn store(&self, id: NodeId) -> Stored {
        let (graph, rule) = (&self.plan.formula.graph, &self.plan.rules[id]);
        let node = &graph.nodes[id];
        let mut order: Vec<_> = node.dims.iter().collect();
        let lanes = match (&node.op, graph.factors(id)) {
            (&Op::Reduce(_, over), Some(factors)) => self.product(id, factors, over, &mut order),
            (&Op::Reduce(reduction, over), None) => self.reduce(id, reduction, over),
            (&Op::Cumsum { dim, is_reversed }, _) => {
                order.sort_by_key(|&each| each == dim);
                let (mut lanes, length) = (self.fill(node.operands[0], false, &order), self.lengths[dim]);
                in_tasks(lanes.chunks_mut(TASK.next_multiple_of(length)), |_, mut piece| {
                    for start in (0..piece.len()).step_by(length) {
                        lanes::scan(rule, &mut piece.part(start, length), is_reversed);
                    }
                });
                lanes
            }
            _ => self.fill(id, true, &order),
        };
        Stored { lanes, strides: strides(&order, &self.lengths) }
    }

    fn reduce(&self, id: NodeId, reduction: Reduction, over: Dims) -> Lanes {
        let node = &self.plan.formula.graph.nodes[id];
        let order: Vec<_> = node.dims.iter().chain(over.iter()).collect();
        let (program, length) = (self.program(node.operands[0], false), over.count(&self.lengths));
        let (mut lanes, each) = (Lanes::new(node.dims.count(&self.lengths)), TASK.div_ceil(length));
        in_tasks(lanes.chunks_mut(each), |task, mut piece| {
            let (mut walker, mut terms) = (Walker::new(self, &program), Lanes::new(length));
            for index in 0..piece.len() {
                walker.copy(&order, (task * each + index) * length, &mut terms.run_mut(0..length));
                piece.set(index, lanes::reduce(reduction, &self.plan.rules[id], terms.run(0..length)));
            }
        });
        lanes
    }

    /// A matrix product, from a copy of each factor that is dense along the sum. Sets the result's `order`.
    fn product(&self, id: NodeId, factors: [NodeId; 2], over: Dims, order: &mut Vec<usize>) -> Lanes {
        let graph = &self.plan.formula.graph;
        let (product, sum) = (&self.plan.rules[graph.nodes[id].operands[0]], &self.plan.rules[id]);
        let [a_dims, b_dims] = factors.map(|factor| graph.dims(factor) - over);
        let (batch, down, across) = (a_dims & b_dims, a_dims - b_dims, b_dims - a_dims);
        let list = |sets: [Dims; 3]| sets.into_iter().flat_map(Dims::iter).collect::<Vec<_>>();
        let a = self.fill(factors[0], false, &list([batch, down, over]));
        let b = self.fill(factors[1], false, &list([batch, across, over]));
        *order = list([batch, down, across]);
        let [height, width, length] = [down, across, over].map(|dims| dims.count(&self.lengths));
        let (mut lanes, rows) = (Lanes::new(self.count(order)), (8 * TASK / (width * length)).max(TILE));
        in_tasks(lanes.chunks_mut(rows * width), |task, mut piece| {
            let count = piece.len() / width;
            for tile in (0..count).step_by(TILE) {
                for (column, row) in itertools::iproduct!(0..width, tile..count.min(tile + TILE)) {
                    let [i, j] = [task * rows + row, (task * rows + row) / height * width + column];
                    let [a, b] = [(&a, i), (&b, j)]
                        .map(|(lanes, index)| lanes.run(index * length..(index + 1) * length));
                    piece.set(row * width + column, lanes::dot(product, sum, a, b));
                }
            }
        });
        lanes
    }
}

/// Runs a program over strips.
struct Walker<'a> {
    window: &'a Window<'a>,
    program: &'a [Step<'a>],
    /// A strip for each step.
    strips: Lanes,
}

impl<'a> Walker<'a> {
    fn new(window: &'a Window, program: &'a [Step]) -> Self {
        Walker { window, program, strips: Lanes::new(program.len() * STRIP) }
    }

    /// Visits `count` elements from `first` on, of a tensor with the axes `order`: each strip's position, how
    /// many came before it, and its estimates.
    fn walk(
        &mut self,
        order: &[usize],
        first: usize,
        count: usize,
        mut visit: impl FnMut(&Position, usize, Run),
    ) {
        let (lengths, along) = (&self.window.lengths, order.last().copied());
        let (mut position, mut done) = (Position::default(), 0);
        while done < count {
            locate(&mut position, first + done, order, lengths);
            let len = along.map_or(1, |dim| lengths[dim] - position[dim]).min(STRIP).min(count - done);
            for step in 0..self.program.len() {
                self.run(step, &position, along.unwrap_or(0), len);
            }
            let last = (self.program.len() - 1) * STRIP;
            visit(&position, done, self.strips.run(last..last + len));
            done += len;
        }
    }

    fn copy(&mut self, order: &[usize], first: usize, to: &mut RunMut) {
        self.walk(order, first, to.len(), |_, done, run| to.part(done, run.len()).copy(run));
    }

    fn run(&mut self, step: usize, position: &Position, along: usize, len: usize) {
        let (window, (id, action, operands)) = (self.window, &self.program[step]);
        let (op, rule) = (&window.plan.formula.graph.nodes[*id].op, &window.plan.rules[*id]);
        let (before, mut out) = self.strips.split(step * STRIP, len);
        let operand = |index: usize| before.part(operands[index.min(operands.len() - 1)] * STRIP, len);
        match (action, op) {
            (Action::Read(source), _) => window.read(source, position, along, out),
            (Action::Gather(source, dim), _) => {
                for lane in 0..len {
                    let (mut place, index) = (*position, operand(1).get(lane));
                    place[along] += lane;
                    place[*dim] = index.value as usize;
                    let is_inside = is_position(index, window.case.sizes[*dim] as f64);
                    out.set(
                        lane,
                        if is_inside { window.element(source, &place) } else { Estimate::unpromised() },
                    );
                }
            }
            (_, &Op::Index(dim)) => {
                let (first, stride) = (window.start[dim] + position[dim], usize::from(dim == along));
                (0..len).for_each(|lane| out.set(lane, Estimate::exact((first + lane * stride) as f64)));
            }
            (_, Op::Call(body)) => {
                for lane in 0..len {
                    let args: [_; 3] = std::array::from_fn(|index| {
                        if index < operands.len() { operand(index).get(lane) } else { Estimate::default() }
                    });
                    out.set(lane, call::estimate(rule, body, &args[..operands.len()]));
                }
            }
            _ => {
                let [values, slacks, doubts] = out.0;
                lanes::apply(op, *rule, std::array::from_fn(operand), values, slacks, doubts);
            }
        }
    }
}

impl Window<'_> {
    fn element(&self, source: &Source, position: &Position) -> Estimate {
        match source {
            Source::Constant(constant) => *constant,
            Source::Stored(stored) => stored.lanes.get(offset(position, &stored.strides)),
            Source::Input(id, input, strides) => {
                let index = offset(position, strides) + offset(&self.start, strides);
                self.plan.rules[*id].input(self.case.inputs[*input].to_f64(index))
            }
        }
    }

    fn read(&self, source: &Source, position: &Position, along: usize, mut out: RunMut) {
        match source {
            Source::Stored(Stored { lanes, strides }) if strides[along] > 0 => {
                let (first, stride) = (offset(position, strides), strides[along]);
                match stride {
                    1 => out.copy(lanes.run(first..first + out.len())),
                    _ => (0..out.len()).for_each(|lane| out.set(lane, lanes.get(first + lane * stride))),
                }
            }
            Source::Input(id, input, strides) if strides[along] > 0 => {
                let ([values, slacks, doubts], rule) = (out.0, self.plan.rules[*id]);
                let first = offset(position, strides) + offset(&self.start, strides);
                lanes::decode(&self.case.inputs[*input], first, strides[along], values);
                lanes::read(rule, values, slacks, doubts);
            }
            _ => out.fill(self.element(source, position)),
        }
    }
}
