//! The GPU, through the CUDA driver.

mod context;
mod enqueue;
mod entry;
mod load;

pub use context::{Gpu, WATCHDOG, is_lost};
pub use enqueue::{Geometry, launch};
pub use entry::GpuDevice;
