//! Each instruction's share of an error, and what kind of error it is.

use itertools::Itertools;
use rayon::prelude::*;
use rug::Float;

use super::explanation::{Blame, Cause, Location, Magnifier};
use super::path::{Node, Rule};
use super::replay::{Replay, is_same};
use crate::format::Format;
use crate::ptx::{Accuracy, FloatKind, Instruction, Operation};

/// An error that grows by less than this on its way to the result was not magnified. Twice is enough to take a
/// library call past the default bound.
const NOTABLE_GAIN: f64 = 2.0;

/// Shares under this are left out.
const NOTABLE_SHARE: f64 = 0.005;

pub struct Analysis<'a> {
    pub output: Format,
    pub truth: &'a Float,
    /// What counts as one ULP.
    pub unit: &'a Float,
    pub nodes: &'a [Node],
    pub instructions: &'a [Instruction],
    pub replay: Replay<'a>,
    pub result: usize,
}

impl Analysis<'_> {
    /// The instructions to blame, the largest share first, and the share of the formula.
    pub fn shares(&self) -> (Vec<Blame>, f64) {
        let formula = self.distance(&self.replay.exact[self.result], self.truth);
        let erring = (0..=self.result).filter(|&node| self.replay.errs(node));
        let erring = erring.map(|node| self.nodes[node].instruction).unique().collect_vec();
        let mut blames: Vec<Blame> = erring.into_par_iter().map(|index| self.blame(index)).collect();
        // A change of class outweighs every finite error.
        let is_of_class = blames.iter().map(|blame| blame.ulp).chain([formula]).any(|ulp| ulp.is_none());
        let weight = |ulp: Option<f64>| {
            if is_of_class { f64::from(ulp.is_none()) } else { ulp.unwrap_or(0.0).min(1e300) }
        };
        let total = (blames.iter().map(|blame| weight(blame.ulp)).sum::<f64>() + weight(formula))
            .max(f64::MIN_POSITIVE);
        blames.iter_mut().for_each(|blame| blame.share = weight(blame.ulp) / total);
        blames.retain(|blame| blame.share >= NOTABLE_SHARE);
        blames.sort_by(|a, b| b.share.total_cmp(&a.share));
        (blames, weight(formula) / total)
    }

    /// The distance between two results in ULP of the truth, or nothing if they round to different classes.
    fn distance(&self, a: &Float, b: &Float) -> Option<f64> {
        let format = self.output;
        let [a_bits, b_bits] = [a, b].map(|x| format.round(x));
        if !(format.is_finite(a_bits) && format.is_finite(b_bits)) {
            return format.same(a_bits, b_bits).then_some(0.0);
        }
        Some((Float::with_val(64, a - b) / self.unit).to_f64().abs().min(f64::MAX))
    }

    fn blame(&self, index: usize) -> Blame {
        let values = self.replay.with_errors_of(Some(index));
        let own =
            (0..=self.result).filter(|&node| self.nodes[node].instruction == index && self.replay.errs(node));
        Blame {
            location: Location::of(&self.instructions[index]),
            cause: own.map(|node| self.cause(node)).max().unwrap_or(Cause::Rounding),
            share: 0.0,
            ulp: self.distance(&values[self.result], &self.replay.exact[self.result]),
            magnified_by: self.magnifier(&values),
        }
    }

    fn cause(&self, index: usize) -> Cause {
        let (node, output) = (&self.nodes[index], self.output);
        let (format, bits) = (node.actual.format, node.actual.bits);
        let reads_subnormal = node
            .operands
            .iter()
            .map(|&operand| self.nodes[operand].actual)
            .any(|x| x.format.is_subnormal(x.bits));
        let is_approximate = matches!(
            self.instructions[node.instruction].operation,
            Operation::Float(float) if matches!(float.accuracy, Accuracy::Approximate | Accuracy::FullRange)
        );
        // A tensor core adds many terms in the format of its result.
        let is_last = index == self.result && !matches!(node.rule, Rule::Dot);
        match () {
            _ if node.flushes && (reads_subnormal || format.is_zero(bits)) => Cause::Flush,
            _ if format.is_infinite(bits) => Cause::Overflow,
            _ if !is_last
                && format.is_subnormal(
                    format.round(&self.replay.due[index]).max(u64::from(format.is_zero(bits))),
                ) =>
            {
                Cause::Underflow
            }
            _ if is_approximate => Cause::Approximate,
            // Sixteen bits are meant for storage: arithmetic in them is narrow whatever the output is.
            _ if !is_last && (format.precision() < output.precision() || format.width() <= 16) => {
                Cause::NarrowIntermediate
            }
            _ => Cause::Rounding,
        }
    }

    /// The step that multiplies a relative error the most, on its way from where it arose to the result.
    fn magnifier(&self, values: &[Float]) -> Option<Magnifier> {
        let exact = &self.replay.exact;
        let absolute = |node: usize| Float::with_val(64, &values[node] - &exact[node]).abs();
        let relative = |node: usize| absolute(node) / &*exact[node].as_abs();
        let (mut node, mut steepest) = (self.result, None::<(usize, f64)>);
        loop {
            let Node { rule, operands, .. } = &self.nodes[node];
            // What an operand's error moves this node by, up to a factor that all the operands share.
            let pull = |place: usize| match rule {
                Rule::Arithmetic(FloatKind::Add | FloatKind::Sub, _) => absolute(operands[place]),
                Rule::Arithmetic(FloatKind::Fma | FloatKind::Fused { .. }, _) if place == 2 => {
                    absolute(operands[2])
                }
                Rule::Arithmetic(FloatKind::Fma | FloatKind::Fused { .. }, _) => {
                    absolute(operands[place]) * &*exact[operands[1 - place]].as_abs()
                }
                Rule::Dot if place == 0 => absolute(operands[0]),
                Rule::Dot => absolute(operands[place]) * &*exact[operands[((place - 1) ^ 1) + 1]].as_abs(),
                _ => relative(operands[place]),
            };
            let moved = (0..operands.len())
                .filter(|&place| !is_same(&values[operands[place]], &exact[operands[place]]));
            let Some(place) = moved.max_by(|&a, &b| pull(a).total_cmp(&pull(b))) else { break };
            let gain = (relative(node) / relative(operands[place])).to_f64();
            if gain > steepest.map_or(NOTABLE_GAIN, |(_, gain)| gain) {
                steepest = Some((node, gain.min(f64::MAX)));
            }
            node = operands[place];
        }
        let (step, gain) = steepest.filter(|_| relative(self.result) / relative(node) > NOTABLE_GAIN)?;
        let subtracts = matches!(
            self.nodes[step].rule,
            Rule::Dot
                | Rule::Arithmetic(
                    FloatKind::Add | FloatKind::Sub | FloatKind::Fma | FloatKind::Fused { .. },
                    _
                )
        );
        let cause = if subtracts { Cause::Cancellation } else { Cause::Sensitivity };
        Some(Magnifier {
            location: Location::of(&self.instructions[self.nodes[step].instruction]),
            cause,
            gain,
        })
    }
}
