//! What the kernel fuzz targets share.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;

use anyhow::Result;
use ulpscope::internals::kernel::Declaration;
use ulpscope::internals::suite::fuzz::Fuzzer;

pub use {libfuzzer_sys, ulpscope};

const COUNTERS: usize = 1 << 15;

// SAFETY: libFuzzer treats this section as plain bytes, which it reads and clears between runs.
#[unsafe(link_section = "__libfuzzer_extra_counters")]
#[used]
static EXTRA_COUNTERS: [AtomicU8; COUNTERS] = [const { AtomicU8::new(0) }; COUNTERS];

static FUZZER: OnceLock<Fuzzer> = OnceLock::new();

/// Loads the kernels and seeds libFuzzer's corpus. Exits with status 2 if it cannot.
pub fn start(declarations: Result<Vec<Declaration>>) {
    let load = || {
        // Coverage must come from this thread alone; libFuzzer's -jobs uses more cores.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
        let fuzzer = Fuzzer::load(&declarations?)?;
        if let Some(corpus) = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_dir()) {
            fuzzer.seed(&corpus)?;
        }
        Ok(fuzzer)
    };
    FUZZER.get_or_init(|| {
        load().unwrap_or_else(|error: anyhow::Error| {
            eprintln!("error: {error:#}");
            std::process::exit(2)
        })
    });
}

/// Judges one input. A finding aborts, which is how libFuzzer learns to keep the input.
pub fn run(bytes: &[u8]) {
    if let Err(failure) = FUZZER.get().expect("`start` ran first").run(bytes, &EXTRA_COUNTERS) {
        eprintln!("\n{failure:#}");
        std::process::abort();
    }
}

/// The target for a function's bundled kernels, or for the declarations that an expression gives.
#[macro_export]
macro_rules! kernel_target {
    ($function:literal) => {
        $crate::kernel_target!(Ok($crate::ulpscope::internals::kernel::bundled::of_function($function)));
    };
    ($declarations:expr) => {
        $crate::libfuzzer_sys::fuzz_target!(init: $crate::start($declarations), |bytes: &[u8]| $crate::run(bytes));
    };
}
