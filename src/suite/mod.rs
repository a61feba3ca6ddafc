//! What every interface calls: selecting kernels, running them, accepting faults, `init` and fuzzing.

pub mod accept;
pub mod fuzz;
pub mod init;
