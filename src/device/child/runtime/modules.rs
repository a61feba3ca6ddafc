//! The code that a child has loaded, and the running of its entries.

use std::sync::{Arc, LazyLock};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::ask::SymbolAsk;
use crate::device::{Backend, Device, Launch, RunError};
use crate::kernel::compile::{assembler, launcher};
use crate::kernel::{Cuda, Image, entry};
use crate::ptx::Variables;
use crate::store::cache::fingerprint;

/// The usual pool's threads may all be waiting for their turn with the child.
static POOL: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().build().expect("threads can be started"));

struct Module {
    fingerprint: String,
    image: Arc<Image>,
    variables: Variables,
}

pub struct Loaded {
    module: usize,
    pub cuda: Arc<Cuda>,
    pub device: Box<dyn Device>,
}

pub struct Modules {
    backend: Backend,
    modules: Vec<Module>,
    pub entries: Vec<Loaded>,
}

impl Modules {
    pub fn new(backend: &Backend) -> Self {
        Modules { backend: *backend, modules: Vec::new(), entries: Vec::new() }
    }

    /// The number of the module that `code` holds, as PTX or as a fat binary.
    pub fn module(&mut self, code: &[u8], assembler_flags: &[String]) -> Result<usize> {
        let fingerprint = fingerprint(&[code, assembler_flags.join(" ").as_bytes()]);
        if let Some(known) = self.modules.iter().position(|module| module.fingerprint == fingerprint) {
            return Ok(known);
        }
        let text = String::from_utf8_lossy(launcher::ptx_in(code)?).into_owned();
        let image = Arc::new(Image::from_ptx(assembler::apply(text, assembler_flags), "the PTX")?);
        self.modules.push(Module { fingerprint, image, variables: Variables::default() });
        Ok(self.modules.len() - 1)
    }

    pub fn entry(&mut self, module: usize, name: &str) -> Result<usize> {
        let image = self.modules[module].image.clone();
        let found = entry::find(image.entries(), Some(name), "the PTX")?.clone();
        let source = format!("the PTX of {}", entry::distinct_names(std::slice::from_ref(&found))[0]);
        let cuda = Arc::new(Cuda { image, source, entry: found });
        self.entries.push(Loaded { module, device: self.backend.load_entry(&cuda)?, cuda });
        Ok(self.entries.len() - 1)
    }

    /// `unwritten` has a mask for each buffer that is not yet all written, which the launch updates.
    pub fn launch(
        &mut self,
        entry: usize,
        launch: &mut Launch,
        unwritten: &mut [Option<Vec<u8>>],
    ) -> Result<(), RunError> {
        let Loaded { module, device, .. } = self.entries.get(entry).context("no such entry is loaded")?;
        let variables = &mut self.modules[*module].variables;
        let run = || match (device.gpu(), device.executor()) {
            (Some(gpu), _) => gpu.launch_with(launch, variables, unwritten),
            (None, Some(executor)) => executor.launch_with(launch, variables, unwritten),
            (None, None) => device.launch(launch),
        };
        // A thread of the usual pool would take up other work while it waits, and that work may need this child.
        thread::scope(|scope| scope.spawn(|| POOL.install(run)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn write_symbol(&mut self, symbol: &SymbolAsk, bytes: &[u8]) -> Result<()> {
        let Module { image, variables, .. } =
            self.modules.get_mut(symbol.module).context("no such module")?;
        let mut whole = variables.get(&symbol.name).unwrap_or_default().to_vec();
        ensure!(
            symbol.offset < super::heap::CAPACITY,
            "cudaMemcpyToSymbol starts far outside `{}`",
            symbol.name
        );
        whole.resize(whole.len().max(symbol.offset + bytes.len()), 0);
        whole[symbol.offset..][..bytes.len()].copy_from_slice(bytes);
        variables.set(&symbol.name, &whole);
        match self.backend.gpu_for(image) {
            Some(gpu) => gpu.write_symbol(image, &symbol.name, symbol.offset, bytes),
            None => Ok(()),
        }
    }

    pub fn read_symbol(&self, symbol: &SymbolAsk, bytes: &mut [u8]) -> Result<()> {
        let Module { image, variables, .. } = self.modules.get(symbol.module).context("no such module")?;
        let on_gpu =
            self.entries.iter().filter(|own| own.module == symbol.module).find_map(|own| own.device.gpu());
        if let Some(device) = on_gpu {
            return device.gpu.read_symbol(image, &symbol.name, symbol.offset, bytes);
        }
        let held =
            variables.get(&symbol.name).and_then(|whole| whole.get(symbol.offset..)?.get(..bytes.len()));
        bytes.copy_from_slice(held.ok_or_else(|| {
            anyhow!(
                "cudaMemcpyFromSymbol reads bytes of `{}` that neither a copy nor a launch has set",
                symbol.name
            )
        })?);
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        self.entries.iter().flat_map(|entry| entry.device.notes()).unique().collect()
    }
}
