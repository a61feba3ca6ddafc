//! Where kernels run. A [`Backend`] loads code onto a [`Device`], which takes [`Launch`]es.

mod arena;
mod backend;
mod buffer;
mod child;
mod choice;
mod cpu;
pub mod doctor;
pub mod gpu;
mod launch;
mod load;
mod run_error;
#[cfg(test)]
mod tests;

pub use arena::{ALIGNMENT, Arena};
pub use backend::Backend;
pub use buffer::{Buffer, Role, pack, poison};
pub use child::{Recorded, serve_launches};
pub use choice::Choice;
pub use cpu::CpuDevice;
pub use launch::{Device, Launch, Unwritten};
pub use run_error::{Misbehaviour, RunError};

pub use crate::kernel::Param;
