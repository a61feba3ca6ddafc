//! Records the floating-point dataflow of a launch from the executor.

use anyhow::{Context, Result, ensure};
use rug::Float;

use super::exchange;
use super::origins::{Followed, Holdings, Origins, part};
use super::path::{Node, Path, Rule};
use crate::format::{Format, Value};
use crate::ptx::{AtomicKind, Clamp, Conversion, FloatKind, FloatOp, Instruction, Observer, Operation, Step};

/// Each takes about 150 bytes.
const MAX_NODES: usize = 3_000_000;

/// Where a result lies in memory.
#[derive(Clone, Copy)]
pub struct Place {
    /// The address of its buffer.
    pub buffer: u64,
    pub index: usize,
    pub format: Format,
}

impl Place {
    /// Which of the values in `bytes` bytes at `address` the result is, if it is among them.
    fn within(&self, address: u64, bytes: usize) -> Option<u32> {
        let first = self.format.len_in(usize::try_from(address.checked_sub(self.buffer)?).ok()?);
        self.index
            .checked_sub(first)
            .filter(|&offset| offset < self.format.len_in(bytes))
            .map(|offset| offset as u32)
    }

    /// The threads that write the result in this step.
    pub fn writers(&self, step: &Step) -> impl Iterator<Item = u64> {
        let bytes = match step.instruction.operation {
            Operation::Store(access) => access.ty.bytes() * (step.sources.len() - 1),
            Operation::Atomic(_, access) => access.ty.bytes(),
            _ => 0,
        };
        let accesses = step.threads.iter().zip(step.addresses);
        accesses
            .filter(move |&(_, &address)| self.within(address, bytes).is_some())
            .map(|(&thread, _)| thread)
    }
}

pub struct Recorder {
    held: Holdings,
    place: Place,
    result: Option<usize>,
    /// The last instruction that made a number of a NaN, and the last that compared one.
    nan_readers: [Option<usize>; 2],
}

impl Recorder {
    pub fn new(followed: Followed, place: Place) -> Self {
        Recorder { held: Holdings::new(followed), place, result: None, nan_readers: [None; 2] }
    }

    pub(super) fn finish(self) -> Result<Path> {
        ensure!(
            self.held.nodes.len() < MAX_NODES,
            "the case takes over {MAX_NODES} operations: explain a smaller one"
        );
        let result = self.result.context("the kernel did not write its result with a store or an atomic")?;
        Ok(Path { nodes: self.held.nodes, result, nan_dropper: self.nan_readers[0].or(self.nan_readers[1]) }
            .pruned())
    }

    /// One thread's part in a step.
    fn run(&mut self, instruction: &Instruction, sources: &[u64], results: &[u64], address: u64) {
        let thread = self.held.thread;
        self.watch_for_nan(instruction, sources, results);
        let nodes = match instruction.operation {
            Operation::Float(float) => self.float(instruction, float, sources, results[0]),
            Operation::Convert(convert) if convert.to.format.is_float() => {
                self.convert(instruction, convert, sources, results[0])
            }
            Operation::Select(ty) => self.select(instruction, ty.format, sources),
            Operation::Compare(_) | Operation::Test(..) => Vec::new(),
            Operation::Store(access) => {
                let bytes = access.ty.bytes();
                for (address, (&operand, &bits)) in
                    (address..).step_by(bytes).zip(instruction.sources.iter().zip(sources).skip(1))
                {
                    self.store(address, bytes, bits, &self.held.origins(thread, operand));
                }
                return;
            }
            Operation::Load(access) => {
                let bytes = access.ty.bytes();
                for (address, (&register, &bits)) in
                    (address..).step_by(bytes).zip(instruction.results.iter().zip(results))
                {
                    self.held.hold(thread, register, self.held.load(address, bytes, bits));
                }
                return;
            }
            Operation::Atomic(kind, access) => {
                let (format, bytes) = (access.ty.format, access.ty.bytes());
                let (old, own) = (
                    self.held.load(address, bytes, results[0]),
                    self.held.origins(thread, instruction.sources[sources.len() - 1]),
                );
                let (bits, nodes) = match kind {
                    AtomicKind::Add if format.is_float() => {
                        self.sum([(&old, results[0]), (&own, sources[1])], format, access.ty.packed)
                    }
                    _ => {
                        (chosen_by(kind, format, results[0], sources), [&old.nodes[..], &own.nodes].concat())
                    }
                };
                self.store(address, bytes, bits, &self.held.made_of(nodes));
                old.nodes
            }
            _ => instruction
                .sources
                .iter()
                .flat_map(|&operand| self.held.origins(thread, operand).nodes)
                .collect(),
        };
        let origins = self.held.made_of(nodes);
        instruction.results.iter().for_each(|&register| self.held.hold(thread, register, origins.clone()));
    }

    fn store(&mut self, address: u64, bytes: usize, bits: u64, origins: &Origins) {
        self.held.store(address, bytes, bits, origins);
        if let Some(offset) = self.place.within(address, bytes) {
            let format = self.place.format;
            let bits = part(format, bits >> (offset as usize * format.stored_bits()), 0);
            self.result = Some(self.held.node_of(origins, bits));
        }
    }

