//! `init`: drafts a manifest for a file's entries, or for the functions of a Python file.

mod guess;
mod launch;
mod name;
mod render;

pub use guess::Given;

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use toml_edit::{Array, Value};

use crate::format::Format;
use crate::kernel::{Declaration, Image, Spec, entry};
use crate::oracle::Reference;
use crate::ptx::Entry;
use crate::store::files::{self, MIB};
use guess::Guess;

const MAX_ENTRIES: usize = 5_000;

pub struct Draft {
    pub text: String,
    pub guessed: usize,
    /// The entries that stand in comments, for a person to finish.
    pub unguessed: usize,
}

/// A manifest for `file`, whose paths are relative to `folder`.
pub fn draft(file: &Path, folder: &Path, given: &Given) -> Result<Draft> {
    given.function.as_deref().map(Reference::parse).transpose()?;
    let source = relative(file, folder)?;
    let mut keys = Vec::new();
    let attempts = if file.extension().is_some_and(|ending| ending == "py") {
        python_functions(&files::read_text(file, 16 * MIB)?, &source, given)
    } else {
        let include: Vec<String> =
            given.build.include.iter().map(|path| relative(path, folder)).try_collect()?;
        let lists = [("include", &include), ("define", &given.build.define), ("flags", &given.build.flags)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        keys.push(("source", source.into()));
        keys.extend(lists.map(|(key, list)| (key, list.iter().collect::<Array>().into())));
        entries(file, given)?
    };
    ensure!(!attempts.is_empty(), "{} has no kernel", file.display());
    let (guesses, unguessed): (Vec<Guess>, Vec<String>) = attempts.into_iter().partition_result();
    let text = render::manifest(&keys, &guesses, &unguessed, given);
    Ok(Draft { text, guessed: guesses.len(), unguessed: unguessed.len() })
}

/// The way from `folder` to `path`.
fn relative(path: &Path, folder: &Path) -> Result<String> {
    let real = |path: &Path| {
        Path::new(".").join(path).canonicalize().with_context(|| format!("cannot find {}", path.display()))
    };
    let (path, folder) = (real(path)?, real(folder)?);
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = if shared > 1 { up.chain(path.components().skip(shared)).collect() } else { path };
    let way = way.to_str().context("a manifest's paths must be UTF-8")?;
    Ok(if way.is_empty() { "." } else { way }.to_owned())
}

fn python_functions(text: &str, source: &str, given: &Given) -> Vec<Result<Guess, String>> {
    // A bare Triton kernel needs a function that launches it.
    let lines = [""].into_iter().chain(text.lines()).tuple_windows();
    let callable = lines.filter(|(above, _): &(&str, _)| !above.starts_with("@triton."));
    let names = callable.filter_map(|(_, line)| Some(line.strip_prefix("def ")?.split_once('(')?.0.trim()));
    let guess = |name: &str| {
        let reading = name::read(name);
        let (python, dtype) = (format!("{source}:{name}"), given.dtype.or(reading.formats.first().copied()));
        let dtype = dtype.unwrap_or(Format::F32);
        let function = given.function.clone().or(reading.op.map(|(_, function)| function.into()));
        let unfinished =
            || format!("python = {}\ndtype = \"{dtype}\"\nfunction = \"\"", Value::from(&python));
        Ok(Guess {
            key: "python",
            template: format!("{source}:{{op}}"),
            op: name.to_owned(),
            function: function.ok_or_else(unfinished)?,
            dtype,
            output: None,
            args: given.args.clone(),
        })
    };
    names.filter(|name| !name.starts_with('_')).unique().map(guess).collect()
}

fn entries(file: &Path, given: &Given) -> Result<Vec<Result<Guess, String>>> {
    let image = Image::read(file, &given.build)?;
    ensure!(image.entries().len() <= MAX_ENTRIES, "{} has over {MAX_ENTRIES} entries", file.display());
    let spec = Spec { source: Some(file.into()), args: given.args.clone(), ..Spec::default() };
    let base = Declaration::from_flags(spec, Vec::new());
    let image = base.images.provide(file.into(), image);
    let names = entry::distinct_names(image.entries());
    // The file's name describes its kernel only if it has no other.
    let stem = file.file_stem().filter(|_| names.len() == 1).unwrap_or_default().to_string_lossy();
    let guess = |(entry, name): (&Entry, &String)| guess_entry(&base, &image, entry, [name, &stem], given);
    Ok(image.entries().par_iter().zip(&names).map(guess).collect())
}

/// A guess, or else the text of a table to finish.
fn guess_entry(
    base: &Declaration,
    image: &Image,
    entry: &Entry,
    [name, stem]: [&str; 2],
    given: &Given,
) -> Result<Guess, String> {
    let (own, of_file) = (name::read(name), name::read(stem));
    let formats = if own.formats.is_empty() { &of_file.formats } else { &own.formats };
    let dtype =
        given.dtype.or(formats.first().copied()).unwrap_or_else(|| launch::format_of(image, &entry.name));
    let output = formats.get(1).copied().filter(|&output| output != dtype && output.is_float());
    let named = own.op.as_ref().or(of_file.op.as_ref()).map(|(_, function)| *function);
    let functions = match &given.function {
        Some(function) => vec![function.clone()],
        None => named.map(|function| launch::forms_of(function, name)).unwrap_or_default(),
    };
    let mut base = base.clone();
    base.spec.entry = Some(entry.name.clone());
    base.spec.dtype = Some(dtype.to_string());
    base.spec.out_dtype = output.map(|format| format.to_string());
    let Some(Declaration { spec, .. }) = launch::complete(&base, &functions) else {
        let params = entry.params.iter().map(|param| &param.type_name).join(", ");
        return Err(format!(
            "entry = {}\ndtype = \"{dtype}\"\nfunction = \"{}\"\nargs = \"\"  # the parameters are ({params})",
            Value::from(name),
            named.unwrap_or_default()
        ));
    };
    // A placeholder stands for the format that the name has, which the user may have overruled.
    let is_literal = own.formats.first().is_some_and(|&format| format != dtype);
    Ok(Guess {
        key: "entry",
        template: if is_literal { name.to_owned() } else { own.template },
        op: own.op.map(|(op, _)| op).unwrap_or_default(),
        function: spec.function.unwrap_or_default(),
        dtype,
        output,
        args: spec.args,
    })
}
