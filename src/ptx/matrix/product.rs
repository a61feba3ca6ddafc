//! A matrix product over the registers of one warp, or of the four in a warpgroup.

use bytemuck::{cast, cast_ref};
use multiversion::multiversion;

use super::dot::{self, Factors};
use super::fragment::{Columns, Lanes, Rows, Tile, from_columns, to_columns};
use super::integer;
use super::op::{Element, Product};
use crate::format::Format;

/// Adds `a * b` to `accumulator`. It and `a` are lists of registers, each with its lanes in each warp.
/// A warp has 16 rows, in four registers of `a`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx512cd", "x86_64+avx2+lzcnt"))]
pub fn accumulate<const WARPS: usize>(
    product: Product,
    a: &[[Lanes; WARPS]; 4],
    b: &[Columns],
    accumulator: &mut [[Lanes; WARPS]],
) {
    let mut rows: [Rows; WARPS] = [[[0; 16]; 8]; WARPS];
    for (warp, rows) in rows.iter_mut().enumerate() {
        *rows = cast([to_columns(&a[0][warp], &a[1][warp]), to_columns(&a[2][warp], &a[3][warp])]);
    }
    let (Element::Float(a_format), Element::Float(b_format)) = (product.a, product.b) else {
        for (b, registers) in b.iter().zip(accumulator.chunks_mut(4)) {
            for (warp, rows) in rows.iter().enumerate() {
                let mut tile = read_tile::<WARPS, false>(registers, warp);
                integer::accumulate(product, rows, b, &mut tile);
                write_tile::<WARPS, false>(&tile, registers, warp);
            }
        }
        return;
    };
    let formats = [a_format, b_format];
    match (a_format.width(), product.accumulator) {
        (8, Format::F16) => floats::<WARPS, 4, true>(formats, &rows, b, accumulator),
        (8, _) => floats::<WARPS, 4, false>(formats, &rows, b, accumulator),
        (16, Format::F16) => floats::<WARPS, 2, true>(formats, &rows, b, accumulator),
        (16, _) => floats::<WARPS, 2, false>(formats, &rows, b, accumulator),
        _ => floats::<WARPS, 1, false>(formats, &rows, b, accumulator),
    }
}

#[inline(always)]
fn floats<const WARPS: usize, const PARTS: usize, const F16: bool>(
    [a_format, b_format]: [Format; 2],
    rows: &[Rows; WARPS],
    b: &[Columns],
    accumulator: &mut [[Lanes; WARPS]],
) {
    let (mut row_factors, mut column_factors) = ([Factors::ZEROS; WARPS], Factors::ZEROS);
    for (factors, rows) in row_factors.iter_mut().zip(rows) {
        factors.decode(a_format, cast_ref(rows));
    }
    for (columns, registers) in b.iter().zip(accumulator.chunks_mut(if F16 { 2 } else { 4 })) {
        column_factors.decode(b_format, cast_ref(columns));
        for (warp, row_factors) in row_factors.iter().enumerate() {
            let mut tile = read_tile::<WARPS, F16>(registers, warp);
            dot::accumulate::<PARTS, F16>(row_factors, &column_factors, &mut tile);
            write_tile::<WARPS, F16>(&tile, registers, warp);
        }
    }
}

/// A thread has two neighbouring columns of a row, and the same 8 rows further down.
#[inline(always)]
fn read_tile<const WARPS: usize, const F16: bool>(registers: &[[Lanes; WARPS]], warp: usize) -> Tile {
    let (even, mut odd);
    if F16 {
        even = to_columns(&registers[0][warp], &registers[1][warp]);
        odd = even;
        for pair in odd.as_flattened_mut() {
            *pair >>= 16;
        }
    } else {
        even = to_columns(&registers[0][warp], &registers[2][warp]);
        odd = to_columns(&registers[1][warp], &registers[3][warp]);
    }
    [even[0], odd[0], even[1], odd[1], even[2], odd[2], even[3], odd[3]]
}

#[inline(always)]
fn write_tile<const WARPS: usize, const F16: bool>(
    tile: &Tile,
    registers: &mut [[Lanes; WARPS]],
    warp: usize,
) {
    let even = from_columns([&tile[0], &tile[2], &tile[4], &tile[6]]);
    let odd = from_columns([&tile[1], &tile[3], &tile[5], &tile[7]]);
    for half in 0..2 {
        if F16 {
            for (lane, pair) in registers[half][warp].iter_mut().enumerate() {
                *pair = even[half][lane] | odd[half][lane] << 16;
            }
        } else {
            (registers[2 * half][warp], registers[2 * half + 1][warp]) = (even[half], odd[half]);
        }
    }
}
