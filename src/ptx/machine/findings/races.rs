//! Compares each access to a piece of memory with the earlier ones.
//!
//! Between two barriers, a part of shared memory is nearly always only read or only written. So its reads are
//! just logged, and entered in the cells only if a write comes near them before the next barrier.

use std::convert::Infallible;

use super::cells::{Cells, Class, witness};
use super::order::Order;
use super::stamp::Stamp;
use crate::ptx::machine::mask::Mask;
use crate::ptx::machine::spot::Spot;

/// The log is entered in the cells once it holds this many lanes, which keeps it in cache.
const LOG_LANES: usize = 1 << 16;

/// A bit for each 128th of the memory.
type Footprint = u128;

/// An earlier access that nothing orders before the one that a lane makes now.
#[derive(Clone, Copy)]
pub struct Clash {
    pub lane: usize,
    pub bytes: (usize, usize),
    pub earlier: Stamp,
    pub class: Class,
}

struct LoggedRead {
    stamp: Stamp,
    lanes: Mask,
    /// Where the offsets of the lanes' span start in `Races::logged_offsets`.
    start: usize,
    size: usize,
    low: usize,
    footprint: Footprint,
}

#[derive(Default)]
pub struct Races {
    is_shared: bool,
    cells: Cells,
    /// For each class, where cells hold accesses that may not be before the next one.
    recent: [Footprint; 4],
    /// For each class, where accesses have been under way, which no barrier ends.
    lasting: [Footprint; 4],
    log: Vec<LoggedRead>,
    logged_offsets: Vec<u32>,
    logged: Footprint,
    /// The writes of the last `access` that are sound only if they leave the value as it is, by lane.
    pub rewrites: Vec<Clash>,
    /// The clashes of the last `access` to global memory in which one side only reads.
    pub disputed: Vec<Clash>,
}

impl Races {
    pub fn new(is_shared: bool) -> Races {
        Races { is_shared, ..Races::default() }
    }

    pub fn start_block(&mut self) {
        self.cells.clear();
        self.lasting = [0; 4];
        self.pass_barrier();
    }

    /// All the threads that can reach this memory have met.
    pub fn pass_barrier(&mut self) {
        (self.recent, self.logged) = (self.lasting, 0);
        self.log.clear();
        self.logged_offsets.clear();
        self.cells.forget_repeats();
    }

    #[inline]
    fn footprint(&self, spot: &Spot, len: usize) -> Footprint {
        if !self.is_shared {
            return Footprint::MAX;
        }
        let shift = (len / Footprint::BITS as usize).checked_ilog2().map_or(0, |log| log + 1);
        let (first, last) = (spot.low >> shift, (spot.high + spot.size - 1) >> shift);
        Footprint::MAX << first & Footprint::MAX >> (Footprint::BITS as usize - 1 - last)
    }

    /// Checks and notes an access to memory of `len` bytes.
    pub fn access(
        &mut self,
        spot: &Spot,
        len: usize,
        class: Class,
        stamp: Stamp,
        order: &mut Order,
    ) -> Result<(), Clash> {
        let footprint = self.footprint(spot, len);
        self.rewrites.clear();
        self.disputed.clear();
        if matches!(class, Class::Write | Class::Update) && self.logged & footprint != 0 {
            self.enter_log(footprint, len, order);
        }
        let is_near = self.recent.map(|recent| recent & footprint != 0);
        if class == Class::Write {
            self.write(spot, len, stamp, order);
        } else if is_near[Class::Write as usize] {
            self.check_writes(spot, len, class, order)?;
        }
        let rivals: &[Class] = match class {
            Class::Read => &[Class::Update],
            Class::Poll => &[],
            Class::Update => &[Class::Read],
            Class::Write => &[Class::Read, Class::Poll, Class::Update],
        };
        for &rival in rivals.iter().filter(|&&rival| is_near[rival as usize]) {
            self.check_witnesses(spot, len, rival, class, order)?;
        }
        if stamp.is_under_way() {
            self.lasting[class as usize] |= footprint;
        } else if class == Class::Read && self.is_shared && spot.actor.is_none() {
            self.log(spot, len, stamp, footprint, order);
            return Ok(());
        }
        if class != Class::Write {
            self.enter(spot, len, class, stamp, order);
        }
        self.recent[class as usize] |= footprint;
        Ok(())
    }

