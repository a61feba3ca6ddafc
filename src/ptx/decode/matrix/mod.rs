//! Matrix instructions, built from [`Op`](crate::ptx::matrix::Op)s and ordinary loads and stores.

mod form;
mod mma;
mod rows;
mod wgmma;
mod wmma;
