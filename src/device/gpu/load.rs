//! Puts a kernel's code on the GPU.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::{Arc, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use cudarc::driver::sys::{self, CUjit_option, CUresult};
use cudarc::driver::{CudaFunction, CudaModule, DriverError};
use cudarc::nvrtc::Ptx;

use super::context::Gpu;
use super::driver;
use crate::kernel::{Cuda, Image};
use crate::ptx::Entry;

const LOG_BYTES: usize = 1 << 14;

/// The first driver with `cuFuncGetParamInfo`: that of CUDA 12.4.
const PARAM_INFO_DRIVER: i32 = 12_040;

impl Gpu {
    pub(super) fn function(&self, cuda: &Cuda) -> Result<CudaFunction> {
        let module =
            self.module(&cuda.image).with_context(|| format!("{} rejects {}", self.name, cuda.source))?;
        let function = module.load_function(&cuda.entry.name)?;
        confirm_parameters(&function, &cuda.entry)?;
        Ok(function)
    }

    pub(in crate::device) fn module(&self, image: &Arc<Image>) -> Result<Arc<CudaModule>> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules.retain(|(own, _)| own.strong_count() > 0);
        if let Some((_, module)) = modules.iter().find(|(own, _)| own.as_ptr() == Arc::as_ptr(image)) {
            return Ok(module.clone());
        }
        let module = match &**image {
            Image::Cubin { bytes, .. } => self.context.load_module(Ptx::from_binary(bytes.clone()))?,
            Image::Ptx { text, .. } => {
                // The driver takes a C string of ASCII, and other characters can stand only in comments.
                let mut text = text.replace(|c: char| !c.is_ascii() || c == '\0', " ");
                let mut loaded = self.context.load_module(Ptx::from_src(&text));
                if let Err(DriverError(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) = loaded
                    && let Some(older) = driver::version().and_then(|version| marked_for(&text, version))
                {
                    text = older;
                    loaded = self.context.load_module(Ptx::from_src(&text));
                }
                loaded.map_err(|error| anyhow!("{:?}\n{}", error.0, assembler_log(text).trim_end()))?
            }
        };
        modules.push((Arc::downgrade(image), module.clone()));
        Ok(module)
    }

    /// Sets some bytes of a module's variable.
    pub fn write_symbol(&self, image: &Arc<Image>, name: &str, offset: usize, bytes: &[u8]) -> Result<()> {
        let (module, stream) = (self.module(image)?, self.context.default_stream());
        let mut whole = module.get_global(name, &stream)?;
        let part = whole.try_slice_mut(offset..offset + bytes.len());
        stream.memcpy_htod(bytes, &mut part.with_context(|| format!("the copy is larger than `{name}`"))?)?;
        Ok(stream.synchronize()?)
    }

    pub fn read_symbol(&self, image: &Arc<Image>, name: &str, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let (module, stream) = (self.module(image)?, self.context.default_stream());
        let whole = module.get_global(name, &stream)?;
        let part = whole.try_slice(offset..offset + bytes.len());
        stream.memcpy_dtoh(&part.with_context(|| format!("the copy is larger than `{name}`"))?, bytes)?;
        Ok(stream.synchronize()?)
    }
}

/// `ptx` marked with the newest version that a driver knows. A compiler marks all that it writes with its own
/// version, though it seldom uses what is new there, and the driver's assembler refuses whatever is.
fn marked_for(ptx: &str, driver: i32) -> Option<String> {
    let (major, minor) = (driver / 1000 - 4, driver % 1000 / 10);
    // CUDA 12.6 brought no version of its own, and from 12.7 on the minor number is one behind.
    let minor = if major == 8 && minor >= 6 { minor - 1 } else { minor };
    let line = ptx.lines().find(|line| line.trim_start().starts_with(".version"))?;
    Some(ptx.replacen(line, &format!(".version {major}.{minor}"), 1))
}

/// What the driver's assembler says of PTX that it has just rejected.
fn assembler_log(ptx: String) -> String {
    let ptx = CString::new(ptx).unwrap_or_default();
    let mut log = vec![0u8; LOG_BYTES];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
    let mut module = ptr::null_mut();
    // SAFETY: the text is a C string, there are two options, and the log has the size that they state.
    unsafe {
        sys::cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned()
}

/// The driver copies as many bytes as it thinks each parameter has, so it must agree with what we read.
fn confirm_parameters(function: &CudaFunction, entry: &Entry) -> Result<()> {
    if driver::version() < Some(PARAM_INFO_DRIVER) {
        return Ok(());
    }
    let size_of = |index| {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is loaded, and an index past its parameters is only an error.
        let status =
            unsafe { sys::cuFuncGetParamInfo(function.cu_function(), index, &mut offset, &mut size) };
        (status == CUresult::CUDA_SUCCESS).then_some(size)
    };
    let declared: Vec<usize> = (0..).map_while(size_of).collect();
    let read: Vec<usize> = entry.params.iter().map(|param| param.size).collect();
    ensure!(declared == read, "the entry's parameters have {declared:?} bytes, but its file says {read:?}");
    Ok(())
}
