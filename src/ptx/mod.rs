//! PTX on the CPU.

pub mod hardware;
