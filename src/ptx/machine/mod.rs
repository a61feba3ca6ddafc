//! Runs a launch as batches of several hundred threads, an instruction at a time for all of them.

mod access;
mod affine;
mod collective;
mod compute;
mod mask;
mod memory;
mod plan;
mod presets;
mod registers;
mod schedule;
mod watch;

pub use plan::Plan;

use affine::{Affine, Extent};
use mask::Mask;
use memory::Memory;
use plan::{Action, Input};
use registers::{Registers, Stage};
use schedule::{Group, Scheduler};
use watch::Watch;

use super::{GridLaunch, Observer, Operation, Program, Region, Trap, TrapKind, Variables};

/// Enough threads to hide the cost of dispatch, and few enough that their registers stay in cache.
const BATCH_LANES: usize = 1024;

/// Work is counted in rough nanoseconds. An instruction costs this much, plus what its lanes cost.
const DISPATCH_WORK: u64 = 8;
/// A launch may take this much work for each unit of one thread's fuel...
const WORK_PER_FUEL: u64 = 256;
/// ...and this much more for each thread that it has started.
const WORK_PER_THREAD: u64 = 1 << 17;

struct Machine<'p, 'm, 'b> {
    program: &'p Program,
    registers: Registers,
    stage: Stage,
    memory: Memory<'m, 'b>,
    scheduler: Scheduler<'p>,
    /// The index in the grid of the thread in lane 0.
    first_thread: u64,
    /// The instruction being run.
    current: usize,
    /// Whether its guard failed for some of the running group.
    is_partly_skipped: bool,
    fuel: u64,
    work: u64,
    work_limit: u64,
}

pub fn run(
    program: &Program,
    launch: &GridLaunch,
    buffers: &mut [Region],
    variables: &mut Variables,
    observer: Option<&mut dyn Observer>,
) -> Result<(), Trap> {
    let (block, grid) = (launch.block.iter().product::<u32>() as usize, launch.grid[0] as usize);
    let is_cooperative =
        program.plan.has_collectives || program.layout.shared_bytes > 0 || launch.shared_bytes > 0;
    let blocks = if is_cooperative { 1 } else { (BATCH_LANES / block).min(grid).max(1) };
    let shape = Extent { block, blocks };
    let mut machine = Machine {
        program,
        registers: Registers::new(&program.plan.is_wide, shape),
        stage: Stage::new(),
        memory: Memory::new(
            &program.layout,
            launch,
            buffers,
            variables,
            shape.lanes().next_multiple_of(super::semantics::CHUNK),
        ),
        scheduler: Scheduler::new(&program.plan),
        first_thread: 0,
        current: 0,
        is_partly_skipped: false,
        fuel: launch.fuel,
        work: 0,
        work_limit: launch.fuel.saturating_mul(WORK_PER_FUEL),
    };
    let mut watch = observer.map(Watch::new);
    let all = 0..launch.grid.iter().map(|&size| u64::from(size)).product();
    for range in launch.only_blocks.unwrap_or(std::slice::from_ref(&all)) {
        let (mut first_block, end) = (range.start as usize, range.end.min(all.end) as usize);
        while first_block < end {
            let count = blocks.min(grid - first_block % grid).min(end - first_block);
            let lanes = machine.start_batch(launch, first_block, count);
            first_block += count;
            let mut next = Some(Group { next: 0, lanes, fuel_used: 0, is_released: false });
            while let Some(group) = next {
                machine.run_group(group, &mut watch)?;
                next = machine.scheduler.resume();
            }
        }
    }
    machine.memory.save(variables);
    Ok(())
}

