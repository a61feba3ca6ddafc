//! Kernels in another process: Python operators, and any program that speaks docs/protocol.md.

mod memory;
mod process;

use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::{Batch, Choice, Device, RunError};
use crate::format::Format;
use crate::judge::Kind;
use crate::kernel::{External, Kernel, Server};
use process::{Failure, Process, Recipe};

const ADAPTER: &str = include_str!("adapter.py");

/// Columns start on multiples of this, as a GPU's allocations do.
const ALIGNMENT: usize = 256;

const FIRST_LAUNCH_LEN: usize = 1024;

/// The time that isolating crashes and hangs may take, after which the remaining inputs go unjudged.
const PATIENCE: Duration = Duration::from_secs(40);

/// Once a launch has hung, later ones get this long more than twice the slowest so far.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

/// The last child whose kernel is finished. Importing PyTorch takes longer than checking an operator.
static SPARE: Mutex<Option<Process>> = Mutex::new(None);

pub struct ChildDevice {
    external: Arc<External>,
    recipe: Recipe,
    /// The details of the `load` request.
    load: String,
    inputs: Vec<Format>,
    device: &'static str,
    hardware: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Absent after a crash or a hang, until the next launch.
    process: Option<Process>,
    slowest: Duration,
    has_hung: bool,
    wasted: Duration,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ChildDevice {
    pub fn new(external: &Arc<External>, kernel: &Kernel, device: Choice) -> Result<Self> {
        let formats = kernel.inputs.iter().zip(&external.by_value);
        let inputs =
            formats.map(|(format, &by_value)| format!("{format}{}", if by_value { ":arg" } else { "" }));
        let mut child = ChildDevice {
            external: external.clone(),
            recipe: recipe(external, device),
            load: format!("{device} {} {} {}", kernel.output, { inputs }.join(","), external.entry),
            inputs: kernel.inputs.clone(),
            device: "host",
            hardware: "another process".into(),
            state: Mutex::default(),
        };
        let process = child.start().and_then(|process| child.try_once(process, kernel));
        let process = process.with_context(|| format!("cannot run `{}`", kernel.name))?;
        if let Some((said, hardware)) = process.device.as_ref().and_then(|line| line.split_once(' ')) {
            child.device = ["cpu", "gpu"].into_iter().find(|name| *name == said).unwrap_or("host");
            child.hardware = hardware.to_owned();
        }
        lock(&child.state).process = Some(process);
        ensure!(
            device == Choice::Auto || [&device.to_string(), "host"].contains(&child.device),
            "`{}` runs on the {}, not the {device}",
            kernel.name,
            child.device
        );
        Ok(child)
    }

    /// A child that has loaded the kernel.
    fn start(&self) -> Result<Process> {
        let spare = lock(&SPARE).take_if(|spare| spare.recipe == self.recipe);
        let mut process = spare.map_or_else(|| Process::start(&self.recipe), Ok)?;
        process.device = None;
        let limit = 2 * self.external.timeout;
        process.ask("load", &self.load, limit).map_err(|failure| refusal(failure, limit, &process))?;
        Ok(process)
    }

    /// Runs a harmless batch, so that a kernel that cannot run at all is an error rather than a finding.
    fn try_once(&self, mut process: Process, kernel: &Kernel) -> Result<Process> {
        let ones =
            std::array::from_fn(|index| self.inputs.get(index).map_or(0, |format| format.nearest(1.0)));
        let scalars = kernel.contract.domain.pull_in(&self.inputs, ones, 1);
        let len = FIRST_LAUNCH_LEN.next_multiple_of(self.external.multiple_of);
        let repeated = |(format, bits): (&Format, u64)| bits.to_le_bytes()[..format.bytes()].repeat(len);
        let columns = self.inputs.iter().zip(scalars).map(repeated).collect_vec();
        let batch = Batch { len, columns: &columns.iter().map(Vec::as_slice).collect_vec(), scalars };
        let (start, limit) = (Instant::now(), 2 * self.external.timeout);
        self.exchange(&batch, &mut vec![0; len * kernel.output.bytes()], |request| {
            Ok(process.ask("run", request, limit).map_err(|failure| refusal(failure, limit, &process))?)
        })?;
        lock(&self.state).slowest = start.elapsed();
        Ok(process)
    }

    /// Lays a batch out in shared memory, and takes the results back once `ask` has had them computed.
    fn exchange(
        &self,
        batch: &Batch,
        output: &mut [u8],
        ask: impl FnOnce(&str) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let scalars = batch.scalars.map(u64::to_le_bytes);
        let column = |(index, &by_value): (usize, &bool)| match by_value {
            true => &scalars[index][..self.inputs[index].bytes()],
            false => batch.columns[index],
        };
        let columns = self.external.by_value.iter().enumerate().map(column).collect_vec();
        let padded = |bytes: &[u8]| bytes.len().next_multiple_of(ALIGNMENT);
        let size = padded(output) + columns.iter().map(|bytes| padded(bytes)).sum::<usize>();
        memory::with_shared(size, |shared| {
            let (mut request, mut offset) = (batch.len.to_string(), 0);
            for bytes in [&*output].into_iter().chain(columns) {
                shared.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
                request += &format!(" {offset}");
                offset += padded(bytes);
            }
            ask(&format!("{request} {}", shared.path))?;
            output.copy_from_slice(&shared.bytes[..output.len()]);
            Ok(())
        })
        .context("cannot share memory with another process")?
    }

    fn launch(&self, request: &str) -> Result<(), RunError> {
        let mut state = lock(&self.state);
        let start = Instant::now();
        let mut process = match state.process.take() {
            Some(process) => process,
            None if state.wasted > PATIENCE => return Err(RunError::DeviceLost),
            None => self.start().context("cannot start again after a crash or a hang")?,
        };
        state.wasted += start.elapsed();
        let timeout = self.external.timeout;
        let limit = if state.has_hung { timeout.min(2 * state.slowest + SHORT_TIMEOUT) } else { timeout };
        let asked = Instant::now();
        let answer = process.ask("run", request, limit);
        let result = match answer {
            Ok(()) => Ok(()),
            Err(Failure::Fault(message)) => Err(RunError::misbehaved(Kind::Fault, message)),
            Err(Failure::Died(how)) => {
                state.wasted += asked.elapsed();
                let last_words = process.noise().lines().last().unwrap_or_default().trim().to_owned();
                let message = [format!("the process {how}"), last_words];
                let message = message.iter().filter(|part| !part.is_empty()).join(": ");
                return Err(RunError::misbehaved(Kind::Fault, message));
            }
            Err(Failure::Silent) => {
                if std::mem::replace(&mut state.has_hung, true) {
                    state.wasted += limit;
                }
                return Err(RunError::misbehaved(Kind::Timeout, "the process did not answer in time"));
            }
        };
        state.slowest = state.slowest.max(asked.elapsed());
        state.process = Some(process);
        result
    }
}

fn recipe(external: &External, device: Choice) -> Recipe {
    let (words, file) = match &external.server {
        Server::Command(words) => (words.clone(), None),
        Server::Python { arrays } => {
            let python = env::var("ULPSCOPE_PYTHON").ok().filter(|name| !name.is_empty());
            let words = [python.as_deref().unwrap_or("python3"), "-c", ADAPTER, arrays];
            (words.map(String::from).into(), external.entry.split_once(".py:").map(|(file, _)| file.into()))
        }
    };
    Recipe { words, folder: external.folder.clone(), hide_gpu: device == Choice::Cpu, file }
}

fn refusal(failure: Failure, limit: Duration, process: &Process) -> anyhow::Error {
    let cause = match failure {
        Failure::Fault(message) => message,
        Failure::Died(how) => format!("the process {how}"),
        Failure::Silent => format!("no answer in {limit:?}; if it needs longer, raise --timeout"),
    };
    anyhow!("{cause}{}", process.noise())
}

impl Device for ChildDevice {
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError> {
        self.exchange(batch, output, |request| self.launch(request))
    }

    fn name(&self) -> &'static str {
        self.device
    }

    fn hardware(&self) -> String {
        self.hardware.clone()
    }
}

impl Drop for ChildDevice {
    fn drop(&mut self) {
        if let Some(process) = lock(&self.state).process.take() {
            *lock(&SPARE) = Some(process);
        }
    }
}
