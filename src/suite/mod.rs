//! What every interface calls: selecting kernels, running them, accepting faults, `init` and fuzzing.

pub mod accept;
mod configurations;
pub mod elementwise;
pub mod fuzz;
mod fuzz_operator;
pub mod init;
pub mod job;
pub mod operators;
pub mod run;
pub mod select;
mod snapshots;
