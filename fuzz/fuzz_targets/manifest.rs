//! Fuzzes the manifest parser and the contracts that it builds. It loads no code, since a manifest can run programs.

#![no_main]

use ulpscope::internals::format::Format;
use ulpscope::internals::judge::contract::Bounds;
use ulpscope::internals::kernel::{StoredPath, manifest};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match manifest::parse(text, &StoredPath::Disk("fuzzed.toml".into())) {
        Err(error) => assert!(format!("{error:#}").starts_with("fuzzed.toml"), "no file is named: {error:#}"),
        Ok(declarations) => {
            for declaration in declarations {
                let dtype = declaration.spec.dtype.as_deref().and_then(|name| name.parse().ok());
                let dtype: Format = dtype.expect("a declared kernel has a format");
                for arity in 1..=3 {
                    drop(declaration.spec.contract(&vec![dtype; arity], dtype, &Bounds::ulp(4.0)));
                }
            }
        }
    }
});
