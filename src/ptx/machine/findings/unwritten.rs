//! Which bits of a piece of memory hold no written value.

use crate::ptx::machine::spot::Spot;

/// A mask for each byte. Bytes past the end of `masks` are as they started.
#[derive(Default)]
pub struct Unwritten {
    start: u8,
    masks: Vec<u8>,
}

impl Unwritten {
    pub fn all() -> Unwritten {
        Unwritten { start: u8::MAX, masks: Vec::new() }
    }

    pub fn given(masks: &[u8]) -> Unwritten {
        let is_needed = masks.iter().fold(0, |any, mask| any | mask) != 0;
        Unwritten { start: 0, masks: if is_needed { masks.to_vec() } else { Vec::new() } }
    }

    pub fn restart(&mut self) {
        self.masks.clear();
    }

    /// Whether it is known, without a look, that all is written.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == 0 && self.masks.is_empty()
    }

    /// The masks of memory that has `len` bytes by now.
    #[inline]
    pub fn masks(&mut self, len: usize) -> &mut [u8] {
        self.masks.resize(len, self.start);
        &mut self.masks
    }

    pub fn is_any_at(&mut self, spot: &Spot, len: usize) -> bool {
        fn any<const SIZE: usize>(masks: &[u8], offsets: &[u32]) -> bool {
            offsets.iter().any(|&offset| masks[offset as usize..][..SIZE] != [0; SIZE])
        }
        if self.is_empty() {
            return false;
        }
        let (masks, offsets) = (self.masks(len), &spot.offsets[spot.lanes.span()]);
        // Looking at all that lies between the lanes is quicker, where they are close.
        let hull = &masks[spot.low..spot.high + spot.size];
        if hull.len() <= 32 * offsets.len() && hull.iter().fold(0, |any, mask| any | mask) == 0 {
            return false;
        }
        match spot.size {
            1 => any::<1>(masks, offsets),
            2 => any::<2>(masks, offsets),
            4 => any::<4>(masks, offsets),
            8 => any::<8>(masks, offsets),
            16 => any::<16>(masks, offsets),
            _ => any::<32>(masks, offsets),
        }
    }

    pub fn mark_written(&mut self, spot: &Spot, len: usize) {
        fn mark<const SIZE: usize>(masks: &mut [u8], offsets: &[u32]) {
            offsets.iter().for_each(|&offset| masks[offset as usize..][..SIZE].fill(0));
        }
        if self.is_empty() {
            return;
        }
        let (masks, offsets) = (self.masks(len), &spot.offsets[spot.lanes.span()]);
        match spot.size {
            1 => mark::<1>(masks, offsets),
            2 => mark::<2>(masks, offsets),
            4 => mark::<4>(masks, offsets),
            8 => mark::<8>(masks, offsets),
            16 => mark::<16>(masks, offsets),
            _ => mark::<32>(masks, offsets),
        }
    }
}
