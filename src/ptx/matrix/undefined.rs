//! Which results of a product depend on values that were never written.
//!
//! Padding that was never written is sound as long as the rows or columns that it spoils are dropped.

/// The first thread of each four, which share a row.
const FIRST_OF_FOUR: u128 = u128::MAX / 15;

/// The threads that share a row with one of `threads`.
pub fn whole_rows(threads: u128) -> u128 {
    let pairs = threads | threads >> 1;
    ((pairs | pairs >> 2) & FIRST_OF_FOUR) * 15
}

/// The threads whose accumulator register number `register` is spoiled, of the `2 * per_half` for a tile.
/// `a` has the undefined threads for the upper and lower 8 rows, and `b` those for the tile's columns.
pub fn spoiled(a: [u128; 2], b: u32, register: usize, per_half: usize) -> u128 {
    if a == [0, 0] && b == 0 {
        return 0;
    }
    // A thread has two neighbouring columns, which B keeps in 8 neighbouring threads.
    let owners: u32 = if per_half == 1 { 0xff } else { 0xf << (4 * (register % 2)) };
    let places = (0..4).filter(|place| b >> (8 * place) & owners != 0);
    places.fold(whole_rows(a[register / per_half]), |threads, place| threads | FIRST_OF_FOUR << place)
}
