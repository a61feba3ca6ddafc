//! Local memory. Word w of lane l is at `w * lanes + l`, so all lanes' copies of a variable lie side by side.

use super::mask::Mask;
use super::memory::{from_bytes, to_bytes};
use super::registers::Column;

pub struct Local {
    /// Empty until first needed.
    words: Vec<u32>,
    /// What every word holds at first.
    start: u32,
    rows: usize,
    lanes: usize,
}

impl Local {
    pub fn new(bytes: u64, lanes: usize, start: u32) -> Local {
        Local { words: Vec::new(), start, rows: (bytes as usize).div_ceil(4), lanes }
    }

    pub fn restart(&mut self) {
        self.words.clear();
    }

    /// The row that holds an offset, and all later ones.
    #[inline(always)]
    fn rows_from(&mut self, offset: usize) -> &mut [u32] {
        if self.words.is_empty() {
            self.words.resize(self.rows * self.lanes, self.start);
        }
        &mut self.words[offset / 4 * self.lanes..]
    }

    /// Reads an aligned value of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn read(&mut self, offset: usize, size: usize, lane: usize) -> u64 {
        let (lanes, rows) = (self.lanes, self.rows_from(offset));
        match size {
            8 => u64::from(rows[lanes + lane]) << 32 | u64::from(rows[lane]),
            _ => from_bytes(&rows[lane].to_le_bytes()[offset % 4..][..size]),
        }
    }

    #[inline]
    pub fn write(&mut self, offset: usize, size: usize, lane: usize, bits: u64) {
        let (lanes, rows) = (self.lanes, self.rows_from(offset));
        if size == 8 {
            (rows[lane], rows[lanes + lane]) = (bits as u32, (bits >> 32) as u32);
        } else {
            let mut word = rows[lane].to_le_bytes();
            to_bytes(bits, &mut word[offset % 4..][..size]);
            rows[lane] = u32::from_le_bytes(word);
        }
    }

    /// Reads a word or a double word at one offset, for the whole span of some lanes.
    pub fn read_column(&mut self, offset: usize, lanes: &Mask, column: &mut Column) {
        let (width, span, rows) = (self.lanes, lanes.span(), self.rows_from(offset));
        if !column.is_wide {
            return column.narrow_mut()[span.clone()].copy_from_slice(&rows[span]);
        }
        let halves = rows[span.clone()].iter().zip(&rows[width..][span.clone()]);
        for (lane, (&low, &high)) in column.wide_mut()[span].iter_mut().zip(halves) {
            *lane = u64::from(high) << 32 | u64::from(low);
        }
    }

    pub fn write_column(&mut self, offset: usize, lanes: &Mask, column: &Column) {
        if column.is_wide {
            lanes.lanes().for_each(|lane| self.write(offset, 8, lane, column.wide()[lane]));
        } else {
            lanes.blend(column.narrow(), self.rows_from(offset));
        }
    }

    /// Zeroes whole words at one offset.
    pub fn clear(&mut self, offset: usize, size: usize, lanes: &Mask) {
        let zeros = [0; super::mask::MAX_LANES];
        (offset..offset + size).step_by(4).for_each(|offset| lanes.blend(&zeros, self.rows_from(offset)));
    }

    /// Whether whole words at one offset are zero, in the whole span of some lanes.
    pub fn is_clear(&mut self, offset: usize, size: usize, lanes: &Mask) -> bool {
        let is_zero = |words: &[u32]| words.iter().fold(0, |any, word| any | word) == 0;
        (offset..offset + size).step_by(4).all(|offset| is_zero(&self.rows_from(offset)[lanes.span()]))
    }
}
