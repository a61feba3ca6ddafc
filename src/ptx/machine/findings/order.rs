//! Which accesses come before which: by the order of a thread's code, by barriers, and by fences and flags.

use rustc_hash::FxHashMap;

use super::history::{Fact, History, Knowledge};
use super::stamp::{Stamp, Time, UNDER_WAY};
use crate::ptx::machine::mask::{MAX_LANES, MAX_WARPS, Mask, WARP, set_bits};
use crate::ptx::operation::{MemoryOrder, Reach};

/// The lane in whose name asynchronous work ends. It is in a warp past all real ones.
pub const BACKGROUND_LANE: usize = MAX_LANES;

/// What the threads of one batch know. A batch whose threads synchronize is one block.
#[derive(Default)]
pub struct BlockOrder {
    first_thread: u64,
    lanes: usize,
    /// When the whole block last met.
    floor: Time,
    /// When each whole warp last met at a barrier.
    warp_floors: [Time; MAX_WARPS],
    /// When each whole warp last exchanged values. Its loads were over then, since the values depend on them.
    exchanges: [Time; MAX_WARPS],
    /// The warp that last told what it knows, its two floors, and those as knowledge.
    told_floors: ((usize, Time, Time), Knowledge),
    /// What each lane knows beyond that, or nothing at all.
    known: Vec<Knowledge>,
    /// For each reach, what fences have made fit to be released by each lane, or nothing at all.
    fenced: [Vec<Knowledge>; 2],
    /// What was released to each address for this block alone.
    released: FxHashMap<u64, Knowledge>,
}

#[derive(Default)]
pub struct Order {
    now: Time,
    /// When each batch began or took up its turn, with its first thread.
    turns: Vec<(Time, u64)>,
    pub block: BlockOrder,
    pub history: History,
    /// What was released to each address for all blocks.
    released: FxHashMap<u64, Knowledge>,
}

/// The part of an [`Order`] that settles nearly every question, small enough to stay in registers.
#[derive(Clone, Copy)]
pub struct Glance {
    turn: Time,
    floor: Time,
}

impl Glance {
    /// Whether an access is surely before what `lane` does now.
    #[inline(always)]
    pub fn is_before(self, stamp: Stamp, lane: usize) -> bool {
        let time = stamp.time();
        (time == 0)
            | (time >= self.turn) & ((time < self.floor) | (stamp.lane() == lane) & (time != UNDER_WAY))
    }

    /// How little an earlier access has in common with one that `lane` makes now.
    #[inline(always)]
    pub fn distance(self, stamp: Stamp, lane: usize) -> u8 {
        match () {
            _ if self.is_before(stamp, lane) => 0,
            _ if stamp.is_under_way() => 4,
            _ if stamp.time() < self.turn => 3,
            _ => 1 + u8::from(stamp.lane() / WARP != lane / WARP),
        }
    }
}

impl Order {
    pub fn now(&self) -> Time {
        self.now
    }

    /// The limit on a launch's work ends it long before the clock can run out.
    fn tick(&mut self) -> Time {
        self.now = (self.now + 1).min(UNDER_WAY - 1);
        self.now
    }

    /// `is_alone` says that no other batch is part of the way through.
    pub fn start_batch(&mut self, first_thread: u64, lanes: usize, is_alone: bool) {
        if is_alone && self.released.is_empty() {
            self.history.clear();
        }
        self.block = BlockOrder { first_thread, lanes, ..BlockOrder::default() };
        self.take_turn();
        self.block.floor = self.now;
    }

    pub fn take_turn(&mut self) {
        let now = self.tick();
        self.turns.push((now, self.block.first_thread));
    }

    /// Stamps in shared memory are all this block's, from whichever of its turns.
    pub fn glance(&self, is_shared: bool) -> Glance {
        let turn = self.turns.last().filter(|_| !is_shared).map_or(0, |turn| turn.0);
        Glance { turn, floor: self.block.floor }
    }

    /// The first thread of the batch that made an access.
    pub fn batch_of(&self, stamp: Stamp) -> u64 {
        self.turns[self.turns.partition_point(|turn| turn.0 <= stamp.time()) - 1].1
    }

    pub fn is_own(&self, stamp: Stamp) -> bool {
        self.batch_of(stamp) == self.block.first_thread
    }

    /// Whether an access comes before what `lane` does now.
    pub fn is_before(&mut self, stamp: Stamp, lane: usize, ends_at_exchange: bool) -> bool {
        let (time, other) = (stamp.time(), stamp.lane());
        if time == 0 || time == UNDER_WAY {
            return time == 0;
        }
        let is_recent = self.turns.last().is_some_and(|turn| turn.0 <= time);
        let (batch, block) =
            (if is_recent { self.block.first_thread } else { self.batch_of(stamp) }, &self.block);
        if batch == block.first_thread {
            let warp = lane / WARP;
            let met = block.warp_floors[warp].max(if ends_at_exchange { block.exchanges[warp] } else { 0 });
            if time < block.floor || other == lane || (other / WARP == warp && time < met) {
                return true;
            }
        }
        block.known.get(lane).is_some_and(|&known| self.history.covers(known, batch, other, time))
    }

