//! Compiles CUDA C++ with whichever of NVIDIA's compilers is installed. Neither needs a GPU.

pub mod assembler;
mod build;
mod compiler;
mod database;
mod find;
pub mod launcher;
pub mod nvcc;
mod nvrtc;
mod options;
#[cfg(test)]
mod tests;

pub use build::{Build, build_for};
pub use compiler::Compiler;
pub use find::{HOW_TO_INSTALL, compilers, python};
pub use options::{Options, architecture_in};
