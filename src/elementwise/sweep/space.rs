//! Numbers every input of a kernel whose arguments take 32 bits or fewer in all.

use itertools::Itertools;

use crate::format::{Case, Format, Interval, MAX_ARITY};
use crate::kernel::Kernel;
use crate::oracle::Argument;

/// The inputs that are screened the same way: one block of the GPU's judge.
pub const TILE: u32 = 4096;

/// There are at most 2^9 cells, so in f32 a cell is a binade. Shards and results are made of whole cells.
const CELL_BITS: u32 = 9;

/// An input's index is its arguments' ranks side by side. Arguments that go by value take the top bits,
/// so that long runs of inputs can share a launch.
#[derive(Clone, Debug)]
pub struct Space {
    pub formats: Vec<Format>,
    /// Where each argument's rank starts in an index.
    pub shifts: Vec<u32>,
    /// The ranks of the first argument that are swept.
    pub range: Interval,
    /// The longest aligned run of inputs that one launch can take.
    pub longest_launch: u64,
    bits: u32,
}

impl Space {
    /// The space of a kernel whose results can be screened.
    pub fn of(kernel: &Kernel, range: Interval) -> Option<Space> {
        let space = Space::new(kernel, range, |argument| kernel.is_by_value(argument))?;
        // The screen's f64 cannot resolve the last place of a 64-bit result.
        (space.longest_launch >= u64::from(TILE) && kernel.output.width() <= 32).then_some(space)
    }

    /// The space in which the arguments that are `fixed` stay the same throughout a launch.
    pub fn new(kernel: &Kernel, range: Interval, fixed: impl Fn(usize) -> bool) -> Option<Space> {
        let formats = kernel.inputs.clone();
        let bits: u32 = formats.iter().map(|format| format.width()).sum();
        let reference = &kernel.reference;
        if bits > 32 || (0..reference.arity()).any(|index| reference.argument(index) == Argument::Degree) {
            return None;
        }
        let (mut shifts, mut taken, mut longest_launch) = (vec![0; formats.len()], 0, 1);
        for argument in (0..formats.len()).rev().sorted_by_key(|&argument| fixed(argument)) {
            shifts[argument] = taken;
            taken += formats[argument].width();
            if !fixed(argument) {
                longest_launch = 1 << taken;
            }
        }
        let most = kernel.contract.max_length.map_or(u64::MAX, |most| 1 << most.max(TILE.into()).ilog2());
        let longest_launch = most.min(longest_launch);
        Some(Space { formats, shifts, range, longest_launch, bits })
    }

    pub fn whole(&self) -> Interval {
        Interval { first: 0, last: (1 << self.bits) - 1 }
    }

    /// The cells that hold some of the inputs.
    pub fn cells(&self) -> Vec<Interval> {
        self.blocks(self.whole(), self.cell_size()).collect()
    }

    pub fn cell_size(&self) -> u64 {
        1 << self.bits.saturating_sub(CELL_BITS).max(TILE.ilog2())
    }

    pub fn cell_of(&self, index: u64) -> Interval {
        let first = index - index % self.cell_size();
        Interval { first, last: first + self.cell_size() - 1 }
    }

    pub fn index(&self, case: &Case) -> u32 {
        let ranks = self.formats.iter().zip(case).map(|(format, &bits)| format.rank(bits));
        ranks.zip(&self.shifts).map(|(rank, shift)| rank << shift).sum::<u64>() as u32
    }

    /// The blocks of `size` within an aligned block that hold some of the inputs.
    pub fn blocks(&self, block: Interval, size: u64) -> impl Iterator<Item = Interval> {
        let starts = (block.first..=block.last).step_by(size as usize);
        let blocks = starts.map(move |first| Interval { first, last: block.last.min(first + size - 1) });
        blocks.filter(|&block| self.ranks(block, 0).intersect(self.range).is_some())
    }

    /// The ranks that an argument takes in an aligned block, whether they are swept or not.
    pub fn ranks(&self, block: Interval, argument: usize) -> Interval {
        Interval {
            first: self.rank(block.first as u32, argument),
            last: self.rank(block.last as u32, argument),
        }
    }

    /// How many of an aligned block's inputs are swept.
    pub fn count(&self, block: Interval) -> u64 {
        let all = self.ranks(block, 0);
        all.intersect(self.range).map_or(0, |swept| (block.count() / all.count() * swept.count()) as u64)
    }

    #[inline(always)]
    pub fn rank(&self, index: u32, argument: usize) -> u64 {
        u64::from(index) >> self.shifts[argument] & self.formats[argument].mask()
    }

    #[inline(always)]
    pub fn holds(&self, index: u32) -> bool {
        self.range.contains(self.rank(index, 0))
    }

    /// The input at `index`. One that is not swept is replaced by the nearest that is, so no kernel sees it.
    #[inline(always)]
    pub fn case(&self, index: u32) -> Case {
        let mut case = [0; MAX_ARITY];
        for (argument, format) in self.formats.iter().enumerate() {
            let rank = self.rank(index, argument);
            case[argument] = format.unrank(if argument == 0 {
                rank.max(self.range.first).min(self.range.last)
            } else {
                rank
            });
        }
        case
    }

    /// `count` indices spread evenly over the swept part of `block`. Those that are not swept are left out.
    pub fn scatter(&self, block: Interval, count: u64, seed: u64) -> Vec<u32> {
        let is_leading = self.shifts[0] + self.formats[0].width() == self.bits;
        let swept = Interval {
            first: self.range.first << self.shifts[0],
            last: ((self.range.last + 1) << self.shifts[0]) - 1,
        };
        let part = if is_leading { block.intersect(swept).unwrap_or(block) } else { block };
        // Multiples of the golden ratio fill an interval evenly.
        let fraction = |turn: u64| seed.wrapping_add(block.first + turn).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = |turn| (part.first + ((u128::from(fraction(turn)) * part.count()) >> 64) as u64) as u32;
        (0..count).map(index).filter(|&index| self.holds(index)).unique().collect()
    }
}
