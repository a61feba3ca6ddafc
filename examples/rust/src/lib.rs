//! softsign(x) = x / (1 + |x|), as a GPU kernel and as its fallback for the CPU.

pub const PTX: &str = include_str!("softsign.ptx");

pub fn softsign(x: &[f32], out: &mut [f32]) {
    for (out, x) in out.iter_mut().zip(x) {
        *out = x / (1.0 + x.abs());
    }
}
