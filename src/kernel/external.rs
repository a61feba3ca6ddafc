//! Code that runs in another process.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::geometry::MAX_PER_BLOCK;
use super::{Contents, Item, Scalar, Signature, Spec, StoredPath};
use crate::format::Format;
use crate::judge::contract::terms::{Key, Texts, within};
use crate::oracle::{Argument, Reference};

/// The array libraries that the Python adapter knows.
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
}

pub enum Server {
    /// The built-in adapter, with one of [`ARRAY_LIBRARIES`] or `auto`.
    Python {
        arrays: String,
    },
    Command(Vec<String>),
}

impl External {
    pub fn load(spec: &Spec, folder: &StoredPath) -> Result<Self> {
        let server = match &spec.command {
            Some(command) => Server::Command(words(command).context(Key::named("command"))?),
            None => Server::Python { arrays: arrays(spec).context(Key::named("arrays"))? },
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
        })
    }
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
    let list = spec.args.clone().unwrap_or_else(|| (0..arity).map(default).collect::<Vec<_>>().join(","));
    let wrong =
        || format!("`{list}` must have one `in`, `TYPE:in` or `TYPE:arg` for each of {arity} argument(s)");
    let signature = Signature::parse(&format!("{list},out"), dtype).with_context(wrong)?;
    let is_argument = |item: &&Item| match item {
        Item::Pointer(buffer) => matches!(signature.buffers[*buffer], Contents::Input(_)),
        other => matches!(other, Item::Scalar(_, Scalar::Argument(_))),
    };
    let count = signature.params.iter().filter(is_argument).count();
    ensure!(count == arity && signature.params.len() == arity + 1, wrong());
    Ok(signature)
}
