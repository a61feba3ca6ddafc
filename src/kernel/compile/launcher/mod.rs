//! Builds a host function of a .cu file into a program, with a stand-in for CUDA's runtime.

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::build::{Build, cached};
use super::compiler::Compiler;
use super::find::compilers;
use super::nvcc;

const CALL: &str = include_str!("call.cuh");
const RUNTIME: [(&str, &str); 2] =
    [("runtime.cpp", include_str!("runtime.cpp")), ("channel.h", include_str!("channel.h"))];

/// The PTX stays readable and has its source lines. What neither the file nor the stand-in defines is bound only
/// when it is called, since most of a library's file is not on the launcher's way.
const FLAGS: [&str; 8] = [
    "-cudart=none",
    "-cudadevrt=none",
    "--no-device-link",
    "--no-compress",
    "-lineinfo",
    "-w",
    "-Xcompiler=-fPIC",
    "-Xlinker=--unresolved-symbols=ignore-all,--export-dynamic,-z,lazy",
];

const FAT_BINARY_MAGIC: [u8; 4] = 0xba55_ed50u32.to_le_bytes();
const FAT_BINARY_HEADER_BYTES: usize = 16;
const PTX_KIND: u16 = 1;

pub struct Launcher {
    pub program: Vec<u8>,
    pub assembler_flags: Vec<String>,
    /// What results should say of how it was built.
    pub note: Option<String>,
}

impl Launcher {
    /// `name` is a C++ expression for the function, which may be static or an instance of a template.
    pub fn build(build: &Build, name: &str) -> Result<Self> {
        let source = std::path::absolute(&build.source)?.display().to_string();
        ensure!(
            !source.contains(['"', '\n']),
            "{source}: C++ cannot include a file with a quote in its path"
        );
        let name = name.replace(['\n', '\r'], " ");
        // The file may be a whole program.
        let text = format!(
            "#define main ulpscope_unused_main\n#include \"{source}\"\n#undef main\n\
             #define ULPSCOPE_LAUNCHER {name}\n#line 1 \"the call of the launcher\"\n{CALL}"
        );
        let parts = [&[text.as_str()][..], &FLAGS, &RUNTIME.map(|(_, text)| text)].concat();
        let only_nvcc = compilers().filter(|own| matches!(own, Compiler::Nvcc { .. })).take(1);
        let program = build.first_success(only_nvcc, |compiler, options| {
            let Compiler::Nvcc { program } = compiler else { bail!("a launcher needs nvcc") };
            cached("launcher", compiler, options, &build.source, &parts, || {
                let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
                let path = |file: &str| folder.path().join(file);
                for (file, text) in [("launcher.cu", text.as_str())].into_iter().chain(RUNTIME) {
                    fs::write(path(file), text)?;
                }
                let own =
                    FLAGS.map(String::from).into_iter().chain([path(RUNTIME[0].0).display().to_string()]);
                nvcc::build(program, &path("launcher.cu"), &[options.arguments(), own.collect()].concat())
                    .with_context(|| format!("cannot build a call of `{name}` in {}", build.source.display()))
            })
        })?;
        Ok(Launcher { program, assembler_flags: build.assembler_flags.clone(), note: build.note.clone() })
    }
}

/// The PTX in a fat binary. Any other code is taken to be PTX already.
pub fn ptx_in(code: &[u8]) -> Result<&[u8]> {
    if !code.starts_with(&FAT_BINARY_MAGIC) {
        return Ok(code);
    }
    let find = || {
        let mut rest = code.get(FAT_BINARY_HEADER_BYTES..)?;
        loop {
            let kind = u16::from_le_bytes(*rest.first_chunk()?);
            let header = u32::from_le_bytes(*rest.get(4..)?.first_chunk()?).max(1);
            let size = u64::from_le_bytes(*rest.get(8..)?.first_chunk()?);
            let payload;
            (payload, rest) = rest.get(header as usize..)?.split_at_checked(size as usize)?;
            if kind == PTX_KIND {
                return payload.split(|&byte| byte == 0).next();
            }
        }
    };
    find().context("the launcher's kernels hold no PTX")
}
