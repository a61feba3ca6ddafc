//! Products of integers and of single bits.

use super::fragment::{Columns, Rows, Tile, for_each_word, word_of_column};
use super::op::{Element, Product};

/// Adds the product of `a` and `b` to `tile`.
#[inline(always)]
pub fn accumulate(product: Product, a: &Rows, b: &Columns, tile: &mut Tile) {
    let b: &[u32; 64] = bytemuck::cast_ref(b);
    let mut sums = [[0; 16]; 8];
    match product.a {
        Element::Bit { xor } => {
            add_terms(
                &mut sums,
                a,
                b,
                #[inline(always)]
                |a, b| if xor { a ^ b } else { a & b }.count_ones(),
            );
        }
        _ => {
            for part in 0..32 / product.a.width() {
                let (mut a, mut b) = (*a, *b);
                extend(product.a, part, a.as_flattened_mut());
                extend(product.b, part, &mut b);
                add_terms(&mut sums, &a, &b, u32::wrapping_mul);
            }
        }
    }
    for (total, &sum) in tile.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        let saturated = (*total as i32).saturating_add(sum as i32) as u32;
        *total = if product.saturates { saturated } else { total.wrapping_add(sum) };
    }
}

#[inline(always)]
fn add_terms(sums: &mut Tile, a: &Rows, b: &[u32; 64], term: impl Fn(u32, u32) -> u32) {
    for (column, sums) in sums.iter_mut().enumerate() {
        for (row, sum) in sums.iter_mut().enumerate() {
            for_each_word!(word, {
                *sum = sum.wrapping_add(term(a[word][row], b[word_of_column(column, word)]))
            });
        }
    }
}

/// Replaces each word by its element number `part`.
#[inline(always)]
fn extend(element: Element, part: u32, words: &mut [u32]) {
    let width = element.width();
    let (shift, mask) = (part * width, (1u32 << width) - 1);
    let sign = if let Element::Integer { signed: true, .. } = element { 1 << (width - 1) } else { 0 };
    for word in words {
        *word = (word.wrapping_shr(shift) & mask ^ sign).wrapping_sub(sign);
    }
}
