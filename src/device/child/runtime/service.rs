//! Answers a child's requests for memory and launches.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::ask::{Ask, LaunchAsk, Piece};
use super::attributes::{attribute, occupancy};
use super::heap::{self, Allocation, Heap};
use super::modules::Modules;
use crate::device::child::memory::Shared;
use crate::device::child::process::MARKER;
use crate::device::{Backend, Buffer, Device, Launch, Param, Role, RunError};
use crate::format::Format;
use crate::judge::Kind;
use crate::kernel::{Cuda, External, Server};
use crate::ptx;

/// The instructions that a thread may run, unless `fuel` says otherwise. One thread may go over a whole row.
const DEFAULT_FUEL: u64 = 1 << 24;

/// Triton specializes on this alignment and on no greater.
const TRITON_ALIGNMENT: u64 = 16;

/// A launch as it was asked for, and as it ended.
pub struct Recorded {
    pub cuda: Arc<Cuda>,
    pub before: Launch,
    pub after: Vec<Buffer>,
}

pub struct Runtime {
    modules: Modules,
    heap: Heap,
    transfer: Option<Shared>,
    fuel: u64,
    assembler_flags: Vec<String>,
    /// The entries that have been launched since the kernel was loaded.
    launched: BTreeSet<usize>,
    /// The first thing to go wrong since this was last taken.
    pub failure: Option<RunError>,
    pub recording: Option<Vec<Recorded>>,
}

impl Runtime {
    pub fn new(backend: &Backend) -> Self {
        Runtime {
            modules: Modules::new(backend),
            heap: Heap::default(),
            transfer: None,
            fuel: DEFAULT_FUEL,
            assembler_flags: Vec::new(),
            launched: BTreeSet::new(),
            failure: None,
            recording: None,
        }
    }

    /// Gets ready for a kernel.
    pub fn begin(&mut self, external: &External) {
        self.fuel = external.fuel.unwrap_or(DEFAULT_FUEL);
        self.launched.clear();
        if let Server::Launcher(launcher) = &external.server {
            self.assembler_flags = launcher.assembler_flags.clone();
        }
    }

    /// The address at which a launcher finds the buffer with this index among those that it is lent.
    pub fn address(index: usize, buffer: &Buffer) -> u64 {
        heap::address(index, buffer)
    }

    pub fn lend(&mut self, buffers: Vec<Buffer>) {
        self.heap.lend(buffers);
    }

    pub fn take_back(&mut self) -> Vec<Buffer> {
        self.heap.take_back()
    }

    pub fn has_launched(&self) -> bool {
        !self.launched.is_empty()
    }

    /// Where launches have run: the GPU, if any did.
    pub fn device(&self) -> Option<&dyn Device> {
        let devices = self.launched.iter().map(|&entry| &*self.modules.entries[entry].device);
        devices.max_by_key(|device| device.gpu().is_some())
    }

    pub fn notes(&self) -> Vec<String> {
        let executors = self.launched.iter().map(|&entry| &self.modules.entries[entry].device);
        let uncertain =
            executors.filter(|device| device.gpu().is_none()).filter_map(|device| device.executor());
        let uncertain = uncertain.filter(|executor| !executor.program.uncertain_fusing().is_empty());
        let sources = uncertain.map(|executor| &executor.cuda.source).unique().join(", ");
        let note =
            format!("inexact: the assembler may fuse products and sums of {sources} that ran apart here");
        self.modules.notes().into_iter().chain((!sources.is_empty()).then_some(note)).collect()
    }

    /// The line that answers a request: `ok` and some words, or `failed` and why.
    pub fn answer(&mut self, request: &str) -> String {
        let ask = serde_json::from_str(request).context("the child's request cannot be read");
        match ask.map_err(RunError::from).and_then(|ask| self.serve(ask)) {
            Ok(words) => format!("ok {words}"),
            Err(error) => {
                let line = format!("failed {}", format!("{error:#}").split_whitespace().join(" "));
                self.failure.get_or_insert(error);
                line
            }
        }
    }

