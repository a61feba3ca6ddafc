//! Compiles CUDA C++ to PTX with whichever of NVIDIA's compilers is installed. Neither needs a GPU.

pub mod cached;
mod find;
pub mod nvcc;
mod nvrtc;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use find::compilers;

/// What to tell a user who has no compiler.
pub const HOW_TO_INSTALL: &str = "Install a CUDA toolkit (and set CUDA_HOME or put nvcc on PATH), or \
    install NVIDIA's packages into the active Python:\n    \
    pip install 'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*' \
    'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*'";

/// The oldest architecture with bf16. It applies unless the flags name another.
const DEFAULT_ARCHITECTURE: &str = "-arch=sm_80";
const ARCHITECTURE_FLAGS: [&str; 4] = ["-arch", "--gpu-architecture", "-gencode", "--generate-code"];

/// How a source file is built, in nvcc's terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Folders to search for headers.
    pub include: Vec<PathBuf>,
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    /// Other arguments of nvcc, one word each, such as `--use_fast_math`.
    pub flags: Vec<String>,
}

impl Options {
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = self.flags.clone();
        if !self.flags.iter().any(|flag| ARCHITECTURE_FLAGS.contains(&flag_name(flag))) {
            arguments.push(DEFAULT_ARCHITECTURE.to_owned());
        }
        arguments.extend(self.include.iter().map(|folder| include_flag(folder)));
        arguments.extend(self.define.iter().map(|definition| format!("-D{definition}")));
        arguments
    }
}

fn flag_name(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

fn include_flag(folder: &Path) -> String {
    format!("-I{}", folder.display())
}

/// An installed compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compiler {
    Nvcc {
        program: PathBuf,
    },
    /// NVRTC needs no host compiler, but cannot compile sources that include host headers.
    Nvrtc {
        library: PathBuf,
        /// Where CUDA's own headers are, which NVRTC does not find by itself.
        headers: Vec<PathBuf>,
    },
}

impl Compiler {
    /// The release, such as `13.0.88`. An error means that the compiler does not run.
    pub fn version(&self) -> Result<String> {
        match self {
            Compiler::Nvcc { program } => nvcc::version(program),
            Compiler::Nvrtc { library, .. } => nvrtc::version(library),
        }
    }

    /// The PTX of a source file. A failure carries everything that the compiler printed.
    pub fn compile(&self, source: &Path, options: &Options) -> Result<String> {
        ensure!(source.is_file(), "{}: no such file", source.display());
        let arguments = options.arguments();
        match self {
            Compiler::Nvcc { program } => nvcc::compile(program, source, &arguments),
            Compiler::Nvrtc { library, headers } => nvrtc::compile(library, headers, source, &arguments),
        }
        .with_context(|| format!("cannot compile {} with {self}", source.display()))
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Compiler::Nvcc { program } => write!(f, "nvcc ({})", program.display()),
            Compiler::Nvrtc { library, .. } => write!(f, "NVRTC ({})", library.display()),
        }
    }
}

/// The PTX of a source file, from the first of [`compilers`].
pub fn compile(source: &Path, options: &Options) -> Result<String> {
    let compiler = compilers().next().with_context(|| {
        format!("cannot compile {}: found neither nvcc nor NVRTC. {HOW_TO_INSTALL}", source.display())
    })?;
    compiler.compile(source, options)
}
