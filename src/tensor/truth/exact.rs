//! Encloses single elements in MPFR. What several of them share, such as a row's sum, is computed once.

use std::cmp::Ordering;

use rug::float::Round;
use rustc_hash::FxHashMap;

use super::call;
use super::estimate::Estimate;
use super::lanes::{self, Lanes};
use super::number::Number;
use super::plan::{Plan, Position, locate, offset, strides};
use super::rule::{binary_value, holds, is_position, step_value, unary_value};
use super::settings::Case;
use crate::format::Format;
use crate::oracle::{Effort, Function, Real};
use crate::tensor::array::Array;
use crate::tensor::formula::{Binary, Dims, NodeId, Op, Reduction, Step, Unary};

/// The attempts at an element. The first is in the oracle's short floats; the last reaches past f64's subnormals.
pub const EFFORTS: [Effort; 3] = [
    Effort { precision: 96, careful: false },
    Effort { precision: 320, careful: true },
    Effort { precision: 1300, careful: true },
];

/// The most elementwise values that are remembered, at about 200 bytes each; and of sums, between two elements.
const MAX_RECENT: usize = 1 << 16;
const MAX_TOTALS: usize = 1 << 20;

#[derive(Clone)]
pub struct Enclosed {
    pub real: Real,
    /// The value to 53 bits, and its slack. The doubt is not kept.
    pub estimate: Estimate,
    /// Whether every step is exact in the compute format, however a kernel divides, so that it has this very value.
    pub is_certain: bool,
}

pub struct Exact<'a> {
    plan: &'a Plan,
    case: Case<'a>,
    /// What the kernel gave, if anything.
    outputs: &'a [Array],
    effort: Effort,
    /// For each node, what makes an offset of a position.
    strides: Vec<Position>,
    totals: FxHashMap<(NodeId, usize), Enclosed>,
    recent: FxHashMap<(NodeId, usize), Enclosed>,
}

impl<'a> Exact<'a> {
    pub fn new(plan: &'a Plan, case: Case<'a>, outputs: &'a [Array], effort: Effort) -> Self {
        let strides = plan.formula.graph.nodes.iter().map(|node| match node.op {
            Op::Input(input) => strides(&plan.formula.inputs[input].dims, case.sizes),
            _ => strides(&node.dims.iter().collect::<Vec<_>>(), case.sizes),
        });
        let (totals, recent) = Default::default();
        Exact { plan, case, outputs, effort, strides: strides.collect(), totals, recent }
    }

    pub fn element(&mut self, output: usize, index: usize) -> Enclosed {
        // A row of running sums may be longer than that, and is needed for as many elements.
        if self.totals.len() > MAX_TOTALS.max(2 * self.case.sizes.iter().max().unwrap_or(&0)) {
            self.totals.clear();
        }
        let (formula, mut position) = (&self.plan.formula, Position::default());
        locate(&mut position, index, &formula.outputs[output].dims, self.case.sizes);
        self.value(formula.roots[output], &position)
    }

    fn value(&mut self, id: NodeId, position: &Position) -> Enclosed {
        let (plan, key) = (self.plan, (id, offset(position, &self.strides[id])));
        match plan.formula.graph.nodes[id].op {
            Op::Input(input) => {
                let array = &self.case.inputs[input];
                let value = array.to_f64(key.1);
                Enclosed {
                    real: Real::exact(value, self.effort),
                    estimate: plan.rules[id].input(value),
                    is_certain: true,
                }
            }
            Op::Reduce(..) | Op::Cumsum { .. } if self.totals.contains_key(&key) => self.totals[&key].clone(),
            Op::Reduce(reduction, over) => {
                let total = self.reduce(id, reduction, over, position);
                self.totals.entry(key).or_insert(total).clone()
            }
            Op::Cumsum { dim, is_reversed } => {
                self.scan(id, dim, is_reversed, position);
                self.totals[&key].clone()
            }
            _ if !plan.is_shared[id] => self.compute(id, position),
            _ if self.recent.contains_key(&key) => self.recent[&key].clone(),
            _ => {
                let value = self.compute(id, position);
                if self.recent.len() == MAX_RECENT {
                    self.recent.clear();
                }
                self.recent.entry(key).or_insert(value).clone()
            }
        }
    }

