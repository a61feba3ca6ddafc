//! One build of a source file: its flags settled, and its output kept between runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use super::compiler::Compiler;
use super::find::{HOW_TO_INSTALL, compilers};
use super::options::{DEFAULT_ARCHITECTURE, Options, architecture_in};
use super::{assembler, database};
use crate::store::cache::{Cache, fingerprint};

/// That of the GPU that the CPU device models.
const MODELLED_ARCHITECTURE: u32 = 90;

/// Flags that bring in more than the cache's key would show.
const INDIRECT_FLAGS: [&str; 4] = ["-optf", "--options-file", "-l", "--library"];
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

static GPU_AT_HAND: OnceLock<fn() -> Option<u32>> = OnceLock::new();

/// Has sources built for the architecture that `gpu` gives, unless their flags name one. It is slow to ask.
pub fn build_for(gpu: fn() -> Option<u32>) {
    GPU_AT_HAND.get_or_init(|| gpu);
}

pub struct Build {
    pub(super) source: PathBuf,
    options: Options,
    /// The architectures to build for, such as `90a`, until one works.
    architectures: Vec<String>,
    pub(super) assembler_flags: Vec<String>,
    /// Where the flags came from, if not from the user.
    pub note: Option<String>,
}

impl Build {
    pub fn of(source: &Path, options: &Options) -> Result<Self> {
        ensure!(source.is_file(), "{}: no such file", source.display());
        let (mut options, mut note) = (options.clone(), None);
        if options.flags.is_empty()
            && let Some((database, flags)) = database::flags_of(source)?
        {
            (options.flags, note) = (flags, Some(format!("built with its flags in {}", database.display())));
        }
        let named = options.take_architectures();
        let at_hand = (named.len() != 1).then(|| GPU_AT_HAND.get()?()).flatten();
        let number = |name: &&String| architecture_in(&format!("sm_{name}"));
        let runnable = named.iter().filter(|name| number(name) <= at_hand.or(Some(MODELLED_ARCHITECTURE)));
        let architectures = match runnable.max_by_key(number).or(named.iter().min_by_key(number)) {
            Some(best) => vec![best.clone()],
            // The compiler may be too old or too new for the GPU, and the CPU device can then take over.
            None => {
                at_hand.into_iter().chain([DEFAULT_ARCHITECTURE]).dedup().map(|own| own.to_string()).collect()
            }
        };
        let [before, after] = environment_flags().map(|mut flags| assembler::take_flags(&mut flags));
        let assembler_flags = [before, assembler::take_flags(&mut options.flags), after].concat();
        Ok(Build { source: source.to_owned(), options, architectures, assembler_flags, note })
    }

    pub fn ptx(&self) -> Result<String> {
        // nvcc needs a host compiler, so NVRTC may work where it does not.
        let kinds = compilers().unique_by(std::mem::discriminant);
        let text = self.first_success(kinds, |compiler, options| {
            let compile = || compiler.compile(&self.source, options).map(String::into_bytes);
            Ok(String::from_utf8(cached("ptx", compiler, options, &self.source, &[], compile)?)?)
        })?;
        Ok(assembler::apply(text, &self.assembler_flags))
    }

    /// What `make` gives for the first compiler and architecture that work. If none does, the error is that of
    /// the first compiler for the last architecture.
    pub(super) fn first_success<T>(
        &self,
        compilers: impl Iterator<Item = Compiler>,
        make: impl Fn(&Compiler, &Options) -> Result<T>,
    ) -> Result<T> {
        let mut first_error = None;
        for compiler in compilers {
            let mut last_error = None;
            for architecture in &self.architectures {
                let mut options = self.options.clone();
                options.flags.push(format!("-arch=compute_{architecture}"));
                match make(&compiler, &options) {
                    Ok(made) => return Ok(made),
                    Err(error) => last_error = Some(error),
                }
            }
            first_error = first_error.or(last_error);
        }
        let source = self.source.display();
        Err(first_error
            .unwrap_or_else(|| anyhow!("cannot compile {source}: found no compiler. {HOW_TO_INSTALL}")))
    }
}

fn environment_flags() -> [Vec<String>; 2] {
    FLAG_VARIABLES.map(|name| shlex::split(&env::var(name).unwrap_or_default()).unwrap_or_default())
}

/// What `make` builds of `source` and `more`. A library's source takes nvcc many seconds.
pub(super) fn cached(
    kind: &str,
    compiler: &Compiler,
    options: &Options,
    source: &Path,
    more: &[&str],
    make: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    match key(compiler, options, source) {
        Some(key) => Cache::standard().fetch(kind, &[key.as_bytes(), more.join("\0").as_bytes()], make),
        None => make(),
    }
}

/// All that a build depends on, if that can be told: the compiler, its flags, and every file that it reads.
fn key(compiler: &Compiler, options: &Options, source: &Path) -> Option<String> {
    let Compiler::Nvcc { program } = compiler else { return None };
    let arguments = options.arguments();
    let flags = [arguments.clone(), environment_flags().concat()].concat();
    let is_indirect =
        |flag: &String| INDIRECT_FLAGS.iter().any(|own| flag.starts_with(own)) && flag != "-lineinfo";
    if flags.iter().any(is_indirect) {
        return None;
    }
    let mut command = Command::new(program);
    command.args(&arguments).arg("-M").arg(Path::new(".").join(source)).stdin(Stdio::null());
    let rules =
        String::from_utf8(command.output().ok().filter(|output| output.status.success())?.stdout).ok()?;
    // These are rules for make, with a backslash before each blank that is part of a name.
    let rules = rules.replace("\\\n", " ").replace("\\ ", "\0");
    let read = rules
        .lines()
        .filter_map(|rule| rule.split_once(" : "))
        .flat_map(|(_, files)| files.split_whitespace());
    let linked = flags.iter().filter(|flag| Path::new(flag).is_file()).cloned();
    let files = read.map(|file| file.replace('\0', " ")).chain(linked);
    let contents: Vec<String> = files
        .map(|file| Some(fingerprint(&[file.as_bytes(), &fs::read(&file).ok()?])))
        .collect::<Option<_>>()?;
    (!contents.is_empty()).then_some([vec![compiler.version().ok()?], flags, contents].concat().join("\0"))
}
