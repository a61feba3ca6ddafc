//! `init`: drafts a manifest for a file's entries, or for the functions of a Python file.

mod declared;
mod guess;
mod launch;
mod measure;
mod name;
mod operator;
mod render;

pub use guess::Given;

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use toml_edit::{Array, Value};

use crate::format::Format;
use crate::kernel::compile::Options;
use crate::kernel::{Declaration, Image, Spec, entry};
use crate::oracle::Reference;
use crate::ptx::Entry;
use crate::store::files::{self, MIB};
use guess::Guess;
use measure::{Fit, Measurer};
use operator::{Call, Slot};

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
    let (attempts, is_fast_math) = if file.extension().is_some_and(|ending| ending == "py") {
        (python_functions(file, &source, given)?, false)
    } else {
        let include: Vec<String> =
            given.build.include.iter().map(|path| relative(path, folder)).try_collect()?;
        let lists = [("include", &include), ("define", &given.build.define), ("flags", &given.build.flags)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        keys.push(("source", source.into()));
        keys.extend(lists.map(|(key, list)| (key, list.iter().collect::<Array>().into())));
        let (mut attempts, is_fast_math) = entries(file, given)?;
        if files::ending(file, &["cu"]).is_some() && given.function.is_none() {
            attempts.extend(launchers(file, given)?.into_iter().map(Ok));
        }
        (attempts, is_fast_math)
    };
    ensure!(!attempts.is_empty(), "{} has no kernel", file.display());
    let (guesses, unguessed): (Vec<Guess>, Vec<String>) = attempts.into_iter().partition_result();
    let text = render::manifest(&keys, &guesses, &unguessed, given, is_fast_math);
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

/// What is known of some code before it runs.
struct Suspect<'a> {
    base: Declaration,
    name: &'a str,
    /// The function that its name suggests.
    named: Option<&'static str>,
    /// Its inputs' format, the likeliest first.
    dtypes: Vec<Format>,
}

impl Suspect<'_> {
    /// The declaration under which it gives the results of some function or operator, and the comment on that.
    fn identify(
        &self,
        lists: &[Option<String>],
        arities: &[usize],
        call: &Call,
        measurer: &Measurer,
    ) -> Option<(Declaration, String)> {
        let named = self.named.map(|function| launch::forms_of(function, self.name)).unwrap_or_default();
        self.dtypes.iter().find_map(|dtype| {
            let mut base = self.base.clone();
            base.spec.dtype = Some(dtype.to_string());
            match launch::measured(&base, lists, arities, &named, measurer) {
                Some((found, Fit { rival: Some(rival), .. })) => {
                    Some((found, format!("unsure: its results fit {rival} as well")))
                }
                Some((found, _)) => Some((found, MEASURED.into())),
                None => Some((operator::identify(&base, call)?, MEASURED.into())),
            }
        })
    }
}

const MEASURED: &str = "measured";
const BY_NAME: &str = "unsure: from its name, since its results fit nothing known or it could not be run";

fn guess_from(key: &'static str, template: String, op: String, found: Declaration, basis: String) -> Guess {
    let (dtype, output) = found.formats().expect("it has been given formats");
    let spec = found.spec;
    let multiple_of = spec.multiple_of.map(|width| {
        format!("multiple_of = {width}  # unsure: other lengths fail; remove this if they must work")
    });
    let geometry = [("grid", &spec.grid), ("block", &spec.block)];
    let geometry = geometry.into_iter().filter_map(|(key, value)| {
        Some(format!("{key} = {}  # guess", Value::from(value.as_ref()?.to_string())))
    });
    let (more, output) =
        (multiple_of.into_iter().chain(geometry).collect(), Some(output).filter(|&output| output != dtype));
    Guess {
        key,
        template,
        op,
        function: spec.function.unwrap_or_default(),
        basis,
        more,
        dtype,
        output,
        args: spec.args,
    }
}

fn python_functions(file: &Path, source: &str, given: &Given) -> Result<Vec<Result<Guess, String>>> {
    let (text, measurer) = (files::read_text(file, 16 * MIB)?, Measurer::default());
    let guess = |(name, count): (&str, usize)| {
        let reading = name::read(name);
        let dtype = given.dtype.or(reading.formats.first().copied()).unwrap_or(Format::F32);
        let spec = Spec {
            python: Some(format!("{}:{name}", file.display())),
            dtype: Some(dtype.to_string()),
            args: given.args.clone(),
            ..Spec::default()
        };
        let named = reading.op.map(|(_, function)| function);
        let suspect =
            Suspect { base: Declaration::from_flags(spec, Vec::new()), name, named, dtypes: vec![dtype] };
        let measured = given.function.is_none().then(|| {
            suspect.identify(std::slice::from_ref(&given.args), &[count], &Call::Python(count), &measurer)
        });
        let unmeasured = || {
            let mut base = suspect.base.clone();
            base.spec.function = Some(given.function.clone().or(named.map(String::from))?);
            Some((base, BY_NAME.to_owned()))
        };
        let unfinished = || {
            format!(
                "python = {}\ndtype = \"{dtype}\"\nfunction = \"\"",
                Value::from(format!("{source}:{name}"))
            )
        };
        let (found, basis) = measured.flatten().or_else(unmeasured).ok_or_else(unfinished)?;
        Ok(guess_from("python", format!("{source}:{{op}}"), name.to_owned(), found, basis))
    };
    Ok(declared::python_functions(&text).into_iter().map(guess).collect())
}

