//! A child process, and the lines that pass between it and us.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};

/// What starts an answer. Whatever else a child prints is noise.
pub const MARKER: &str = "@ulpscope ";
/// A launch has up to 32 KiB of parameters, in hex.
const MAX_LINE_BYTES: u64 = 1 << 17;
const MAX_NOISE_LINES: usize = 40;
const MAX_NOISE_WIDTH: usize = 300;

/// How often to look whether the child has died: its own children may keep its output open.
const POLL: Duration = Duration::from_millis(50);

/// How many times its limit a request may last with all its launches, which a child could ask for without end.
const MAX_STRETCH: u32 = 4;

/// The status with which the dynamic loader ends a program that calls a function that nothing defines.
const UNBOUND_STATUS: i32 = 127;

/// How a child is started. Kernels with equal recipes can use one child in turn.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub hides_gpu: bool,
    /// The seconds that it has to end by itself once ulpscope has.
    pub grace: u32,
    /// What the child runs, where that must not reach other kernels: a Python file, or a launcher's build.
    pub home: Option<String>,
}

/// Why a request was not done.
pub enum Failure {
    /// The child said so, and can go on.
    Fault(String),
    /// The same, by the user's own `raise`, `assert` or `throw`.
    Raised(String),
    /// What earlier kernels set up in this child would change this one's results.
    Stale,
    Died(String),
    /// It called a function that it was not linked with.
    Unbound,
    Silent,
}

/// Hears what a child says while it works on a request.
pub trait Listener {
    /// Gives the line that answers it, if one is due, or an error if there is no such `verb`.
    fn hear(&mut self, verb: &str, details: &str) -> Result<Option<String>, UnknownVerb>;
}

pub struct UnknownVerb;

pub struct Process {
    pub recipe: Recipe,
    child: Child,
    /// Ends the child, and all that the child started, when its input closes: even if ulpscope is killed.
    guardian: Child,
    answers: Receiver<String>,
    noise: Noise,
    requests: u64,
}

/// The last lines that a child printed.
#[derive(Clone, Default)]
struct Noise(Arc<Mutex<VecDeque<String>>>);

impl Noise {
    fn lines(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, line: &str) {
        let mut lines = self.lines();
        if lines.len() == MAX_NOISE_LINES {
            lines.pop_front();
        }
        lines.push_back(line.chars().filter(|c| !c.is_control()).take(MAX_NOISE_WIDTH).collect());
    }
}

impl Process {
    pub fn start(recipe: &Recipe) -> Result<Self> {
        let name = &recipe.words[0];
        let folder = env::current_dir()?.join(&recipe.folder);
        let program = which::which_in(name, env::var_os("PATH"), &folder)
            .with_context(|| format!("cannot find the program `{name}`"))?;
        let pause = if recipe.grace > 0 { format!("sleep {};", recipe.grace) } else { String::new() };
        let mut guardian = Command::new("/bin/sh");
        guardian.args(["-c", &format!("read _; {pause} kill -s KILL 0")]).process_group(0);
        guardian.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guardian = guardian.spawn().context("cannot start /bin/sh")?;

        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(program);
        command.args(&recipe.words[1..]).current_dir(folder).env("ULPSCOPE_PROTOCOL", "1");
        if recipe.hides_gpu {
            command.env("CUDA_VISIBLE_DEVICES", "");
        }
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        command.process_group(guardian.id() as i32);
        let child = command.spawn().with_context(|| format!("cannot start `{name}`"))?;
        let (sender, answers) = mpsc::sync_channel(16);
        let noise = Noise::default();
        let heard = noise.clone();
        thread::spawn(move || listen(reader, &sender, &heard));
        Ok(Process { recipe: recipe.clone(), child, guardian, answers, noise, requests: 0 })
    }

    /// Sends a request, and waits for its answer. The time that `listener` takes is not counted in `limit`.
    pub fn ask(
        &mut self,
        (verb, details): (&str, &str),
        limit: Duration,
        listener: &mut impl Listener,
    ) -> Result<(), Failure> {
        self.requests += 1;
        let number = self.requests.to_string();
        self.noise.lines().clear();
        self.send(&format!("{verb} {number} {details}"));
        let (start, mut served) = (Instant::now(), Duration::ZERO);
        while start.elapsed() < (limit + served).min(limit * MAX_STRETCH) {
            let answer = match self.answers.recv_timeout(POLL) {
                Ok(answer) => answer,
                Err(why) => {
                    self.check_alive()?;
                    if why == RecvTimeoutError::Disconnected {
                        thread::sleep(Duration::from_millis(1));
                    }
                    continue;
                }
            };
            let (verb, details) = answer.split_once(' ').unwrap_or((&answer, ""));
            let (answered, message) = details.split_once(' ').unwrap_or((details, ""));
            match verb {
                "done" if answered == number => return Ok(()),
                "fault" if answered == number => return Err(Failure::Fault(message.to_owned())),
                "raised" if answered == number => return Err(Failure::Raised(message.to_owned())),
                "stale" if answered == number => return Err(Failure::Stale),
                _ => {}
            }
            let heard = Instant::now();
            let reply = listener.hear(verb, details);
            let reply =
                reply.map_err(|_| Failure::Died(format!("answered request {number} with `{answer}`")))?;
            if let Some(line) = reply {
                self.send(&line);
            }
            served += heard.elapsed();
        }
        Err(Failure::Silent)
    }

    fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.child.stdin {
            // A child that has died is noticed later, with its exit status.
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    fn check_alive(&mut self) -> Result<(), Failure> {
        let Ok(Some(status)) = self.child.try_wait() else { return Ok(()) };
        // Its last words may still be on their way.
        let _ = self.answers.recv_timeout(POLL);
        Err(match status.code() {
            Some(UNBOUND_STATUS) => Failure::Unbound,
            _ => Failure::Died(format!("ended ({status})")),
        })
    }

    /// The last line that the child has printed since the last request.
    pub fn last_words(&self) -> Option<String> {
        self.noise.lines().back().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty())
    }

    /// What the child has printed since the last request, a line each, indented.
    pub fn noise(&self) -> String {
        self.noise.lines().iter().map(|line| format!("\n    {line}")).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SAFETY: this only sends a signal, and the group's number is ours until the guardian is waited for.
        unsafe { libc::killpg(self.guardian.id() as i32, libc::SIGKILL) };
        // These fail only for a process that is gone already. The child may have left its group.
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.guardian.wait();
    }
}

/// Sorts what a child prints into answers and noise, until it stops or nobody listens.
fn listen(output: PipeReader, answers: &SyncSender<String>, noise: &Noise) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        if !line.ends_with(b"\n") {
            // An endless line is cut from its front, since an answer may end it.
            line.drain(..line.len().saturating_sub(MAX_LINE_BYTES as usize));
            continue;
        }
        let text = String::from_utf8_lossy(&line);
        match text.split_once(MARKER) {
            Some((_, answer)) if answers.send(answer.trim_end().to_owned()).is_err() => return,
            Some(_) => {}
            None => noise.push(&text),
        }
        line.clear();
    }
    if !line.is_empty() {
        noise.push(&String::from_utf8_lossy(&line));
    }
}
