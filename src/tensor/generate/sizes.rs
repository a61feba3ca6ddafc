//! Sizes that break kernels: 1, primes, both sides of every tile's edge, and those of real models.

use arbitrary::{Result, Unstructured};
use itertools::Itertools;

use crate::ptx::{Operand, Operation, Program};
use crate::tensor::kernel::Kernel;

const PRIMES: [usize; 8] = [5, 11, 13, 47, 97, 211, 769, 1531];

/// Widths of real models, and sizes of their vocabularies.
const REAL: [usize; 12] = [80, 96, 192, 768, 1000, 3072, 5120, 11008, 32000, 50257, 131072, 131073];

/// Powers of two up to this are tried with both neighbours; those above it, only with the one past them.
const DENSE_POWERS: u32 = 13;
const POWERS: u32 = 16;

const MAX_TILES: usize = 24;
const MAX_TILE: usize = 1 << 18;

/// The most that one case may cost.
#[derive(Clone, Copy)]
pub enum Budget {
    Total(u64),
    /// Whatever the launch, so that a snapshot's cases stay the same when the grid changes.
    ForAnyKernel(u64),
}

/// The numbers in a kernel's launch and code that may be the sizes of its tiles, or thresholds on a size.
pub fn tiles_of(kernel: &Kernel, program: Option<&Program>) -> Vec<usize> {
    let instructions = program.into_iter().flat_map(Program::instructions);
    let constants = |is_comparison: bool| {
        let chosen = instructions.clone().filter(move |step| match step.operation {
            Operation::Compare(_) => is_comparison,
            Operation::Integer(..) => !is_comparison,
            _ => false,
        });
        chosen
            .flat_map(|step| step.sources.iter().copied().filter_map(Operand::constant))
            .map(|bits| bits as usize)
    };
    let launched = kernel.shapes.geometry.iter().flat_map(|geometry| geometry.numbers());
    let all = launched.chain(constants(true)).chain(constants(false));
    // Powers of two and their neighbours are tried anyway.
    let is_news = |number: &usize| {
        (3..=MAX_TILE).contains(number) && (number - 1..=number + 1).all(|near| !near.is_power_of_two())
    };
    all.filter(is_news).unique().take(MAX_TILES).collect()
}

/// Every size that is worth a case of its own, ascending.
pub fn ladder(tiles: &[usize]) -> Vec<usize> {
    let powers = (1..=POWERS).flat_map(|power| {
        let size = 1 << power;
        if power <= DENSE_POWERS { size - 1..=size + 1 } else { size + 1..=size + 1 }
    });
    let around_tiles = tiles.iter().flat_map(|&tile| [tile - 1, tile, tile + 1, 2 * tile + 1]);
    powers.chain(PRIMES).chain(REAL).chain(around_tiles).sorted().dedup().collect()
}

/// A size for one dimension: from the ladder, or of any length, with each number of digits as likely.
pub fn wish(bytes: &mut Unstructured, ladder: &[usize], most_bits: u32) -> Result<usize> {
    let bits = bytes.int_in_range(0..=most_bits)?;
    let any = bytes.int_in_range(1usize << bits >> 1..=1 << bits)?.max(1);
    Ok(match bytes.int_in_range(0..=3)? {
        0 => ladder.get(ladder.partition_point(|&size| size < any)).copied().unwrap_or(any),
        // Vectorized paths are taken only where the width allows.
        1 => any.next_multiple_of(1 << bytes.int_in_range(1..=6)?.min(bits)),
        _ => any,
    })
}

/// Takes each dimension in turn as near to its wish as the launch and the budget allow.
pub fn grant(
    kernel: &Kernel,
    wishes: impl IntoIterator<Item = (usize, usize)>,
    budget: Budget,
) -> Vec<usize> {
    let shapes = &kernel.shapes;
    let is_granted = |sizes: &[usize]| {
        let is_affordable = match budget {
            Budget::Total(most) => shapes.cost(sizes) <= most,
            Budget::ForAnyKernel(most) => shapes.cost_of_any_kernel(sizes) <= most,
        };
        is_affordable && shapes.check(sizes).is_ok()
    };
    let mut granted = kernel.least_sizes.clone();
    for (dim, wish) in wishes {
        let mut wished = granted.clone();
        let mut try_size = |size: usize| {
            wished[dim] = size;
            let sizes = shapes.nearest(&wished);
            is_granted(&sizes).then(|| granted = sizes).is_some()
        };
        let least = kernel.least_sizes[dim];
        if !try_size(wish) && wish > least {
            let Ok(_) =
                crate::format::bisect::<std::convert::Infallible>(least as u64, wish as u64, |size| {
                    Ok(try_size(size as usize))
                });
        }
    }
    granted
}
