//! A set of lanes.

use std::ops::Range;

use multiversion::multiversion;

use crate::ptx::semantics::CHUNK;

pub const WARP: usize = CHUNK;
/// The most threads in a batch, and in a block.
pub const MAX_LANES: usize = crate::ptx::launch::MAX_BLOCK_THREADS;
pub const MAX_WARPS: usize = MAX_LANES / WARP;

/// One bit a lane. A word is a chunk, and in a batch of one block also a warp.
#[derive(Clone, Default)]
pub struct Mask {
    words: [u32; MAX_WARPS],
    count: usize,
    /// From the first lane to just past the last.
    span: Range<usize>,
}

impl Mask {
    pub const EMPTY: Mask = Mask { words: [0; MAX_WARPS], count: 0, span: 0..0 };

    #[inline(always)]
    pub fn new(words: [u32; MAX_WARPS]) -> Mask {
        let (count, occupied) = survey(&words);
        let span = occupied.checked_ilog2().map_or(0..0, |last| {
            let (first, last) = (occupied.trailing_zeros() as usize, last as usize);
            first * CHUNK + words[first].trailing_zeros() as usize
                ..last * CHUNK + words[last].ilog2() as usize + 1
        });
        Mask { words, count, span }
    }

    pub fn of_warp(warp: usize, lanes: u32) -> Mask {
        Mask::new(std::array::from_fn(|index| if index == warp { lanes } else { 0 }))
    }

    pub fn single(lane: usize) -> Mask {
        Mask::of_warp(lane / WARP, 1 << (lane % WARP))
    }

    pub fn first(count: usize) -> Mask {
        let mut words = [0; MAX_WARPS];
        words[..count / CHUNK].fill(u32::MAX);
        if let Some(last) = words.get_mut(count / CHUNK) {
            *last = (1 << (count % CHUNK)) - 1;
        }
        Mask { words, count, span: 0..count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Whether every lane of the span is in the set.
    pub fn is_dense(&self) -> bool {
        self.count == self.span.len()
    }

    /// The span, widened to whole chunks.
    pub fn chunks(&self) -> Range<usize> {
        self.span.start / CHUNK * CHUNK..self.span.end.next_multiple_of(CHUNK)
    }

    /// The bits of the chunk that holds `lane`.
    pub fn word(&self, lane: usize) -> u32 {
        self.words[lane / CHUNK]
    }

    pub fn contains(&self, lane: usize) -> bool {
        self.word(lane) >> (lane % CHUNK) & 1 == 1
    }

    pub fn warp(&self, warp: usize) -> u32 {
        self.words[warp]
    }

    /// The warps that have lanes in the set, with those lanes.
    pub fn warps(&self) -> impl Iterator<Item = (usize, u32)> {
        let warps = self.span.start / WARP..self.span.end.div_ceil(WARP);
        warps.map(|warp| (warp, self.words[warp])).filter(|&(_, word)| word != 0)
    }

    /// The set that has `change(warp, lanes)` in place of each warp's lanes.
    pub fn map_warps(&self, mut change: impl FnMut(usize, u32) -> u32) -> Mask {
        let mut words = [0; MAX_WARPS];
        self.warps().for_each(|(warp, word)| words[warp] = change(warp, word));
        Mask::new(words)
    }

    /// The lanes of the set for which `holds` does.
    pub fn retain(&self, mut holds: impl FnMut(usize) -> bool) -> Mask {
        self.map_warps(|warp, word| {
            set_bits(word).fold(0, |kept, bit| kept | u32::from(holds(warp * WARP + bit)) << bit)
        })
    }

    pub fn intersection(&self, other: &Mask) -> Mask {
        Mask::new(std::array::from_fn(|index| self.words[index] & other.words[index]))
    }

    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        self.chunks().step_by(CHUNK).flat_map(|start| set_bits(self.word(start)).map(move |bit| start + bit))
    }

    pub fn union(&self, other: &Mask) -> Mask {
        Mask::new(std::array::from_fn(|index| self.words[index] | other.words[index]))
    }

    pub fn without(&self, other: &Mask) -> Mask {
        Mask::new(std::array::from_fn(|index| self.words[index] & !other.words[index]))
    }

    /// The lanes of the set whose predicate is `wanted`.
    pub fn filter(&self, predicates: &[u32], wanted: bool) -> Mask {
        let mut words = self.words;
        let chunks = self.chunks();
        let flip = if wanted { 0 } else { u32::MAX };
        filter_words(&mut words[chunks.start / CHUNK..], &predicates[chunks], flip);
        Mask::new(words)
    }

    /// Copies the lanes of the set from one column to another.
    pub fn blend<T: Copy>(&self, from: &[T], to: &mut [T]) {
        if self.is_dense() {
            return to[self.span()].copy_from_slice(&from[self.span()]);
        }
        let chunks = self.chunks();
        blend_words(&self.words[chunks.start / CHUNK..], &from[chunks.clone()], &mut to[chunks]);
    }
}

pub fn set_bits(mut word: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

/// The number of lanes, and a bit for each word that has any.
#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn survey(words: &[u32; MAX_WARPS]) -> (usize, u32) {
    let count = words.iter().fold(0u32, |count, word| count.wrapping_add(word.count_ones()));
    (
        count as usize,
        (0..MAX_WARPS).fold(0, |occupied, index| occupied | u32::from(words[index] != 0) << index),
    )
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn filter_words(words: &mut [u32], predicates: &[u32], flip: u32) {
    for (word, chunk) in words.iter_mut().zip(predicates.as_chunks::<CHUNK>().0) {
        *word &= flip ^ (0..CHUNK).fold(0, |bits, lane| bits | (chunk[lane] & 1) << lane);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn blend_words<T: Copy>(words: &[u32], from: &[T], to: &mut [T]) {
    let chunks = from.as_chunks::<CHUNK>().0.iter().zip(to.as_chunks_mut::<CHUNK>().0);
    for (word, (from, to)) in words.iter().zip(chunks) {
        *to = std::array::from_fn(|lane| {
            std::hint::select_unpredictable(word & 1 << lane != 0, from[lane], to[lane])
        });
    }
}
