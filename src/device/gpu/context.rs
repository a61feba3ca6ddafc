//! The process's GPU, and the watchdog on its launches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaModule, CudaStream, DriverError};

use super::driver;
use crate::device::RunError;
use crate::judge::Kind;
use crate::kernel::Image;

/// A launch that takes longer than this counts as never ending.
pub const WATCHDOG: Duration = Duration::from_secs(5);

/// Most launches end within this, so waiting spins at first.
const SPIN: Duration = Duration::from_millis(2);

static GPU: OnceLock<Result<Option<Arc<Gpu>>, DriverError>> = OnceLock::new();

/// Whether the process has used a GPU and [lost](Gpu::is_lost) it.
pub fn is_lost() -> bool {
    matches!(GPU.get(), Some(Ok(Some(gpu))) if gpu.is_lost())
}

pub struct Gpu {
    pub context: Arc<CudaContext>,
    pub name: String,
    lost: AtomicBool,
    /// The modules whose code someone still holds. Their variables last from launch to launch.
    pub(super) modules: Mutex<Vec<(Weak<Image>, Arc<CudaModule>)>>,
}

impl Gpu {
    /// The process's GPU, if the machine has one. A GPU that is there but cannot be used is an error.
    pub fn shared() -> Result<Option<Arc<Gpu>>> {
        GPU.get_or_init(Gpu::open).clone().context("the GPU cannot be started")
    }

    fn open() -> Result<Option<Arc<Gpu>>, DriverError> {
        if !driver::is_present() {
            return Ok(None);
        }
        match CudaContext::new(0) {
            Ok(context) => {
                let (lost, modules) = Default::default();
                Ok(Some(Arc::new(Gpu { name: context.name()?, context, lost, modules })))
            }
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether a kernel has faulted or hung. The driver then refuses all work until the process ends.
    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::Relaxed)
    }

    /// Waits for the work in `stream`, but no longer than the watchdog allows.
    pub fn wait(&self, stream: &CudaStream) -> Result<(), RunError> {
        let start = Instant::now();
        loop {
            // SAFETY: the stream is alive, and a query changes nothing.
            let (kind, message) = match unsafe { sys::cuStreamQuery(stream.cu_stream()) } {
                CUresult::CUDA_SUCCESS => return Ok(()),
                CUresult::CUDA_ERROR_NOT_READY if start.elapsed() < WATCHDOG => {
                    if start.elapsed() > SPIN {
                        std::thread::sleep(Duration::from_micros(50));
                    }
                    continue;
                }
                CUresult::CUDA_ERROR_NOT_READY => {
                    (Kind::Timeout, format!("still running after {WATCHDOG:?}"))
                }
                status @ CUresult::CUDA_ERROR_ILLEGAL_ADDRESS => (Kind::OutOfBounds, format!("{status:?}")),
                status @ CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => (Kind::Timeout, format!("{status:?}")),
                status => (Kind::Fault, format!("{status:?}")),
            };
            // Only the first to notice knows that its own kernel is to blame.
            return Err(match self.lost.swap(true, Ordering::Relaxed) {
                false => RunError::misbehaved(kind, message),
                true => RunError::DeviceLost,
            });
        }
    }
}