    fn reduce(&mut self, id: NodeId, reduction: Reduction, over: Dims, position: &Position) -> Enclosed {
        let (operand, rule) = (self.plan.formula.graph.nodes[id].operands[0], &self.plan.rules[id]);
        let (order, count, mut position) =
            (over.iter().collect::<Vec<_>>(), over.count(self.case.sizes), *position);
        let op = if reduction == Reduction::Sum { Binary::Add } else { Binary::Max };
        let (mut total, mut is_certain) = (None, reduction == Reduction::Max);
        let terms = (0..count).map(|index| {
            locate(&mut position, index, &order, self.case.sizes);
            let term = self.value(operand, &position);
            total =
                Some(total.take().map_or_else(|| term.real.clone(), |total| binary(op, &total, &term.real)));
            is_certain &= term.is_certain;
            term.estimate
        });
        let estimate = lanes::reduce(reduction, rule, terms.collect::<Lanes>().run(0..count));
        self.enclosed(total.expect("a size is at least 1"), estimate, is_certain)
    }

    fn scan(&mut self, id: NodeId, dim: usize, is_reversed: bool, position: &Position) {
        let (operand, length) = (self.plan.formula.graph.nodes[id].operands[0], self.case.sizes[dim]);
        let (mut position, mut total, mut sums) = (*position, Real::exact(0.0, self.effort), Vec::new());
        let terms = (0..length).map(|step| {
            position[dim] = if is_reversed { length - 1 - step } else { step };
            let term = self.value(operand, &position);
            total = &total + term.real;
            sums.push((offset(&position, &self.strides[id]), total.clone()));
            term.estimate
        });
        let mut estimates: Lanes = terms.collect();
        lanes::scan(&self.plan.rules[id], &mut estimates.run_mut(0..length), false);
        for (step, (offset, sum)) in sums.into_iter().enumerate() {
            self.totals.insert((id, offset), self.enclosed(sum, estimates.get(step), false));
        }
    }

    fn enclosed(&self, real: Real, estimate: Estimate, is_certain: bool) -> Enclosed {
        let value = nearest(&real, estimate.value);
        let is_certain = is_certain && real == value && is_held_by(self.plan.compute, value);
        Enclosed { real, estimate: Estimate { value, doubt: 0.0, ..estimate }, is_certain }
    }

    fn compute(&mut self, id: NodeId, position: &Position) -> Enclosed {
        let node = &self.plan.formula.graph.nodes[id];
        match node.op {
            Op::Detach => self.value(node.operands[0], position),
            Op::At(dim) => {
                let (index, mut place) = (self.value(node.operands[1], position).estimate, *position);
                place[dim] = index.value as usize;
                match is_position(index, self.case.sizes[dim] as f64) {
                    true => self.value(node.operands[0], &place),
                    false => self.enclosed(Real::exact(f64::NAN, self.effort), Estimate::unpromised(), false),
                }
            }
            _ => {
                let mut operands = [const { None }; 4];
                for (value, &operand) in operands.iter_mut().zip(&node.operands) {
                    *value = Some(self.value(operand, position));
                }
                self.apply(id, position, &mut operands)
            }
        }
    }

    /// Its frame is large, so it stays out of the recursion.
    #[inline(never)]
    fn apply(&self, id: NodeId, position: &Position, operands: &mut [Option<Enclosed>; 4]) -> Enclosed {
        let (plan, effort) = (self.plan, self.effort);
        let (node, rule) = (&plan.formula.graph.nodes[id], &plan.rules[id]);
        let mut operand = |index: usize| operands[index].take().expect("each operand is used once");
        let (real, estimate, is_certain) = match node.op {
            Op::Index(dim) => {
                (Real::exact(position[dim] as f64, effort), Estimate::exact(position[dim] as f64), true)
            }
            Op::Unary(op) => {
                let a = operand(0);
                let real = unary(op, &a.real);
                let value = nearest(&real, unary_value(op, a.estimate.value));
                let is_plain = matches!(op, Unary::Negate | Unary::Abs | Unary::Square);
                (real, rule.unary(op, a.estimate, value), a.is_certain && is_plain)
            }
            Op::Binary(op) => {
                let (a, b) = (operand(0), operand(1));
                let real = binary(op, &a.real, &b.real);
                let value = nearest(&real, binary_value(op, a.estimate.value, b.estimate.value));
                // A kernel may multiply by the reciprocal.
                let is_plain = op != Binary::Divide || b.estimate.value.binade() == b.estimate.value.abs();
                (
                    real,
                    rule.binary(op, a.estimate, b.estimate, value),
                    a.is_certain && b.is_certain && is_plain,
                )
            }
            Op::Step(step) => {
                let a = operand(0);
                let rounded = step_value(step, a.estimate.value);
                // Where no precision tells the side of a jump, the slack covers both.
                let real =
                    Some(stepped(step, &a.real)).filter(|real| !real.is_unknown() || a.real.is_unknown());
                let real = real.unwrap_or_else(|| Real::exact(rounded, effort));
                let estimate = rule.step(step, a.estimate, nearest(&real, rounded));
                (real, estimate, a.is_certain)
            }
            Op::Where(relation) => {
                let all: [_; 4] = std::array::from_fn(operand);
                let [left, right, ..] = &all;
                let holds = match left.real.compare(&right.real) {
                    None => holds(relation, left.estimate.value, right.estimate.value),
                    order => relation.holds(order),
                };
                let chosen = &all[if holds { 2 } else { 3 }];
                let is_open = left.real.is_unknown() || right.real.is_unknown();
                let real = if is_open { Real::unknown(effort) } else { chosen.real.clone() };
                let is_certain = left.is_certain && right.is_certain && chosen.is_certain;
                (real, rule.choice(all.each_ref().map(|each| each.estimate), holds), is_certain)
            }
            Op::Call(ref body) => {
                let (points, estimates): (Vec<_>, Vec<_>) =
                    (0..node.operands.len()).map(operand).map(|each| (each.real, each.estimate)).unzip();
                let (real, estimate) = call::enclose(rule, body, &points, &estimates, effort);
                (real, estimate, false)
            }
            Op::Narrow => {
                let a = operand(0);
                (a.real, rule.narrow(a.estimate), false)
            }
            Op::Saved(output) => {
                // However the kernel came by it, it has shown its value.
                let (a, strides) = (operand(0), strides(&plan.formula.outputs[output].dims, self.case.sizes));
                let is_shown = self
                    .outputs
                    .get(output)
                    .is_some_and(|got| a.real == got.to_f64(offset(position, &strides)));
                (a.real, rule.narrow(a.estimate), is_shown)
            }
            ref constant => {
                let estimate =
                    plan.constant(id, self.case.sizes).expect("every other operation is a constant");
                match constant {
                    Op::Number(number) => (Real::rational(number, effort), estimate, true),
                    _ => (Real::exact(estimate.value, effort), estimate, true),
                }
            }
        };
        self.enclosed(real, estimate, is_certain)
    }
}

