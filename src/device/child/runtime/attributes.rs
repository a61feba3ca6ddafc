//! What a launcher is told of its GPU. It is always an H100, so that it picks the same grids on each device.

use anyhow::{Context, Result};
use cudarc::driver::sys::CUdevice_attribute::{self, *};

const MAX_THREADS_PER_MULTIPROCESSOR: u64 = 2048;
const MAX_BLOCKS_PER_MULTIPROCESSOR: u64 = 32;
const SHARED_BYTES_PER_MULTIPROCESSOR: u64 = 228 << 10;
const RESERVED_SHARED_BYTES: u64 = 1 << 10;

/// The runtime's attributes have the same numbers as the driver's.
const H100: [(CUdevice_attribute, u64); 25] = [
    (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024),
    (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024),
    (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024),
    (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64),
    (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, i32::MAX as u64),
    (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65_535),
    (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65_535),
    (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10),
    (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10),
    (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, SHARED_BYTES_PER_MULTIPROCESSOR),
    (CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, RESERVED_SHARED_BYTES),
    (CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 64 << 10),
    (CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32),
    (CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65_536),
    (CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65_536),
    (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132),
    (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, MAX_THREADS_PER_MULTIPROCESSOR),
    (CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, MAX_BLOCKS_PER_MULTIPROCESSOR),
    (CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20),
    (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9),
    (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0),
    (CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1),
    (CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1),
    // The stand-in has neither of these, so code that can do without them should.
    (CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 0),
    (CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0),
];

pub fn attribute(number: u32) -> Result<u64> {
    let found = H100.iter().find(|(own, _)| *own as u32 == number).map(|&(_, value)| value);
    found.with_context(|| format!("the stand-in for CUDA's runtime lacks cudaDeviceGetAttribute of {number}"))
}

/// As if registers were no limit, since only the assembler knows how many a kernel takes.
pub fn occupancy(block: u64, shared_bytes: u64) -> u64 {
    let by_threads = MAX_THREADS_PER_MULTIPROCESSOR / block.max(1).next_multiple_of(32);
    let by_memory = SHARED_BYTES_PER_MULTIPROCESSOR / shared_bytes.saturating_add(RESERVED_SHARED_BYTES);
    by_threads.min(by_memory).min(MAX_BLOCKS_PER_MULTIPROCESSOR)
}