    /// Finds an update from another block, which an atomic for one block does not exclude.
    pub fn check_other_blocks(
        &mut self,
        spot: &Spot,
        len: usize,
        block: usize,
        order: &mut Order,
    ) -> Result<(), Clash> {
        let (shift, class) = (self.cells.fit(spot, len), Class::Update);
        self.cells.prepare(class);
        spot.try_each_cell(
            shift,
            #[inline(always)]
            |lane, cell| {
                let is_rival = |&stamp: &Stamp| {
                    !order.is_before(stamp, lane, false)
                        && (!order.is_own(stamp) || stamp.lane() / block != lane / block)
                };
                let earlier = self.cells.witnesses[class as usize][cell].into_iter().find(is_rival);
                earlier.map_or(Ok(()), |earlier| {
                    Err(Clash { lane, bytes: (cell << shift, 1 << shift), earlier, class })
                })
            },
        )
    }

    fn write(&mut self, spot: &Spot, len: usize, stamp: Stamp, order: &mut Order) {
        let (shift, glance) = (self.cells.fit(spot, len), order.glance(self.is_shared));
        self.cells.prepare(Class::Write);
        let Ok(()) = spot.try_each_cell::<Infallible>(
            shift,
            #[inline(always)]
            |lane, cell| {
                let (latest, actor) = (&mut self.cells.writes[cell], spot.actor(lane));
                // A thread's own write does not speak for those that it repeated.
                if glance.is_before(*latest, if latest.is_repeated() { usize::MAX } else { actor }) {
                    *latest = stamp.by(actor);
                } else if let Some(earlier) = self.write_again(cell, stamp.by(actor), order) {
                    self.rewrites.push(Clash {
                        lane,
                        bytes: (cell << shift, 1 << shift),
                        earlier,
                        class: Class::Write,
                    });
                }
                Ok(())
            },
        );
    }

    /// Notes a write to a cell that was written lately. Returns an earlier write that is not before it.
    #[inline(never)]
    fn write_again(&mut self, cell: usize, stamp: Stamp, order: &mut Order) -> Option<Stamp> {
        let rival = self.cells.writers(cell).find(|&earlier| !order.is_before(earlier, stamp.lane(), false));
        match rival {
            // Of two writes of one value, one that is over says more than one that is under way.
            Some(_) if stamp.is_under_way() => {}
            Some(rival) if !rival.is_under_way() => self.cells.repeat(cell, stamp),
            _ => self.cells.writes[cell] = stamp,
        }
        rival
    }

    /// Any one of the writes of a cell's value will do.
    fn check_writes(
        &mut self,
        spot: &Spot,
        len: usize,
        class: Class,
        order: &mut Order,
    ) -> Result<(), Clash> {
        let (shift, glance) = (self.cells.fit(spot, len), order.glance(self.is_shared));
        self.cells.prepare(Class::Write);
        let cells = &self.cells;
        spot.try_each_cell(shift, |lane, cell| {
            let (earlier, actor) = (cells.writes[cell], spot.actor(lane));
            if glance.is_before(earlier, actor)
                || cells.writers(cell).any(|writer| order.is_before(writer, actor, false))
            {
                return Ok(());
            }
            let clash = Clash { lane, bytes: (cell << shift, 1 << shift), earlier, class: Class::Write };
            if self.is_shared || class != Class::Read {
                return Err(clash);
            }
            self.disputed.push(clash);
            Ok(())
        })
    }

