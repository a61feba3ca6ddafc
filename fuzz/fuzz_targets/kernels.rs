//! Fuzzes a user's kernels: `ULPSCOPE_MANIFEST=path/to/ulpscope.toml cargo fuzz run kernels`.

#![no_main]

use anyhow::Context;

ulpscope_fuzz::kernel_target!(
    std::env::var_os("ULPSCOPE_MANIFEST")
        .context("set ULPSCOPE_MANIFEST to the manifest whose kernels are to be fuzzed")
        .and_then(|path| ulpscope::internals::kernel::manifest::read(path.as_ref()))
);
