//! Puts a kernel's code on the GPU.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::{Arc, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use cudarc::driver::sys::{self, CUjit_option, CUresult};
use cudarc::driver::{CudaFunction, CudaModule};
use cudarc::nvrtc::Ptx;

use super::Gpu;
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

    /// The last module is kept, since a manifest's kernels tend to share one.
    fn module(&self, image: &Arc<Image>) -> Result<Arc<CudaModule>> {
        let mut last = self.last_module.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, module)) = last.as_ref().filter(|(loaded, _)| Arc::ptr_eq(loaded, image)) {
            return Ok(module.clone());
        }
        let module = match &**image {
            Image::Cubin { bytes, .. } => self.context.load_module(Ptx::from_binary(bytes.clone()))?,
            Image::Ptx { text, .. } => {
                // The driver takes a C string of ASCII, and other characters can stand only in comments.
                let text = text.replace(|c: char| !c.is_ascii() || c == '\0', " ");
                let loaded = self.context.load_module(Ptx::from_src(&text));
                loaded.map_err(|error| anyhow!("{error}\n{}", assembler_log(text).trim_end()))?
            }
        };
        *last = Some((image.clone(), module.clone()));
        Ok(module)
    }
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
    let mut version = 0;
    // SAFETY: this writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    if version < PARAM_INFO_DRIVER {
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
