//! Divergence. Threads that branch apart form groups; the group that is earliest in the code runs first,
//! so groups meet again where their paths join.

use super::mask::Mask;
use super::plan::Plan;
use crate::ptx::{Collective, Operation};

/// Threads at the same instruction.
pub struct Group {
    pub next: usize,
    pub lanes: Mask,
    /// No fewer instructions than any of the threads has run.
    pub fuel_used: u64,
    /// Whether the threads that a collective instruction at `next` waited for have arrived.
    pub is_released: bool,
}

pub struct Scheduler<'a> {
    plan: &'a Plan,
    /// Groups that can run, the earliest last.
    ready: Vec<Group>,
    /// Groups at a collective instruction.
    blocked: Vec<Group>,
    /// For each slot, how many of those groups need its value.
    claims: Vec<u16>,
}

impl<'a> Scheduler<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Scheduler { plan, ready: Vec::new(), blocked: Vec::new(), claims: vec![0; plan.is_wide.len()] }
    }

    #[inline]
    pub fn is_claimed(&self, slot: usize) -> bool {
        self.claims[slot] > 0
    }

    /// The instruction at which the running group must give way, or join another.
    #[inline]
    pub fn horizon(&self) -> usize {
        self.ready.last().map_or(usize::MAX, |group| group.next)
    }

    /// Sets a group aside, and returns the work that took.
    pub fn suspend(&mut self, group: Group, is_blocked: bool) -> u64 {
        let groups = if is_blocked { &mut self.blocked } else { &mut self.ready };
        let live = &self.plan.actions[group.next].live;
        match groups.binary_search_by(|other| group.next.cmp(&other.next)) {
            Ok(position) => {
                let other = &mut groups[position];
                other.lanes = other.lanes.union(&group.lanes);
                other.fuel_used = other.fuel_used.max(group.fuel_used);
            }
            Err(position) => {
                live.iter().for_each(|&slot| self.claims[usize::from(slot)] += 1);
                groups.insert(position, group);
            }
        }
        (live.len() + groups.len()) as u64
    }

    pub fn resume(&mut self) -> Option<Group> {
        let group = self.ready.pop().or_else(|| self.release())?;
        self.plan.actions[group.next].live.iter().for_each(|&slot| self.claims[usize::from(slot)] -= 1);
        Some(group)
    }

    /// Once no thread can run, every one that will ever arrive has. A warp's instructions go first, since
    /// their threads may be the ones that a block's barrier waits for.
    fn release(&mut self) -> Option<Group> {
        let is_for_warp = |group: &Group| {
            !matches!(
                self.plan.actions[group.next].operation,
                Operation::Collective(Collective::BlockBarrier(_))
            )
        };
        if let Some(position) = self.blocked.iter().rposition(is_for_warp) {
            return Some(Group { is_released: true, ..self.blocked.remove(position) });
        }
        // Warps may meet at different barrier instructions. All of them pass.
        self.ready.extend(self.blocked.drain(..).map(|group| Group { is_released: true, ..group }));
        self.ready.pop()
    }
}
