//! Takes a launch through its blocks, in order. A block that waits for another is set aside for a while.

use std::collections::VecDeque;

use super::affine::{Affine, Extent};
use super::area::Area;
use super::findings::disputes::Disputes;
use super::findings::order::Order;
use super::findings::taint::{Origin, Taint};
use super::mask::{MAX_LANES, Mask};
use super::memory::{Memory, SHARED, shared_area};
use super::plan::Plan;
use super::registers::Stage;
use super::release::Next;
use super::schedule::Group;
use super::state::{Batch, Machine, Parked};
use super::watch::Watch;
use crate::ptx::launch::{GridLaunch, MAX_SHARED_BYTES, Region, Variables};
use crate::ptx::observer::Observer;
use crate::ptx::trap::Trap;

/// A launch may take this much work for each unit of one thread's fuel...
const WORK_PER_FUEL: u64 = 256;
/// ...and this much more for each thread that it has started.
const WORK_PER_THREAD: u64 = 1 << 17;

/// An H100's multiprocessors, and the blocks and threads that each can hold at once.
const MULTIPROCESSORS: usize = 132;
const RESIDENT_BLOCKS: usize = 32;
const RESIDENT_THREADS: usize = 2048;

pub fn run(
    plan: &Plan,
    launch: &GridLaunch,
    regions: &mut [Region],
    variables: &mut Variables,
    observer: Option<&mut dyn Observer>,
) -> Result<(), Trap> {
    if let Some(mut disputes) = run_once(plan, launch, regions, variables, observer, Disputes::default())? {
        disputes.is_second_run = true;
        run_once(plan, launch, regions, variables, None, disputes)?;
    }
    Ok(())
}

/// If some loads raced, this leaves memory as it was and returns them, to be settled by a second run.
fn run_once(
    plan: &Plan,
    launch: &GridLaunch,
    regions: &mut [Region],
    variables: &mut Variables,
    observer: Option<&mut dyn Observer>,
    disputes: Disputes,
) -> Result<Option<Disputes>, Trap> {
    let (block, width) = (launch.block.iter().product::<u32>() as usize, u64::from(launch.grid[0]));
    let is_cooperative = plan.is_cooperative || launch.shared_bytes > 0;
    let extent =
        Extent { block, blocks: if is_cooperative { 1 } else { (MAX_LANES / block).min(width as usize) } };
    let mut machine = Machine {
        plan,
        launch: *launch,
        batch: Batch::new(plan, extent),
        memory: Memory::new(&plan.layout, launch, regions, variables),
        order: Order::default(),
        junk: Vec::new(),
        disputes,
        racing_lanes: Vec::new(),
        stage: Stage::new(),
        staged_taints: Vec::new(),
        offsets: Vec::new(),
        payload: Default::default(),
        current: 0,
        is_partly_skipped: false,
        work: 0,
        work_limit: launch.fuel.saturating_mul(WORK_PER_FUEL),
    };
    let all = 0..launch.grid.iter().map(|&size| u64::from(size)).product();
    let batches = launch.only_blocks.unwrap_or(std::slice::from_ref(&all)).iter().flat_map(|range| {
        let (mut first, end) = (range.start, range.end.min(all.end));
        std::iter::from_fn(move || {
            let count = (extent.blocks as u64).min(width - first % width).min(end.saturating_sub(first));
            first += count;
            (count > 0).then_some((first - count, count as usize))
        })
    });
    machine.run_batches(batches, &mut observer.map(Watch::new))?;
    machine.check_results()?;
    if !machine.disputes.races.is_empty() && !machine.disputes.is_second_run {
        machine.memory.areas.iter_mut().for_each(Area::restore);
        return Ok(Some(machine.disputes));
    }
    machine.memory.finish(&plan.layout, variables);
    Ok(None)
}

impl<'a> Machine<'a> {
    /// Each batch is its first block and its number of blocks.
    fn run_batches(
        &mut self,
        mut batches: impl Iterator<Item = (u64, usize)>,
        watch: &mut Option<Watch>,
    ) -> Result<(), Trap> {
        let extent = self.batch.registers.shape;
        let by_shared = MAX_SHARED_BYTES as usize / self.memory.areas[SHARED].store.bytes().len().max(1);
        let resident =
            MULTIPROCESSORS * RESIDENT_BLOCKS.min(RESIDENT_THREADS / extent.block).min(by_shared.max(1));
        let mut parked: VecDeque<Parked> = VecDeque::new();
        loop {
            if let Some((first, count)) = (parked.len() < resident).then(|| batches.next()).flatten() {
                let lanes = self.start_batch(first, count, parked.is_empty());
                self.run_group(Group { next: 0, lanes, fuel_used: 0, is_released: false }, watch)?;
            } else if let Some(mut waiting) = parked.pop_front() {
                self.exchange(&mut waiting);
                self.order.take_turn();
            } else {
                return Ok(());
            }
            loop {
                match self.next_group()? {
                    Next::Run(group) => self.run_group(group, watch)?,
                    Next::Done => break,
                    Next::Stalled => {
                        let shared = shared_area(&self.plan.layout, &self.launch);
                        let mut spare = Parked {
                            batch: Batch::new(self.plan, extent),
                            order: Default::default(),
                            shared,
                        };
                        self.work +=
                            (spare.shared.store.bytes().len() / 8 + 16 * self.plan.is_wide.len()) as u64;
                        self.exchange(&mut spare);
                        parked.push_back(spare);
                        break;
                    }
                }
            }
        }
    }

    fn exchange(&mut self, other: &mut Parked<'a>) {
        std::mem::swap(&mut self.batch, &mut other.batch);
        std::mem::swap(&mut self.order.block, &mut other.order);
        std::mem::swap(&mut self.memory.areas[SHARED], &mut other.shared);
    }

    fn start_batch(&mut self, first_block: u64, blocks: usize, is_alone: bool) -> Mask {
        let (plan, batch) = (self.plan, &mut self.batch);
        batch.registers.shape.blocks = blocks;
        batch.first_thread = first_block * batch.registers.shape.block as u64;
        let lanes = Mask::first(batch.registers.shape.lanes());
        // A register that is read before it is written holds zero.
        let unwritten = plan.actions[0].live.iter().map(|&slot| usize::from(slot));
        unwritten.clone().for_each(|slot| batch.registers.set(slot, Affine::uniform(0)));
        for &(register, slot) in &plan.presets {
            batch.registers.preset(register, slot, &self.launch, first_block);
        }
        batch.live = lanes.clone();
        if plan.is_cooperative {
            (batch.meetings, batch.under_way) = Default::default();
        }
        if self.launch.is_tracked {
            batch.taints.clear();
            let unwritten = unwritten.filter(|&slot| plan.presets.iter().all(|preset| preset.1 != slot));
            let taints =
                unwritten.filter_map(|slot| Some((slot, Taint::whole(lanes.clone(), Origin::Start)?)));
            taints.for_each(|(slot, taint)| batch.taints.add(slot, taint));
            batch.unwritten_local.restart();
            self.order.start_batch(batch.first_thread, lanes.count(), is_alone);
            let shared = &mut self.memory.areas[SHARED];
            shared.unwritten.restart();
            shared.races().start_block();
        }
        self.work_limit = self.work_limit.saturating_add(lanes.count() as u64 * WORK_PER_THREAD);
        lanes
    }
}
