//! The approximate instructions of one GPU, bit for bit. `docs/hardware-model.md` describes the model.
//!
//! Each function is named for its PTX instruction, and takes and returns raw bits. [`lanes`] has the
//! `f32` ones over slices. A packed form such as `tanh.approx.f16x2` is the scalar form on each half.

mod double;
mod instruction;
pub mod interpolator;
mod narrow;
pub mod reduce;
mod sequence;
mod single;
#[rustfmt::skip]
mod tables;
mod unit;

pub use double::*;
pub use instruction::{INSTRUCTIONS, Instruction};
pub use narrow::*;
pub use single::*;

/// The only hardware that the model was fitted to and checked against.
pub const MODELLED: &str = "NVIDIA H100";
