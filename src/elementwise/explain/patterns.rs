//! Recognizes common faults in the dataflow of one result.
//!
//! Library calls are inlined beyond recognition, so the reference says which function a step belongs to.

use super::advice::{self, Advice};
use super::explanation::{Blame, Cause};
use super::path::{Node, Path, Rule};
use crate::format::Value;
use crate::oracle::Expr;
use crate::ptx::{FloatKind, Instruction};

const ERROR_FUNCTIONS: &[&str] = &["erf", "erfc", "ndtr", "log_ndtr", "gelu"];
const LOGISTIC: &[&str] = &["tanh", "sigmoid", "silu", "gelu_tanh", "mish"];
const EXPONENTIALS: &[&str] = &["exp", "exp2", "expm1", "elu", "celu", "selu", "sinh", "cosh", "tanh"];
const LOG_SUMS: &[&str] = &["softplus", "logsigmoid", "logaddexp", "mish"];
const LOGARITHMS: &[&str] = &["log", "log1p", "xlog1py", "asinh", "atanh"];

pub struct Patterns<'a> {
    path: &'a Path,
    instructions: &'a [Instruction],
    reference: &'a Expr,
    args: &'a [Value],
    result: usize,
    /// The nodes that the result is computed from, itself included, in order.
    sources: Vec<usize>,
}

impl<'a> Patterns<'a> {
    pub fn new(
        path: &'a Path,
        result: usize,
        instructions: &'a [Instruction],
        reference: &'a Expr,
        args: &'a [Value],
    ) -> Self {
        let mut is_source = vec![false; result + 1];
        is_source[result] = true;
        for index in (0..=result).rev() {
            if is_source[index] {
                path.nodes[index].operands.iter().for_each(|&operand| is_source[operand] = true);
            }
        }
        let sources = (0..=result).filter(|&index| is_source[index]).collect();
        Patterns { path, instructions, reference, args, result, sources }
    }