    fn check_witnesses(
        &mut self,
        spot: &Spot,
        len: usize,
        rival: Class,
        class: Class,
        order: &mut Order,
    ) -> Result<(), Clash> {
        let (shift, glance) = (self.cells.fit(spot, len), order.glance(self.is_shared));
        self.cells.prepare(rival);
        let pairs = &self.cells.witnesses[rival as usize][..];
        // Updates of one place happen one after the other, so whoever made the last may reset it.
        let count = if (rival, class) == (Class::Update, Class::Write) { 1 } else { 2 };
        // As for compute-sanitizer, in shared memory only a barrier ends another thread's read.
        let ends_at_exchange = rival != Class::Update && !self.is_shared;
        let is_disputed = !self.is_shared && (rival == Class::Read || class == Class::Read);
        spot.try_each_cell(shift, |lane, cell| {
            let (pair, actor, bytes) = (pairs[cell], spot.actor(lane), (cell << shift, 1 << shift));
            if glance.is_before(pair[0], actor) & glance.is_before(pair[1], actor) {
                return Ok(());
            }
            // The witness that has least in common with the access comes first.
            let earlier =
                pair[..count].iter().rev().find(|&&stamp| !order.is_before(stamp, actor, ends_at_exchange));
            let is_repeat = || {
                self.rewrites
                    .binary_search_by_key(&(lane, bytes), |rewrite| (rewrite.lane, rewrite.bytes))
                    .is_ok()
            };
            match earlier.filter(|_| !is_repeat()).map(|&earlier| Clash {
                lane,
                bytes,
                earlier,
                class: rival,
            }) {
                Some(clash) if is_disputed => self.disputed.push(clash),
                Some(clash) => return Err(clash),
                None => {}
            }
            Ok(())
        })
    }

    fn enter(&mut self, spot: &Spot, len: usize, class: Class, stamp: Stamp, order: &Order) {
        let (shift, glance) = (self.cells.fit(spot, len), order.glance(self.is_shared));
        self.cells.prepare(class);
        let pairs = &mut self.cells.witnesses[class as usize][..];
        let Ok(()) = spot.try_each_cell::<Infallible>(
            shift,
            #[inline(always)]
            |lane, cell| {
                witness(&mut pairs[cell], stamp.by(spot.actor(lane)), glance);
                Ok(())
            },
        );
    }

    fn log(&mut self, spot: &Spot, len: usize, stamp: Stamp, footprint: Footprint, order: &Order) {
        if self.logged_offsets.len() + 32 * self.log.len() > LOG_LANES {
            self.enter_log(Footprint::MAX, len, order);
        }
        let (lanes, start) = (spot.lanes.clone(), self.logged_offsets.len());
        self.logged_offsets.extend_from_slice(&spot.offsets[lanes.span()]);
        self.log.push(LoggedRead { stamp, lanes, start, size: spot.size, low: spot.low, footprint });
        self.logged |= footprint;
    }

    /// Enters the logged reads that come near a footprint in the cells.
    fn enter_log(&mut self, footprint: Footprint, len: usize, order: &Order) {
        let (mut log, mut offsets) = (std::mem::take(&mut self.log), Vec::new());
        for read in log.extract_if(.., |read| read.footprint & footprint != 0) {
            let LoggedRead { stamp, ref lanes, start, size, low, footprint } = read;
            offsets.resize(lanes.span().start, 0);
            offsets.extend_from_slice(&self.logged_offsets[start..][..lanes.span().len()]);
            let spot = Spot {
                area: 0,
                lanes,
                offsets: &offsets,
                size,
                low,
                high: low,
                actor: None,
                is_whole: false,
            };
            self.enter(&spot, len, Class::Read, stamp, order);
            self.recent[Class::Read as usize] |= footprint;
        }
        self.logged = log.iter().fold(0, |all, read| all | read.footprint);
        if log.is_empty() {
            self.logged_offsets.clear();
        }
        self.log = log;
    }

    /// Ends an access that was under way. It now counts as made by `finisher`, or else by each lane itself.
    pub fn finish(
        &mut self,
        spot: &Spot,
        len: usize,
        class: Class,
        finisher: Option<usize>,
        instruction: usize,
        order: &mut Order,
    ) {
        let (shift, now) = (self.cells.fit(spot, len), order.now());
        let glance = order.glance(self.is_shared);
        let Ok(()) = spot.try_each_cell::<Infallible>(
            shift,
            #[inline(always)]
            |lane, cell| {
                let (actor, stamp) =
                    (spot.actor(lane), Stamp::new(now, instruction).by(finisher.unwrap_or(spot.actor(lane))));
                if class != Class::Write {
                    let pair = &mut self.cells.witnesses[class as usize][cell];
                    pair.iter_mut()
                        .filter(|read| read.is_under_way() && read.lane() == actor)
                        .for_each(|read| *read = stamp);
                } else if self.cells.writes[cell].is_under_way() {
                    self.cells.writes[cell] = stamp;
                } else if !glance.is_before(self.cells.writes[cell], stamp.lane()) {
                    self.cells.repeat(cell, stamp);
                }
                Ok(())
            },
        );
    }
}
