//! Where in one piece of memory some lanes make an access.

use super::mask::Mask;

pub struct Spot<'a> {
    /// The piece's place in `Memory::areas`, or `memory::LOCAL`.
    pub area: usize,
    pub lanes: &'a Mask,
    /// Each lane's offset. A lane of the span that takes no part repeats the first one's.
    pub offsets: &'a [u32],
    /// Bytes for each lane, a power of two.
    pub size: usize,
    /// The least and the greatest offset.
    pub low: usize,
    pub high: usize,
    /// The thread that makes all the accesses, if the lanes are only the parts of a long one.
    pub actor: Option<usize>,
    /// Whether the instruction accesses nothing else.
    pub is_whole: bool,
}

impl<'a> Spot<'a> {
    /// The first lane's offset must fill the gaps in `offsets`.
    pub fn new(area: usize, lanes: &'a Mask, offsets: &'a [u32], size: usize) -> Spot<'a> {
        let span = offsets[lanes.span()].iter();
        let (low, high) =
            span.fold((u32::MAX, 0), |(low, high), &offset| (low.min(offset), high.max(offset)));
        Spot {
            area,
            lanes,
            offsets,
            size,
            low: low as usize,
            high: high as usize,
            actor: None,
            is_whole: false,
        }
    }

    #[inline(always)]
    pub fn actor(&self, lane: usize) -> usize {
        self.actor.unwrap_or(lane)
    }

    #[inline(always)]
    pub fn bytes(&self, lane: usize) -> std::ops::Range<usize> {
        let offset = self.offsets[lane] as usize;
        offset..offset + self.size
    }

    /// Visits each lane's cells of `2^shift` bytes.
    #[inline(always)]
    pub fn try_each_cell<E>(
        &self,
        shift: u32,
        mut visit: impl FnMut(usize, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let (count, span) = (self.size >> shift, self.lanes.span());
        if count == 1 && self.lanes.is_dense() {
            for (lane, &offset) in span.clone().zip(&self.offsets[span]) {
                visit(lane, (offset >> shift) as usize)?;
            }
            return Ok(());
        }
        for lane in self.lanes.lanes() {
            let first = (self.offsets[lane] >> shift) as usize;
            for cell in first..first + count {
                visit(lane, cell)?;
            }
        }
        Ok(())
    }
}
