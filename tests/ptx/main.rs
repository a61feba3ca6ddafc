//! The PTX parser and the CPU executor.

mod blackwell;
mod compiled;
mod cooperation;
mod devices;
mod forms;
mod fusing;
mod gpu;
mod job;
mod launches;
mod matrix;
mod observer;
mod operands;
mod programs;
mod races;
mod recording;
mod safety;
mod sequence;
mod snippet;
mod subjects;
mod syntax;
mod tiles;
mod together;
mod unwritten;

use libtest_mimic::{Arguments, Trial};
use ulpscope::internals::device::gpu::Gpu;

/// Test functions with their names.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}
pub(crate) use tests;

fn main() {
    let files = [
        ("blackwell", blackwell::TESTS),
        ("compiled", compiled::TESTS),
        ("devices", devices::TESTS),
        ("fusing", fusing::TESTS),
        ("launches", launches::TESTS),
        ("matrix", matrix::findings::TESTS),
        ("together", together::TESTS),
        ("races", races::TESTS),
        ("unwritten", unwritten::TESTS),
        ("observer", observer::TESTS),
        ("safety", safety::TESTS),
        ("subjects", subjects::TESTS),
        ("syntax", syntax::TESTS),
    ];
    let mut trials = Vec::new();
    for (file, tests) in files {
        for &(name, test) in tests {
            let trial = Trial::test(format!("{file}::{name}"), move || {
                test();
                Ok(())
            });
            trials
                .push(trial.with_ignored_flag(name.starts_with("gpu_") && matches!(Gpu::shared(), Ok(None))));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
