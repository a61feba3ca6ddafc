//! A child process, and the lines that pass between it and us.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use itertools::Itertools;

/// What starts an answer. Whatever else a child prints is noise.
const MARKER: &str = "@ulpscope ";
const MAX_LINE_BYTES: u64 = 1 << 14;
const MAX_NOISE_LINES: usize = 40;
const MAX_NOISE_WIDTH: usize = 300;

/// How often to look whether the child has died: its own children may keep its output open.
const POLL: Duration = Duration::from_millis(50);

/// How a child is started. Kernels with equal recipes can use one child in turn.
#[derive(Clone, PartialEq)]
pub struct Recipe {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub hide_gpu: bool,
    /// The Python file that the child runs, whose side effects must not reach other files' operators.
    pub file: Option<String>,
}

/// Why a request was not done.
pub enum Failure {
    /// The child said so, and can go on.
    Fault(String),
    Died(String),
    Silent,
}

pub struct Process {
    pub recipe: Recipe,
    /// What the child last said of where it computes.
    pub device: Option<String>,
    child: Child,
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
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(program);
        command.args(&recipe.words[1..]).current_dir(folder).env("ULPSCOPE_PROTOCOL", "1");
        if recipe.hide_gpu {
            command.env("CUDA_VISIBLE_DEVICES", "");
        }
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let child = command.spawn().with_context(|| format!("cannot start `{name}`"))?;
        let (sender, answers) = mpsc::sync_channel(16);
        let noise = Noise::default();
        let heard = noise.clone();
        thread::spawn(move || listen(reader, &sender, &heard));
        Ok(Process { recipe: recipe.clone(), device: None, child, answers, noise, requests: 0 })
    }

    /// Sends a request, and waits for its answer no longer than `limit`.
    pub fn ask(&mut self, verb: &str, details: &str, limit: Duration) -> Result<(), Failure> {
        self.requests += 1;
        let number = self.requests.to_string();
        self.noise.lines().clear();
        if let Some(input) = &mut self.child.stdin {
            // A child that has died is noticed below, with its exit status.
            let _ = input.write_all(format!("{verb} {number} {details}\n").as_bytes());
        }
        let start = Instant::now();
        while start.elapsed() < limit {
            match self.answers.recv_timeout(POLL) {
                Ok(answer) => match answer.splitn(3, ' ').collect_vec()[..] {
                    ["done", answered] if answered == number => return Ok(()),
                    ["fault", answered, message] if answered == number => {
                        return Err(Failure::Fault(message.to_owned()));
                    }
                    ["device", device, hardware] => self.device = Some(format!("{device} {hardware}")),
                    _ => return Err(Failure::Died(format!("answered request {number} with `{answer}`"))),
                },
                Err(why) => match self.child.try_wait() {
                    Ok(Some(status)) => return Err(Failure::Died(format!("ended ({status})"))),
                    _ if why == RecvTimeoutError::Disconnected => thread::sleep(Duration::from_millis(1)),
                    _ => {}
                },
            }
        }
        Err(Failure::Silent)
    }

    /// What the child has printed since the last request, a line each, indented.
    pub fn noise(&self) -> String {
        self.noise.lines().iter().map(|line| format!("\n    {line}")).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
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
