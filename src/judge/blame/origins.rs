//! Which floats the bits in each register and in memory were made from.
//!
//! Kernels also work on floats as integers: to set a sign, scale by a power of two, or split an f64. So a
//! register remembers only which floats it was made from, and a float that is read from it is traced to the
//! one that it equals, up to such a scaling. Anything else that integers compute counts as given.

use std::ops::Range;

use rug::Float;
use rustc_hash::FxHashMap;

use super::path::{Node, Rule};
use crate::format::{Format, Value};
use crate::ptx::{Operand, Register, Space};

const MAX_ORIGINS: usize = 6;

/// Memory is remembered in cells of this many bytes, which is the least that a float is computed in.
const CELL: u64 = 2;

/// The threads whose work is recorded.
pub enum Followed {
    /// One thread, in a launch whose elements are all the same.
    Thread(u64),
    /// Whole blocks of this many threads.
    Blocks { size: u64, indices: Vec<u64> },
}

impl Followed {
    pub(super) fn has(&self, thread: u64) -> bool {
        match self {
            Followed::Thread(only) => thread == *only,
            Followed::Blocks { size, indices } => indices.contains(&(thread / size)),
        }
    }

    /// The cells that `bits` fill at an address, and whose they are.
    fn cells(&self, thread: u64, address: u64, bytes: usize, bits: u64) -> (u64, Range<u64>) {
        // With all elements the same, what another thread stored is known by its bits.
        let Followed::Blocks { size, .. } = self else { return (bits, 0..1) };
        let is_in =
            |space: Space| (space.window()..space.window() + Space::Shared.window()).contains(&address);
        let owner = match () {
            () if is_in(Space::Local) => thread,
            () if is_in(Space::Shared) => thread / size,
            () => 0,
        };
        (owner, address / CELL..(address + bytes as u64).div_ceil(CELL))
    }
}

/// The nodes that some bits were made from, the latest first, and the instruction that made the bits.
#[derive(Clone)]
pub struct Origins {
    pub nodes: Vec<usize>,
    maker: usize,
}

/// The nodes so far, and where they are held.
pub struct Holdings {
    pub followed: Followed,
    pub nodes: Vec<Node>,
    /// The thread and the instruction that are running.
    pub thread: u64,
    pub instruction: usize,
    registers: FxHashMap<(u64, Register), Origins>,
    memory: FxHashMap<(u64, u64), Origins>,
}

impl Holdings {
    pub fn new(followed: Followed) -> Self {
        let (registers, memory) = Default::default();
        Holdings { followed, nodes: Vec::new(), thread: 0, instruction: 0, registers, memory }
    }

    pub fn push(&mut self, rule: Rule, operands: Vec<usize>, actual: Value, flushes: bool) -> usize {
        self.nodes.push(Node {
            rule,
            operands,
            actual,
            instruction: self.instruction,
            flushes,
            thread: self.thread,
        });
        self.nodes.len() - 1
    }

    /// Bits that the running instruction makes of `nodes`.
    pub fn made_of(&self, mut nodes: Vec<usize>) -> Origins {
        nodes.sort_unstable_by(|a, b| b.cmp(a));
        nodes.dedup();
        nodes.truncate(MAX_ORIGINS);
        Origins { nodes, maker: self.instruction }
    }

    pub fn origins(&self, thread: u64, operand: Operand) -> Origins {
        let held = operand.register().and_then(|register| self.registers.get(&(thread, register)));
        held.cloned().unwrap_or_else(|| self.made_of(Vec::new()))
    }

    pub fn hold(&mut self, thread: u64, register: Register, origins: Origins) {
        self.registers.insert((thread, register), origins);
    }

    pub fn load(&self, address: u64, bytes: usize, bits: u64) -> Origins {
        let (owner, cells) = self.followed.cells(self.thread, address, bytes, bits);
        let stored: Vec<&Origins> = cells.filter_map(|cell| self.memory.get(&(owner, cell))).collect();
        let loaded = self.made_of(stored.iter().flat_map(|origins| origins.nodes.iter().copied()).collect());
        Origins { maker: stored.first().map_or(loaded.maker, |origins| origins.maker), ..loaded }
    }

    pub fn store(&mut self, address: u64, bytes: usize, bits: u64, origins: &Origins) {
        let (owner, cells) = self.followed.cells(self.thread, address, bytes, bits);
        self.memory.extend(cells.map(|cell| ((owner, cell), origins.clone())));
    }

    /// The node of a float that the running thread reads from `operand`.
    pub fn read(&mut self, operand: Operand, value: Value) -> usize {
        self.node_of(&self.origins(self.thread, operand), value)
    }

    /// The node of a float among bits with these origins.
    pub fn node_of(&mut self, Origins { nodes, maker }: &Origins, value: Value) -> usize {
        let same = |&&node: &&usize| {
            let actual = self.nodes[node].actual;
            actual.format == value.format && value.format.same(actual.bits, value.bits)
        };
        if let Some(&node) = nodes.iter().find(same) {
            return node;
        }
        let factor = |&node: &usize| Some((node, scaling(self.nodes[node].actual, value)?));
        let node = match nodes.iter().find_map(factor) {
            Some((node, factor)) => self.push(Rule::Scaled(factor), vec![node], value, false),
            None => self.push(Rule::Given(value.to_float()), Vec::new(), value, false),
        };
        self.nodes[node].instruction = *maker;
        node
    }
}

/// One of the values of a packed register, from the lowest, or all of a plain one.
pub fn part(format: Format, bits: u64, half: u32) -> Value {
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
