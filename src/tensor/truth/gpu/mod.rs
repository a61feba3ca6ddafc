//! The screen on a GPU, as PTX that is written from the formula by the very rules that the host follows.

mod cuda;
mod emit;
mod kernels;
mod layout;
mod product;
mod session;
#[cfg(test)]
mod tests;

pub use cuda::{Cuda, Modules};
pub use session::{Session, can_screen};
