//! `explain`: which instruction loses the accuracy.
//!
//! The path that the kernel took is run again in MPFR, once exactly and then once for each instruction with
//! only that instruction's error put back. What each of those runs changes in the result is its share.

mod path;
mod replay;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;
use rug::Float;
use serde::Serialize;

use crate::device::CpuDevice;
use crate::elementwise::batch::Batch;
use crate::elementwise::subject::Subject;
use crate::elementwise::trace::writers;
use crate::format::Case;
use crate::judge::contract::Verdict;
use crate::judge::{Kind, ulp_exponent};
use crate::oracle::Truth;
use crate::ptx::{Accuracy, FloatKind, Instruction, Operation};
use crate::results::Example;
use path::{Node, Path, Rule};
use replay::{Replay, is_same};

/// An error that grows by less than this on its way to the result was not magnified.
const NOTABLE_GAIN: f64 = 4.0;

/// Shares under this are left out.
const NOTABLE_SHARE: f64 = 0.005;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub kernel: String,
    #[serde(flatten)]
    pub example: Example,
    /// How the result breaks the contract, if it does.
    pub kind: Option<Kind>,
    /// The path's result in exact arithmetic, rounded once.
    pub exact_arithmetic: Example,
    /// Whether even that breaks the contract, so that no more careful rounding can help.
    pub formula_is_wrong: bool,
    /// The part of the error that the formula and its constants account for, from 0 to 1.
    pub formula_share: f64,
    /// The largest share first.
    pub instructions: Vec<Blame>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Location {
    /// The line of the PTX.
    pub line: u32,
    /// `FILE:LINE`, where the PTX says what it was compiled from.
    pub source: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Blame {
    #[serde(flatten)]
    pub location: Location,
    pub cause: Cause,
    /// From 0 to 1.
    pub share: f64,
    /// How far this instruction alone moves the result. Absent if it changes the result's class.
    pub ulp: Option<f64>,
    pub magnified_by: Option<Magnifier>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Magnifier {
    #[serde(flatten)]
    pub location: Location,
    pub cause: Cause,
    /// By how much it multiplies the relative error.
    pub gain: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Rounding,
    Approximate,
    NarrowIntermediate,
    Underflow,
    Flush,
    Overflow,
    Cancellation,
    /// A function such as the exponential, which is sensitive to its argument here.
    Sensitivity,
}

impl Location {
    fn of(instruction: &Instruction) -> Self {
        let source = instruction.source.as_ref().map(|source| format!("{}:{}", source.file, source.line));
        Location { line: instruction.line, source, text: instruction.text.split_whitespace().join(" ") }
    }
}

pub fn explain(subject: &Subject, case: &Case) -> Result<Explanation> {
    let kernel = &subject.kernel;
    let executor = subject.device.executor().context("explain needs PTX that the CPU device can run")?;
    let truth = subject.truth(case)?;
    let path = record(subject, executor, case)?;
    let result = path.result.context("the kernel did not write its result")?;
    let replay = Replay::new(&path.nodes);
    let analysis = Analysis {
        nodes: &path.nodes,
        instructions: executor.program.instructions(),
        replay,
        result,
        subject,
        truth,
    };

    let sample = subject.judge_against(case, path.nodes[result].actual.bits, &truth);
    let exact = &analysis.replay.exact[result];
    let in_exact_arithmetic = subject.judge_against(case, kernel.output.round(exact), &truth);
    let true_value = (Float::with_val(256, truth.hi) + truth.lo) << truth.exponent;
    let formula = analysis.distance(exact, &true_value);

    let erring = (0..=result)
        .filter(|&node| analysis.replay.errs(node))
        .map(|node| path.nodes[node].instruction)
        .unique();
    let mut blames: Vec<Blame> =
        erring.collect_vec().into_par_iter().map(|index| analysis.blame(index)).collect();
    // A change of class outweighs every finite error.
    let is_of_class = blames.iter().map(|blame| blame.ulp).chain([formula]).any(|ulp| ulp.is_none());
    let weight =
        |ulp: Option<f64>| if is_of_class { f64::from(ulp.is_none()) } else { ulp.unwrap_or(0.0).min(1e300) };
    let total =
        (blames.iter().map(|blame| weight(blame.ulp)).sum::<f64>() + weight(formula)).max(f64::MIN_POSITIVE);
    blames.iter_mut().for_each(|blame| blame.share = weight(blame.ulp) / total);
    blames.retain(|blame| blame.share >= NOTABLE_SHARE);
    blames.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(Explanation {
        kernel: kernel.name.clone(),
        example: sample.example(kernel),
        kind: sample.verdict.broken(),
        exact_arithmetic: in_exact_arithmetic.example(kernel),
        formula_is_wrong: in_exact_arithmetic.verdict != Verdict::Pass,
        formula_share: weight(formula) / total,
        instructions: blames,
    })
}

fn record(subject: &Subject, executor: &CpuDevice, case: &Case) -> Result<Path> {
    let (kernel, signature) = (&subject.kernel, &subject.kernel.signature);
    let len = kernel.whole_blocks();
    let Some(thread) = writers(kernel, executor, case, len)?[0] else {
        bail!("the kernel did not write its result")
    };
    let mut path = Path::new(thread, CpuDevice::address(signature.output_buffer()), kernel.output);
    executor.observe(&mut Batch::of(kernel, &[*case], len).launch, &mut path)?;
    Ok(path)
}

struct Analysis<'a> {
    subject: &'a Subject,
    truth: Truth,
    nodes: &'a [Node],
    instructions: &'a [Instruction],
    replay: Replay<'a>,
    result: usize,
}

impl Analysis<'_> {
    /// The distance between two results in ULP of the truth, or nothing if they round to different classes.
    fn distance(&self, a: &Float, b: &Float) -> Option<f64> {
        let format = self.subject.kernel.output;
        let [a_bits, b_bits] = [a, b].map(|x| format.round(x));
        if !(format.is_finite(a_bits) && format.is_finite(b_bits)) {
            return format.same(a_bits, b_bits).then_some(0.0);
        }
        let exponent = if self.truth.hi.is_finite() { ulp_exponent(format, &self.truth) } else { 0 };
        Some((Float::with_val(64, a - b) >> exponent).to_f64().abs().min(f64::MAX))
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
        let (node, output) = (&self.nodes[index], self.subject.kernel.output);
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
        let is_last = index == self.result;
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
            Rule::Arithmetic(FloatKind::Add | FloatKind::Sub | FloatKind::Fma | FloatKind::Fused { .. }, _)
        );
        let cause = if subtracts { Cause::Cancellation } else { Cause::Sensitivity };
        Some(Magnifier {
            location: Location::of(&self.instructions[self.nodes[step].instruction]),
            cause,
            gain,
        })
    }
}