impl Machine<'_, '_, '_> {
    fn start_batch(&mut self, launch: &GridLaunch, first_block: usize, blocks: usize) -> Mask {
        let plan = &self.program.plan;
        self.registers.shape.blocks = blocks;
        self.first_thread = first_block as u64 * self.registers.shape.block as u64;
        // A register that is read before it is written holds zero.
        plan.actions[0].live.iter().for_each(|&slot| self.registers.set(slot.into(), Affine::uniform(0)));
        for &(register, slot) in &plan.presets {
            self.registers.preset(register, slot, launch, first_block as u64);
        }
        let lanes = self.registers.shape.lanes();
        self.work_limit = self.work_limit.saturating_add(lanes as u64 * WORK_PER_THREAD);
        Mask::first(lanes)
    }

    /// Runs a group until it ends, splits, or must wait for another.
    fn run_group(&mut self, mut group: Group, watch: &mut Option<Watch>) -> Result<(), Trap> {
        let program = self.program;
        let horizon = self.scheduler.horizon();
        while group.next < horizon {
            self.current = group.next;
            let action = &program.plan.actions[group.next];
            if matches!(action.operation, Operation::Collective(_)) && !std::mem::take(&mut group.is_released)
            {
                self.work += self.scheduler.suspend(group, true);
                return Ok(());
            }
            self.charge(&mut group)?;
            let filtered;
            let lanes = match action.guard {
                None => &group.lanes,
                Some((slot, negated)) => match self.registers.uniform(Input::Slot(slot)) {
                    Some(bit) if (bit != 0) == negated => &Mask::EMPTY,
                    Some(_) => &group.lanes,
                    None => {
                        filtered = group.lanes.filter(self.registers.column(slot).narrow(), !negated);
                        &filtered
                    }
                },
            };
            self.is_partly_skipped = lanes.count() < group.lanes.count();
            let mut watch =
                watch.as_mut().filter(|watch| watch.observer.wants(&program.instructions[group.next]));
            if let Some(watch) = &mut watch {
                watch.before(self, action, &group.lanes, lanes);
            }
            self.execute(action, lanes)?;
            if let Some(watch) = watch {
                watch.after(self, action, lanes);
            }
            group.next += 1;
            match action.operation {
                Operation::Branch(_) | Operation::Exit if lanes.count() == 0 => {}
                Operation::Branch(target) if !self.is_partly_skipped => group.next = target,
                Operation::Exit if !self.is_partly_skipped => return Ok(()),
                Operation::Exit => group.lanes = group.lanes.without(lanes),
                Operation::Branch(target) => {
                    let taken = Group { next: target, lanes: lanes.clone(), ..group };
                    group.lanes = group.lanes.without(&taken.lanes);
                    self.work += self.scheduler.suspend(taken, false);
                    break;
                }
                _ => {}
            }
        }
        self.work += self.scheduler.suspend(group, false);
        Ok(())
    }

    /// Takes one instruction's fuel.
    #[inline(always)]
    fn charge(&mut self, group: &mut Group) -> Result<(), Trap> {
        group.fuel_used += 1;
        self.work += DISPATCH_WORK;
        if group.fuel_used <= self.fuel && self.work <= self.work_limit {
            return Ok(());
        }
        Err(self.timeout(group))
    }

    #[cold]
    fn timeout(&self, group: &Group) -> Trap {
        let complaint = match group.fuel_used > self.fuel {
            true => format!("is where the thread still was after {} instructions", self.fuel),
            false => "is where the launch still was when its threads had used up their time together".into(),
        };
        self.trap(TrapKind::Timeout, group.lanes.span().start, &complaint)
    }

    #[inline(always)]
    fn execute(&mut self, action: &Action, lanes: &Mask) -> Result<(), Trap> {
        match action.operation {
            _ if lanes.count() == 0 => {}
            Operation::Branch(_) | Operation::Exit => {}
            Operation::Trap(reason) => {
                return Err(self.trap(
                    TrapKind::Fault,
                    lanes.span().start,
                    &format!("ends the launch: {reason}"),
                ));
            }
            Operation::Load(access) => self.load(action, access, lanes)?,
            Operation::Store(access) => self.store(action, access, lanes)?,
            Operation::Atomic(kind, access) => self.atomic(action, kind, access, lanes)?,
            Operation::Collective(collective) => self.collective(action, collective, lanes),
            Operation::Matrix(_) => {
                return Err(self.trap(TrapKind::Fault, lanes.span().start, "cannot run on the CPU yet"));
            }
            _ => self.compute(action, lanes),
        }
        Ok(())
    }

    /// A trap at the current instruction. The complaint reads on from the instruction's text.
    #[cold]
    fn trap(&self, kind: TrapKind, lane: usize, complaint: &str) -> Trap {
        let instruction = &self.program.instructions[self.current];
        let message = format!("`{:.200}` {complaint}", instruction.text);
        Trap { kind, line: instruction.line, thread: self.first_thread + lane as u64, message }
    }
}
