//! Divergence. Threads that branch apart form groups; the group that is earliest in the code runs first,
//! so groups meet again where their paths join. A group that polls in vain gives way to the others.

use std::collections::VecDeque;

use super::mask::Mask;
use super::plan::Plan;

/// A loop that keeps polling gives way after this many polls, even if their answers differ.
const PATIENCE: u32 = 1024;
/// How many polling instructions have their last answer remembered.
const REMEMBERED_POLLS: usize = 8;
/// Spinning groups get this many turns each in which nothing is signalled, before other blocks get theirs...
const IDLE_TURNS: usize = 3;
/// ...and this many in all.
const TURNS: usize = 1 << 14;

/// Threads at the same instruction.
pub struct Group {
    pub next: usize,
    pub lanes: Mask,
    /// No fewer instructions than any of the threads has run.
    pub fuel_used: u64,
    /// Whether the threads that a collective instruction at `next` waited for have arrived.
    pub is_released: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Ready,
    /// At a collective instruction.
    Blocked,
    /// At the top of a loop that waits for memory to change.
    Spinning,
}

pub struct Scheduler<'a> {
    plan: &'a Plan,
    /// The earliest comes last, here and in `blocked`.
    ready: Vec<Group>,
    blocked: Vec<Group>,
    spinning: VecDeque<Group>,
    /// For each slot, how many of those groups need its value.
    claims: Vec<u16>,
    answers: [Option<(usize, [u64; 3])>; REMEMBERED_POLLS],
    polls: u32,
    idle_turns: usize,
    turns: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Scheduler {
            plan,
            ready: Vec::new(),
            blocked: Vec::new(),
            spinning: VecDeque::new(),
            claims: vec![0; plan.is_wide.len()],
            answers: [None; REMEMBERED_POLLS],
            polls: 0,
            idle_turns: 0,
            turns: 0,
        }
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

    pub fn blocked(&self) -> &[Group] {
        &self.blocked
    }

    pub fn spinning_lanes(&self) -> Mask {
        self.spinning.iter().fold(Mask::EMPTY, |all, group| all.union(&group.lanes))
    }

    /// Sets a group aside, and returns the work that took.
    pub fn suspend(&mut self, group: Group, rest: Rest) -> u64 {
        let live = &self.plan.actions[group.next].live;
        let groups = if rest == Rest::Blocked { &mut self.blocked } else { &mut self.ready };
        let work = (live.len() + groups.len()) as u64;
        let position = groups.partition_point(|other| other.next > group.next);
        let twin = match rest {
            Rest::Spinning => self.spinning.iter_mut().find(|other| other.next == group.next),
            _ => groups.get_mut(position).filter(|other| other.next == group.next),
        };
        if let Some(twin) = twin {
            twin.lanes = twin.lanes.union(&group.lanes);
            twin.fuel_used = twin.fuel_used.max(group.fuel_used);
            return work;
        }
        live.iter().for_each(|&slot| self.claims[usize::from(slot)] += 1);
        if rest == Rest::Spinning {
            self.spinning.push_back(group)
        } else {
            groups.insert(position, group)
        }
        work
    }

    fn wake(&mut self, group: Group) -> Group {
        self.plan.actions[group.next].live.iter().for_each(|&slot| self.claims[usize::from(slot)] -= 1);
        group
    }

    pub fn resume_ready(&mut self) -> Option<Group> {
        self.ready.pop().map(|group| self.wake(group))
    }

    /// Lets some lanes of a blocked group go on.
    pub fn release(&mut self, position: usize, lanes: Mask) -> Group {
        let group = &mut self.blocked[position];
        if lanes.count() < group.lanes.count() {
            group.lanes = group.lanes.without(&lanes);
            return Group { lanes, is_released: true, ..*group };
        }
        let group = self.blocked.remove(position);
        Group { is_released: true, ..self.wake(group) }
    }

    /// Gives `None` when the block had better let others run. It can be asked again after that.
    pub fn resume_spinning(&mut self) -> Option<Group> {
        if self.idle_turns >= IDLE_TURNS * self.spinning.len() || self.turns >= TURNS {
            (self.idle_turns, self.turns) = (0, 0);
            return None;
        }
        (self.idle_turns, self.turns) = (self.idle_turns + 1, self.turns + 1);
        self.spinning.pop_front().map(|group| self.wake(group))
    }

    /// Something has changed that a spinning group may be waiting for.
    pub fn note_signal(&mut self) {
        self.idle_turns = 0;
    }

    /// `outcome` is who asked where, and the answer.
    pub fn note_poll(&mut self, instruction: usize, outcome: [u64; 3]) {
        let answer = Some((instruction, outcome));
        let is_stale = std::mem::replace(&mut self.answers[instruction % REMEMBERED_POLLS], answer) == answer;
        self.polls = if is_stale { PATIENCE } else { self.polls.saturating_add(1) };
    }

    /// Whether the running group should give way, now that it goes round its loop again.
    pub fn take_disappointment(&mut self) -> bool {
        let is_disappointed = self.polls >= PATIENCE;
        if is_disappointed {
            self.polls = 0;
        }
        is_disappointed
    }
}
