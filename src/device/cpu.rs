//! The CPU device: the kernel's own PTX on the executor.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::{Buffer, Device, Launch, Misbehaviour, Role, RunError};
use crate::judge::Kind;
use crate::kernel::Cuda;
use crate::ptx::{
    self, Contents, Fusing, GridLaunch, Observer, Program, Region, Sparse, TrapKind, Usage, Variables,
};

pub struct CpuDevice {
    pub program: Program,
    pub cuda: Arc<Cuda>,
    /// What results should say of why it is this device, or of how the code was built.
    pub notes: Vec<String>,
}

/// How a launch is run.
#[derive(Default)]
struct Manner<'a> {
    is_tracked: bool,
    only_blocks: Option<&'a [Range<u64>]>,
    sparse: &'a mut [Option<Sparse>],
    unwritten: &'a mut [Option<Vec<u8>>],
    observer: Option<&'a mut dyn Observer>,
}

impl CpuDevice {
    pub fn new(cuda: &Arc<Cuda>, fusing: Fusing) -> Result<Self> {
        let source = &cuda.source;
        let module = cuda.module().with_context(|| format!("{source} is machine code, which needs a GPU"))?;
        let program = Program::compile(module, &cuda.entry.name, fusing)
            .map_err(|error| anyhow!("{source}:{}: {}", error.line, error.message))?;
        Ok(CpuDevice { program, cuda: cuda.clone(), notes: Vec::new() })
    }

    /// Where buffer `index` of a launch starts. Buffers lie so far apart that a stray access hits none.
    pub fn address(index: usize) -> u64 {
        (16 + index as u64) << 40
    }

    /// Runs a launch and shows each instruction to `observer`.
    pub fn observe(&self, launch: &mut Launch, observer: &mut dyn Observer) -> Result<(), RunError> {
        self.execute(
            launch,
            Manner { observer: Some(observer), ..Manner::default() },
            &mut Variables::default(),
        )
    }

    /// One of several launches that share a module's variables and some memory. `unwritten` has a mask for each
    /// buffer that is not yet all written, and is kept up to date.
    pub fn launch_with(
        &self,
        launch: &mut Launch,
        variables: &mut Variables,
        unwritten: &mut [Option<Vec<u8>>],
    ) -> Result<(), RunError> {
        self.execute(launch, Manner { is_tracked: true, unwritten, ..Manner::default() }, variables)
    }

    /// Runs some blocks of a launch of any size. Where `sparse` has memory for a buffer, it stands for its bytes.
    pub fn launch_blocks(
        &self,
        launch: &mut Launch,
        blocks: &[Range<u64>],
        sparse: &mut [Option<Sparse>],
    ) -> Result<(), RunError> {
        let manner = Manner { is_tracked: true, only_blocks: Some(blocks), sparse, ..Manner::default() };
        self.execute(launch, manner, &mut Variables::default())
    }

    fn execute(
        &self,
        launch: &mut Launch,
        manner: Manner,
        variables: &mut Variables,
    ) -> Result<(), RunError> {
        let Manner { is_tracked, only_blocks, sparse, unwritten, observer } = manner;
        let &mut Launch { grid, block, shared_bytes, fuel, .. } = launch;
        let start = |index: usize, buffer: &Buffer| Self::address(index) + buffer.misalignment as u64;
        let params = &launch.encode(|index| start(index, &launch.buffers[index]));
        let request = GridLaunch { grid, block, shared_bytes, params, fuel, only_blocks, is_tracked };
        let (mut sparse, mut unwritten) = (sparse.iter_mut(), unwritten.iter_mut());
        let regions = launch.buffers.iter_mut().enumerate().map(|(index, buffer)| Region {
            address: start(index, buffer),
            name: &buffer.name,
            usage: usage(buffer.role),
            contents: sparse
                .next()
                .and_then(Option::as_mut)
                .map_or(Contents::Dense(&mut buffer.bytes), Contents::Sparse),
            unwritten: unwritten.next().and_then(Option::as_deref_mut),
        });
        self.program.run(&request, &mut Vec::from_iter(regions), variables, observer).map_err(|trap| {
            let message = format!("{}:{}: {}", self.cuda.source, trap.line, trap.message);
            RunError::Misbehaved(Misbehaviour {
                kind: kind(trap.kind),
                message,
                what: trap.access,
                size: trap.overrun as f64,
            })
        })
    }
}

fn usage(role: Role) -> Usage {
    match role {
        Role::Input => Usage::Input,
        Role::Output => Usage::Output,
        Role::InOut => Usage::InOut,
        Role::Scratch => Usage::Scratch,
    }
}

fn kind(trap: TrapKind) -> Kind {
    match trap {
        TrapKind::OutOfBounds => Kind::OutOfBounds,
        TrapKind::Misaligned | TrapKind::Fault | TrapKind::Refused => Kind::Fault,
        TrapKind::Timeout => Kind::Timeout,
        TrapKind::Race => Kind::Race,
        TrapKind::Uninitialized => Kind::Uninitialized,
        TrapKind::Clobber => Kind::Clobber,
    }
}

impl Device for CpuDevice {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        self.launch_with(launch, &mut Variables::default(), &mut [])
    }

    fn launch_in_bulk(&self, launch: &mut Launch) -> Result<(), RunError> {
        self.execute(launch, Manner::default(), &mut Variables::default())
    }

    fn name(&self) -> &'static str {
        "cpu"
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn hardware(&self) -> String {
        format!("model of the {}", ptx::hardware::MODELLED)
    }
}