/// The host functions of a .cu file that turn out to compute something known.
fn launchers(file: &Path, given: &Given) -> Result<Vec<Guess>> {
    let measurer = Measurer::default();
    let guess = |launcher: declared::Launcher| {
        let Options { include, define, flags } = given.build.clone();
        let spec = Spec {
            source: Some(file.into()),
            launcher: Some(launcher.name.clone()),
            include,
            define,
            flags,
            ..Spec::default()
        };
        let named = name::read(&launcher.name).op.map(|(_, function)| function);
        let dtypes = vec![given.dtype.or(launcher.dtype).unwrap_or(Format::F32)];
        let arity = launcher.slots.iter().filter(|slot| **slot == Slot::Pointer).count().checked_sub(1)?;
        let Slot::Integer(length) = launcher.slots.iter().rfind(|slot| !matches!(slot, Slot::Float(_)))?
        else {
            return None;
        };
        let lists = [
            format!("{}out,{length}:n", "in,".repeat(arity)),
            format!("out,{}{length}:n", "in,".repeat(arity)),
        ]
        .map(Some);
        // A host function does not say what it takes, so only a list of its own length is safe to call it with.
        let lists = if launcher.slots.len() == arity + 2 { &lists[..] } else { &[] };
        let suspect =
            Suspect { base: Declaration::from_flags(spec, Vec::new()), name: &launcher.name, named, dtypes };
        let (found, basis) =
            suspect.identify(lists, &[arity], &Call::Launcher(&launcher.slots), &measurer)?;
        Some(guess_from("launcher", launcher.name.clone(), String::new(), found, basis))
    };
    Ok(declared::launchers(&files::read_text(file, 16 * MIB)?).into_iter().filter_map(guess).collect())
}

/// The guesses for a file's entries, and whether they are built with fast math.
fn entries(file: &Path, given: &Given) -> Result<(Vec<Result<Guess, String>>, bool)> {
    let image = Image::read(file, &given.build)?;
    ensure!(image.entries().len() <= MAX_ENTRIES, "{} has over {MAX_ENTRIES} entries", file.display());
    let spec = Spec { source: Some(file.into()), args: given.args.clone(), ..Spec::default() };
    let base = Declaration::from_flags(spec, Vec::new());
    let image = base.images.provide(file.into(), image);
    let names = entry::distinct_names(image.entries());
    // The file's name describes its kernel only if it has no other.
    let stem = file.file_stem().filter(|_| names.len() == 1).unwrap_or_default().to_string_lossy();
    let measurer = Measurer::default();
    let guess =
        |(entry, name): (&Entry, &String)| guess_entry(&base, &image, entry, [name, &stem], given, &measurer);
    Ok((image.entries().par_iter().zip(&names).map(guess).collect(), launch::is_fast_math(&image)))
}

/// A guess, or else the text of a table to finish.
fn guess_entry(
    base: &Declaration,
    image: &Image,
    entry: &Entry,
    [name, stem]: [&str; 2],
    given: &Given,
    measurer: &Measurer,
) -> Result<Guess, String> {
    let (own, of_file) = (name::read(name), name::read(stem));
    let formats = if own.formats.is_empty() { &of_file.formats } else { &own.formats };
    let stated = given.dtype.or(formats.first().copied());
    let dtype = stated.unwrap_or_else(|| launch::format_of(image, &entry.name));
    let named = own.op.as_ref().or(of_file.op.as_ref()).map(|(_, function)| *function);
    let mut base = base.clone();
    base.spec.entry = Some(entry.name.clone());
    base.spec.dtype = Some(dtype.to_string());
    base.spec.out_dtype =
        formats.get(1).filter(|&&output| output != dtype && output.is_float()).map(Format::to_string);
    let others =
        [Format::F32, Format::F16, Format::Bf16, Format::F64].into_iter().filter(|_| given.dtype.is_none());
    let suspect = Suspect { base, name, named, dtypes: [dtype].into_iter().chain(others).unique().collect() };

    let measure = || {
        suspect.identify(
            &launch::lists(&suspect.base),
            &[1, 2, 3],
            &Call::Entry(&declared::slots(entry)),
            measurer,
        )
    };
    let functions = match &given.function {
        Some(function) => vec![function.clone()],
        None => named.map(|function| launch::forms_of(function, name)).unwrap_or_default(),
    };
    let unmeasured = || Some((launch::complete(&suspect.base, &functions)?, BY_NAME.to_owned()));
    let Some((found, basis)) = given.function.is_none().then(measure).flatten().or_else(unmeasured) else {
        let params = entry.params.iter().map(|param| &param.type_name).join(", ");
        return Err(format!(
            "entry = {}\ndtype = \"{dtype}\"\nfunction = \"{}\"\nargs = \"\"  # the parameters are ({params})",
            Value::from(name),
            named.unwrap_or_default()
        ));
    };
    // A placeholder stands for the format that the name has, which may have been overruled.
    let is_literal =
        own.formats.first().is_some_and(|format| Some(format.name()) != found.spec.dtype.as_deref());
    let template = if is_literal { name.to_owned() } else { own.template };
    Ok(guess_from("entry", template, own.op.map(|(op, _)| op).unwrap_or_default(), found, basis))
}
