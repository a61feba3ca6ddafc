//! A child process as a device. It is started again after a crash or a hang.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::process::{Failure, Process};
use super::program::{Program, fingerprint_of};
use super::remarks::{Attendant, Remarks};
use super::request;
use super::runtime::{Recorded, Runtime};
use crate::device::{Backend, Buffer, Choice, Device, Launch, Param, Role, RunError};
use crate::judge::Kind;
use crate::kernel::{External, Server, entry};

/// The time that isolating crashes and hangs may take, after which the remaining inputs go unjudged.
const PATIENCE: Duration = Duration::from_secs(40);

/// Once a launch has hung, later ones get this long more than twice the slowest so far.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);

/// An elementwise operator may refuse an array that is longer than this, but no shorter one.
const USUAL_LEN: usize = 1 << 16;

/// The last child whose kernel is finished. Importing PyTorch takes longer than checking an operator.
static SPARE: Mutex<Option<(Process, Runtime)>> = Mutex::new(None);

pub struct ChildDevice {
    external: Arc<External>,
    program: Program,
    backend: Backend,
    /// The details of the `load` request.
    load: String,
    state: Mutex<State>,
}

struct State {
    /// Absent after a crash or a hang, until the next launch.
    process: Option<Process>,
    attendant: Attendant,
    /// Until a harmless launch has run, a failure is an error rather than a finding.
    is_proven: bool,
    slowest: Duration,
    has_hung: bool,
    wasted: Duration,
}

