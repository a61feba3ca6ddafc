//! The latest accesses to each cell of a piece of memory. A cell is as large as the smallest access so far.

use super::order::Glance;
use super::stamp::Stamp;
use crate::ptx::machine::spot::Spot;

/// Past this many repeated writes, who made them is no longer kept.
const MAX_REPEATS: usize = 1 << 22;

/// The kinds of access. Any two conflict unless neither writes or neither is plain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Read,
    /// A read that expects other threads to be writing.
    Poll,
    /// An atomic, or a write that expects other threads to be reading.
    Update,
    Write,
}

/// A list of writes of one value: a place in `Cells::repeats`, counted from 1.
type Link = u32;

#[derive(Default)]
pub struct Cells {
    /// The logarithm of a cell's size, once there has been an access.
    shift: Option<u32>,
    count: usize,
    pub writes: Vec<Stamp>,
    /// For each class but `Write`: the latest access, and the one that has least in common with it. If nothing
    /// but barriers orders accesses, a write that follows both follows all.
    pub witnesses: [Vec<[Stamp; 2]>; 3],
    /// For a write that is marked as repeated, the others that wrote its value.
    links: Vec<Link>,
    repeats: Vec<(Stamp, Link)>,
}

fn split<T: Copy>(cells: &mut Vec<T>, parts: usize) {
    *cells = cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
}

/// Memory that is asked for as zeros costs nothing until it is touched.
fn cover<T: Copy + bytemuck::Zeroable>(cells: &mut Vec<T>, count: usize) {
    if cells.capacity() == 0 {
        *cells = bytemuck::zeroed_vec(count);
    }
    cells.resize(count, T::zeroed());
}

impl Cells {
    pub fn clear(&mut self) {
        self.shift = None;
        self.writes.clear();
        self.witnesses.iter_mut().for_each(Vec::clear);
        self.links.clear();
        self.repeats.clear();
    }

    /// Makes cells fit the spot, in memory of `len` bytes, and returns the logarithm of their size.
    #[inline]
    pub fn fit(&mut self, spot: &Spot, len: usize) -> u32 {
        let needed = (spot.low | spot.size).trailing_zeros();
        let shift = self.shift.unwrap_or(needed);
        if needed < shift {
            let parts = 1 << (shift - needed);
            split(&mut self.writes, parts);
            split(&mut self.links, parts);
            self.witnesses.iter_mut().for_each(|cells| split(cells, parts));
        }
        let shift = shift.min(needed);
        (self.shift, self.count) = (Some(shift), len.div_ceil(1 << shift));
        shift
    }

    /// Makes room for the accesses of a class.
    #[inline]
    pub fn prepare(&mut self, class: Class) {
        match class {
            Class::Write if self.writes.len() < self.count => cover(&mut self.writes, self.count),
            Class::Write => {}
            _ if self.witnesses[class as usize].len() < self.count => {
                cover(&mut self.witnesses[class as usize], self.count);
            }
            _ => {}
        }
    }

    /// The writes that gave a cell its value, the latest first. It ends with `Stamp::NONE` if some were lost.
    pub fn writers(&self, cell: usize) -> impl Iterator<Item = Stamp> {
        let link = |stamp: Stamp, link: Link| if stamp.is_repeated() { Some(link) } else { None };
        let first = (self.writes[cell], self.links.get(cell).copied().unwrap_or(0));
        let next = move |&(stamp, next): &(Stamp, Link)| match link(stamp, next)? {
            0 => Some((Stamp::NONE, 0)),
            link => Some(self.repeats[link as usize - 1]),
        };
        std::iter::successors(Some(first), next).map(|(stamp, _)| stamp)
    }

    /// Adds a write of the value that the cell has already.
    pub fn repeat(&mut self, cell: usize, stamp: Stamp) {
        cover(&mut self.links, self.count);
        let earlier = std::mem::replace(&mut self.writes[cell], stamp.repeated());
        self.links[cell] = match self.repeats.len() < MAX_REPEATS {
            true => {
                self.repeats.push((earlier, self.links[cell]));
                self.repeats.len() as Link
            }
            false => 0,
        };
    }

    /// Once every write so far is before all that follows, nobody asks who made them.
    pub fn forget_repeats(&mut self) {
        self.repeats.clear();
    }
}

/// Makes an access the latest of a cell's two witnesses.
#[inline(always)]
pub fn witness(pair: &mut [Stamp; 2], stamp: Stamp, glance: Glance) {
    let [latest, other] = *pair;
    let lane = stamp.lane();
    let keeps_latest = glance.distance(latest, lane) >= glance.distance(other, lane);
    *pair = [stamp, if keeps_latest { latest } else { other }];
}
