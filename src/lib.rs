//! Judges GPU math kernels against MPFR.

pub mod format;
pub mod function;
pub mod kernel;
pub mod ptx;
