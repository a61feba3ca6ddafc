//! What threads have learned of each other's accesses, as a graph that only grows.
//!
//! Passing knowledge on takes one node, however much it holds. The graph is searched only when two threads
//! touch the same memory and no barrier of the whole block lies between them.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::stamp::Time;
use crate::ptx::machine::mask::{WARP, set_bits};

/// Searches are kept to be taken further, but a thread's knowledge soon changes.
const KEPT_SEARCHES: usize = 64;
/// A search's step, or a node's share of memory, in nanoseconds of work.
const NODE_WORK: u64 = 100;

/// A set of accesses that are known to be over.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Knowledge(u32);

impl Knowledge {
    pub const NONE: Knowledge = Knowledge(0);
}

/// Some threads of a block have made all their accesses from before a time.
#[derive(Clone, Copy)]
pub struct Fact {
    /// The index of the block's first thread.
    pub block: u64,
    /// `None` for the whole block.
    pub warp: Option<u8>,
    pub lanes: u32,
    pub before: Time,
}

struct Node {
    /// When it was made. It knows of nothing later.
    time: Time,
    fact: Option<Fact>,
    parents: [Knowledge; 2],
}

/// The facts found so far, going back in time from one node.
#[derive(Default)]
struct Search {
    frontier: BinaryHeap<Knowledge>,
    facts: FxHashMap<(u64, Option<u8>), [Time; WARP]>,
}

#[derive(Default)]
pub struct History {
    nodes: Vec<Node>,
    /// Neighbouring lanes mostly ask for the same union.
    last_union: Option<([Knowledge; 2], Knowledge)>,
    searches: FxHashMap<Knowledge, Search>,
    pub work: u64,
}

impl History {
    pub fn clear(&mut self) {
        if !self.nodes.is_empty() {
            *self = History { work: self.work, ..History::default() };
        }
    }

    fn push(&mut self, node: Node) -> Knowledge {
        self.work += NODE_WORK;
        self.nodes.push(node);
        Knowledge(self.nodes.len() as u32)
    }

    pub fn with(&mut self, known: Knowledge, fact: Fact, now: Time) -> Knowledge {
        self.push(Node { time: now, fact: Some(fact), parents: [known, Knowledge::NONE] })
    }

    pub fn union(&mut self, a: Knowledge, b: Knowledge, now: Time) -> Knowledge {
        let parents @ [earlier, later] = [a.min(b), a.max(b)];
        if earlier == Knowledge::NONE
            || earlier == later
            || self.nodes[later.0 as usize - 1].parents.contains(&earlier)
        {
            return later;
        }
        match self.last_union {
            Some((last, union)) if last == parents => union,
            _ => {
                let union = self.push(Node { time: now, fact: None, parents });
                self.last_union = Some((parents, union));
                union
            }
        }
    }

    /// Whether `known` holds what a lane of a block did at a time.
    pub fn covers(&mut self, known: Knowledge, block: u64, lane: usize, time: Time) -> bool {
        let nodes = &self.nodes;
        let can_know = |known: Knowledge| known != Knowledge::NONE && nodes[known.0 as usize - 1].time > time;
        if !can_know(known) {
            return false;
        }
        if self.searches.len() > KEPT_SEARCHES {
            self.searches.clear();
        }
        let search = self
            .searches
            .entry(known)
            .or_insert_with(|| Search { frontier: [known].into(), ..Search::default() });
        let keys = [(block, Some((lane / WARP) as u8)), (block, None)];
        if keys.iter().any(|key| search.facts.get(key).is_some_and(|times| times[lane % WARP] > time)) {
            return true;
        }
        while let Some(&latest) = search.frontier.peek().filter(|&&latest| can_know(latest)) {
            while search.frontier.peek() == Some(&latest) {
                search.frontier.pop();
            }
            self.work += NODE_WORK;
            let node = &nodes[latest.0 as usize - 1];
            search.frontier.extend(node.parents.into_iter().filter(|&parent| parent != Knowledge::NONE));
            if let Some(fact) = node.fact {
                let times = search.facts.entry((fact.block, fact.warp)).or_default();
                set_bits(fact.lanes).for_each(|lane| times[lane] = times[lane].max(fact.before));
                if keys.contains(&(fact.block, fact.warp)) && times[lane % WARP] > time {
                    return true;
                }
            }
        }
        false
    }
}
