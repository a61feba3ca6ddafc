//! A kernel that is described but not yet loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};

use super::{Images, Origin, Spec, StoredPath};
use crate::format::Format;
use crate::judge::contract::terms::Key;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub spec: Spec,
    /// What the spec's paths are relative to.
    pub folder: StoredPath,
    pub origin: Origin,
    /// Where the spec was written, if in a file.
    pub place: Option<Place>,
    pub images: Images,
}

/// The lines of a manifest that describe a kernel.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
    pub key_lines: BTreeMap<(String, Option<usize>), usize>,
}

impl Declaration {
    /// A kernel that flags describe. It has no snapshot and no corpus of its own.
    pub fn from_flags(spec: Spec, words: Vec<String>) -> Self {
        let origin = Origin { words, ..Origin::default() };
        Declaration {
            spec,
            folder: StoredPath::Disk(PathBuf::new()),
            origin,
            place: None,
            images: Images::default(),
        }
    }

    pub fn name(&self) -> String {
        let stem = || {
            self.spec
                .source
                .as_deref()
                .and_then(Path::file_stem)
                .map(|stem| stem.to_string_lossy().into_owned())
        };
        let name =
            [&self.spec.name, &self.spec.launcher, &self.spec.entry].into_iter().find_map(Option::clone);
        let name = name.or_else(stem);
        let name = name.or_else(|| self.spec.python.as_deref().map(|operator| operator.trim().to_owned()));
        name.or_else(|| self.spec.function.clone()).unwrap_or_default()
    }

    pub fn function(&self) -> Result<&str> {
        self.spec.function.as_deref().ok_or_else(|| self.missing("function"))
    }

    /// The format of the inputs, and that of the results.
    pub fn formats(&self) -> Result<(Format, Format)> {
        let dtype = self.spec.dtype.as_ref().ok_or_else(|| self.missing("dtype"))?;
        let dtype: Format = dtype.parse().context(Key::named("dtype"))?;
        let output = self.spec.out_dtype.as_ref().map_or(Ok(dtype), |name| name.parse());
        Ok((dtype, output.context(Key::named("out_dtype"))?))
    }

    /// Whether the code runs in another process.
    pub fn is_external(&self) -> Result<bool> {
        let spec = &self.spec;
        let codes = [spec.source.is_some(), spec.python.is_some(), spec.command.is_some()];
        let given = codes.into_iter().filter(|&is_given| is_given).count();
        ensure!(given <= 1, "a kernel has only one of `source`, `python` and `command`");
        Ok(spec.python.is_some() || spec.command.is_some() || spec.launcher.is_some())
    }

    /// Puts the manifest's line before an error of loading.
    pub fn locate(&self, error: Error) -> Error {
        let Some(place) = &self.place else { return error };
        let key = error.downcast_ref::<Key>().map(|key| (key.name.to_owned(), key.index));
        let line = key.and_then(|key| place.key_lines.get(&key)).unwrap_or(&place.line);
        error.context(format!("{}:{line}", place.file.display()))
    }

    fn missing(&self, key: &str) -> Error {
        match self.place {
            Some(_) => anyhow!("`{key}` is missing"),
            None => anyhow!("--{key} is missing: --function and --dtype say what a kernel computes"),
        }
    }
}
