//! Values that follow from a thread's place in the batch. Index arithmetic on them costs nothing per lane.

use std::ops::RangeInclusive;

use crate::format::Format;
use crate::ptx::{Clamp, Condition, IntegerKind, Operation, Part};

/// The threads of a batch: `blocks` whole blocks, one after the other.
#[derive(Clone, Copy)]
pub struct Extent {
    pub block: usize,
    pub blocks: usize,
}

impl Extent {
    pub fn lanes(self) -> usize {
        self.block * self.blocks
    }
}

/// `base + per_thread * thread + per_block * block`, wrapping at the register's width.
#[derive(Clone, Copy, PartialEq)]
pub struct Affine {
    pub base: u64,
    pub per_thread: i64,
    pub per_block: i64,
}

impl Affine {
    pub const fn uniform(base: u64) -> Affine {
        Affine { base, per_thread: 0, per_block: 0 }
    }

    #[inline(always)]
    pub fn as_uniform(self) -> Option<u64> {
        (self.per_thread | self.per_block == 0).then_some(self.base)
    }

    /// The step from each lane to the next, if it is the same across the blocks' ends.
    pub fn stride(self, shape: Extent) -> Option<i64> {
        let is_even = shape.blocks == 1 || self.per_block == self.per_thread.wrapping_mul(shape.block as i64);
        is_even.then_some(self.per_thread)
    }

    pub fn at(self, shape: Extent, lane: usize) -> u64 {
        let (block, thread) =
            if lane < shape.block { (0, lane) } else { (lane / shape.block, lane % shape.block) };
        let (block, thread) = (block as i64, thread as i64);
        self.base.wrapping_add_signed(
            self.per_thread.wrapping_mul(thread).wrapping_add(self.per_block.wrapping_mul(block)),
        )
    }

    fn plus(self, other: Affine) -> Affine {
        Affine {
            base: self.base.wrapping_add(other.base),
            per_thread: self.per_thread.wrapping_add(other.per_thread),
            per_block: self.per_block.wrapping_add(other.per_block),
        }
    }

    fn scaled(self, factor: u64) -> Affine {
        Affine {
            base: self.base.wrapping_mul(factor),
            per_thread: self.per_thread.wrapping_mul(factor as i64),
            per_block: self.per_block.wrapping_mul(factor as i64),
        }
    }

    fn times(self, other: Affine) -> Option<Affine> {
        other
            .as_uniform()
            .map(|factor| self.scaled(factor))
            .or_else(|| Some(other.scaled(self.as_uniform()?)))
    }

    fn wrapped(self, format: Format) -> Affine {
        let wrap = |step: i64| if format.width() == 32 { i64::from(step as i32) } else { step };
        Affine {
            base: self.base & format.mask(),
            per_thread: wrap(self.per_thread),
            per_block: wrap(self.per_block),
        }
    }

    /// The least and greatest value as `format`, unless some lane wraps around.
    fn range(self, format: Format, shape: Extent) -> Option<RangeInclusive<i128>> {
        let least = -i128::from(format.sign_bit());
        let base = i128::from(self.base ^ format.sign_bit()) + least;
        let across = i128::from(self.per_thread) * (shape.block as i128 - 1);
        let down = i128::from(self.per_block) * (shape.blocks as i128 - 1);
        let (low, high) = (base + across.min(0) + down.min(0), base + across.max(0) + down.max(0));
        (low >= least && high <= least + i128::from(format.mask())).then_some(low..=high)
    }

    fn extended(self, format: Format, shape: Extent) -> Option<Affine> {
        self.range(format, shape)?;
        Some(Affine { base: (self.base ^ format.sign_bit()).wrapping_sub(format.sign_bit()), ..self })
    }

    /// The bits that can differ between lanes. The others are those of `base`.
    fn varying_bits(self, format: Format, shape: Extent) -> Option<u64> {
        let range = self.range(format, shape)?;
        let below_highest = u64::MAX.unbounded_shr(((range.start() ^ range.end()) as u64).leading_zeros());
        Some(below_highest & u64::MAX.unbounded_shl((self.per_thread | self.per_block).trailing_zeros()))
    }
}

/// The operation's result, if it is affine too.
pub fn apply(operation: &Operation, &[a, b, c]: &[Affine; 3], shape: Extent) -> Option<Affine> {
    let is_word = |format: Format| !format.is_float() && format.width() >= 32;
    match *operation {
        Operation::Move(_) => Some(a),

        Operation::Integer(kind, ty) if is_word(ty.format) => integer(kind, ty.format, [a, b, c], shape),
        Operation::Compare(comparison) if is_word(comparison.ty.format) => compare(comparison, a, b, shape),
        Operation::Convert(conversion) if conversion.clamp == Clamp::None => {
            let (from, to) = (conversion.from.format, conversion.to.format);
            match (is_word(from) && is_word(to), from.width() < to.width()) {
                (true, true) => a.extended(from, shape),
                (true, false) => Some(a.wrapped(to)),
                (false, _) => None,
            }
        }
        _ => None,
    }
}

fn integer(kind: IntegerKind, format: Format, [a, b, c]: [Affine; 3], shape: Extent) -> Option<Affine> {
    let amount = || b.as_uniform().filter(|&amount| amount < u64::from(format.width()));
    let result = match kind {
        IntegerKind::Add => a.plus(b),
        IntegerKind::Sub => a.plus(b.scaled(u64::MAX)),
        IntegerKind::Mul(Part::Low) => a.times(b)?,
        IntegerKind::Mad(Part::Low) => a.times(b)?.plus(c),
        // A `mul` has no third source, which makes `c` zero.
        IntegerKind::Mul(Part::Wide) | IntegerKind::Mad(Part::Wide) => {
            return Some(a.extended(format, shape)?.times(b.extended(format, shape)?)?.plus(c));
        }
        IntegerKind::Shl => a.scaled(1 << amount()?),
        IntegerKind::Shr => {
            let (range, amount) = (a.range(format, shape)?, amount()?);
            let low = range.start() >> amount;
            (low == range.end() >> amount).then_some(Affine::uniform(low as u64))?
        }
        IntegerKind::And => {
            let (mask, varying) = (b.as_uniform()?, a.varying_bits(format, shape)? & format.mask());
            match varying & mask {
                0 => Affine::uniform(a.base & mask),
                kept if kept == varying => Affine { base: a.base & mask, ..a },
                _ => return None,
            }
        }
        IntegerKind::Or => {
            let possible = |value: Affine| Some(value.base | value.varying_bits(format, shape)?);
            (possible(a)? & possible(b)? == 0).then_some(a.plus(b))?
        }
        _ => return None,
    };
    Some(result.wrapped(format))
}

/// A comparison whose outcome is the same in all lanes.
fn compare(comparison: Condition, a: Affine, b: Affine, shape: Extent) -> Option<Affine> {
    let (a, b) = (a.range(comparison.ty.format, shape)?, b.range(comparison.ty.format, shape)?);
    let outcomes = [
        (a.start() < b.end(), comparison.less),
        (a.start() <= b.end() && b.start() <= a.end(), comparison.equal),
        (a.end() > b.start(), comparison.greater),
    ];
    let can_be = |wanted: bool| outcomes.iter().any(|&(possible, holds)| possible && holds == wanted);
    (can_be(true) != can_be(false)).then(|| Affine::uniform(can_be(true).into()))
}
