//! How matrices lie in a warp's registers.
//!
//! One register holds 8 rows of 4 words: thread `4 * row + word` has one word.

use bytemuck::{cast, cast_ref};

pub const WARP: usize = 32;

/// One register in each thread of a warp.
pub type Lanes = [u32; WARP];

/// A word from each of 16 rows, which is one vector for the processor.
pub type Column = [u32; 16];

/// The four columns of words that two registers hold, `upper` giving the first 8 rows.
#[inline(always)]
pub fn to_columns(upper: &Lanes, lower: &Lanes) -> [Column; 4] {
    let rows: [[u32; 4]; 16] = cast([*upper, *lower]);
    let mut columns = [[0; 16]; 4];
    for (index, row) in rows.iter().enumerate() {
        for word in 0..4 {
            columns[word][index] = row[word];
        }
    }
    columns
}

#[inline(always)]
pub fn from_columns(columns: [&Column; 4]) -> [Lanes; 2] {
    let mut rows = [[0; 4]; 16];
    for (index, row) in rows.iter_mut().enumerate() {
        for word in 0..4 {
            row[word] = columns[word][index];
        }
    }
    cast(rows)
}

/// Transposes 8 by 8 elements of 16 bits.
#[inline(always)]
pub fn transpose(lanes: &Lanes) -> Lanes {
    // Each round of interleaving turns the six bits of an element's position by one.
    interleave(&interleave(&interleave(lanes)))
}

#[inline(always)]
fn interleave(lanes: &Lanes) -> Lanes {
    let [front, back]: &[[u16; WARP]; 2] = cast_ref(lanes);
    let mut pairs = [0; WARP];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        *pair = u32::from(front[lane]) | u32::from(back[lane]) << 16;
    }
    pairs
}

/// The four matrices of which thread `8 * matrix + row` has a row, as four words.
#[inline(always)]
pub fn spread(words: &[Lanes; 4]) -> [Lanes; 4] {
    let mut rows = [[0; 4]; WARP];
    for (lane, row) in rows.iter_mut().enumerate() {
        for word in 0..4 {
            row[word] = words[word][lane];
        }
    }
    cast(rows)
}

/// The reverse of `spread`.
#[inline(always)]
pub fn collect(matrices: &[Lanes; 4]) -> [Lanes; 4] {
    let rows: [[u32; 4]; WARP] = cast(*matrices);
    let mut words = [[0; WARP]; 4];
    for (lane, row) in rows.iter().enumerate() {
        for word in 0..4 {
            words[word][lane] = row[word];
        }
    }
    words
}

/// 16 rows of A, with 8 words along k.
pub type Rows = [Column; 8];

/// 8 columns of B, as their two registers.
pub type Columns = [Lanes; 2];

/// 16 rows and 8 columns of the accumulator, an element to a word.
pub type Tile = [Column; 8];

/// Where word number `word` of a column lies in flattened [`Columns`].
#[inline(always)]
pub fn word_of_column(column: usize, word: usize) -> usize {
    word / 4 * WARP + 4 * column + word % 4
}

/// Repeats `$body` for each of the 8 words along k. Only an innermost loop is vectorized, and that must be
/// the one over rows.
macro_rules! for_each_word {
    ($word:ident, $body:block) => {
        for_each_word!($word, $body, 0 1 2 3 4 5 6 7)
    };
    ($word:ident, $body:block, $($number:literal)*) => {
        $({
            let $word: usize = $number;
            $body
        })*
    };
}
pub(super) use for_each_word;
