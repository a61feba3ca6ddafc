//! The GPU, driver, compilers and cache folder that other commands would use.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::device::gpu::{self, Gpu};
use crate::kernel::compile::{Compiler, compilers};
use crate::store::cache::Cache;

#[derive(Debug, Serialize)]
pub struct Installation {
    pub gpu: Option<FoundGpu>,
    /// The newest CUDA release that the driver supports, such as `13.0`.
    pub driver: Option<String>,
    pub nvcc: Option<FoundCompiler>,
    pub nvrtc: Option<FoundCompiler>,
    pub cache: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct FoundGpu {
    pub name: String,
    /// Such as `sm_90`.
    pub architecture: String,
}

#[derive(Debug, Serialize)]
pub struct FoundCompiler {
    pub path: PathBuf,
    pub version: Option<String>,
    /// Why the compiler does not run, if it does not.
    pub error: Option<String>,
}

impl Installation {
    pub fn find() -> Self {
        Installation {
            gpu: gpu(),
            driver: driver(),
            nvcc: compiler(|compiler| matches!(compiler, Compiler::Nvcc { .. })),
            nvrtc: compiler(|compiler| matches!(compiler, Compiler::Nvrtc { .. })),
            cache: Cache::standard().folder().map(Path::to_owned),
        }
    }
}

fn gpu() -> Option<FoundGpu> {
    let gpu = Gpu::shared().ok()??;
    let (major, minor) = gpu.context.compute_capability().ok()?;
    Some(FoundGpu { name: gpu.name.clone(), architecture: format!("sm_{major}{minor}") })
}

fn driver() -> Option<String> {
    gpu::version().map(|version| format!("{}.{}", version / 1000, version % 1000 / 10))
}

fn compiler(is_wanted: fn(&Compiler) -> bool) -> Option<FoundCompiler> {
    let compiler = compilers().find(is_wanted)?;
    let version = compiler.version();
    let (Compiler::Nvcc { program: path } | Compiler::Nvrtc { library: path, .. }) = compiler;
    Some(FoundCompiler {
        path,
        error: version.as_ref().err().map(|error| format!("{error:#}")),
        version: version.ok(),
    })
}
