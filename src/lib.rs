//! Judges GPU math kernels against MPFR.

pub mod cache;
pub mod check;
pub mod cli;
pub mod compare;
pub mod conclude;
pub mod contract;
pub mod device;
pub mod doctor;
pub mod error;
pub mod explain;
pub mod files;
pub mod format;
pub mod function;
pub mod fuzz;
pub mod generate;
pub mod kernel;
pub mod minimize;
pub mod outcome;
pub mod ptx;
pub mod report;
pub mod screen;
pub mod snapshot;
pub mod subject;
pub mod summary;
pub mod sweep;
pub mod trace;
