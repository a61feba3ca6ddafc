//! `ulpscope report`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::check::Check;
use super::exit::Exit;
use super::output;
use crate::report::destination::{Destination, Medium};
use crate::report::{html, plot};
use crate::results::Results;
use crate::store::files;

const DEFAULT_PAGE: &str = "report.html";

#[derive(Args)]
#[command(mut_arg("kernels", |kernels| kernels.help(
    "Kernels to check, as `check` takes them, or .json files that `check --json` or `sweep --json` wrote"
)))]
pub struct Report {
    /// The page to write [default: report.html, unless another file is asked for]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write one kernel's plot of the error against the input as an SVG image
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    check: Check,
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let run = &self.check.run;
        let wants_other_file =
            self.svg.is_some() || run.sinks.junit.is_some() || run.sinks.markdown.is_some();
        let page = self.output.as_deref().or((!wants_other_file).then_some(Path::new(DEFAULT_PAGE)));
        let page = page.map(|path| Destination::claim(path, Medium::Html)).transpose()?;
        let svg = self.svg.as_ref().map(|path| Destination::claim(path, Medium::Svg)).transpose()?;
        let (results, exit) = run.sinks.deliver(run.json, |results| self.gather(results))?;
        // A mistyped command must not replace a good page with one that holds only its error.
        if results.kernels.is_empty() {
            return Ok(exit);
        }
        if let Some(page) = page {
            write(&page, &html::render(&results)?)?;
        }
        match (svg, results.kernels.as_slice()) {
            (None, _) => {}
            (Some(svg), [outcome]) => write(&svg, &plot::standalone(outcome)?)?,
            (Some(_), several) => {
                bail!("--svg plots one kernel, not {}: choose with --kernel", several.len())
            }
        }
        Ok(exit)
    }

    /// The saved results, then those of a check of the named kernels.
    fn gather(&self, results: &mut Results) -> Result<()> {
        let run = &self.check.run;
        let (saved, words): (Vec<String>, Vec<String>) =
            run.kernels.iter().cloned().partition(|word| files::ending(Path::new(word), &["json"]).is_some());
        let read: Vec<Results> =
            saved.iter().map(|path| Results::read(Path::new(path))).collect::<Result<_>>()?;
        read.into_iter().for_each(|part| results.append(part));
        if !saved.is_empty() && !run.flags.kernel.is_empty() {
            results.kernels.retain(|outcome| run.flags.kernel.contains(&outcome.name));
            results.errors.retain(|error| run.flags.kernel.contains(&error.name));
        }
        for error in &results.errors {
            output::error(&anyhow::anyhow!("{}: {}", error.name, error.message));
        }
        if saved.is_empty() || !words.is_empty() || run.flags.bundled {
            run.collect(&words, self.check.strategy(), results)?;
        }
        if results.kernels.is_empty() && results.errors.is_empty() {
            bail!("no kernel is named `{}`", run.flags.kernel.join("` or `"));
        }
        Ok(())
    }
}

fn write(file: &Destination, contents: &str) -> Result<()> {
    file.write(contents)?;
    output::remark(format_args!("wrote {}", file.path.display()));
    Ok(())
}
