//! Any text is either refused or compiled, without a panic or a hang.

#![no_main]

mod ptx;

use ulpscope::ptx::{Fusing, Module, Program};

libfuzzer_sys::fuzz_target!(init: ptx::seed(), |text: &str| {
    let Ok(module) = Module::parse(text) else { return };
    for entry in module.entries().iter().take(2) {
        module.instructions(&entry.name);
        let _ = Program::compile(&module, &entry.name, Fusing::Always);
    }
});
