//! The file that `eval --save` and `ref --save` write.

use std::path::Path;

use anyhow::{Result, ensure};

use super::output;
use crate::store::files;
use crate::tensor::array::Array;
use crate::tensor::given;

/// A safetensors file has the length of its JSON header in this many bytes, and then that header.
const HEADER_START: usize = 8;

/// Fails if saving would replace the inputs, or a file of another kind.
pub fn claim(path: &Path, inputs: Option<&Path>) -> Result<()> {
    let real = |path: &Path| path.canonicalize().ok();
    ensure!(
        real(path).is_none() || inputs.and_then(real) != real(path),
        "--save would replace the inputs in {}",
        path.display()
    );
    files::ensure_replaceable(path, "a safetensors file", |head| head.get(HEADER_START) == Some(&b'{'))
}

pub fn save(path: &Path, tensors: &[(String, Array)]) -> Result<()> {
    if tensors.is_empty() {
        output::remark(format_args!("the launch gave no results, so {} is not written", path.display()));
        return Ok(());
    }
    files::write(path, given::safetensors(tensors.iter().map(|(name, array)| (name.as_str(), array)), None)?)
}
