//! One kernel as a manifest or the flags describe it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{StoredPath, compile};
use crate::format::Format;
use crate::judge::contract::terms::{
    BoundTerms, DomainTerm, Key, KnownTerms, LimitTerm, RegionTerms, Texts, applies,
};
use crate::judge::contract::{Contract, RelativelyEqual};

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

    pub entry: Option<String>,
    pub args: Option<String>,
    pub block: Option<u32>,
    pub per_block: Option<usize>,
    pub multiple_of: Option<usize>,
    pub shared_bytes: Option<u32>,
    pub fuel: Option<u64>,
    pub max_length: Option<u64>,

    pub max_ulp: Option<LimitTerm>,
    pub max_steps: Option<LimitTerm>,
    pub max_abs: Option<LimitTerm>,
    pub max_rel: Option<LimitTerm>,
    pub or_abs: Option<LimitTerm>,
    pub relatively_equal: Option<RelativelyEqual>,
    pub domain: Option<DomainTerm>,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    pub zero_sign: Option<bool>,
    pub region: Vec<RegionTerms>,
    pub known: Vec<KnownTerms>,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,

    pub snapshots: Option<PathBuf>,
    pub corpus: Option<PathBuf>,
}

impl Spec {
    /// How the source is built, with its paths relative to `folder`.
    pub fn build_options(&self, folder: &StoredPath) -> compile::Options {
        let include = self.include.iter().map(|path| folder.folder().join(path)).collect();
        compile::Options { include, define: self.define.clone(), flags: self.flags.clone() }
    }

    pub fn contract(&self, inputs: &[Format], dtype: Format) -> Result<Contract> {
        let limits = [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs];
        let bounds =
            BoundTerms { limits, relatively_equal: self.relatively_equal }.build(inputs.len(), None)?;
        let domain = self.domain.as_ref().map(|domain| domain.build(inputs)).transpose();
        Ok(Contract {
            regions: each("region", &self.region, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs, &bounds)).transpose()
            })?,
            known: each("known", &self.known, |terms| {
                applies(&terms.dtype, dtype)?.then(|| terms.build(inputs)).transpose()
            })?,
            bounds,
            domain: domain.context(Key::named("domain"))?.unwrap_or_default(),
            flush_inputs: self.flush_inputs,
            flush_outputs: self.flush_outputs,
            zero_sign: self.zero_sign.unwrap_or(true),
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
