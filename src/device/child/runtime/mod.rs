//! The GPU that a child thinks it has. Triton's driver and the stand-in for CUDA's runtime both ask this.

mod ask;
mod attributes;
mod heap;
mod modules;
mod service;

pub use service::{Recorded, Runtime, serve_launches};