    fn serve(&mut self, ask: Ask) -> Result<String, RunError> {
        let Runtime { transfer, modules, heap, .. } = self;
        let nothing = |()| String::new();
        Ok(match ask {
            Ask::Share { bytes } => {
                let larger = Shared::take(bytes).context("cannot share memory with another process")?;
                let path = larger.path.clone();
                transfer.replace(larger).into_iter().for_each(Shared::give_back);
                path
            }
            Ask::Module { bytes } => {
                modules.module(shared(transfer, bytes)?, &self.assembler_flags)?.to_string()
            }
            Ask::Entry { name, bytes, assembler_flags } => {
                let flags = [self.assembler_flags.clone(), assembler_flags].concat();
                let module = modules.module(shared(transfer, bytes)?, &flags)?;
                let entry = modules.entry(module, &name)?;
                let cuda = &modules.entries[entry].cuda;
                let sizes = cuda.entry.params.iter().map(|param| param.size).join(" ");
                format!("{entry} {} {sizes}", cuda.image.architecture().unwrap_or_default())
            }
            Ask::Launch(ask) => self.launch(&ask).map(nothing)?,
            Ask::Allocate { bytes } => heap.allocate(bytes)?.to_string(),
            Ask::Free { address } => heap.free(address).map(nothing)?,
            Ask::Read { address, bytes } => heap.read(address, shared(transfer, bytes)?).map(nothing)?,
            Ask::Write { address, bytes } => heap.write(address, shared(transfer, bytes)?).map(nothing)?,
            Ask::ReadSymbol(own) => modules.read_symbol(&own, shared(transfer, own.bytes)?).map(nothing)?,
            Ask::WriteSymbol(own) => modules.write_symbol(&own, shared(transfer, own.bytes)?).map(nothing)?,
            Ask::Attribute { number } => attribute(number)?.to_string(),
            Ask::Capacity => heap::CAPACITY.to_string(),
            Ask::Occupancy { block, shared_bytes } => occupancy(block, shared_bytes).to_string(),
            Ask::Lacking { what } => Err(anyhow!("the stand-in for CUDA's runtime lacks {what}"))?,
        })
    }

    fn launch(&mut self, ask: &LaunchAsk) -> Result<(), RunError> {
        let cuda = self.modules.entries.get(ask.entry).context("no such entry is loaded")?.cuda.clone();
        self.launched.insert(ask.entry);
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        let (grid, block, shared_bytes) =
            (ask.grid.map(narrow), ask.block.map(narrow), narrow(ask.shared_bytes));
        let over_limit = ask.shared_limit.filter(|&limit| ask.shared_bytes > limit).map(|limit| {
            format!("{shared_bytes} bytes of dynamic shared memory need cudaFuncSetAttribute, which allows {limit}")
        });
        if let Some(reason) = ptx::refusal(grid, block, shared_bytes).or(over_limit) {
            let message = format!("CUDA would refuse this launch of {}: {reason}", cuda.source);
            return Err(RunError::misbehaved(Kind::Fault, message));
        }
        let mut launch = Launch { grid, block, shared_bytes, fuel: self.fuel, ..Launch::default() };
        match &ask.memory {
            Some(pieces) => self.launch_on_pieces(ask, cuda, &mut launch, pieces),
            None => self.launch_on_heap(ask, cuda, &mut launch),
        }
    }

    fn launch_on_pieces(
        &mut self,
        ask: &LaunchAsk,
        cuda: Arc<Cuda>,
        launch: &mut Launch,
        pieces: &[Piece],
    ) -> Result<(), RunError> {
        let total = pieces.iter().map(|piece| piece.bytes).fold(0, usize::saturating_add);
        let mut rest = &*shared(&mut self.transfer, total)?;
        for piece in pieces {
            let mut buffer = Buffer::new(&piece.name, Format::U8, &[piece.bytes], Role::InOut);
            buffer.bytes.copy_from_slice(rest.split_off(..piece.bytes).expect("the sizes were added up"));
            buffer.misalignment = (piece.address % TRITON_ALIGNMENT) as usize;
            launch.buffers.push(buffer);
        }
        let locate = |word: u64| {
            // The end of one piece may be the start of another.
            let holding = pieces.iter().positions(|own| word.wrapping_sub(own.address) <= own.bytes as u64);
            let buffer = holding.max_by_key(|&index| pieces[index].address)?;
            Some(Param::Pointer { buffer, offset: word - pieces[buffer].address })
        };
        launch.params = ask.params.iter().map(|hex| relocated(hex, locate)).try_collect()?;
        self.run(ask, cuda, launch, &mut vec![None; pieces.len()])?;
        let mut rest = shared(&mut self.transfer, total)?;
        for buffer in &launch.buffers {
            rest.split_off_mut(..buffer.bytes.len())
                .expect("the sizes were added up")
                .copy_from_slice(&buffer.bytes);
        }
        Ok(())
    }