/// How a request went wrong.
enum Mishap {
    /// An exception, and whether the user's code meant it.
    Declined(String, bool),
    Other(RunError),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ChildDevice {
    pub fn new(
        name: &str,
        external: &Arc<External>,
        mut harmless: Launch,
        backend: &Backend,
    ) -> Result<Self> {
        let choice = backend.choice();
        // Python reaches a GPU by itself, and asks for launches only where it has none.
        let is_launcher = matches!(external.server, Server::Launcher(_));
        let backend = if is_launcher { *backend } else { Backend::Cpu };
        let state = State {
            process: None,
            attendant: Attendant { remarks: Remarks::default(), runtime: Runtime::new(&backend) },
            is_proven: false,
            slowest: Duration::ZERO,
            has_hung: false,
            wasted: Duration::ZERO,
        };
        let child = ChildDevice {
            external: external.clone(),
            program: Program::of(external, choice)?,
            load: request::load(external, &harmless, choice),
            backend,
            state: Mutex::new(state),
        };
        // A stray store or a race is a finding, which the next launch will show again.
        if let Err(RunError::Failed(error)) = harmless.run_once(&child) {
            return Err(error.context(format!("cannot run `{name}`")));
        }
        lock(&child.state).is_proven = true;
        let device = child.name();
        ensure!(
            choice == Choice::Auto || [&choice.to_string(), "host"].contains(&device),
            "`{name}` runs on the {device}, not the {choice}"
        );
        Ok(child)
    }

    /// How many configurations its autotuned kernels have had to choose from.
    pub fn configurations(&self) -> usize {
        lock(&self.state).attendant.remarks.configurations
    }

    /// How many launches have made torch.compile or Triton compile something.
    pub fn compilations(&self) -> usize {
        lock(&self.state).attendant.remarks.compilations
    }

    /// Whether [`Self::launch_on_gpu`] works.
    pub fn takes_gpu_memory(&self) -> bool {
        lock(&self.state).attendant.remarks.takes_gpu_memory
    }

    /// Runs a launch whose buffers lie at `offsets` in the allocation that `ipc_handle` shares.
    pub fn launch_on_gpu(
        &self,
        launch: &Launch,
        ipc_handle: [u8; 64],
        offsets: &[u64],
    ) -> Result<(), RunError> {
        let (state, details) = (&mut *lock(&self.state), request::call_on_gpu(launch, &ipc_handle, offsets)?);
        self.revive(state)?;
        self.ask(state, "call", &details).map_err(|mishap| match mishap {
            Mishap::Declined(message, _) => RunError::misbehaved(Kind::Fault, message),
            Mishap::Other(error) => error,
        })
    }

    /// Runs `launch`, and gives the one kernel launch that it consists of, if it is just that.
    pub fn sole_launch(&self, launch: &mut Launch) -> Option<Recorded> {
        let mut state = lock(&self.state);
        if !state.attendant.runtime.has_launched() {
            return None;
        }
        state.attendant.runtime.recording = Some(Vec::new());
        let result = self.attempt(&mut state, launch);
        let recorded = state.attendant.runtime.recording.take()?;
        <[Recorded; 1]>::try_from(recorded).ok().filter(|_| result.is_ok()).map(|[only]| only)
    }

    /// A child that has loaded the kernel.
    fn start(&self, attendant: &mut Attendant) -> Result<Process> {
        let limit = 2 * self.external.timeout;
        let mut spare = lock(&SPARE).take_if(|(spare, _)| spare.recipe == self.program.recipe);
        loop {
            let is_spare = spare.is_some();
            let mut process;
            (process, attendant.runtime) = match spare.take() {
                Some(spare) => spare,
                None => (Process::start(&self.program.recipe)?, Runtime::new(&self.backend)),
            };
            attendant.runtime.begin(&self.external);
            match process.ask(("load", &self.load), limit, attendant) {
                Ok(()) => return Ok(process),
                Err(Failure::Stale) if is_spare => {}
                Err(failure) => return Err(explained(failure, limit, &process)),
            }
        }
    }

    fn revive(&self, state: &mut State) -> Result<(), RunError> {
        if state.process.is_some() {
            return Ok(());
        }
        if state.wasted > PATIENCE {
            return Err(RunError::DeviceLost);
        }
        let start = Instant::now();
        let process = self.start(&mut state.attendant).map_err(|error| match state.is_proven {
            true => error.context("cannot start again after a crash or a hang"),
            false => error,
        });
        state.process = Some(process?);
        state.wasted += start.elapsed() * u32::from(state.is_proven);
        Ok(())
    }

    fn attempt(&self, state: &mut State, launch: &mut Launch) -> Result<(), Mishap> {
        self.revive(state).map_err(Mishap::Other)?;
        let mut declined = None;
        let mut ask = |state: &mut State, verb, details: &str| match self.ask(state, verb, details) {
            Err(Mishap::Declined(message, is_meant)) => {
                declined = Some(is_meant);
                Err(RunError::Refused(message))
            }
            Err(Mishap::Other(error)) => Err(error),
            Ok(()) => Ok(()),
        };
        let result = match &self.external.server {
            Server::Command(_) if self.external.is_elementwise => {
                request::run(launch, |details| ask(state, "run", details))
            }
            Server::Command(_) | Server::Python(_) => {
                request::call(launch, |details| ask(state, "call", details))
            }
            Server::Launcher(_) => (|| {
                let address_of = |buffer: usize| Runtime::address(buffer, &launch.buffers[buffer]);
                let details =
                    request::launcher_call(launch, &state.attendant.remarks.parameters, &address_of)?;
                state.attendant.runtime.lend(std::mem::take(&mut launch.buffers));
                let result = ask(state, "call", &details);
                launch.buffers = state.attendant.runtime.take_back();
                result
            })(),
        };
        result.map_err(|error| match (error, declined) {
            (RunError::Refused(message), Some(is_meant)) => Mishap::Declined(message, is_meant),
            (error, _) => Mishap::Other(error),
        })
    }

    fn ask(&self, state: &mut State, verb: &str, details: &str) -> Result<(), Mishap> {
        let mut process = state.process.take().expect("a request follows a start");
        let timeout = self.external.timeout;
        let limit = match (state.is_proven, state.has_hung) {
            (false, _) => 2 * timeout,
            (true, false) => timeout,
            (true, true) => timeout.min(2 * state.slowest + SHORT_TIMEOUT),
        };
        let asked = Instant::now();
        let answer = process.ask((verb, details), limit, &mut state.attendant);
        let misbehaved = |kind, message: &str| Mishap::Other(RunError::misbehaved(kind, message));
        let died = |how: &str| {
            let last_words = process.last_words().map(|words| format!(": {words}")).unwrap_or_default();
            misbehaved(Kind::Fault, &format!("the process {how}{last_words}"))
        };
        let is_alive = matches!(answer, Ok(()) | Err(Failure::Fault(_) | Failure::Raised(_)));
        // What a kernel did wrong comes first, whatever the code that launched it made of that.
        let result = match (state.attendant.runtime.failure.take(), answer) {
            (Some(error), _) => Err(Mishap::Other(error)),
            (None, Ok(())) => Ok(()),
            (None, Err(failure @ Failure::Unbound)) => {
                Err(Mishap::Other(explained(failure, limit, &process).into()))
            }
            (None, Err(failure)) if !state.is_proven => {
                Err(Mishap::Other(explained(failure, limit, &process).into()))
            }
            (None, Err(Failure::Fault(message))) => Err(Mishap::Declined(message, false)),
            (None, Err(Failure::Raised(message))) => Err(Mishap::Declined(message, true)),
            (None, Err(Failure::Died(how))) => Err(died(&how)),
            (None, Err(Failure::Stale)) => Err(died("answered `stale`")),
            (None, Err(Failure::Silent)) => {
                // The first hang is the finding. Only the search for its input is counted.
                if !std::mem::replace(&mut state.has_hung, true) {
                    return Err(misbehaved(Kind::Timeout, "the process did not answer in time"));
                }
                Err(misbehaved(Kind::Timeout, "the process did not answer in time"))
            }
        };
        if is_alive {
            state.slowest = state.slowest.max(asked.elapsed());
            state.process = Some(process);
        } else {
            state.wasted += asked.elapsed();
        }
        result
    }
}

fn explained(failure: Failure, limit: Duration, process: &Process) -> anyhow::Error {
    let cause = match failure {
        Failure::Fault(message) | Failure::Raised(message) => message,
        Failure::Died(how) => format!("the process {how}"),
        Failure::Stale => "the process answered `stale`".to_owned(),
        Failure::Unbound => {
            // The loader's last word is the symbol.
            let symbol =
                process.last_words().and_then(|words| Some(entry::plain_name(words.rsplit(' ').next()?)));
            format!(
                "it needs `{}`, which is not there. A launcher has a stand-in for CUDA's runtime, and what the \
                 files in --flags define",
                symbol.unwrap_or_default()
            )
        }
        Failure::Silent => format!("no answer in {limit:?}; if it needs longer, raise --timeout"),
    };
    anyhow!("{cause}{}", process.noise())
}

fn is_view(buffer: &Buffer) -> bool {
    let is_row_major = buffer.strides.is_sorted_by(|outer, inner| outer >= inner);
    buffer.misalignment > 0 || buffer.span() > buffer.elements() || !is_row_major
}

/// The same shapes, with values that no sound operator objects to.
fn with_plain_values(launch: &Launch) -> Launch {
    let mut plain = launch.clone();
    for buffer in plain.buffers.iter_mut().filter(|buffer| buffer.role != Role::Output) {
        let bits = if buffer.format.is_float() { buffer.format.nearest(1.0) } else { 0 };
        buffer.set_all(|_| bits);
    }
    for param in &mut plain.params {
        if let Param::Scalar(value) = param
            && value.format.is_float()
        {
            value.bits = value.format.nearest(0.5);
        }
    }
    plain
}

impl Device for ChildDevice {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        let state = &mut *lock(&self.state);
        match self.attempt(state, launch) {
            Ok(()) => Ok(()),
            // As for a bare entry, a trap that comes only with unaligned buffers shows that it needs alignment.
            Err(Mishap::Other(RunError::Misbehaved(trap)))
                if trap.kind == Kind::Fault
                    && matches!(self.external.server, Server::Launcher(_))
                    && launch.buffers.iter().any(|buffer| buffer.misalignment > 0) =>
            {
                let mut aligned = launch.clone();
                aligned.buffers.iter_mut().for_each(|buffer| buffer.misalignment = 0);
                let needs_alignment = self.attempt(state, &mut aligned).is_ok();
                Err(if needs_alignment {
                    RunError::Refused(trap.message)
                } else {
                    RunError::Misbehaved(trap)
                })
            }
            Err(Mishap::Other(error)) => Err(error),
            Err(Mishap::Declined(message, is_meant)) => {
                // An operator may say that it does not take a view or a size. It may not fail on a value.
                let is_of_the_size = is_meant
                    && (!self.external.is_elementwise
                        || launch.buffers.iter().any(|own| own.elements() > USUAL_LEN));
                let is_refusal = (is_of_the_size || launch.buffers.iter().any(is_view))
                    && matches!(
                        self.attempt(state, &mut with_plain_values(launch)),
                        Err(Mishap::Declined(..))
                    );
                Err(if is_refusal {
                    RunError::Refused(message)
                } else {
                    RunError::misbehaved(Kind::Fault, message)
                })
            }
        }
    }

