//! Takes an operation's operands from the threads, and gives them its results.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::descriptor::Descriptor;
use super::double::{self, Doubles};
use super::fragment::{self, Lanes, WARP};
use super::op::{Element, Op, Product, Warpgroup};
use super::product;
use super::threads::Threads;
use super::undefined::spoiled;
use crate::ptx::Rounding;

/// The warps in a warpgroup.
const GROUP: usize = 4;
const ONE_WARP: u128 = u32::MAX as u128;

/// Runs `op` for the [`Op::threads`] threads that do it together.
pub fn run<T: Threads>(op: Op, threads: &mut T) -> Result<(), T::Error> {
    match op {
        Op::Multiply { product, halves, depth } => multiply(product, halves.into(), depth.into(), threads),
        Op::MultiplyDoubles { rounding, halves, depth } => {
            multiply_doubles(rounding, halves.into(), depth.into(), threads);
        }
        Op::Warpgroup(group) => return multiply_in_group(group, threads),
        Op::Transpose => rearrange(op, 1, 1, threads),
        Op::Spread { matrices, .. } => rearrange(op, 4, matrices.into(), threads),
        Op::Collect { matrices, .. } => rearrange(op, matrices.into(), 4, threads),
    }
    Ok(())
}

#[inline(always)]
fn read<const WARPS: usize>(threads: &impl Threads, index: usize, register: &mut [Lanes; WARPS]) {
    register.as_flattened_mut().copy_from_slice(threads.source(index));
}

fn undefined_in(threads: &impl Threads, sources: impl Iterator<Item = usize>) -> u128 {
    sources.fold(0, |all, index| all | threads.undefined(index))
}

/// A smaller shape is the largest with zeros around it, which change no sum.
fn multiply(product: Product, halves: usize, depth: usize, threads: &mut impl Threads) {
    let per_half = product.registers_per_half();
    let (first_b, first_c) = (halves * depth, halves * depth + depth);
    let (mut a, mut b, mut c) = ([[[0; WARP]]; 4], [[0; WARP]; 2], [[[0; WARP]]; 4]);
    let (mut undefined_a, mut undefined) = ([0; 2], [0; 4]);
    for step in 0..depth {
        for half in 0..halves {
            read(threads, step * halves + half, &mut a[2 * step + half]);
            undefined_a[half] |= threads.undefined(step * halves + half);
        }
        read(threads, first_b + step, std::array::from_mut(&mut b[step]));
    }
    let undefined_b = undefined_in(threads, first_b..first_c) as u32;
    for register in 0..halves * per_half {
        read(threads, first_c + register, &mut c[register]);
        undefined[register] = threads.undefined(first_c + register)
            | spoiled(undefined_a, undefined_b, register, per_half) & ONE_WARP;
    }
    product::accumulate(product, &a, &[b], &mut c);
    for register in 0..halves * per_half {
        threads.set_result(register, &c[register][0], undefined[register]);
    }
}

fn multiply_doubles(rounding: Rounding, halves: usize, depth: usize, threads: &mut impl Threads) {
    let (first_b, first_c) = (halves * depth, halves * depth + depth);
    let join = |index: usize| -> Doubles {
        let (low, high) = (threads.source(2 * index), threads.source(2 * index + 1));
        from_fn(|lane| f64::from_bits(u64::from(high[lane]) << 32 | u64::from(low[lane])))
    };
    let mut values: Vec<Doubles> = (0..first_c + 2 * halves).map(join).collect();
    let words = |values: Range<usize>| 2 * values.start..2 * values.end;
    let a = from_fn(|half| undefined_in(threads, words(0..first_b).filter(|word| word / 2 % halves == half)));
    let b = undefined_in(threads, words(first_b..first_c)) as u32;
    let undefined = Vec::from_iter((first_c..values.len()).map(|index| {
        undefined_in(threads, words(index..index + 1)) | spoiled(a, b, index - first_c, 2) & ONE_WARP
    }));
    let (factors, sums) = values.split_at_mut(first_c);
    double::accumulate(rounding, &factors[..first_b], &factors[first_b..], sums);
    for word in 0..2 * sums.len() {
        let lanes = sums[word / 2].map(|sum| (sum.to_bits() >> (32 * (word % 2))) as u32);
        threads.set_result(word, &lanes, undefined[word / 2]);
    }
}

