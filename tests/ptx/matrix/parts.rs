//! The pieces that matrix test programs are written from.

use ulpscope::Format;

use crate::job::{Column, Job};
use crate::operands::Kind;

/// The size of `tiles`, the shared memory of each program.
pub const SHARED_BYTES: usize = 40 << 10;

/// A program of whole warpgroups. `%tiles` is the address of its shared memory, and `%thread` is `%tid.x`.
pub fn job(name: impl Into<String>, warpgroups: usize) -> Job {
    let mut job = Job::new(name, 128 * warpgroups);
    job.header = ".version 8.7\n.target sm_90a";
    job.module = format!(".shared .align 1024 .b8 tiles[{SHARED_BYTES}];");
    job.line(".reg .b32 %tiles, %thread; mov.u32 %tiles, tiles; mov.u32 %thread, %tid.x");
    job
}

/// The format of a type's test values, and the type's width.
pub fn element(name: &str) -> (Format, usize) {
    let format = match name {
        "tf32" => Format::F32,
        "s32" => Format::I32,
        _ if name.contains(['f', 'e']) => name.parse().unwrap(),
        _ => return (Format::U8, name[1..].parse().unwrap()),
    };
    (format, format.width() as usize)
}

pub fn list(registers: &[String]) -> String {
    format!("{{{}}}", registers.join(", "))
}

pub fn load(job: &mut Job, kind: Kind, first: usize, count: usize) -> Vec<String> {
    (first..first + count).map(|position| job.load(kind, position)).collect()
}

pub fn registers(job: &mut Job, kind: Kind, count: usize) -> Vec<String> {
    (0..count).map(|_| job.register(kind)).collect()
}

pub fn store(job: &mut Job, label: &str, kind: Kind, registers: &[String]) {
    for (number, register) in registers.iter().enumerate() {
        job.store(register, Column { label: format!("{label}, register {number}"), kind, operands: vec![] });
    }
}

/// Fills the first `bytes` of shared memory with operands.
pub fn fill_shared(job: &mut Job, kind: Kind, bytes: usize) {
    let (width, address) = (kind.width() as usize, job.register(Kind::Bits(32)));
    job.line(format!("mad.lo.u32 {address}, %thread, {}, %tiles", width / 8));
    for (position, offset) in (0..bytes).step_by(16 * width).enumerate() {
        let value = job.load(kind, 32 + position);
        job.line(format!("st.shared.b{width} [{address}+{offset}], {value}"));
    }
    job.line("fence.proxy.async; bar.sync 0");
}

/// A register with a `wgmma` descriptor. Offsets are in bytes, and `swizzle` is the width, or 0.
pub fn descriptor(
    job: &mut Job,
    start: u64,
    [leading, stride]: [u64; 2],
    swizzle: u64,
    phase: u64,
) -> String {
    let mode = [0, 128, 64, 32].iter().position(|&width| width == swizzle).unwrap() as u64;
    let fields = mode << 62 | phase << 49 | stride >> 4 << 32 | leading >> 4 << 16 | start >> 4;
    let register = job.register(Kind::Bits(64));
    job.line(format!("shr.u32 %t, %tiles, 4; cvt.u64.u32 %w, %t; add.u64 {register}, %w, {fields:#x}"));
    register
}

pub fn wgmma(job: &mut Job, form: &str, sums: &[String], rest: &str) {
    job.line("wgmma.fence.sync.aligned");
    job.line(format!("wgmma.mma_async.sync.aligned.{form} {}, {rest}", list(sums)));
    job.line("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0");
}
