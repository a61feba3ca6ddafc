//! `ulpscope init`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::exit::Exit;
use super::flags::BuildFlags;
use super::output;
use crate::format::Format;
use crate::suite::init::{Given, draft};
use crate::suite::select::DEFAULT_MANIFEST;

#[derive(Args)]
pub struct Init {
    /// A .ptx, .cubin, .cu or .py file
    file: PathBuf,
    /// The manifest to write, which must not exist; `-` prints it
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_MANIFEST)]
    output: PathBuf,
    /// What every entry computes [default: found by running it]
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// The inputs' format [default: a guess from each name]
    #[arg(long, value_name = "T")]
    dtype: Option<Format>,
    /// The entries' parameters, or a preset [default: a guess from trial launches]
    #[arg(long, value_name = "LIST")]
    args: Option<String>,
    #[command(flatten)]
    build: BuildFlags,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let (path, prints) = (self.output.display(), self.output == Path::new("-"));
        ensure!(prints || !self.output.exists(), "{path} exists already; name another file with --output");
        let function = self.function.map(|text| text.trim().to_owned());
        let given = Given { function, dtype: self.dtype, args: self.args, build: self.build.options()? };
        let draft = draft(&self.file, self.output.parent().unwrap_or(Path::new("")), &given)?;
        if prints {
            return output::print(draft.text).map(|()| Exit::Well);
        }
        File::create_new(&self.output)
            .and_then(|mut file| file.write_all(draft.text.as_bytes()))
            .with_context(|| format!("cannot write {path}"))?;
        let mut summary = format!("wrote {path}: {} kernel(s) guessed", draft.guessed);
        if draft.unguessed > 0 {
            summary += &format!(", and {} left in comments for you to finish", draft.unguessed);
        }
        let word = shlex::try_quote(self.output.to_str().unwrap_or_default())?;
        output::print(format!("{summary}\nreview the guesses, then run: ulpscope check {word}\n"))?;
        Ok(Exit::Well)
    }
}
