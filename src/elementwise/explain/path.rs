//! The floating-point dataflow of one thread, recorded from the executor.
//!
//! Kernels also work on floats as integers: to set a sign, scale by a power of two, or split an f64. So a
//! register remembers only which floats it was made from, and a float that is read from it is traced to the
//! one that it equals, up to such a scaling. Anything else that integers compute counts as given.

use std::collections::HashMap;

use rug::Float;

use crate::format::{Format, Value};
use crate::ptx::{
    Clamp, Conversion, FloatKind, FloatOp, Instruction, Observer, Operand, Operation, Register, Step,
};

const MAX_ORIGINS: usize = 6;

/// How a node follows from its operands in exact arithmetic.
#[derive(Clone, Debug)]
pub enum Rule {
    /// An input, a constant, or a value that is rounded on purpose.
    Given(Float),
    /// The operand times this.
    Scaled(Float),
    Arithmetic(FloatKind, Clamp),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub rule: Rule,
    pub operands: Vec<usize>,
    /// What the kernel computed.
    pub actual: Value,
    /// The index of the instruction that computed it.
    pub instruction: usize,
    /// Whether the instruction turns subnormals into zero.
    pub flushes: bool,
}

/// The nodes that some bits were made from, the latest first, and the instruction that made the bits.
#[derive(Clone)]
struct Origins {
    nodes: Vec<usize>,
    maker: usize,
}

/// Follows one thread until it stores the output's first element.
pub struct Path {
    pub nodes: Vec<Node>,
    pub result: Option<usize>,
    /// The last instruction that made a number of a NaN, and the last that compared one.
    nan_readers: [Option<usize>; 2],
    /// The index of the instruction that is running.
    current: usize,
    thread: u64,
    output_address: u64,
    output: Format,
    registers: HashMap<Register, Origins>,
    /// What was stored, by its bits: every element of the launch is the same, whichever thread stored it.
    memory: HashMap<u64, Origins>,
}

impl Path {
    pub fn new(thread: u64, output_address: u64, output: Format) -> Self {
        let (registers, memory) = Default::default();
        Path {
            nodes: Vec::new(),
            result: None,
            nan_readers: [None; 2],
            current: 0,
            thread,
            output_address,
            output,
            registers,
            memory,
        }
    }

    /// The instruction at which a NaN was lost, if the result is a number.
    pub fn nan_dropper(&self) -> Option<usize> {
        self.nan_readers[0].or(self.nan_readers[1])
    }

    fn watch_for_nan(&mut self, instruction: &Instruction, sources: &[u64], results: &[u64]) {
        let (from, to) = match instruction.operation {
            Operation::Float(FloatOp { ty, .. }) | Operation::Select(ty) => (ty.format, Some(ty.format)),
            Operation::Convert(convert) => (convert.from.format, Some(convert.to.format)),
            Operation::Compare(compare) => (compare.ty.format, None),
            _ => return,
        };
        let is_nan = |format: Format, bits: &u64| format.is_nan(bits & format.mask());
        if sources.iter().any(|bits| is_nan(from, bits)) && !to.is_some_and(|to| is_nan(to, &results[0])) {
            self.nan_readers[usize::from(to.is_none())] = Some(instruction.index);
        }
    }

    fn push(&mut self, rule: Rule, operands: Vec<usize>, actual: Value, instruction: usize) -> usize {
        self.nodes.push(Node { rule, operands, actual, instruction, flushes: false });
        self.nodes.len() - 1
    }

    fn origins(&self, operand: Operand) -> Origins {
        let made = operand.register().and_then(|register| self.registers.get(&register));
        made.cloned().unwrap_or(Origins { nodes: Vec::new(), maker: self.current })
    }

    /// The node of a float that an instruction reads from `operand`.
    fn read(&mut self, operand: Operand, value: Value) -> usize {
        let Origins { nodes, maker } = self.origins(operand);
        let same = |&&node: &&usize| {
            let actual = self.nodes[node].actual;
            actual.format == value.format && value.format.same(actual.bits, value.bits)
        };
        if let Some(&node) = nodes.iter().find(same) {
            return node;
        }
        let factor = |&node: &usize| Some((node, scaling(self.nodes[node].actual, value)?));
        match nodes.iter().find_map(factor) {
            Some((node, factor)) => self.push(Rule::Scaled(factor), vec![node], value, maker),
            None => self.push(Rule::Given(value.to_float()), Vec::new(), value, maker),
        }
    }

    fn float(
        &mut self,
        instruction: &Instruction,
        float: FloatOp,
        sources: &[u64],
        result: u64,
    ) -> Vec<usize> {
        let format = float.ty.format;
        let node = |half: u32| {
            let operands = instruction.sources.iter().zip(sources);
            let operands: Vec<usize> =
                operands.map(|(&operand, &bits)| self.read(operand, part(format, bits, half))).collect();
            let actual = part(format, result, half);
            let (rule, operands) = match float.kind {
                FloatKind::Min(_) | FloatKind::Max(_) => {
                    let chosen =
                        operands.iter().copied().find(|&operand| self.nodes[operand].actual == actual);
                    (
                        chosen.map_or(Rule::Given(actual.to_float()), |_| identity()),
                        chosen.into_iter().collect(),
                    )
                }
                _ if self.rounds_on_purpose(float.kind, &operands) => {
                    (Rule::Given(actual.to_float()), Vec::new())
                }
                kind => (Rule::Arithmetic(kind, float.clamp), operands),
            };
            let node = self.push(rule, operands, actual, instruction.index);
            self.nodes[node].flushes = float.ftz;
            node
        };
        (0..=u32::from(float.ty.packed)).map(node).collect()
    }

