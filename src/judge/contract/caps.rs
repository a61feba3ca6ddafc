//! How wrong a known deviation may be, box by box, with an index for thousands of boxes.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::scope::Scope;
use crate::format::{MAX_ARITY, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Cap {
    /// One box: at most one interval for each argument.
    pub scope: Scope,
    pub max_ulp: f64,
}

/// The first and the last rank of each argument.
type Sides = [[u64; 2]; MAX_ARITY];

/// A node of a tree of boxes, stored parents first, so that a walk needs no stack on any device.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CapNode {
    /// The box around all the caps below, and the highest of them.
    pub sides: Sides,
    pub max_ulp: f64,
    /// How many nodes its subtree has: one for a cap itself.
    pub size: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Caps {
    list: Arc<[Cap]>,
    tree: Arc<[CapNode]>,
}

impl From<Vec<Cap>> for Caps {
    fn from(list: Vec<Cap>) -> Self {
        let leaf = |cap: &Cap| CapNode {
            sides: cap.scope.intervals.each_ref().map(|runs| match runs.first() {
                Some(run) => [run.first, run.last],
                None => [0, u64::MAX],
            }),
            max_ulp: cap.max_ulp,
            size: 1,
        };
        let mut tree = Vec::new();
        grow(&mut tree, &mut list.iter().map(leaf).collect_vec());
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

    /// The highest cap whose box holds `args`. With no caps at all, nothing is capped.
    pub fn at(&self, args: &[Value]) -> Option<f64> {
        let ranks = args.iter().map(|arg| arg.format.rank(arg.bits));
        self.highest(|sides| ranks.clone().zip(sides).all(|(rank, side)| side[0] <= rank && rank <= side[1]))
    }

    /// The highest cap whose box `fits`. If a box fits, every box around it must.
    pub fn highest(&self, fits: impl Fn(&Sides) -> bool) -> Option<f64> {
        let (mut highest, mut place) = (self.tree.is_empty().then_some(f64::INFINITY), 0);
        while let Some(node) = self.tree.get(place) {
            let matters = highest.is_none_or(|most| node.max_ulp > most) && fits(&node.sides);
            if matters && node.size == 1 {
                highest = Some(node.max_ulp);
            }
            place += if matters { 1 } else { node.size as usize };
        }
        highest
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
                list.push(Cap { scope, max_ulp: bytes.arbitrary::<u8>()?.into() });
            }
            let caps = Caps::from(list);
            for (x, y) in (0..256).step_by(5).cartesian_product((0..256).step_by(7)) {
                let args = [x, y].map(|bits| Value { format: Format::U8, bits });
                let holding = caps.iter().filter(|cap| cap.scope.contains(&args));
                assert_eq!(caps.at(&args), holding.map(|cap| cap.max_ulp).reduce(f64::max));
            }
            Ok(())
        })
        .seed(0x5eed_0000_0400);
    }
}
