//! What a matrix operation needs of the machine.

/// One warp or warpgroup, at one instruction. Masks have a bit for each thread.
pub trait Threads {
    type Error;

    /// The source's value in each thread.
    fn source(&self, index: usize) -> &[u32];

    /// The threads in which the source was never written.
    fn undefined(&self, index: usize) -> u128;

    /// No source is read after the first result is set.
    fn set_result(&mut self, index: usize, lanes: &[u32], undefined: u128);

    /// Reads 16 bytes at each address in shared memory, and notes whether they had been written. The reading
    /// lasts until the instruction is waited for.
    fn read_shared(
        &mut self,
        addresses: &[u32],
        chunks: &mut [[u32; 4]],
        is_written: &mut [bool],
    ) -> Result<(), Self::Error>;
}
