//! Which bits of which registers come from something that was never written.

use crate::ptx::machine::mask::{MAX_WARPS, Mask, WARP};
use crate::ptx::machine::plan::Input;

/// Where a value that was never written came into the registers.
#[derive(Clone, Copy)]
pub enum Origin {
    /// A register that nothing has read yet.
    Start,
    /// The instruction that first read such a register.
    Register(usize),
    /// A load, and an address that it read.
    Memory(usize, u64),
    /// A shuffle from a thread that took no part.
    Absent(usize),
}

#[derive(Clone)]
pub struct Taint {
    pub lanes: Mask,
    /// The bits of each of those lanes. All bits, for a lane past the end.
    bits: Vec<u64>,
    pub origin: Origin,
}

impl Taint {
    pub fn whole(lanes: Mask, origin: Origin) -> Option<Taint> {
        (lanes.count() > 0).then(|| Taint { lanes, bits: Vec::new(), origin })
    }

    /// From the bits of each of some lanes, in a register whose own bits are `full`.
    pub fn of(
        lanes: &Mask,
        full: u64,
        origin: Origin,
        mut bits_of: impl FnMut(usize) -> u64,
    ) -> Option<Taint> {
        let (mut words, mut bits) = ([0; MAX_WARPS], Vec::new());
        for lane in lanes.lanes() {
            let own = bits_of(lane) & full;
            words[lane / WARP] |= u32::from(own != 0) << (lane % WARP);
            if own != 0 && own != full {
                bits.resize(lane, u64::MAX);
                bits.push(own);
            }
        }
        Some(Taint { bits, ..Taint::whole(Mask::new(words), origin)? })
    }

    pub fn is_whole(&self) -> bool {
        self.bits.is_empty()
    }

    pub fn bits(&self, lane: usize) -> u64 {
        if self.lanes.contains(lane) { self.bits.get(lane).copied().unwrap_or(u64::MAX) } else { 0 }
    }

    /// The two have no lane in common.
    fn join(self, other: Taint) -> Option<Taint> {
        let lanes = self.lanes.union(&other.lanes);
        match self.is_whole() && other.is_whole() {
            true => Taint::whole(lanes, other.origin),
            false => Taint::of(&lanes, u64::MAX, other.origin, |lane| self.bits(lane) | other.bits(lane)),
        }
    }
}

#[derive(Default)]
pub struct Taints {
    slots: Vec<Option<Box<Taint>>>,
    count: usize,
}

impl Taints {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn clear(&mut self) {
        *self = Taints::default();
    }

    #[inline(always)]
    pub fn of(&self, input: Input) -> Option<&Taint> {
        match input {
            Input::Slot(slot) => self.slots.get(slot)?.as_deref(),
            Input::Constant(_) => None,
        }
    }

    pub fn bits(&self, input: Input, lane: usize) -> u64 {
        self.of(input).map_or(0, |taint| taint.bits(lane))
    }

    /// The first of some lanes in which the input is tainted.
    pub fn first(&self, input: Input, lanes: &Mask) -> Option<(usize, Origin)> {
        let taint = self.of(input)?;
        let both = taint.lanes.intersection(lanes);
        (both.count() > 0).then(|| (both.span().start, taint.origin))
    }

    /// Takes the taint off some lanes of a slot, or off all.
    pub fn remove(&mut self, slot: usize, lanes: Option<&Mask>) {
        let Some(Some(taint)) = self.slots.get_mut(slot) else { return };
        taint.lanes = lanes.map_or(Mask::EMPTY, |lanes| taint.lanes.without(lanes));
        if taint.lanes.count() == 0 {
            self.slots[slot] = None;
            self.count -= 1;
        }
    }

    pub fn add(&mut self, slot: usize, taint: Taint) {
        self.remove(slot, Some(&taint.lanes));
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, || None);
        }
        self.slots[slot] = match self.slots[slot].take() {
            Some(old) => old.join(taint).map(Box::new),
            None => {
                self.count += 1;
                Some(Box::new(taint))
            }
        };
    }
}
