//! The registers that tell a thread its place in the launch.

use super::affine::Affine;
use super::registers::Registers;
use crate::ptx::instruction::Register;
use crate::ptx::launch::GridLaunch;

/// The x, y and z of a thread or a block, from its index.
pub fn coordinates(index: u64, sizes: [u32; 3]) -> [u64; 3] {
    let [width, height, _] = sizes.map(u64::from);
    [index % width, index / width % height, index / width / height]
}

impl Registers {
    /// Fills in one of them for a batch, whose blocks follow each other along x.
    pub fn preset(&mut self, register: Register, slot: usize, launch: &GridLaunch, first_block: u64) {
        let axis_in = |registers: [Register; 3]| registers.iter().position(|&other| other == register);
        let (shape, counting) = (self.shape, Affine { base: 0, per_thread: 1, per_block: 0 });
        let value = if let Some(axis) = axis_in(Register::THREAD) {
            match launch.block[axis] as usize {
                1 => Affine::uniform(0),
                size if size == shape.block => counting,
                size => {
                    let repeats = launch.block[..axis].iter().product::<u32>() as usize;
                    let runs = self.column_to_change(slot).narrow_mut().chunks_mut(repeats);
                    return runs.zip((0..size as u32).cycle()).for_each(|(run, index)| run.fill(index));
                }
            }
        } else if let Some(axis) = axis_in(Register::BLOCK) {
            let base = coordinates(first_block, launch.grid)[axis];
            Affine { base, per_thread: 0, per_block: (axis == 0 && shape.blocks > 1).into() }
        } else if let Some(axis) = axis_in(Register::BLOCK_SIZE) {
            Affine::uniform(launch.block[axis].into())
        } else if let Some(axis) = axis_in(Register::GRID_SIZE) {
            Affine::uniform(launch.grid[axis].into())
        } else if register == Register::THREAD_IN_BLOCK {
            counting
        } else if register == Register::DYNAMIC_SHARED_BYTES {
            Affine::uniform(launch.shared_bytes.into())
        } else {
            Affine::uniform(0)
        };
        self.set(slot, value);
    }
}
