//! Recognizes common faults in the dataflow of one result.
//!
//! Library calls are inlined beyond recognition, so the reference says which function a step belongs to.

use itertools::Itertools;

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

/// What a kernel is meant to compute.
#[derive(Clone, Copy)]
pub enum Claim<'a> {
    Function { reference: &'a Expr, args: &'a [Value] },
    Operator,
}

pub struct Patterns<'a> {
    path: &'a Path,
    instructions: &'a [Instruction],
    claim: Claim<'a>,
    /// The nodes that the result is computed from, itself included, in order.
    sources: Vec<usize>,
}

impl<'a> Patterns<'a> {
    pub fn new(path: &'a Path, instructions: &'a [Instruction], claim: Claim<'a>) -> Self {
        let sources = path.leads_to([path.result]).into_iter().positions(|leads| leads).collect();
        Patterns { path, instructions, claim, sources }
    }

    fn sources(&self) -> impl DoubleEndedIterator<Item = &'a Node> {
        self.sources.iter().map(|&index| &self.path.nodes[index])
    }

    /// An instruction after which the kernel had nothing left to work with. It may then take a path for special
    /// values, which exact arithmetic would not have taken.
    pub fn spoiler(&self, truth_is_nan: bool) -> Option<(usize, Cause)> {
        let (path, got) = (self.path, self.path.nodes[self.path.result].actual.to_f64());
        if truth_is_nan {
            return path.nan_dropper.map(|instruction| (instruction, Cause::DroppedNan));
        }
        // What `Path::pruned` keeps besides the sources counts only for a result that is no number.
        let all = || self.sources().chain(path.nodes.iter().filter(|_| !got.is_finite()));
        let makes_nan = |node: &&Node| {
            node.actual.to_f64().is_nan()
                && !node.operands.is_empty()
                && !path.operands(node).any(f64::is_nan)
        };
        let invalid = self.sources().find(makes_nan);
        let has_finite_args = matches!(self.claim, Claim::Function { args, .. } if args.iter().all(|arg| arg.to_f64().is_finite()));
        let infinite_constant =
            || self.sources().find(|node| node.actual.to_f64().is_infinite()).filter(|_| has_finite_args);
        let is_from_zero = got.is_infinite()
            || invalid.is_some_and(|node| path.operands(node).all(|operand| operand == 0.0));
        let suspects = [
            (self.sources().find(|node| matches!(node.rule, Rule::Unfollowed)), Cause::Unfollowed),
            (all().find(|node| path.overflows(node)), Cause::Overflow),
            (all().find(|node| path.vanishes(node)).filter(|_| is_from_zero), Cause::Underflow),
            (infinite_constant(), Cause::Overflow),
            (invalid, Cause::MadeNan),
            (self.total_cancellation(), Cause::Cancellation),
        ];
        suspects.into_iter().find_map(|(node, cause)| Some((node?.instruction, cause)))
    }

    /// The sum of 1 and -1 whose zero is carried to the result by products and conversions.
    fn total_cancellation(&self) -> Option<&'a Node> {
        let is_zero = |node: &&Node| node.actual.format.is_zero(node.actual.bits);
        let zero_factor = |node: &&'a Node| {
            let operands = node.operands.iter().map(|&operand| &self.path.nodes[operand]);
            operands.filter(|_| self.terms(node).is_none()).find(is_zero)
        };
        let origin =
            std::iter::successors(Some(&self.path.nodes[self.path.result]).filter(is_zero), zero_factor)
                .last()?;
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
        let Claim::Function { args, .. } = self.claim else {
            let cancelling = cancellation.into_iter().flat_map(at).collect_vec();
            return self.operator_advice(blame.cause, &own().collect_vec(), &cancelling);
        };
        let is_logarithm = self.calls(LOGARITHMS) || self.calls(LOG_SUMS);
        let cancels_one = cancellation.is_some_and(|line| at(line).any(|node| self.has_unit_term(node)));
        // tanh is near 1 for a large argument, and the exponential for a small one.
        let is_far_out = args[0].to_f64().abs() > 1.0;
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

    /// `own` are the nodes of the instruction to blame, and `cancelling` those of the one that magnifies its error.
    fn operator_advice(&self, cause: Cause, own: &[&Node], cancelling: &[&Node]) -> Option<Advice> {
        let is_sum = |node: &&Node| matches!(node.rule, Rule::Dot) || self.terms(node).is_some();
        let is_narrow = own.iter().any(|node| node.actual.format.width() <= 16);
        let operands =
            |node: &&Node| node.operands.iter().map(|&operand| &self.path.nodes[operand]).collect_vec();
        let subtracts_square = |node: &&Node| {
            self.is_square(node) || operands(node).into_iter().any(|term| self.is_square(term))
        };
        let has_exponential =
            self.sources().any(|node| matches!(node.rule, Rule::Arithmetic(FloatKind::Ex2, _)));
        let got = self.path.nodes[self.path.result].actual.to_f64();
        Some(match cause {
            Cause::DroppedNan => advice::DROPPED_NAN,
            _ if !is_narrow && cancelling.iter().any(subtracts_square) => advice::ONE_PASS_VARIANCE,
            Cause::NarrowIntermediate | Cause::Overflow if is_narrow && own.iter().any(is_sum) => {
                advice::NARROW_ACCUMULATOR
            }
            Cause::NarrowIntermediate | Cause::Overflow | Cause::Underflow if is_narrow => {
                advice::NARROW_ARITHMETIC
            }
            Cause::Overflow | Cause::Underflow if own.iter().any(|node| self.is_square(node)) => {
                advice::SQUARES_OUT_OF_RANGE
            }
            Cause::Overflow if has_exponential => advice::MISSING_MAXIMUM,
            // With the maximum taken out, one term is 1 and the sum cannot vanish.
            Cause::Underflow | Cause::Flush if has_exponential && got.is_nan() => advice::MISSING_MAXIMUM,
            _ => return None,
        })
    }

    fn calls(&self, names: &[&str]) -> bool {
        let Claim::Function { reference, .. } = self.claim else { return false };
        reference
            .nodes()
            .any(|node| matches!(node, Expr::Call(function, _) if names.contains(&function.name)))
    }

    fn divides(&self) -> bool {
        self.sources().any(|node| matches!(node.rule, Rule::Arithmetic(FloatKind::Div | FloatKind::Rcp, _)))
    }

    fn operands(&self, node: &Node) -> Vec<f64> {
        self.path.operands(node).collect()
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
            && matches!(self.operands(node)[..], [a, b, ..] if a.abs() == b.abs())
    }
}
