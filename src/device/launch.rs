//! One launch of a kernel, and the trait of all that can run one.

use std::any::Any;

use super::buffer::{poison, second_poison};
use super::{Buffer, Param, Role, RunError};
use crate::format::Format;
use crate::judge::Kind;

/// A kernel that is loaded somewhere and ready to run.
pub trait Device: Any + Send + Sync {
    /// Runs the kernel once on the buffers as they are. [`Launch::run`] is the way to call it.
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError>;

    /// The same for one of very many launches. It may leave out the search for races, unwritten values and changed
    /// inputs.
    fn launch_in_bulk(&self, launch: &mut Launch) -> Result<(), RunError> {
        self.launch(launch)
    }

    /// What results call the device: `cpu`, `gpu` or `host`.
    fn name(&self) -> &'static str;

    /// The hardware whose bits these are.
    fn hardware(&self) -> String;

    /// What a result should say about how the launches so far were run.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// A hash of code that only the device has seen.
    fn fingerprint(&self) -> Option<String> {
        None
    }

    /// Whether each new shape may cost a compilation, so that a search should try few.
    fn compiles_for_each_shape(&self) -> bool {
        false
    }
}

/// Code that picks its own grid, such as a Python operator, takes only the parameters and the buffers.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The instructions that a thread may run on the executor before it counts as never ending.
    pub fuel: u64,
    pub params: Vec<Param>,
    pub buffers: Vec<Buffer>,
}

/// An element of an output that a launch left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unwritten {
    pub buffer: usize,
    /// In row-major order.
    pub index: usize,
}

impl Launch {
    /// The bytes of each parameter, given where each buffer starts.
    pub fn encode(&self, address_of: impl Fn(usize) -> u64) -> Vec<Vec<u8>> {
        self.params.iter().map(|param| param.encode(&address_of)).collect()
    }

    /// Runs the kernel, and gives the elements that it did not write, in order.
    pub fn run(&mut self, device: &dyn Device) -> Result<Vec<Unwritten>, RunError> {
        let overwritten = |buffer: &Buffer| (buffer.role == Role::InOut).then(|| buffer.bytes.clone());
        let before: Vec<Option<Vec<u8>>> = self.buffers.iter().map(overwritten).collect();
        self.poison(poison);
        device.launch(self)?;
        self.check_gaps(&before)?;
        let mut unwritten = self.poisoned();
        if !unwritten.is_empty() {
            let mut again = self.clone();
            for (buffer, before) in again.buffers.iter_mut().zip(before) {
                if let Some(bytes) = before {
                    buffer.bytes = bytes;
                }
            }
            again.poison(second_poison);
            device.launch(&mut again)?;
            unwritten.retain(|&Unwritten { buffer, index }| {
                again.buffers[buffer].get(index) == second_poison(again.buffers[buffer].format)
            });
        }
        Ok(unwritten)
    }

    /// Runs the kernel for a caller that looks at every result anyway: one that was not written is [poison].
    pub fn run_once(&mut self, device: &dyn Device) -> Result<(), RunError> {
        self.poison(poison);
        device.launch_in_bulk(self)
    }

    fn poison(&mut self, bits: fn(Format) -> u64) {
        for buffer in
            self.buffers.iter_mut().filter(|buffer| matches!(buffer.role, Role::Output | Role::Scratch))
        {
            buffer.fill(bits(buffer.format));
        }
    }

    fn poisoned(&self) -> Vec<Unwritten> {
        let mut found = Vec::new();
        for (number, buffer) in
            self.buffers.iter().enumerate().filter(|(_, buffer)| buffer.role == Role::Output)
        {
            let poison = poison(buffer.format);
            let indices = (0..buffer.elements()).filter(|&index| buffer.get(index) == poison);
            found.extend(indices.map(|index| Unwritten { buffer: number, index }));
        }
        found
    }

    /// What lies between the rows of a result belongs to someone else.
    fn check_gaps(&self, before: &[Option<Vec<u8>>]) -> Result<(), RunError> {
        let results =
            self.buffers.iter().zip(before).filter(|(own, _)| matches!(own.role, Role::Output | Role::InOut));
        for (buffer, before) in results {
            let format = buffer.format;
            let was = |place| before.as_ref().map_or(poison(format), |bytes| format.load(bytes, place));
            if let Some(place) =
                buffer.gaps().into_iter().find(|&place| format.load(&buffer.bytes, place) != was(place))
            {
                let message =
                    format!("a store fell between the elements of `{}`, at place {place}", buffer.name);
                return Err(RunError::misbehaved(Kind::OutOfBounds, message));
            }
        }
        Ok(())
    }
}
