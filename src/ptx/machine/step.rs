//! Runs a group of threads, instruction by instruction.

use super::mask::Mask;
use super::plan::{Action, Input};
use super::schedule::{Group, Rest};
use super::state::Machine;
use super::watch::Watch;
use crate::ptx::operation::Operation;
use crate::ptx::trap::{Trap, TrapKind};

/// Work is counted in rough nanoseconds. An instruction costs this much, plus what its lanes cost.
const DISPATCH_WORK: u64 = 8;

impl Machine<'_> {
    /// Runs a group until it ends, splits, or must wait for another.
    pub(super) fn run_group(&mut self, mut group: Group, watch: &mut Option<Watch>) -> Result<(), Trap> {
        let plan = self.plan;
        let horizon = self.batch.scheduler.horizon();
        while group.next < horizon {
            self.current = group.next;
            let action = &plan.actions[group.next];
            if action.gathers
                && !std::mem::take(&mut group.is_released)
                && !self.arrive(action, &group.lanes)?
            {
                self.work += self.batch.scheduler.suspend(group, Rest::Blocked);
                return Ok(());
            }
            self.charge(&mut group)?;
            let filtered;
            let lanes = match action.guard {
                None => &group.lanes,
                Some((slot, negated)) => match self.batch.registers.uniform(Input::Slot(slot)) {
                    Some(bit) if (bit != 0) == negated => &Mask::EMPTY,
                    Some(_) => &group.lanes,
                    None => {
                        filtered = group.lanes.filter(self.batch.registers.column(slot).narrow(), !negated);
                        &filtered
                    }
                },
            };
            self.is_partly_skipped = lanes.count() < group.lanes.count();
            let mut watch =
                watch.as_mut().filter(|watch| watch.observer.wants(&plan.instructions[group.next]));
            if let Some(watch) = &mut watch {
                watch.before(self, action, &group.lanes, lanes);
            }
            let is_tainted =
                !self.batch.taints.is_empty() && self.stage_taints(action, &group.lanes, lanes)?;
            self.execute(action, lanes)?;
            if is_tainted || !self.staged_taints.is_empty() {
                self.commit_taints(action, lanes);
            }
            if let Some(watch) = watch {
                watch.after(self, action, lanes);
            }
            group.next += 1;
            match action.operation {
                Operation::Branch(_) | Operation::Exit if lanes.count() == 0 => {}
                Operation::Exit => {
                    if plan.is_cooperative {
                        self.batch.live = self.batch.live.without(lanes);
                    }
                    if !self.is_partly_skipped {
                        return Ok(());
                    }
                    group.lanes = group.lanes.without(lanes);
                }
                Operation::Branch(target) => {
                    let spins =
                        plan.has_polls && target < group.next && self.batch.scheduler.take_disappointment();
                    if !self.is_partly_skipped && !spins {
                        group.next = target;
                        continue;
                    }
                    let taken = Group { next: target, lanes: lanes.clone(), ..group };
                    group.lanes = group.lanes.without(&taken.lanes);
                    self.work +=
                        self.batch.scheduler.suspend(taken, if spins { Rest::Spinning } else { Rest::Ready });
                    if !self.is_partly_skipped {
                        return Ok(());
                    }
                    break;
                }
                _ => {}
            }
        }
        self.work += self.batch.scheduler.suspend(group, Rest::Ready);
        Ok(())
    }

    /// Takes one instruction's fuel.
    #[inline(always)]
    fn charge(&mut self, group: &mut Group) -> Result<(), Trap> {
        group.fuel_used += 1;
        self.work += DISPATCH_WORK;
        if group.fuel_used <= self.launch.fuel && self.work + self.order.history.work <= self.work_limit {
            return Ok(());
        }
        Err(self.timeout(group))
    }

    #[cold]
    fn timeout(&self, group: &Group) -> Trap {
        let complaint = match group.fuel_used > self.launch.fuel {
            true => format!("is where the thread still was after {} instructions", self.launch.fuel),
            false => "is where the launch still was when its threads had used up their time together".into(),
        };
        self.trap(TrapKind::Timeout, group.lanes.span().start, &complaint)
    }

    #[inline(always)]
    fn execute(&mut self, action: &Action, lanes: &Mask) -> Result<(), Trap> {
        match action.operation {
            _ if lanes.count() == 0 => {}
            _ if !action.functions.is_empty() => self.compute(action, lanes),
            Operation::Branch(_) | Operation::Exit => {}
            _ => return self.execute_with_effects(action, lanes),
        }
        Ok(())
    }

    #[inline(never)]
    fn execute_with_effects(&mut self, action: &Action, lanes: &Mask) -> Result<(), Trap> {
        let first = lanes.span().start;
        let polled = action.is_poll.then(|| self.batch.registers.get(action.inputs[0], first));
        match action.operation {
            Operation::Trap(reason) => {
                return Err(self.trap(TrapKind::Fault, first, &format!("ends the launch: {reason}")));
            }
            Operation::Load(access) => self.load(action, access, lanes)?,
            Operation::Store(access) => self.store(action, access, lanes)?,
            Operation::Atomic(kind, access) => self.atomic(action, kind, access, lanes)?,
            Operation::Fence(reach) if self.is_ordering() => self.order.fence(lanes, reach),
            Operation::Background(background) => self.background(action, background, lanes)?,
            Operation::Phase(op, access) => self.phase(action, op, access, lanes)?,
            Operation::Collective(collective) => self.collective(action, collective, lanes),
            Operation::Matrix(op) => self.matrix(action, op, lanes)?,
            _ => {}
        }
        if let Some(address) = polled {
            let answer = self.batch.registers.get(Input::Slot(action.outputs[0]), first);
            self.batch.scheduler.note_poll(self.current, [first as u64, address, answer]);
        }
        Ok(())
    }
}
