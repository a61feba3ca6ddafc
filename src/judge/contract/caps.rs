//! How wrong a known deviation may be, box by box, with an index for thousands of boxes.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::bounds::share;
use super::scope::Scope;
use crate::format::{MAX_ARITY, Value};

/// It covers an input in its box whose error is within both limits. Either may be infinite.
#[derive(Clone, Debug, PartialEq)]
pub struct Cap {
    /// One box: at most one interval for each argument.
    pub scope: Scope,
    pub max_ulp: f64,
    pub max_abs: f64,
}

/// The first and the last rank of each argument.
type Sides = [[u64; 2]; MAX_ARITY];

/// A node of a tree of boxes, stored parents first, so that a walk needs no stack on any device.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CapNode {
    /// The box around all the caps below, and the highest of their limits.
    pub sides: Sides,
    pub max_ulp: f64,
    pub max_abs: f64,
    /// How many nodes its subtree has: one for a cap itself.
    pub size: u64,
}

/// With no caps at all, nothing is capped.
#[derive(Clone, Debug)]
pub struct Caps {
    list: Arc<[Cap]>,
    tree: Arc<[CapNode]>,
}

impl Default for Caps {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<Cap>> for Caps {
    fn from(list: Vec<Cap>) -> Self {
        let leaf = |cap: &Cap| CapNode {
            sides: cap.scope.intervals.each_ref().map(|runs| match runs.first() {
                Some(run) => [run.first, run.last],
                None => [0, u64::MAX],
            }),
            max_ulp: cap.max_ulp,
            max_abs: cap.max_abs,
            size: 1,
        };
        let mut tree = Vec::new();
        let all = [Cap { scope: Scope::default(), max_ulp: f64::INFINITY, max_abs: f64::INFINITY }];
        let caps = if list.is_empty() { &all } else { &list[..] };
        grow(&mut tree, &mut caps.iter().map(leaf).collect_vec());
        Caps { list: list.into(), tree: tree.into() }
    }
}

/// Appends the subtree of `leaves`, halved along the argument in which they start at the most places.
fn grow(tree: &mut Vec<CapNode>, leaves: &mut [CapNode]) {
    let join = |a: CapNode, b: CapNode| CapNode {
        sides: std::array::from_fn(|axis| {
            [a.sides[axis][0].min(b.sides[axis][0]), a.sides[axis][1].max(b.sides[axis][1])]
        }),
        max_ulp: a.max_ulp.max(b.max_ulp),
        max_abs: a.max_abs.max(b.max_abs),
        size: a.size + b.size + 1,
    };
    tree.extend(leaves.iter().copied().reduce(join));
    if leaves.len() > 1 {
        let variety = |&axis: &usize| leaves.iter().map(|leaf| leaf.sides[axis][0]).unique().count();
        let axis = (0..MAX_ARITY).max_by_key(variety).unwrap_or(0);
        leaves.sort_by_key(|leaf| leaf.sides[axis]);
        let (lower, upper) = leaves.split_at_mut(leaves.len() / 2);
        grow(tree, lower);
        grow(tree, upper);
    }
}

impl std::ops::Deref for Caps {
    type Target = [Cap];

    fn deref(&self) -> &[Cap] {
        &self.list
    }
}

impl Caps {
    pub fn tree(&self) -> &[CapNode] {
        &self.tree
    }

    /// The least share that an error uses of a cap whose box holds `args`.
    pub fn strain(&self, args: &[Value], ulp: f64, absolute: f64) -> Option<f64> {
        let ranks = args.iter().map(|arg| arg.format.rank(arg.bits));
        let strain = |node: &CapNode| {
            let holds =
                ranks.clone().zip(node.sides).all(|(rank, [first, last])| first <= rank && rank <= last);
            holds.then(|| share(ulp, node.max_ulp).max(share(absolute, node.max_abs)))
        };
        self.cheapest(strain).map(|(_, strain)| strain)
    }

    /// The cap with the least cost, of those that have one. No node may cost more than one below it.
    pub fn cheapest(&self, cost: impl Fn(&CapNode) -> Option<f64>) -> Option<(&CapNode, f64)> {
        let (mut best, mut place) = (None, 0);
        while let Some(node) = self.tree.get(place) {
            let cost = cost(node).filter(|&cost| best.is_none_or(|(_, least)| cost < least));
            if let Some(cost) = cost.filter(|_| node.size == 1) {
                best = Some((node, cost));
            }
            place += if cost.is_some() { 1 } else { node.size as usize };
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{Format, Interval};

    #[test]
    fn the_index_finds_what_a_scan_does() {
        arbtest::arbtest(|bytes| {
            let mut list = Vec::new();
            for _ in 0..bytes.int_in_range(1..=40)? {
                let mut scope = Scope::default();
                for runs in &mut scope.intervals[..2] {
                    let [a, b] = bytes.arbitrary::<[u8; 2]>()?.map(|rank| Interval::point(rank.into()));
                    runs.extend((a != b).then(|| a.hull(b)));
                }
                let [max_ulp, max_abs] = bytes.arbitrary::<[u8; 2]>()?.map(|limit| f64::from(limit) + 1.0);
                list.push(Cap { scope, max_ulp, max_abs });
            }
            let caps = Caps::from(list);
            for (x, y) in (0..256).step_by(5).cartesian_product((0..256).step_by(7)) {
                let args = [x, y].map(|bits| Value { format: Format::U8, bits });
                let holding = caps.iter().filter(|cap| cap.scope.contains(&args));
                let strains = holding.map(|cap| (3.0 / cap.max_ulp).max(5.0 / cap.max_abs));
                assert_eq!(caps.strain(&args, 3.0, 5.0), strains.reduce(f64::min));
            }
            Ok(())
        })
        .seed(0x5eed_0000_0400);
    }
}
