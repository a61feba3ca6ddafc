//! The GPU, through the CUDA driver.

mod context;
mod driver;
mod enqueue;
mod entry;
mod load;

pub use context::{Gpu, WATCHDOG, is_lost};
pub use driver::{architecture, is_absent_or_modelled, version};
pub use enqueue::{Geometry, launch};
pub use entry::GpuDevice;