    /// The bits that an atomic addition leaves, and their nodes.
    fn sum(&mut self, terms: [(&Origins, u64); 2], format: Format, is_packed: bool) -> (u64, Vec<usize>) {
        let (mut bits, mut nodes) = (0, Vec::new());
        for half in 0..=u32::from(is_packed) {
            let values = terms.map(|(_, bits)| part(format, bits, half));
            let operands = terms
                .iter()
                .zip(values)
                .map(|((origins, _), value)| self.held.node_of(origins, value))
                .collect();
            let actual = Value::nearest(format, values[0].to_f64() + values[1].to_f64());
            nodes.push(self.held.push(
                Rule::Arithmetic(FloatKind::Add, Clamp::None),
                operands,
                actual,
                false,
            ));
            bits |= actual.bits << (half * format.width());
        }
        (bits, nodes)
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
                operands.map(|(&operand, &bits)| self.held.read(operand, part(format, bits, half))).collect();
            let actual = part(format, result, half);
            let (rule, operands) = match float.kind {
                FloatKind::Min(_) | FloatKind::Max(_) => self.extremum(float.kind, operands, actual),
                _ if self.rounds_on_purpose(float.kind, &operands) => {
                    (Rule::Given(actual.to_float()), Vec::new())
                }
                kind => (Rule::Arithmetic(kind, float.clamp), operands),
            };
            self.held.push(rule, operands, actual, float.ftz)
        };
        (0..=u32::from(float.ty.packed)).map(node).collect()
    }

    /// A minimum or maximum passes its choice on. But a clamp stays one, since an error can cross its limit.
    fn extremum(&self, kind: FloatKind, operands: Vec<usize>, actual: Value) -> (Rule, Vec<usize>) {
        let is_plain =
            matches!(kind, FloatKind::Min(how) | FloatKind::Max(how) if !how.xor_sign && !how.keeps_nan);
        let is_given = |&node: &usize| matches!(self.held.nodes[node].rule, Rule::Given(_));
        match operands.iter().find(|&&operand| self.held.nodes[operand].actual == actual) {
            _ if operands.len() == 2 && is_given(&operands[0]) != is_given(&operands[1]) && is_plain => {
                (Rule::Arithmetic(kind, Clamp::None), operands)
            }
            Some(&chosen) => (identity(), vec![chosen]),
            None => (Rule::Given(actual.to_float()), Vec::new()),
        }
    }

    /// Adding a constant so large that its last bit is worth 1 is how kernels round to a whole number.
    fn rounds_on_purpose(&self, kind: FloatKind, operands: &[usize]) -> bool {
        let addends = match kind {
            FloatKind::Add | FloatKind::Sub => operands,
            FloatKind::Fma | FloatKind::Fused { .. } => &operands[2..],
            _ => &[],
        };
        addends.iter().map(|&addend| &self.held.nodes[addend]).any(|Node { rule, actual, .. }| {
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
                    vec![self.held.read(instruction.sources[source], input)],
                ),
            };
            self.held.push(rule, operands, actual, convert.ftz)
        };
        (0..=u32::from(convert.to.packed)).map(node).collect()
    }

    /// A select passes its choice on. One that puts zero in place of a subnormal is a flush by hand.
    fn select(&mut self, instruction: &Instruction, format: Format, sources: &[u64]) -> Vec<usize> {
        let (chosen, other) = if sources[2] != 0 { (0, 1) } else { (1, 0) };
        if !(format.is_zero(sources[chosen]) && format.is_subnormal(sources[other])) {
            return self.held.origins(self.held.thread, instruction.sources[chosen]).nodes;
        }
        let subnormal = self.held.read(instruction.sources[other], part(format, sources[other], 0));
        vec![self.held.push(identity(), vec![subnormal], part(format, sources[chosen], 0), true)]
    }
}

impl Observer for Recorder {
    fn executed(&mut self, step: &Step) {
        if self.held.nodes.len() >= MAX_NODES
            || !step.threads.iter().any(|&thread| self.held.followed.has(thread))
        {
            return;
        }
        self.held.instruction = step.instruction.index;
        if matches!(self.held.followed, Followed::Blocks { .. }) && exchange::follow(&mut self.held, step) {
            return;
        }
        for (lane, &thread) in step.threads.iter().enumerate() {
            if self.held.followed.has(thread) {
                let [sources, results] = [step.sources, step.results]
                    .map(|columns| columns.iter().map(|column| column[lane]).collect::<Vec<_>>());
                self.held.thread = thread;
                self.run(
                    step.instruction,
                    &sources,
                    &results,
                    step.addresses.get(lane).copied().unwrap_or(0),
                );
            }
        }
    }
}

/// The bits that an atomic leaves if it chooses between the old value and its operand, as a float's maximum is made.
fn chosen_by(kind: AtomicKind, format: Format, old: u64, sources: &[u64]) -> u64 {
    let rank = |bits: u64| format.rank(bits & format.mask());
    let keeps_old = match kind {
        AtomicKind::Min => rank(old) <= rank(sources[1]),
        AtomicKind::Max => rank(old) >= rank(sources[1]),
        AtomicKind::CompareAndSwap => rank(old) != rank(sources[1]),
        _ => false,
    };
    if keeps_old { old } else { sources[sources.len() - 1] }
}

fn identity() -> Rule {
    Rule::Scaled(Float::with_val(2, 1))
}
