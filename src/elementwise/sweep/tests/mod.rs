//! Sweeps, with no GPU. `tests/sweep.rs` has those that need one.

mod agreement;
mod consistency;
mod drawn;
mod gpu_code;
mod launches;
mod screens;
mod support;
mod whole;
