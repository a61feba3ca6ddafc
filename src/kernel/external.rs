//! Code that runs in another process.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::compile::Build;
use super::compile::launcher::Launcher;
use super::geometry::MAX_PER_BLOCK;
use super::{Contents, Item, Scalar, Signature, Spec, StoredPath};
use crate::format::Format;
use crate::judge::contract::terms::{Key, Texts, within};
use crate::oracle::{Argument, Reference};
use crate::store::files;

/// The array libraries that Python operators can get.
pub const ARRAY_LIBRARIES: [&str; 5] = ["torch", "jax", "cupy", "numba", "numpy"];

/// Long enough for a just-in-time compiler.
const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// A request must fit in a pipe, or a child that never reads would block us.
const MAX_ENTRY_BYTES: usize = 1 << 14;

pub struct External {
    pub server: Server,
    /// What the server is asked to load: a Python operator, or a command's `entry`.
    pub entry: String,
    /// Where the process runs.
    pub folder: PathBuf,
    /// A launch that takes longer counts as never ending.
    pub timeout: Duration,
    /// The instructions that a thread of its launches may run on the executor.
    pub fuel: Option<u64>,
    /// Whether it computes each element alone, and so takes arrays of one dimension and any length.
    pub is_elementwise: bool,
}

pub enum Server {
    Python(Python),
    Command(Vec<String>),
    Launcher(Launcher),
}

pub struct Python {
    /// One of [`ARRAY_LIBRARIES`], or `auto`.
    pub arrays: String,
    /// Whether the operator's gradients are wanted, rather than its results.
    pub is_backward: bool,
    /// Which configuration an autotuned Triton kernel runs with.
    pub configuration: usize,
}

impl External {
    pub fn load(spec: &Spec, folder: &StoredPath) -> Result<Self> {
        ensure!(
            spec.python.is_some() || !spec.backward && spec.config.is_none(),
            "backward and config are for a Python operator"
        );
        let server = match (&spec.launcher, &spec.command) {
            (Some(name), _) => {
                Server::Launcher(launcher(name, spec, folder).context(Key::named("launcher"))?)
            }
            (None, Some(command)) => Server::Command(words(command).context(Key::named("command"))?),
            (None, None) => Server::Python(Python {
                arrays: arrays(spec).context(Key::named("arrays"))?,
                is_backward: spec.backward,
                configuration: spec.config.unwrap_or(0),
            }),
        };
        let entry = [&spec.python, &spec.entry, &spec.function].into_iter().flatten().next();
        let entry = entry.map(|text| text.trim().replace(['\n', '\r'], " ")).unwrap_or_default();
        ensure!(entry.len() <= MAX_ENTRY_BYTES, "an operator may have at most {MAX_ENTRY_BYTES} bytes");
        let seconds = spec.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        ensure!(
            seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS,
            "timeout must be above 0 and at most {MAX_TIMEOUT_SECONDS} seconds, not {seconds}"
        );
        Ok(External {
            server,
            entry,
            folder: folder.folder().to_owned(),
            timeout: Duration::from_secs_f64(seconds),
            fuel: spec.fuel,
            is_elementwise: false,
        })
    }
}

fn launcher(name: &str, spec: &Spec, folder: &StoredPath) -> Result<Launcher> {
    let source = spec.source.as_ref().filter(|source| files::ending(source, &["cu"]).is_some());
    let source = source.context("a launcher is a host function of a .cu file, and none was named")?;
    ensure!(
        spec.entry.is_none() && spec.block.is_none() && spec.shared_bytes.is_none(),
        "a launcher picks its own entries, blocks and shared memory"
    );
    Launcher::build(&Build::of(&folder.folder().join(source), &spec.build_options(folder))?, name)
}

fn words(command: &Texts) -> Result<Vec<String>> {
    let words = match command {
        Texts::One(line) => shlex::split(line).context("a quote is not closed")?,
        Texts::Many(words) => words.clone(),
    };
    ensure!(!words.is_empty(), "it is empty");
    Ok(words)
}

fn arrays(spec: &Spec) -> Result<String> {
    let Some(name) = &spec.arrays else { return Ok("auto".into()) };
    ensure!(ARRAY_LIBRARIES.contains(&name.as_str()), "`{name}` is none of {}", ARRAY_LIBRARIES.join(", "));
    Ok(name.clone())
}

/// How an elementwise operator or command takes its arguments.
pub(super) fn signature(spec: &Spec, dtype: Format, reference: &Reference) -> Result<Signature> {
    let signature = arguments(spec, dtype, reference).context(Key::named("args"))?;
    let multiple_of = within("multiple_of", spec.multiple_of.unwrap_or(1), MAX_PER_BLOCK)?;
    Ok(Signature { multiple_of, ..signature })
}

/// By default each argument is an array, but for a parameter such as elu's alpha, which is a number.
fn arguments(spec: &Spec, dtype: Format, reference: &Reference) -> Result<Signature> {
    let arity = reference.arity().max(1);
    let default = |index| match index < reference.arity() && reference.argument(index) == Argument::Parameter
    {
        true => format!("{dtype}:arg"),
        false => "in".to_owned(),
    };
    let defaults = (0..arity).map(default).collect::<Vec<_>>().join(",");
    if spec.launcher.is_some() {
        let list = spec.args.clone().unwrap_or(format!("{defaults},out,i64:n"));
        let signature = Signature::parse(&list, dtype)?;
        let supplied = signature.inputs.len();
        ensure!(
            supplied == arity,
            "the function takes {arity} argument(s), but `{list}` supplies {supplied}"
        );
        return Ok(signature);
    }
    let list = spec.args.clone().unwrap_or(defaults);
    let wrong =
        || format!("`{list}` must have one `in`, `TYPE:in` or `TYPE:arg` for each of {arity} argument(s)");
    // Python may write its result into an argument. Otherwise the result is returned, and is no parameter.
    let signature = match Signature::parse(&list, dtype) {
        Ok(signature) if spec.python.is_some() => signature,
        _ => {
            let mut signature = Signature::parse(&format!("{list},out"), dtype).with_context(wrong)?;
            signature.params.pop();
            signature
        }
    };
    let is_plain = |item: &Item| match item {
        Item::Pointer(buffer) => {
            !matches!(signature.buffers[*buffer], Contents::Gated(_) | Contents::Constants(_))
        }
        other => matches!(other, Item::Scalar(_, Scalar::Argument(_))),
    };
    ensure!(signature.inputs.len() == arity && signature.params.iter().all(is_plain), wrong());
    Ok(signature)
}
