//! The files that reports go to. None of them may replace a file of another kind.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::files;

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Junit,
    Markdown,
    Html,
    Svg,
}

pub struct Destination {
    pub path: PathBuf,
    medium: Medium,
}

impl Destination {
    /// Fails at once if writing would lose something, so that no run is wasted.
    pub fn claim(path: &Path, medium: Medium) -> Result<Self> {
        let destination = Destination { path: path.to_owned(), medium };
        destination.ensure_safe()?;
        Ok(destination)
    }

    pub fn write(&self, contents: &str) -> Result<()> {
        self.ensure_safe()?;
        match self.is_step_summary() {
            true => files::append(&self.path, format!("\n{contents}").as_bytes()),
            false => files::write(&self.path, contents),
        }
    }

    /// GitHub's summary of a step, to which other commands have added theirs.
    fn is_step_summary(&self) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.medium == Medium::Markdown
            && env::var_os("GITHUB_STEP_SUMMARY")
                .is_some_and(|summary| real(summary.as_ref()) == real(&self.path))
    }

    fn ensure_safe(&self) -> Result<()> {
        let (kind, start, mark) = match self.medium {
            _ if self.is_step_summary() => return Ok(()),
            Medium::Junit => ("JUnit XML", "<", "<testsuite"),
            Medium::Markdown => ("a summary from ulpscope", "## ulpscope: ", ""),
            Medium::Html => ("a page from ulpscope", "<!DOCTYPE html>", "<title>ulpscope: "),
            Medium::Svg => ("an SVG image", "<", "<svg"),
        };
        files::ensure_replaceable(&self.path, kind, |head| {
            let head = String::from_utf8_lossy(head);
            head.starts_with(start) && head.contains(mark)
        })
    }
}
