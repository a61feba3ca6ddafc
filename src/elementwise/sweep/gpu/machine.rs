//! What the sweep's own kernels need of a GPU. In tests the CPU device stands in for one.

use std::marker::PhantomData;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::device::{ALIGNMENT, Launch, RunError};

/// The threads in a block of each of our kernels.
pub const BLOCK: u32 = 256;

/// Streams work side by side, so that one's screening overlaps another's kernel. The first also does the copying.
pub const STREAMS: usize = 2;

pub trait Machine {
    /// The address of this many bytes. It ends the use of those that were given before.
    fn allocate(&mut self, bytes: usize) -> Result<u64>;

    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<()>;

    fn clear(&mut self, address: u64, len: usize) -> Result<()>;

    fn download(&mut self, address: u64, bytes: &mut [u8]) -> Result<()>;

    /// Queues one of our kernels.
    ///
    /// # Safety
    ///
    /// `params` must be those that `entry` declares, and its grid must stay within the memory that they name.
    unsafe fn launch(
        &mut self,
        entry: &'static str,
        stream: usize,
        grid: u32,
        params: &[&[u8]],
    ) -> Result<()>;

    /// Queues the kernel under test, on the buffers at `addresses`.
    fn launch_subject(&mut self, stream: usize, launch: &Launch, addresses: &[u64]) -> Result<(), RunError>;

    /// Whether the kernel under test is in another process, where each launch costs far more.
    fn is_remote(&self) -> bool {
        false
    }

    fn wait(&mut self) -> Result<(), RunError>;
}

impl dyn Machine + '_ {
    /// The addresses of regions of these sizes.
    pub fn regions<const N: usize>(&mut self, sizes: [usize; N]) -> Result<[u64; N]> {
        let sizes = sizes.map(|size| size.next_multiple_of(ALIGNMENT));
        let mut next = self.allocate(sizes.iter().sum())?;
        Ok(sizes.map(|size| {
            next += size as u64;
            next - size as u64
        }))
    }

    pub fn read<T: Pod>(&mut self, from: Pointer<T>, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count];
        if count > 0 {
            self.download(from.address, bytemuck::cast_slice_mut(&mut items))?;
        }
        Ok(items)
    }
}

/// Where some items lie in the machine's memory.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<T> {
    pub address: u64,
    item: PhantomData<T>,
}

// SAFETY: it is a `u64` and nothing else.
unsafe impl<T> Zeroable for Pointer<T> {}

// SAFETY: as above.
unsafe impl<T: Copy + 'static> Pod for Pointer<T> {}

impl<T> Pointer<T> {
    pub fn at(address: u64) -> Self {
        Pointer { address, item: PhantomData }
    }

    /// The item that is `count` further on.
    pub fn after(self, count: usize) -> Self {
        Pointer::at(self.address + (count * size_of::<T>()) as u64)
    }
}