    fn launch_on_heap(
        &mut self,
        ask: &LaunchAsk,
        cuda: Arc<Cuda>,
        launch: &mut Launch,
    ) -> Result<(), RunError> {
        // No pointer lies in device memory, so a kernel reaches only what its parameters point to.
        let mut slots: Vec<usize> = Vec::new();
        let mut locate = |word: u64| {
            let slot = heap::slot_of(word)?;
            let offset = word.wrapping_sub(heap::address(slot, &self.heap.slots.get(&slot)?.buffer));
            slots.extend((!slots.contains(&slot)).then_some(slot));
            Some(Param::Pointer { buffer: slots.iter().position(|&own| own == slot)?, offset })
        };
        launch.params = ask.params.iter().map(|hex| relocated(hex, &mut locate)).try_collect()?;
        let taken = slots.iter().filter_map(|slot| self.heap.slots.remove(slot));
        let mut unwritten: Vec<_>;
        (launch.buffers, unwritten) = taken.map(|own| (own.buffer, own.unwritten)).unzip();
        let result = self.run(ask, cuda, launch, &mut unwritten);
        for (slot, buffer, unwritten) in itertools::izip!(slots, launch.buffers.drain(..), unwritten) {
            self.heap.slots.insert(slot, Allocation { buffer, unwritten });
        }
        result
    }

    fn run(
        &mut self,
        ask: &LaunchAsk,
        cuda: Arc<Cuda>,
        launch: &mut Launch,
        unwritten: &mut [Option<Vec<u8>>],
    ) -> Result<(), RunError> {
        let before = self.recording.is_some().then(|| launch.clone());
        self.modules.launch(ask.entry, launch, unwritten)?;
        if let Some((recording, before)) = self.recording.as_mut().zip(before) {
            recording.push(Recorded { cuda, before, after: launch.buffers.clone() });
        }
        Ok(())
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.transfer.take().into_iter().for_each(Shared::give_back);
    }
}

/// The first `len` bytes of the shared file.
fn shared(transfer: &mut Option<Shared>, len: usize) -> Result<&mut [u8]> {
    let bytes = transfer.as_mut().map_or(&mut [][..], |file| &mut file.bytes);
    bytes.get_mut(..len).context("the child's request is larger than the shared file")
}

/// A parameter from its bytes, with each aligned word that `locate` knows as a pointer made one.
fn relocated(hex: &str, mut locate: impl FnMut(u64) -> Option<Param>) -> Result<Param> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let bytes: Vec<u8> =
        hex.as_bytes().chunks(2).map(byte).collect::<Option<_>>().context("a parameter is not hex")?;
    let (words, []) = bytes.as_chunks() else { return Ok(Param::Bytes(bytes)) };
    let field =
        |word: &[u8; 8]| locate(u64::from_le_bytes(*word)).unwrap_or_else(|| Param::Bytes(word.into()));
    let mut fields = words.iter().map(field).collect_vec();
    Ok(if fields.len() == 1 { fields.remove(0) } else { Param::Struct(fields) })
}

/// Runs on the CPU device the launches that standard input asks for, until it ends.
pub fn serve_launches() -> Result<()> {
    let mut runtime = Runtime::new(&Backend::Cpu);
    for line in io::stdin().lock().lines() {
        let line = line?;
        let request = line.strip_prefix(MARKER).and_then(|rest| rest.strip_prefix("ask "));
        let request = request.context("this command is for `ulpscope.emulate()` in Python")?;
        writeln!(io::stdout(), "{}", runtime.answer(request))?;
        runtime.failure = None;
    }
    Ok(())
}
