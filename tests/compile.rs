//! Each installed compiler honours include paths, defines and flags. Without one, the trials are ignored.

use std::fs;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use ulpscope::internals::kernel::compile::{Compiler, Options, compilers};

const SOURCE: &str = r#"
#include <cuda_bf16.h>
#include "beside.cuh"
#include "elsewhere.cuh"
extern "C" __global__ void NAME(__nv_bfloat16* x) { x[0] = outer(inner(x[0])); }
"#;

fn compile(compiler: &Compiler, source: &str, flags: &str) -> Result<String> {
    let (folder, headers) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let path = folder.path().join("my kernel.cu");
    fs::write(&path, source)?;
    fs::write(folder.path().join("beside.cuh"), "__device__ float outer(float x) { return x; }")?;
    fs::write(
        headers.path().join("elsewhere.cuh"),
        "__device__ __noinline__ float inner(float x) { return sinf(x); }",
    )?;
    let options = Options {
        include: vec![headers.path().to_owned()],
        define: vec!["NAME=chosen".into()],
        flags: flags.split_whitespace().map(Into::into).collect(),
    };
    compiler.compile(&path, &options)
}

fn defaults_are_precise(compiler: &Compiler) {
    let ptx = compile(compiler, SOURCE, "").unwrap();
    assert!(ptx.contains(".entry chosen") && ptx.contains(".target sm_80"), "{ptx}");
    assert!(!ptx.contains("sin.approx"), "{ptx}");
}

fn real_build_flags_apply(compiler: &Compiler) {
    let flags = "-O3 --use_fast_math -std c++17 -Xcompiler -fPIC --expt-relaxed-constexpr \
        -gencode arch=compute_86,code=sm_86 -D UNUSED=1";
    let ptx = compile(compiler, SOURCE, flags).unwrap();
    assert!(ptx.contains("sin.approx.ftz.f32") && ptx.contains(".target sm_86"), "{ptx}");
}

fn every_error_is_shown(compiler: &Compiler) {
    let source = "__global__ void k() {\n first_mistake;\n second_mistake;\n}";
    let error = format!("{:#}", compile(compiler, source, "").unwrap_err());
    for expected in ["my kernel.cu(2)", "first_mistake", "my kernel.cu(3)", "second_mistake"] {
        assert!(error.contains(expected), "{error}");
    }
}

fn main() {
    let nvcc = compilers().find(|compiler| matches!(compiler, Compiler::Nvcc { .. }));
    let nvrtc = compilers().find(|compiler| matches!(compiler, Compiler::Nvrtc { .. }));
    let checks = [
        ("defaults_are_precise", defaults_are_precise as fn(&Compiler)),
        ("real_build_flags_apply", real_build_flags_apply),
        ("every_error_is_shown", every_error_is_shown),
    ];
    let mut trials = Vec::new();
    for (kind, compiler) in [("nvcc", nvcc), ("nvrtc", nvrtc)] {
        for (name, check) in checks {
            let missing = compiler.is_none();
            let compiler = compiler.clone();
            let trial = Trial::test(format!("{kind}::{name}"), move || {
                check(&compiler.ok_or("not installed")?);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(missing));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