    fn sources(&self) -> impl DoubleEndedIterator<Item = &'a Node> {
        self.sources.iter().map(|&index| &self.path.nodes[index])
    }

    /// An instruction after which the kernel had nothing left to work with. It may then take a path for special
    /// values, which exact arithmetic would not have taken.
    pub fn spoiler(&self, truth_is_nan: bool) -> Option<(usize, Cause)> {
        let Value { format, bits } = self.path.nodes[self.result].actual;
        if truth_is_nan {
            return self.path.nan_dropper().map(|instruction| (instruction, Cause::DroppedNan));
        }
        let is_infinite = |node: &&Node| node.actual.format.is_infinite(node.actual.bits);
        // A library that meets an infinity often returns a constant, which hides where it came from.
        let hidden = self.path.nodes[..self.result].iter().filter(|_| !format.is_finite(bits));
        let computed =
            self.sources().chain(hidden).filter(|node| self.has_finite_operands(node)).find(is_infinite);
        let overflow = computed.or_else(|| self.sources().find(is_infinite));
        let overflow = overflow.filter(|_| self.args.iter().all(|arg| arg.format.is_finite(arg.bits)));
        let overflow = overflow.map(|node| (node.instruction, Cause::Overflow));
        overflow.or_else(|| Some((self.total_cancellation()?.instruction, Cause::Cancellation)))
    }

    /// The sum of 1 and -1 whose zero is carried to the result by products and conversions.
    fn total_cancellation(&self) -> Option<&'a Node> {
        let is_zero = |node: &&Node| node.actual.format.is_zero(node.actual.bits);
        let zero_factor = |node: &&'a Node| {
            let operands = node.operands.iter().map(|&operand| &self.path.nodes[operand]);
            operands.filter(|_| self.terms(node).is_none()).find(is_zero)
        };
        let origin =
            std::iter::successors(Some(&self.path.nodes[self.result]).filter(is_zero), zero_factor).last()?;
        Some(origin).filter(|node| self.has_unit_term(node) && !self.operands(node).contains(&0.0))
    }

    /// The advice for the instruction that has the largest share.
    pub fn advice(&self, blame: &Blame) -> Option<Advice> {
        let at = |line: u32| {
            self.path.nodes.iter().filter(move |node| self.instructions[node.instruction].line == line)
        };
        let own = || at(blame.location.line);
        let cancellation = match &blame.magnified_by {
            Some(magnifier) if magnifier.cause == Cause::Cancellation => Some(magnifier.location.line),
            _ => (blame.cause == Cause::Cancellation).then_some(blame.location.line),
        };
        let is_logarithm = self.calls(LOGARITHMS) || self.calls(LOG_SUMS);
        let cancels_one = cancellation.is_some_and(|line| at(line).any(|node| self.has_unit_term(node)));
        // tanh is near 1 for a large argument, and the exponential for a small one.
        let is_far_out = self.args[0].to_f64().abs() > 1.0;
        Some(match blame.cause {
            Cause::DroppedNan => advice::DROPPED_NAN,
            Cause::Overflow if self.calls(LOG_SUMS) || self.calls(&["log"]) && self.calls(EXPONENTIALS) => {
                advice::LOG_OF_EXPONENTIALS
            }
            Cause::Overflow if self.calls(LOGISTIC) || self.calls(EXPONENTIALS) && self.calls(&["div"]) => {
                self.divides().then_some(advice::RATIO_OF_EXPONENTIALS)?
            }
            Cause::Overflow | Cause::Underflow if own().any(|node| self.is_square(node)) => {
                advice::SQUARES_OUT_OF_RANGE
            }
            _ if cancels_one && self.calls(ERROR_FUNCTIONS) => advice::ONE_PLUS_ERF,
            _ if cancels_one && is_logarithm && own().any(|node| self.has_unit_term(node)) => {
                advice::LOG_OF_ONE_PLUS
            }
            _ if cancels_one && self.calls(LOGISTIC) && is_far_out => advice::ONE_PLUS_TANH,
            _ if cancels_one && self.calls(EXPONENTIALS) => advice::EXP_MINUS_ONE,
            Cause::NarrowIntermediate => advice::NARROW_ARITHMETIC,
            _ => return None,
        })
    }

    fn calls(&self, names: &[&str]) -> bool {
        self.reference
            .nodes()
            .any(|node| matches!(node, Expr::Call(function, _) if names.contains(&function.name)))
    }

    fn divides(&self) -> bool {
        self.sources().any(|node| matches!(node.rule, Rule::Arithmetic(FloatKind::Div | FloatKind::Rcp, _)))
    }

    fn operands(&self, node: &Node) -> Vec<f64> {
        node.operands.iter().map(|&operand| self.path.nodes[operand].actual.to_f64()).collect()
    }

    fn has_finite_operands(&self, node: &Node) -> bool {
        !node.operands.is_empty() && self.operands(node).iter().all(|operand| operand.is_finite())
    }

    /// The two terms of a sum, a difference or a multiply-add, with their signs.
    fn terms(&self, node: &Node) -> Option<[f64; 2]> {
        let sign = |negate: bool| if negate { -1.0 } else { 1.0 };
        let Rule::Arithmetic(kind, _) = node.rule else { return None };
        match (kind, &self.operands(node)[..]) {
            (FloatKind::Add, &[a, b]) => Some([a, b]),
            (FloatKind::Sub, &[a, b]) => Some([a, -b]),
            (FloatKind::Fma, &[a, b, c]) => Some([a * b, c]),
            (FloatKind::Fused { negate_product, negate_addend, .. }, &[a, b, c]) => {
                Some([sign(negate_product) * a * b, sign(negate_addend) * c])
            }
            _ => None,
        }
    }

    /// Whether it is 1 + t up to signs, or that multiplied out as h t + h.
    fn has_unit_term(&self, node: &Node) -> bool {
        let sizes: Vec<f64> = self.operands(node).into_iter().map(f64::abs).collect();
        self.terms(node).is_some_and(|terms| {
            terms.map(f64::abs).contains(&1.0) || matches!(sizes[..], [a, b, c] if c == a || c == b)
        })
    }

    fn is_square(&self, node: &Node) -> bool {
        matches!(node.rule, Rule::Arithmetic(FloatKind::Mul | FloatKind::Fma | FloatKind::Fused { .. }, _))
            && matches!(self.operands(node)[..], [a, b, ..] if a == b)
    }
}
