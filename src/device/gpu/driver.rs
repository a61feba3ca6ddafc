//! Finds NVIDIA's driver, and tells what GPU it has without the cost of opening that.

use std::env;
use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::LazyLock;

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
};
use cudarc::driver::{result, sys};
use libloading::Library;

/// The architecture whose bits the CPU device gives.
const MODELLED: u32 = 90;
const MODELLED_NAMES: [&str; 5] = ["H100", "H200", "H800", "H20", "GH200"];

/// Whether the driver's library loads. Without it every other call of the driver panics.
pub fn is_present() -> bool {
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| {
        std::mem::forget(alias());
        // SAFETY: this only tries to load the library.
        unsafe { sys::is_culib_present() }
    });
    *IS_PRESENT
}

/// The newest CUDA release that the driver supports, as 13,000 for 13.0.
pub fn version() -> Option<i32> {
    let mut version = 0;
    // SAFETY: the library is loaded, and this writes one integer.
    (is_present() && unsafe { sys::cuDriverGetVersion(&mut version) }.result().is_ok()).then_some(version)
}

/// That of the GPU, as 90 for `sm_90`.
pub fn architecture() -> Option<u32> {
    static ARCHITECTURE: LazyLock<Option<u32>> = LazyLock::new(|| {
        if lists_only_modelled_gpus() {
            return Some(MODELLED);
        }
        is_present().then(result::init)?.ok()?;
        let device = result::device::get(0).ok()?;
        // SAFETY: the driver has just named this device.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) }.ok();
        u32::try_from(10 * attribute(MAJOR)? + attribute(MINOR)?).ok()
    });
    *ARCHITECTURE
}

/// Starting the driver takes a third of a whole `check`, and Linux tells a GPU's name for nothing.
fn lists_only_modelled_gpus() -> bool {
    let is_modelled = |gpu: io::Result<DirEntry>| {
        let about =
            gpu.and_then(|gpu| fs::read_to_string(gpu.path().join("information"))).unwrap_or_default();
        about.lines().next().unwrap_or_default().split_whitespace().any(|word| MODELLED_NAMES.contains(&word))
    };
    let gpus: Vec<bool> =
        fs::read_dir("/proc/driver/nvidia/gpus").into_iter().flatten().map(is_modelled).collect();
    !gpus.is_empty() && !gpus.contains(&false) && env::var_os("CUDA_VISIBLE_DEVICES").is_none()
}

/// Whether the machine has no GPU that could give other bits than the CPU device.
pub fn is_absent_or_modelled() -> bool {
    architecture().is_none_or(|own| own == MODELLED)
}

/// Makes the name `libcuda.so`, which cudarc asks for, mean the driver. On disk it is often a toolkit's stub,
/// while the driver is always `libcuda.so.1`. The loader takes a library that is loaded before any on disk, so
/// this loads an empty one that has the first name and depends on the second.
fn alias() -> Option<(Library, File)> {
    let mut file = tempfile::tempfile().ok()?;
    file.write_all(&empty_library("libcuda.so", "libcuda.so.1")).ok()?;
    // SAFETY: this library has no code, and the driver's initializers have no preconditions.
    let library = unsafe { Library::new(format!("/proc/self/fd/{}", file.as_raw_fd())) }.ok()?;
    Some((library, file))
}

/// A 64-bit ELF file with nothing but a name and a dependency.
fn empty_library(name: &str, dependency: &str) -> Vec<u8> {
    use elf::abi::*;

    const HEADER_BYTES: u64 = 64;
    const SEGMENT_BYTES: u64 = 56;
    const SYMBOL_BYTES: u64 = 24;
    let machine = if cfg!(target_arch = "aarch64") { EM_AARCH64 } else { EM_X86_64 };
    let strings = format!("\0{name}\0{dependency}\0");
    let tags = [DT_SONAME, DT_NEEDED, DT_SYMTAB, DT_STRTAB, DT_NULL];
    let dynamic = HEADER_BYTES + 3 * SEGMENT_BYTES;
    let symbols = dynamic + 16 * tags.len() as u64;
    let (text, end) = (symbols + SYMBOL_BYTES, symbols + SYMBOL_BYTES + strings.len() as u64);

    let identity = u64::from_le_bytes([0x7f, b'E', b'L', b'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0]);
    let kind = u64::from(ET_DYN) | u64::from(machine) << 16 | u64::from(EV_CURRENT) << 32;
    let mut words = vec![identity, 0, kind, 0, HEADER_BYTES, 0, HEADER_BYTES << 32 | SEGMENT_BYTES << 48, 3];
    let segments =
        [(PT_LOAD, 0, end, 1 << 16), (PT_DYNAMIC, dynamic, symbols - dynamic, 8), (PT_GNU_STACK, 0, 0, 16)];
    for (kind, start, size, alignment) in segments {
        words.extend([
            u64::from(kind) | u64::from(PF_R | PF_W) << 32,
            start,
            start,
            start,
            size,
            size,
            alignment,
        ]);
    }
    let values = [1, name.len() as u64 + 2, symbols, text, 0];
    words.extend(tags.into_iter().zip(values).flat_map(|(tag, value)| [tag as u64, value]));
    words.extend([0; SYMBOL_BYTES as usize / 8]);
    words.into_iter().flat_map(u64::to_le_bytes).chain(strings.bytes()).collect()
}
