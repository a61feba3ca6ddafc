//! Kernels whose every result depends on one element of each argument: their inputs, screens and strategies.

pub mod batch;
pub mod check;
pub mod compare;
pub mod conclude;
pub mod explain;
pub mod flush;
pub mod generate;
mod impact;
pub mod limits;
pub mod local_screen;
pub mod minimize;
mod observe;
mod peaks;
pub mod screen;
mod strides;
pub mod subject;
pub mod summary;
pub mod survey;
pub mod sweep;
pub mod trace;
pub mod twin;
