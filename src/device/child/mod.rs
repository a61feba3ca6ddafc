//! Kernels in another process: Python operators, CUDA launchers, and programs that speak docs/protocol.md.

mod device;
mod memory;
mod process;
mod program;
mod remarks;
mod request;
mod runtime;

pub use device::ChildDevice;
pub use runtime::{Recorded, serve_launches};
