//! One of NVIDIA's two compilers.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::options::Options;
use super::{nvcc, nvrtc};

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