/// The value to 53 bits, or `guess` if the enclosure says nothing.
fn nearest(real: &Real, guess: f64) -> f64 {
    if real.is_unknown() { guess } else { real.estimate() }
}

fn is_held_by(format: Format, value: f64) -> bool {
    format.to_f64(format.nearest(value)) == value
}

fn unary(op: Unary, x: &Real) -> Real {
    match op {
        Unary::Negate => -x,
        Unary::Abs => x.abs(),
        Unary::Square => x.square(),
        // A sum of squares that may be zero has an enclosure on both sides of it.
        Unary::Sqrt if x.sign_bit().is_none() && !x.is_unknown() => x.like(0.0).widened(x.exponent() / 2 + 1),
        Unary::Sqrt => x.sqrt(),
        Unary::Rsqrt => 1.0 / x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Sigmoid => by_name("sigmoid", x),
        Unary::Tanh => x.tanh(),
    }
}

fn binary(op: Binary, a: &Real, b: &Real) -> Real {
    // The oracle gives up on a zero whose sign it cannot tell, but no such sign is judged here.
    let annuls =
        |zero: &Real, other: &Real| zero.is_zero() && other.sign_bit().is_none() && !other.is_unknown();
    match op {
        _ if a.is_nan() || b.is_nan() => a.nan(),
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply if annuls(a, b) || annuls(b, a) => a.like(0.0),
        Binary::Divide if b.is_infinite() && annuls(&b.like(0.0), a) => a.like(0.0),
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::Max | Binary::Min => match a.compare(b) {
            Some(order) if (order == Ordering::Less) == (op == Binary::Max) => b.clone(),
            Some(_) => a.clone(),
            None if a.is_unknown() || b.is_unknown() => a.undecided(),
            // The maximum is at least either's lower end, so the enclosure that reaches higher holds it.
            None if op == Binary::Max => {
                if a.ends().1.compare(b.ends().1) == Some(Ordering::Less) { b } else { a }.clone()
            }
            None => -binary(Binary::Max, &-a, &-b),
        },
    }
}

fn stepped(step: Step, x: &Real) -> Real {
    let name = match step {
        Step::Floor => "floor",
        Step::Ceil => "ceil",
        Step::Trunc => "trunc",
        Step::Rint => "rint",
        Step::RoundAway => "round_away",
        Step::Sign => "sign",
        Step::Binade => {
            let [low, high] =
                [x.ends().0, x.ends().1].map(|end| step_value(step, end.view().to_f64_round(Round::Zero)));
            return if low == high { x.like(low) } else { x.undecided() };
        }
    };
    by_name(name, x)
}

fn by_name(name: &str, x: &Real) -> Real {
    Function::named(name).expect("the catalog has it").evaluate(std::slice::from_ref(x))
}
