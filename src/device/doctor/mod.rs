//! What this machine offers, and whether the hardware model gives its GPU's bits.

pub mod checksums;
pub mod compare;
pub mod inputs;
pub mod installation;
pub mod probe;

use serde::Serialize;

use crate::device::gpu::Gpu;
use crate::ptx::hardware::MODELLED;
use compare::Agreement;
use installation::Installation;

/// How many sets of inputs an exhaustive run gives the GPU. Other runs give it one.
const EXHAUSTIVE_ROUNDS: u64 = 64;

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub installation: Installation,
    pub modelled: &'static str,
    /// Why a GPU that is there could not be compared with the model.
    pub gpu_error: Option<String>,
    /// The model against this machine's GPU, if it has one.
    pub against_gpu: Option<Vec<Agreement>>,
    /// The model against the recorded checksums, in an exhaustive run.
    pub against_recordings: Option<Vec<Agreement>>,
}

impl Diagnosis {
    /// An exhaustive run calls `slice_done` once for each recorded slice.
    pub fn make(exhaustive: bool, slice_done: impl Fn() + Sync) -> Self {
        let rounds = if exhaustive { EXHAUSTIVE_ROUNDS } else { 1 };
        let against_gpu =
            Gpu::shared().and_then(|gpu| gpu.map(|gpu| compare::with_gpu(&gpu.context, rounds)).transpose());
        Diagnosis {
            installation: Installation::find(),
            modelled: MODELLED,
            gpu_error: against_gpu.as_ref().err().map(|error| format!("{error:#}")),
            against_gpu: against_gpu.ok().flatten(),
            against_recordings: exhaustive.then(|| compare::with_recordings(slice_done)),
        }
    }

    pub fn model_differs(&self) -> bool {
        self.against_gpu.iter().chain(&self.against_recordings).flatten().any(Agreement::differs)
    }
}
