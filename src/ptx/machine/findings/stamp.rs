//! Who made an access, where in the code, and when.

/// A launch's clock. It moves on whenever threads synchronize, and whenever another batch takes its turn.
pub type Time = u32;

/// The time of an asynchronous access that has not been waited for. Nothing comes after it.
pub const UNDER_WAY: Time = Time::MAX;

const LANE_BITS: u32 = 11;
const REPEATED: u64 = 1 << LANE_BITS;
const INSTRUCTION_SHIFT: u32 = LANE_BITS + 1;
/// How many instructions a stamp can tell apart.
pub const MAX_INSTRUCTIONS: usize = 1 << (32 - INSTRUCTION_SHIFT);

#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Stamp(u64);

impl Stamp {
    /// No access. Time starts at 1.
    pub const NONE: Stamp = Stamp(0);

    pub fn new(time: Time, instruction: usize) -> Stamp {
        Stamp(u64::from(time) << 32 | (instruction as u64) << INSTRUCTION_SHIFT)
    }

    /// Fills in the lane of a new stamp.
    #[inline(always)]
    pub fn by(self, lane: usize) -> Stamp {
        Stamp(self.0 | lane as u64)
    }

    #[inline(always)]
    pub fn time(self) -> Time {
        (self.0 >> 32) as Time
    }

    #[inline(always)]
    pub fn lane(self) -> usize {
        (self.0 % REPEATED) as usize
    }

    pub fn instruction(self) -> usize {
        (self.0 as u32 >> INSTRUCTION_SHIFT) as usize
    }

    #[inline(always)]
    pub fn is_under_way(self) -> bool {
        self.time() == UNDER_WAY
    }

    /// Marks a write of a value that other threads wrote too.
    pub fn repeated(self) -> Stamp {
        Stamp(self.0 | REPEATED)
    }

    #[inline(always)]
    pub fn is_repeated(self) -> bool {
        self.0 & REPEATED != 0
    }
}