fn multiply_in_group<T: Threads>(group: Warpgroup, threads: &mut T) -> Result<(), T::Error> {
    let Warpgroup { product, transposed, .. } = group;
    let (tiles, per_half) = (u32::from(group.tiles), product.registers_per_half());
    let (first_a, first_c) = (3, if group.a_in_registers { 7 } else { 5 });
    let controls = if group.a_in_registers { 0..first_a } else { 0..first_c };
    let lost = if undefined_in(threads, controls) == 0 { 0 } else { u128::MAX };

    let mut b = vec![[[0; WARP]; 2]; tiles as usize];
    let places = (0..2 * tiles).map(|patch| (patch / 2, patch % 2));
    let undefined_b = read_patches(threads, 1, transposed[1], places, b.as_flattened_mut())?;

    let mut a = [[[0; WARP]; GROUP]; 4];
    let undefined_a: [u128; 4] = if group.a_in_registers {
        a.iter_mut().zip(first_a..).for_each(|(register, index)| read(threads, index, register));
        from_fn(|register| threads.undefined(first_a + register))
    } else {
        let places =
            (0..4).flat_map(|register| (0..4).map(move |warp| (2 * warp + register % 2, register / 2)));
        let masks = read_patches(threads, first_a, transposed[0], places, a.as_flattened_mut())?;
        from_fn(|register| {
            masks[GROUP * register..][..GROUP].iter().rfold(0, |all, &warp| all << WARP | u128::from(warp))
        })
    };
    let undefined_a = [undefined_a[0] | undefined_a[2], undefined_a[1] | undefined_a[3]];
    if let (true, Element::Float(format)) = (group.negated, product.a) {
        let signs = (u64::from(u32::MAX) / format.mask() * format.sign_bit()) as u32;
        a.as_flattened_mut().as_flattened_mut().iter_mut().for_each(|word| *word ^= signs);
    }

    let (accumulates, per_tile) = (threads.source(0)[0] != 0, 2 * per_half);
    let count = tiles as usize * per_tile;
    let (mut c, mut undefined) = (Vec::with_capacity(count * GROUP * WARP), Vec::with_capacity(count));
    for register in 0..count {
        let tile = register / per_tile;
        let columns = undefined_b[2 * tile] | undefined_b[2 * tile + 1];
        let own = if accumulates { threads.undefined(first_c + register) } else { 0 };
        undefined.push(lost | own | spoiled(undefined_a, columns, register % per_tile, per_half));
        c.extend_from_slice(if accumulates {
            threads.source(first_c + register)
        } else {
            &[0; GROUP * WARP]
        });
    }
    product::accumulate(product, &a, &b, cast_slice_mut(&mut c));
    for (register, lanes) in c.chunks(GROUP * WARP).enumerate() {
        threads.set_result(register, lanes, undefined[register]);
    }
    Ok(())
}

/// Reads `patches` from their `places` under the descriptor at source `index`. Returns the threads that are
/// undefined in each.
fn read_patches<T: Threads>(
    threads: &mut T,
    index: usize,
    transposed: bool,
    places: impl Iterator<Item = (u32, u32)>,
    patches: &mut [Lanes],
) -> Result<Vec<u32>, T::Error> {
    let descriptor = Descriptor::new(threads.source(index)[0], threads.source(index + 1)[0]);
    let addresses = Vec::from_iter(places.map(|(across, along)| descriptor.patch(across, along, transposed)));
    let mut is_written = vec![true; 8 * patches.len()];
    threads.read_shared(cast_slice(&addresses), cast_slice_mut(patches), &mut is_written)?;
    if transposed {
        transpose_all(patches);
    }
    let undefined = |lines: &[bool]| match lines.contains(&false) {
        false => 0,
        true if transposed => u32::MAX,
        true => lines.iter().rfold(0, |all, &is_written| all << 4 | if is_written { 0 } else { 0xf }),
    };
    Ok(is_written.chunks(8).map(undefined).collect())
}

fn rearrange(op: Op, sources: usize, results: usize, threads: &mut impl Threads) {
    let (mut values, mut masks) = ([[0; WARP]; 4], [0; 4]);
    for index in 0..4 {
        read(threads, index % sources, std::array::from_mut(&mut values[index]));
        masks[index] = threads.undefined(index % sources);
    }
    permute(op, &mut values);
    if masks != [0; 4] {
        // What is undefined moves just as the values do.
        let mut marks = masks.map(|mask| from_fn(|lane| if mask >> lane & 1 == 1 { u32::MAX } else { 0 }));
        permute(op, &mut marks);
        masks = marks.map(|marks| marks.iter().rfold(0, |mask, &mark| mask << 1 | u128::from(mark != 0)));
    }
    for index in 0..results {
        threads.set_result(index, &values[index], masks[index]);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn permute(op: Op, registers: &mut [Lanes; 4]) {
    match op {
        Op::Spread { matrices, transposed } => {
            *registers = fragment::spread(registers);
            transpose_all(&mut registers[..if transposed { matrices.into() } else { 0 }]);
        }
        Op::Collect { transposed, .. } => {
            transpose_all(&mut registers[..if transposed { 4 } else { 0 }]);
            *registers = fragment::collect(registers);
        }
        _ => transpose_all(&mut registers[..1]),
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn transpose_all(registers: &mut [Lanes]) {
    for register in registers {
        *register = fragment::transpose(register);
    }
}