    /// From when on loads from global memory are not known to be before what `lane` does now: those of its batch,
    /// and those of its warp.
    pub fn unordered_since(&self, lane: usize) -> [Time; 2] {
        let block = &self.block;
        [block.floor, block.floor.max(block.warp_floors[lane / WARP]).max(block.exchanges[lane / WARP])]
    }

    pub fn union(&mut self, a: Knowledge, b: Knowledge) -> Knowledge {
        self.history.union(a, b, self.now)
    }

    fn with(&mut self, known: Knowledge, warp: Option<usize>, lanes: u32, before: Time) -> Knowledge {
        let fact = Fact { block: self.block.first_thread, warp: warp.map(|warp| warp as u8), lanes, before };
        self.history.with(known, fact, self.now)
    }

    /// Gives the lanes all that any of them knows or has fenced.
    fn pool(&mut self, lanes: impl Iterator<Item = usize> + Clone) {
        let [near, far] = &mut self.block.fenced;
        for each in [&mut self.block.known, near, far].into_iter().filter(|each| !each.is_empty()) {
            let union = |all, lane: usize| self.history.union(all, each[lane], self.now);
            let all = lanes.clone().fold(Knowledge::NONE, union);
            lanes.clone().for_each(|lane| each[lane] = all);
        }
    }

    pub fn meet_block(&mut self) {
        self.block.floor = self.tick();
        self.pool(0..self.block.lanes);
    }

    /// `is_whole` says that these are all of the warp's lanes that have not ended.
    pub fn meet_warp(&mut self, warp: usize, lanes: u32, is_whole: bool) {
        if is_whole {
            self.block.warp_floors[warp] = self.tick();
            self.pool(warp * WARP..self.block.lanes.min((warp + 1) * WARP));
        } else {
            self.meet(&Mask::of_warp(warp, lanes), Knowledge::NONE);
        }
    }

    pub fn exchange(&mut self, warps: impl Iterator<Item = usize>) {
        let now = self.tick();
        warps.for_each(|warp| self.block.exchanges[warp] = now);
    }

    /// Some lanes meet, and learn `more` too.
    pub fn meet(&mut self, lanes: &Mask, more: Knowledge) {
        let all = lanes.warps().fold(more, |all, (warp, word)| {
            let told = self.tell(warp, word);
            self.union(all, told)
        });
        self.pool(Vec::from_iter(lanes.lanes()).into_iter());
        lanes.lanes().for_each(|lane| self.learn(lane, all));
    }

    /// All that comes before what some lanes of a warp do next.
    pub fn tell(&mut self, warp: usize, lanes: u32) -> Knowledge {
        let floors = (warp, self.block.floor, self.block.warp_floors[warp]);
        if self.block.told_floors.0 != floors {
            let block = self.with(Knowledge::NONE, None, u32::MAX, floors.1);
            self.block.told_floors = (floors, self.with(block, Some(warp), u32::MAX, floors.2));
        }
        let mut known = self.block.told_floors.1;
        let mut last = Knowledge::NONE;
        for lane in set_bits(lanes).map(|bit| warp * WARP + bit) {
            let more = self.block.known.get(lane).copied().unwrap_or_default();
            if std::mem::replace(&mut last, more) != more {
                known = self.union(known, more);
            }
        }
        let now = self.tick();
        self.with(known, Some(warp), lanes, now)
    }

    /// What has ended so far in the name of a background lane.
    pub fn tell_background(&mut self, lane: usize) -> Knowledge {
        let now = self.tick();
        self.with(Knowledge::NONE, Some(lane / WARP), 1 << (lane % WARP), now)
    }

    pub fn learn(&mut self, lane: usize, more: Knowledge) {
        if more != Knowledge::NONE {
            self.block.known.resize(self.block.lanes, Knowledge::NONE);
            self.block.known[lane] = self.union(self.block.known[lane], more);
        }
    }

    pub fn fence(&mut self, lanes: &Mask, reach: Reach) {
        for lane in lanes.lanes() {
            let told = self.tell(lane / WARP, 1 << (lane % WARP));
            // Through a barrier, the lane may hold what others fenced. It knows all of that by now.
            for fenced in &mut self.block.fenced[..=reach as usize] {
                fenced.resize(self.block.lanes, Knowledge::NONE);
                fenced[lane] = told;
            }
        }
    }

    pub fn acquire(&mut self, lane: usize, address: u64) {
        for more in [self.block.released.get(&address).copied(), self.released.get(&address).copied()] {
            self.learn(lane, more.unwrap_or_default());
        }
    }

    pub fn release(&mut self, lane: usize, address: u64, order: MemoryOrder, is_shared: bool) {
        let mut told =
            self.block.fenced.each_ref().map(|fenced| fenced.get(lane).copied().unwrap_or_default());
        if let MemoryOrder::Release(reach) = order {
            told[..=reach as usize].fill(self.tell(lane / WARP, 1 << (lane % WARP)));
        }
        let [near, far] = told;
        let places = [
            (&mut self.block.released, near, is_shared || near != far),
            (&mut self.released, far, !is_shared),
        ];
        for (released, told, is_wanted) in places {
            if is_wanted && told != Knowledge::NONE {
                let all = released.entry(address).or_default();
                *all = self.history.union(*all, told, self.now);
            }
        }
    }
}
