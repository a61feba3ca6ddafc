//! Kernels and where they come from.

pub mod compile;
