//! A set of lanes.

use std::ops::Range;

use multiversion::multiversion;

use crate::ptx::semantics::CHUNK;

/// The most threads in a batch, and in a block.
pub const MAX_LANES: usize = 1024;

/// One bit a lane. A word is a chunk, and in a batch of one block also a warp.
#[derive(Clone)]
pub struct Mask {
    words: [u32; MAX_LANES / CHUNK],
    count: usize,
    /// From the first lane to just past the last.
    span: Range<usize>,
}

impl Mask {
    pub const EMPTY: Mask = Mask { words: [0; MAX_LANES / CHUNK], count: 0, span: 0..0 };
    fn new(words: [u32; MAX_LANES / CHUNK]) -> Mask {
        let count = count_lanes(&words);
        let first = words.iter().position(|&word| word != 0);
        let span = match (first, words.iter().rposition(|&word| word != 0)) {
            (Some(first), Some(last)) => {
                first * CHUNK + words[first].trailing_zeros() as usize
                    ..last * CHUNK + words[last].ilog2() as usize + 1
            }
            _ => 0..0,
        };
        Mask { words, count, span }
    }

    pub fn first(count: usize) -> Mask {
        let mut words = [0; MAX_LANES / CHUNK];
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

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn count_lanes(words: &[u32; MAX_LANES / CHUNK]) -> usize {
    words.iter().fold(0u32, |count, word| count.wrapping_add(word.count_ones())) as usize
}

#[multiversion(targets("x86_64+avx2"))]
fn filter_words(words: &mut [u32], predicates: &[u32], flip: u32) {
    for (word, chunk) in words.iter_mut().zip(predicates.as_chunks::<CHUNK>().0) {
        *word &= flip ^ (0..CHUNK).fold(0, |bits, lane| bits | (chunk[lane] & 1) << lane);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn blend_words<T: Copy>(words: &[u32], from: &[T], to: &mut [T]) {
    let chunks = from.as_chunks::<CHUNK>().0.iter().zip(to.as_chunks_mut::<CHUNK>().0);
    for (word, (from, to)) in words.iter().zip(chunks) {
        *to = std::array::from_fn(|lane| {
            std::hint::select_unpredictable(word & 1 << lane != 0, from[lane], to[lane])
        });
    }
}
