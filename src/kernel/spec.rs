//! One kernel as a manifest or the flags describe it.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{StoredPath, compile};
use crate::format::Format;
use crate::judge::contract::terms::{
    BoundTerms, DomainTerm, Key, KnownTerms, LimitTerm, RegionTerms, Texts, applies,
};
use crate::judge::contract::{Bounds, Contract, Profile, RelativelyEqual};

/// The keys of a manifest, for one kernel in one format.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub name: Option<String>,
    pub function: Option<String>,
    pub dtype: Option<String>,
    pub out_dtype: Option<String>,

    pub source: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub define: Vec<String>,
    pub flags: Vec<String>,

    pub python: Option<String>,
    pub arrays: Option<String>,
    pub command: Option<Texts>,
    pub timeout: Option<f64>,
    pub launcher: Option<String>,
    pub backward: bool,
    pub config: Option<usize>,

    pub entry: Option<String>,
    pub args: Option<String>,
    pub grid: Option<SizeTerm>,
    pub block: Option<SizeTerm>,
    pub per_block: Option<usize>,
    pub multiple_of: Option<usize>,
    pub shared_bytes: Option<SizeTerm>,
    pub fuel: Option<u64>,
    pub max_length: Option<u64>,
    pub dim: Texts,
    pub compute: Option<String>,
    pub operands: Option<String>,

    pub profile: Option<Profile>,
    pub max_ulp: Option<LimitTerm>,
    pub max_steps: Option<LimitTerm>,
    pub max_abs: Option<LimitTerm>,
    pub max_rel: Option<LimitTerm>,
    pub or_abs: Option<LimitTerm>,
    pub or_rel: Option<LimitTerm>,
    pub relatively_equal: Option<RelativelyEqual>,
    pub domain: Option<DomainTerm>,
    pub flush_inputs: Option<bool>,
    pub flush_outputs: Option<bool>,
    pub zero_sign: Option<bool>,
    pub region: Vec<RegionTerms>,
    pub known: Vec<KnownTerms>,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,

    pub snapshots: Option<Snapshots>,
    pub corpus: Option<PathBuf>,

    /// Whether flags changed which cases an operator gets, or how they are measured.
    #[serde(skip)]
    pub has_other_cases: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a folder in quotes, or false")]
pub enum Snapshots {
    Folder(PathBuf),
    Kept(bool),
}

/// A number, or for an operator over tensors expressions of its sizes.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a whole number, or expressions in quotes")]
pub enum SizeTerm {
    Number(u32),
    Expressions(String),
}

impl SizeTerm {
    /// The value of the key `name` for an elementwise kernel, which has no sizes to name.
    fn number(term: &Option<SizeTerm>, name: &'static str) -> Result<Option<u32>> {
        let read =
            |text: String| text.trim().parse().with_context(|| format!("`{text}` is not a whole number"));
        term.as_ref().map(|term| read(term.to_string())).transpose().context(Key::named(name))
    }
}

impl fmt::Display for SizeTerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SizeTerm::Number(number) => number.fmt(f),
            SizeTerm::Expressions(text) => text.fmt(f),
        }
    }
}

impl Spec {
    /// Takes the contract's terms that `other` states. Its regions and known deviations come before these.
    pub fn override_terms(&mut self, other: &Spec) {
        macro_rules! replace {
            ($($term:ident),*) => {$(self.$term = other.$term.clone().or(self.$term.take());)*};
        }
        macro_rules! prepend {
            ($($term:ident),*) => {$(drop(self.$term.splice(..0, other.$term.iter().cloned()));)*};
        }
        // These two bound the same thing, so either replaces both.
        if other.max_ulp.is_some() || other.max_steps.is_some() {
            (self.max_ulp, self.max_steps) = (None, None);
        }
        replace!(profile, max_ulp, max_steps, max_abs, max_rel, or_abs, or_rel, relatively_equal, domain);
        replace!(flush_inputs, flush_outputs, zero_sign, max_length, compute, operands);
        self.has_other_cases = !other.dim.as_slice().is_empty()
            || other.domain.is_some()
            || other.max_length.is_some()
            || other.compute.is_some()
            || other.operands.is_some();
        self.dim = Texts::Many([self.dim.as_slice(), other.dim.as_slice()].concat());
        prepend!(region, known, require_ptx, forbid_ptx);
    }

    /// The entry's `block` and `shared_bytes`, for an elementwise kernel.
    pub fn block_and_shared_bytes(&self) -> Result<(Option<u32>, Option<u32>)> {
        Ok((SizeTerm::number(&self.block, "block")?, SizeTerm::number(&self.shared_bytes, "shared_bytes")?))
    }

    /// How the source is built, with its paths relative to `folder`.
    pub fn build_options(&self, folder: &StoredPath) -> compile::Options {
        let include = self.include.iter().map(|path| folder.folder().join(path)).collect();
        compile::Options { include, define: self.define.clone(), flags: self.flags.clone() }
    }

    /// `default` holds where no bound is stated, unless a profile has its own.
    pub fn bounds(&self, arity: usize, default: &Bounds) -> Result<Bounds> {
        let limits =
            [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs, &self.or_rel];
        let base = self.profile.unwrap_or_default().bounds(default);
        let stated = BoundTerms { limits, relatively_equal: self.relatively_equal }.build(arity, &base)?;
        Ok(Bounds { or_abs: stated.or_abs.or(base.or_abs), or_rel: stated.or_rel.or(base.or_rel), ..stated })
    }

    pub fn contract(&self, inputs: &[Format], dtype: Format, default: &Bounds) -> Result<Contract> {
        ensure!(
            self.grid.is_none()
                && self.dim.as_slice().is_empty()
                && self.compute.is_none()
                && self.operands.is_none(),
            "`grid`, `dim`, `compute` and `operands` are for operators over tensors, and this function is elementwise"
        );
        let base = self.profile.unwrap_or_default().contract(inputs, default);
        let bounds = self.bounds(inputs.len(), default)?;
        let domain = self.domain.as_ref().map(|domain| domain.build(inputs)).transpose();
        let mut domain = domain.context(Key::named("domain"))?.unwrap_or_default();
        for (own, of_profile) in
            domain.intervals.iter_mut().zip(base.domain.intervals).filter(|(own, _)| own.is_empty())
        {
            *own = of_profile;
        }
        Ok(Contract {
            regions: each("region", &self.region, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs, &bounds)).transpose()
            })?,
            known: each("known", &self.known, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs)).transpose()
            })?,
            bounds,
            domain,
            flush_inputs: self.flush_inputs.unwrap_or(base.flush_inputs),
            flush_outputs: self.flush_outputs.unwrap_or(base.flush_outputs),
            zero_sign: self.zero_sign.unwrap_or(base.zero_sign),
            max_length: self.max_length,
            require_ptx: self.require_ptx.clone(),
            forbid_ptx: self.forbid_ptx.clone(),
        })
    }
}

/// Builds each of a key's tables that applies.
fn each<T, U>(name: &'static str, tables: &[T], build: impl Fn(&T) -> Result<Option<U>>) -> Result<Vec<U>> {
    let built = tables
        .iter()
        .enumerate()
        .map(|(index, table)| build(table).context(Key { name, index: Some(index) }));
    built.filter_map(Result::transpose).collect()
}
