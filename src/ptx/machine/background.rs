//! Starts and ends asynchronous accesses. Until one is waited for, any access that conflicts with it is a race.

use super::findings::cells::Class;
use super::findings::order::BACKGROUND_LANE;
use super::findings::stamp::{Stamp, UNDER_WAY};
use super::mask::{Mask, WARP};
use super::memory::SHARED;
use super::plan::Action;
use super::spot::Spot;
use super::state::Machine;
use super::under_way::Transfer;
use crate::ptx::operation::{Background, Queue};
use crate::ptx::trap::Trap;

pub const WARPGROUP: usize = 4 * WARP;

impl Machine<'_> {
    pub(super) fn background(
        &mut self,
        action: &Action,
        background: Background,
        lanes: &Mask,
    ) -> Result<(), Trap> {
        let under_way = &mut self.batch.under_way;
        self.work += 20 * under_way.transfers.len() as u64;
        match background {
            Background::Copy { to, from, bytes } => self.copy(action, to, from, bytes.into(), lanes)?,
            Background::BulkCopy { to, from } => {
                lanes.lanes().try_for_each(|lane| self.bulk_copy(action, to, from, lane))?
            }
            Background::TileCopy { tile, rank } => {
                lanes.lanes().try_for_each(|lane| self.copy_tile(action, tile, rank.into(), lane))?
            }
            Background::Commit(queue) => {
                let mut own = under_way.take(lanes, |transfer| transfer.queue == queue);
                own.iter_mut().for_each(|transfer| transfer.commits += 1);
                under_way.transfers.append(&mut own);
            }
            Background::Wait(queue, latest) => {
                let over =
                    under_way.take(lanes, |transfer| transfer.queue == queue && transfer.commits > latest);
                self.wait_for(over);
            }
        }
        Ok(())
    }

    fn wait_for(&mut self, transfers: Vec<Transfer>) {
        let mut warpgroups = 0;
        for transfer in transfers {
            let warpgroup =
                transfer.actor.filter(|_| transfer.queue == Queue::Products).map(|actor| actor / WARPGROUP);
            self.finish_transfer(&transfer, warpgroup.map(|warpgroup| BACKGROUND_LANE + warpgroup));
            warpgroups |= warpgroup.map_or(0, |warpgroup| 1 << warpgroup);
        }
        // A product is over for its whole warpgroup at once.
        for warpgroup in super::mask::set_bits(warpgroups) {
            let told = self.order.tell_background(BACKGROUND_LANE + warpgroup);
            (warpgroup * WARPGROUP..(warpgroup + 1) * WARPGROUP)
                .for_each(|lane| self.order.learn(lane, told));
        }
    }

    /// Checks the start of an access to shared memory. Returns what `track_write` does.
    pub(super) fn start_transfer(&mut self, spot: &Spot, class: Class, queue: Queue) -> Result<bool, Trap> {
        if !self.launch.is_tracked {
            return Ok(false);
        }
        self.batch.under_way.transfers.push(Transfer {
            instruction: self.current,
            class,
            lanes: spot.lanes.clone(),
            offsets: spot.offsets[..spot.lanes.span().end].to_vec(),
            size: spot.size,
            actor: spot.actor,
            queue,
            commits: 0,
        });
        self.work += 200 + 4 * spot.lanes.span().end as u64;
        self.track_write(spot, class, Stamp::new(UNDER_WAY, self.current))
    }

    /// It now counts as made by `finisher`, or else by the threads that started it.
    pub(super) fn finish_transfer(&mut self, transfer: &Transfer, finisher: Option<usize>) {
        let spot = Spot {
            actor: transfer.actor,
            ..Spot::new(SHARED, &transfer.lanes, &transfer.offsets, transfer.size)
        };
        let shared = &mut self.memory.areas[SHARED];
        let len = shared.store.bytes().len();
        shared.races().finish(&spot, len, transfer.class, finisher, transfer.instruction, &mut self.order);
    }
}
