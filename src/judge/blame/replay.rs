//! Runs a recorded path again in MPFR, exactly or with the errors of chosen instructions.

use rug::Float;

use super::path::{Node, Rule};
use crate::ptx::{Clamp, FloatKind};

/// Enough to add any two f64 values without rounding.
const PRECISION: u32 = 2304;

/// Enough to add any two products of narrower values.
const NARROW_PRECISION: u32 = 640;

/// Enough for long paths, which would be slow at full precision.
const LONG_PATH_PRECISION: u32 = 320;
const LONG_PATH: usize = 2000;

pub struct Replay<'a> {
    nodes: &'a [Node],
    precision: u32,
    /// What each instruction should have given for the operands that it had.
    pub due: Vec<Float>,
    /// Each node in exact arithmetic throughout.
    pub exact: Vec<Float>,
}

impl<'a> Replay<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let precision = match nodes.iter().any(|node| node.actual.format.width() == 64) {
            _ if nodes.len() > LONG_PATH => LONG_PATH_PRECISION,
            true => PRECISION,
            false => NARROW_PRECISION,
        };
        let actual: Vec<Float> = nodes.iter().map(|node| node.actual.to_float()).collect();
        let due = nodes.iter().map(|node| apply(node, &actual, precision)).collect();
        let mut replay = Replay { nodes, precision, due, exact: Vec::new() };
        replay.exact = replay.with_errors_of(None);
        replay
    }

    /// Whether a node's instruction got anything wrong.
    pub fn errs(&self, node: usize) -> bool {
        !is_same(&self.due[node], &self.nodes[node].actual.to_float())
    }

    /// Every node's value when `instruction` alone errs, by the same factor as it did.
    pub fn with_errors_of(&self, instruction: Option<usize>) -> Vec<Float> {
        let mut values: Vec<Float> = Vec::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.iter().enumerate() {
            let is_untouched = |&operand: &usize| {
                self.exact.get(operand).is_some_and(|exact| is_same(exact, &values[operand]))
            };
            let mut value = match self.exact.get(index) {
                Some(exact) if node.operands.iter().all(is_untouched) => exact.clone(),
                _ => apply(node, &values, self.precision),
            };
            if instruction == Some(node.instruction) && self.errs(index) {
                let (actual, due) = (node.actual.to_float(), &self.due[index]);
                value = if due.is_normal() && actual.is_normal() { value * actual / due } else { actual };
            }
            values.push(value);
        }
        values
    }
}

/// Equal, with the same sign, or both NaN.
pub fn is_same(a: &Float, b: &Float) -> bool {
    a.is_nan() && b.is_nan() || a == b && a.is_sign_negative() == b.is_sign_negative()
}

fn apply(node: &Node, values: &[Float], precision: u32) -> Float {
    let operand = |place: usize| &values[node.operands[place]];
    let first = || Float::with_val(precision, operand(0));
    let signed = |x: Float, negate: bool| if negate { -x } else { x };
    let (kind, clamp) = match &node.rule {
        Rule::Given(value) => return Float::with_val(precision, value),
        Rule::Unfollowed => return Float::with_val(precision, node.actual.to_float()),
        Rule::Dot => {
            let pairs = (1..node.operands.len()).step_by(2);
            return pairs.fold(first(), |sum, place| {
                sum + Float::with_val(precision, operand(place) * operand(place + 1))
            });
        }
        Rule::Scaled(factor) => return first() * factor,
        Rule::Arithmetic(kind, clamp) => (*kind, *clamp),
    };
    let value = match kind {
        FloatKind::Add => (1..node.operands.len()).fold(first(), |sum, place| sum + operand(place)),
        FloatKind::Sub => first() - operand(1),
        FloatKind::Mul => first() * operand(1),
        FloatKind::ScaledMul { exponent, .. } => (first() * operand(1)) << i32::from(exponent),
        FloatKind::Fma => first().mul_add(operand(1), operand(2)),
        FloatKind::Fused { negate_product, negate_addend, .. } => {
            signed(first(), negate_product).mul_add(operand(1), &signed(operand(2).clone(), negate_addend))
        }
        FloatKind::Div => first() / operand(1),
        FloatKind::Rcp => first().recip(),
        FloatKind::Sqrt => first().sqrt(),
        FloatKind::Rsqrt => first().sqrt().recip(),
        FloatKind::Ex2 => first().exp2(),
        FloatKind::Lg2 => first().log2(),
        // MPFR would work out pi to as many bits as the exponent is large.
        FloatKind::Sin | FloatKind::Cos if operand(0).get_exp() > Some(precision as i32) => {
            node.actual.to_float()
        }
        FloatKind::Sin => first().sin(),
        FloatKind::Cos => first().cos(),
        FloatKind::Tanh => first().tanh(),
        FloatKind::Neg => -first(),
        FloatKind::Abs => first().abs(),
        FloatKind::CopySign => Float::with_val(precision, operand(1)).copysign(operand(0)),
        FloatKind::Min(_) => first().min(operand(1)),
        FloatKind::Max(_) => first().max(operand(1)),
    };
    match clamp {
        Clamp::Saturate if value.is_nan() => Float::new(precision),
        Clamp::Saturate => value.clamp(&0, &1),
        Clamp::Relu if value < 0 => Float::new(precision),
        Clamp::Relu | Clamp::None => value,
    }
}
