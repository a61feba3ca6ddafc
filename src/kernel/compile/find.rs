//! Where CUDA toolkits and NVIDIA's pip packages keep their compilers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, iter};

use itertools::Itertools;

use super::compiler::Compiler;
use super::nvrtc::files_starting_with;

/// What to tell a user who has no compiler.
pub const HOW_TO_INSTALL: &str = "Install a CUDA toolkit (and set CUDA_HOME or put nvcc on PATH), or \
    install NVIDIA's packages into the active Python:\n    \
    pip install 'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*' \
    'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*'";

/// Every installed compiler in order of preference: each nvcc, then each NVRTC.
///
/// The search covers `PATH`, `CUDA_HOME`, `CUDA_PATH`, `/usr/local/cuda` and the active Python's
/// packages. It is lazy: Python starts only if the caller looks past the toolkits.
pub fn compilers() -> impl Iterator<Item = Compiler> {
    let programs = which::which("nvcc")
        .into_iter()
        .chain(installations().map(|installation| installation.root.join("bin/nvcc")))
        .filter(|program| program.is_file())
        .unique_by(|program| program.canonicalize().ok())
        .map(|program| Compiler::Nvcc { program });
    let libraries = installations()
        .filter_map(|installation| Some((installation.nvrtc()?, installation.headers)))
        .unique_by(|(library, _)| library.canonicalize().ok())
        .map(|(library, headers)| Compiler::Nvrtc { library, headers });
    programs.chain(libraries)
}

/// The user's Python.
pub fn python() -> String {
    env::var("ULPSCOPE_PYTHON").ok().filter(|name| !name.is_empty()).unwrap_or_else(|| "python3".into())
}

struct Installation {
    root: PathBuf,
    headers: Vec<PathBuf>,
}

impl Installation {
    /// A toolkit, or the folder that CUDA 13's pip packages share.
    fn toolkit(root: PathBuf) -> Self {
        Installation { headers: vec![root.join("include"), root.join("include/cccl")], root }
    }

    /// CUDA 12's pip packages have a folder each, and none of them holds nvcc.
    fn cuda_12_packages(nvidia: &Path) -> Self {
        let packages = ["cuda_runtime", "cuda_nvcc", "cuda_cccl"];
        Installation {
            root: nvidia.join("cuda_nvrtc"),
            headers: packages.map(|package| nvidia.join(package).join("include")).into(),
        }
    }

    fn nvrtc(&self) -> Option<PathBuf> {
        let folders = ["lib64", "lib"].map(|folder| self.root.join(folder));
        folders.iter().flat_map(|folder| files_starting_with(folder, "libnvrtc.so")).next()
    }
}

fn installations() -> impl Iterator<Item = Installation> {
    let around_nvcc = which::which("nvcc").ok().and_then(|nvcc| Some(nvcc.parent()?.parent()?.to_owned()));
    let toolkits = around_nvcc
        .into_iter()
        .chain(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from))
        .chain([PathBuf::from("/usr/local/cuda")])
        // An empty variable must not make the current folder a source of programs.
        .filter(|root| !root.as_os_str().is_empty())
        .map(Installation::toolkit);
    let packages = iter::once_with(|| PYTHON_PACKAGE_FOLDERS.iter()).flatten().flat_map(|packages| {
        let nvidia = packages.join("nvidia");
        [Installation::toolkit(nvidia.join("cu13")), Installation::cuda_12_packages(&nvidia)]
    });
    toolkits.chain(packages)
}

static PYTHON_PACKAGE_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let listing = Command::new(python())
        .args(["-c", "import sys; print(*sys.path, sep='\\n')"])
        .stdin(Stdio::null())
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
});
