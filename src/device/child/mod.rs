//! Kernels in another process: Python operators, and any program that speaks docs/protocol.md.

mod memory;
mod process;

use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::{Arena, Buffer, Choice, Device, Launch, Param, Role, RunError};
use crate::judge::Kind;
use crate::kernel::{External, Server};
use process::{Failure, Process, Recipe};

const ADAPTER: &str = include_str!("adapter.py");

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
    pub fn new(name: &str, external: &Arc<External>, mut harmless: Launch, device: Choice) -> Result<Self> {
        let describe = |param: &Param| match param {
            Param::Scalar(value) => format!("{}:arg", value.format),
            Param::Pointer { buffer, .. } => harmless.buffers[*buffer].format.to_string(),
            _ => unreachable!("another process takes only numbers and arrays"),
        };
        let mut inputs = harmless.params.iter().map(describe).collect_vec();
        let output = inputs.pop().context("there is no output")?;
        let mut child = ChildDevice {
            external: external.clone(),
            recipe: recipe(external, device),
            load: format!("{device} {output} {} {}", inputs.join(","), external.entry),
            device: "host",
            hardware: "another process".into(),
            state: Mutex::default(),
        };
        let process = child.start().and_then(|process| child.try_once(process, &mut harmless));
        let process = process.with_context(|| format!("cannot run `{name}`"))?;
        if let Some((said, hardware)) = process.device.as_ref().and_then(|line| line.split_once(' ')) {
            child.device = ["cpu", "gpu"].into_iter().find(|name| *name == said).unwrap_or("host");
            child.hardware = hardware.to_owned();
        }
        lock(&child.state).process = Some(process);
        ensure!(
            device == Choice::Auto || [&device.to_string(), "host"].contains(&child.device),
            "`{name}` runs on the {}, not the {device}",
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

    /// Runs a harmless launch, so that a kernel that cannot run at all is an error rather than a finding.
    fn try_once(&self, mut process: Process, harmless: &mut Launch) -> Result<Process> {
        let (start, limit) = (Instant::now(), 2 * self.external.timeout);
        let tried = exchange(harmless, |request| {
            Ok(process.ask("run", request, limit).map_err(|failure| refusal(failure, limit, &process))?)
        });
        // A stray store is a finding, which the next launch will show again.
        if let Err(RunError::Failed(error)) = tried {
            return Err(error);
        }
        lock(&self.state).slowest = start.elapsed();
        Ok(process)
    }

    fn request(&self, request: &str) -> Result<(), RunError> {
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

/// Lays a launch out in shared memory, and takes the results back once `ask` has had them computed.
fn exchange(launch: &mut Launch, ask: impl FnOnce(&str) -> Result<(), RunError>) -> Result<(), RunError> {
    let Launch { params, buffers, .. } = launch;
    let own = buffers.len();
    // The protocol passes a number as an array of one.
    let mut buffer_of = |param: &Param| match param {
        Param::Scalar(value) => {
            buffers.push(Buffer {
                bytes: param.encode(&|_| 0),
                ..Buffer::new("a number", value.format, &[], Role::Scratch)
            });
            buffers.len() - 1
        }
        Param::Pointer { buffer, .. } => *buffer,
        _ => unreachable!("another process takes only numbers and arrays"),
    };
    // The output is the last parameter, and the first in a request.
    let mut order = params.iter().map(&mut buffer_of).collect_vec();
    order.rotate_right(1);
    let arena = Arena::of(buffers);
    let result = memory::with_shared(arena.size, |shared| {
        arena.pack(buffers, &mut shared.bytes);
        let offsets = order.iter().map(|&buffer| arena.start(buffer)).join(" ");
        ask(&format!("{} {offsets} {}", buffers[order[0]].elements(), shared.path))?;
        arena.unpack(&shared.bytes, buffers)
    });
    buffers.truncate(own);
    result.context("cannot share memory with another process")?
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
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        exchange(launch, |request| self.request(request))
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
