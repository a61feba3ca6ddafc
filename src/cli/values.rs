//! The VALUES of `ref`, `eval` and `explain`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use crate::elementwise::generate::values::Reader;
use crate::format::{Case, Format};
use crate::oracle::Reference;

#[derive(Args, Clone)]
pub struct Values {
    /// Each case's arguments: decimals, hex floats, nan, inf, or raw bits as bits:7fc00001. For an operator, each input: 'x=[[1,2],[3,4]]' eps=1e-5
    #[arg(value_name = "VALUES")]
    pub words: Vec<String>,
    /// Read cases from a file, one a line; for an operator, its tensors from a safetensors file
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
}

impl Values {
    pub fn cases(&self, reference: &Reference, formats: &[Format]) -> Result<Vec<Case>> {
        let reader = Reader { reference, formats };
        let mut cases = reader.words(&self.words)?;
        if let Some(path) = &self.inputs {
            cases.extend(reader.file(path)?);
        }
        ensure!(!cases.is_empty(), "give some values, or --inputs FILE");
        Ok(cases)
    }
}