    fn name(&self) -> &'static str {
        let Attendant { remarks, runtime } = &lock(&self.state).attendant;
        let said =
            remarks.device.as_ref().and_then(|(said, _)| ["cpu", "gpu"].into_iter().find(|own| own == said));
        runtime.device().map(|device| device.name()).or(said).unwrap_or("host")
    }

    fn hardware(&self) -> String {
        let Attendant { remarks, runtime } = &lock(&self.state).attendant;
        let said = remarks.device.as_ref().map(|(_, hardware)| hardware.clone());
        runtime.device().map(|device| device.hardware()).or(said).unwrap_or_else(|| "another process".into())
    }

    fn notes(&self) -> Vec<String> {
        let Attendant { remarks, runtime } = &lock(&self.state).attendant;
        let built =
            if let Server::Launcher(launcher) = &self.external.server { launcher.note.clone() } else { None };
        [Vec::from_iter(built), runtime.notes(), remarks.notes()].concat()
    }

    fn fingerprint(&self) -> Option<String> {
        let files = match &self.external.server {
            Server::Launcher(_) => return self.program.recipe.home.clone(),
            Server::Command(_) => self.program.named_files(),
            Server::Python(_) => lock(&self.state).attendant.remarks.files.clone(),
        };
        Some(format!("{} {}", self.load, fingerprint_of(&files)))
    }

    fn compiles_for_each_shape(&self) -> bool {
        let remarks = &lock(&self.state).attendant.remarks;
        remarks.compiles_for_each_shape || remarks.compilations > 0
    }
}

impl Drop for ChildDevice {
    fn drop(&mut self) {
        let state = &mut *lock(&self.state);
        // A launcher's process has only the one kernel.
        if let (Some(process), Server::Python(_) | Server::Command(_)) =
            (state.process.take(), &self.external.server)
        {
            let runtime = Runtime::new(&self.backend);
            *lock(&SPARE) = Some((process, std::mem::replace(&mut state.attendant.runtime, runtime)));
        }
    }
}