    /// Adding a constant so large that its last bit is worth 1 is how kernels round to a whole number.
    fn rounds_on_purpose(&self, kind: FloatKind, operands: &[usize]) -> bool {
        let addends = match kind {
            FloatKind::Add | FloatKind::Sub => operands,
            FloatKind::Fma | FloatKind::Fused { .. } => &operands[2..],
            _ => &[],
        };
        addends.iter().map(|&addend| &self.nodes[addend]).any(|Node { rule, actual, .. }| {
            let size = actual.to_f64().abs() / 2f64.powi(actual.format.precision() as i32 - 1);
            matches!(rule, Rule::Given(_)) && (1.49..1.51).contains(&size)
        })
    }

    fn convert(
        &mut self,
        instruction: &Instruction,
        convert: Conversion,
        sources: &[u64],
        result: u64,
    ) -> Vec<usize> {
        let (from, to) = (convert.from.format, convert.to.format);
        let node = |half: u32| {
            // Of two sources, the first gives the upper half.
            let (source, source_half) = if sources.len() == 2 { (1 - half as usize, 0) } else { (0, half) };
            let (input, actual) = (part(from, sources[source], source_half), part(to, result, half));
            let (rule, operands) = match convert.clamp {
                _ if convert.integral => (Rule::Given(actual.to_float()), Vec::new()),
                _ if !from.is_float() => (Rule::Given(input.to_float()), Vec::new()),
                clamp => (
                    Rule::Arithmetic(FloatKind::Add, clamp),
                    vec![self.read(instruction.sources[source], input)],
                ),
            };
            let node = self.push(rule, operands, actual, instruction.index);
            self.nodes[node].flushes = convert.ftz;
            node
        };
        (0..=u32::from(convert.to.packed)).map(node).collect()
    }

    /// A select passes its choice on. One that puts zero in place of a subnormal is a flush by hand.
    fn select(&mut self, instruction: &Instruction, format: Format, sources: &[u64]) -> Vec<usize> {
        let (chosen, other) = if sources[2] != 0 { (0, 1) } else { (1, 0) };
        if !(format.is_zero(sources[chosen]) && format.is_subnormal(sources[other])) {
            return self.origins(instruction.sources[chosen]).nodes;
        }
        let subnormal = self.read(instruction.sources[other], part(format, sources[other], 0));
        let node =
            self.push(identity(), vec![subnormal], part(format, sources[chosen], 0), instruction.index);
        self.nodes[node].flushes = true;
        vec![node]
    }
}

impl Observer for Path {
    fn executed(&mut self, step: &Step) {
        let Some(lane) = step.threads.iter().position(|&thread| thread == self.thread) else { return };
        let instruction = step.instruction;
        let [sources, results] = [step.sources, step.results]
            .map(|columns| columns.iter().map(|column| column[lane]).collect::<Vec<_>>());
        self.current = instruction.index;
        self.watch_for_nan(instruction, &sources, &results);
        let mut nodes = match instruction.operation {
            Operation::Float(float) => self.float(instruction, float, &sources, results[0]),
            Operation::Convert(convert) if convert.to.format.is_float() => {
                self.convert(instruction, convert, &sources, results[0])
            }
            Operation::Select(ty) => self.select(instruction, ty.format, &sources),
            Operation::Compare(_) | Operation::Test(..) => Vec::new(),
            Operation::Store(_) if step.addresses[lane] == self.output_address => {
                self.result = Some(self.read(instruction.sources[1], part(self.output, sources[1], 0)));
                return;
            }
            Operation::Store(_) => {
                for (&operand, &bits) in instruction.sources.iter().zip(&sources).skip(1) {
                    self.memory.insert(bits, self.origins(operand));
                }
                return;
            }
            Operation::Load(_) => {
                for (&register, bits) in instruction.results.iter().zip(&results) {
                    let given = Origins { nodes: Vec::new(), maker: instruction.index };
                    self.registers.insert(register, self.memory.get(bits).cloned().unwrap_or(given));
                }
                return;
            }
            _ => instruction.sources.iter().flat_map(|&operand| self.origins(operand).nodes).collect(),
        };
        nodes.sort_unstable_by(|a, b| b.cmp(a));
        nodes.dedup();
        nodes.truncate(MAX_ORIGINS);
        for &register in &instruction.results {
            self.registers.insert(register, Origins { nodes: nodes.clone(), maker: instruction.index });
        }
    }
}

fn identity() -> Rule {
    Rule::Scaled(Float::with_val(2, 1))
}

/// The low or high half of a packed register, or all of a plain one.
fn part(format: Format, bits: u64, half: u32) -> Value {
    Value { format, bits: bits >> (half * format.width()) & format.mask() }
}

/// The factor from `origin` to `value` if bit operations can have applied it: a signed power of two, or 1
/// with a rounding to a narrower format or an integer.
fn scaling(origin: Value, value: Value) -> Option<Float> {
    if !value.format.is_float() {
        return ((value.to_f64() - origin.to_f64()).abs() < 1.0).then(|| Float::with_val(2, 1));
    }
    let ratio = Float::with_val(128, value.to_float()) / origin.to_float();
    if !ratio.is_normal() {
        let is_same = origin.format != value.format
            && value.format.same(value.format.nearest(origin.to_f64()), value.bits);
        return is_same.then(|| Float::with_val(2, 1));
    }
    let power = Float::with_val(1, &ratio);
    let is_narrowed = value.format.precision() < origin.format.precision()
        && value.format.steps_between(value.format.nearest(origin.to_f64()), value.bits) <= 1;
    (power == ratio || is_narrowed).then_some(power)
}
