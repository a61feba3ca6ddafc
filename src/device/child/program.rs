//! The program that serves a kernel: the user's own, Python with our glue, or a launcher's build.

use std::fs;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::memory::Shared;
use super::process::Recipe;
use crate::device::Choice;
use crate::kernel::compile::python;
use crate::kernel::{External, Server};
use crate::store::cache::fingerprint;

static GLUE: Dir = include_dir!("$CARGO_MANIFEST_DIR/python/ulpscope/_glue");

/// Imports the glue from the JSON file that its argument names, so that nothing need be installed.
const BOOT: &str = include_str!("../../../python/ulpscope/_glue/boot.py");

/// A command was promised the end of its input, and may have work to finish then.
const COMMAND_GRACE_SECONDS: u32 = 1;

pub struct Program {
    pub recipe: Recipe,
    /// The file that a launcher runs from.
    _build: Option<Shared>,
}

impl Program {
    pub fn of(external: &External, choice: Choice) -> Result<Self> {
        let mut recipe = Recipe {
            words: Vec::new(),
            folder: external.folder.clone(),
            hides_gpu: choice == Choice::Cpu,
            grace: 0,
            home: None,
        };
        let mut build = None;
        match &external.server {
            Server::Command(words) => (recipe.words, recipe.grace) = (words.clone(), COMMAND_GRACE_SECONDS),
            Server::Python(_) => {
                recipe.words = vec![python(), "-c".into(), BOOT.into(), glue()?.into()];
                recipe.home = external.entry.split_once(".py:").map(|(file, _)| file.into());
            }
            Server::Launcher(launcher) => {
                let file =
                    build.insert(Shared::holding(&launcher.program).context("cannot run the launcher")?);
                recipe.words = vec![file.path.clone()];
                recipe.home = Some(fingerprint(&[&launcher.program]));
            }
        }
        Ok(Program { recipe, _build: build })
    }

    /// The files among a command's words.
    pub fn named_files(&self) -> Vec<String> {
        let Recipe { words, folder, .. } = &self.recipe;
        let program = which::which_in(&words[0], std::env::var_os("PATH"), folder).ok();
        let files = program.into_iter().chain(words[1..].iter().map(|word| folder.join(word)));
        files.filter(|file| file.is_file()).map(|file| file.display().to_string()).collect()
    }
}

/// A hash of what some files hold, wherever they lie.
pub fn fingerprint_of(files: &[String]) -> String {
    let mut hashes: Vec<String> =
        files.iter().map(|file| fingerprint(&[&fs::read(file).unwrap_or_default()])).collect();
    hashes.sort();
    fingerprint(&[hashes.concat().as_bytes()])
}

fn glue() -> Result<&'static str> {
    static FILE: OnceLock<Shared> = OnceLock::new();
    if FILE.get().is_none() {
        let modules = GLUE.files().filter_map(|file| {
            Some((file.path().to_str()?.strip_suffix(".py")?.to_owned(), file.contents_utf8()?.into()))
        });
        let sources = serde_json::to_vec(&modules.collect::<serde_json::Map<_, _>>())?;
        let file = Shared::holding(&sources).context("cannot share memory with another process")?;
        FILE.get_or_init(|| file);
    }
    Ok(&FILE.get().expect("it was just set").path)
}
