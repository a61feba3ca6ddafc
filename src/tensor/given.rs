//! Cases that a user gives, as words or in a safetensors file, and tensors that go back into one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::array::Array;
use super::case::{Case, View};
use super::formula::{Formula, Role};
use super::notation;
use crate::format::Format;
use crate::store::files::{self, MIB};

const MAX_FILE_BYTES: u64 = 4096 * MIB;

/// The word, and the key of a file's metadata, that names a view.
const VIEW: &str = "@view";

const DTYPES: [(Format, Dtype); 17] = [
    (Format::E2m1, Dtype::F4),
    (Format::E8m0, Dtype::F8_E8M0),
    (Format::E4m3, Dtype::F8_E4M3),
    (Format::E5m2, Dtype::F8_E5M2),
    (Format::F16, Dtype::F16),
    (Format::Bf16, Dtype::BF16),
    (Format::F32, Dtype::F32),
    (Format::F64, Dtype::F64),
    (Format::Bool, Dtype::BOOL),
    (Format::I8, Dtype::I8),
    (Format::U8, Dtype::U8),
    (Format::I16, Dtype::I16),
    (Format::U16, Dtype::U16),
    (Format::I32, Dtype::I32),
    (Format::U32, Dtype::U32),
    (Format::I64, Dtype::I64),
    (Format::U64, Dtype::U64),
];

/// Reads cases of one formula in given formats.
pub struct Reader<'a> {
    pub formula: &'a Formula,
    pub formats: &'a [Format],
    /// The sizes that are fixed already.
    pub fixed: Vec<Option<usize>>,
    pub usual_view: View,
}

impl Reader<'_> {
    /// The case that a file holds, with the tensors that `words` give in place of its own.
    pub fn case(&self, words: &[String], file: Option<&Path>) -> Result<Case> {
        let (mut inputs, mut view) = (vec![None; self.formats.len()], None);
        if let Some(path) = file {
            self.read_file(path, &mut inputs, &mut view).with_context(|| path.display().to_string())?;
        }
        for word in words {
            let example = || {
                format!(
                    "write NAME=VALUES, as in 'x=[[1,2]]', for each input of `{}`",
                    self.formula.signature()
                )
            };
            let (name, text) = word.split_once('=').with_context(example)?;
            match self.formula.inputs.iter().position(|input| input.name == name.trim()) {
                Some(input) => {
                    inputs[input] = Some(
                        notation::read(text, self.formats[input])
                            .with_context(|| format!("in `{}`", name.trim()))?,
                    )
                }
                None if name.trim() == VIEW => view = Some(text.to_owned()),
                None => bail!("`{}` is no input: {}", name.trim(), example()),
            }
        }
        let given = self.formula.inputs.iter().zip(inputs).map(|(input, array)| {
            let array = array.with_context(|| {
                format!(
                    "`{}` is missing: give it as NAME=VALUES, or in --inputs FILE.safetensors",
                    input.name
                )
            })?;
            // Libraries that have no tensors without dimensions save a scalar as one element.
            Ok(if input.dims.is_empty() && array.len() == 1 {
                Array { shape: Vec::new(), ..array }
            } else {
                array
            })
        });
        let inputs: Vec<Array> = given.collect::<Result<_>>()?;
        let view = view
            .map(|name| View::from_str(name.trim(), true).map_err(anyhow::Error::msg))
            .transpose()
            .context(VIEW)?;
        let sizes = self.formula.sizes_of(&inputs, &self.fixed)?;
        for (input, array) in self.formula.inputs.iter().zip(&inputs) {
            if let Role::Index(dim) = input.role
                && let Some(place) = (0..array.len())
                    .map(|index| array.to_f64(index))
                    .find(|place| !(0.0..sizes[dim] as f64).contains(place))
            {
                bail!(
                    "`{}` holds {place}, which is no position in {} = {}",
                    input.name,
                    self.formula.dims[dim].name,
                    sizes[dim]
                );
            }
        }
        Ok(Case { sizes, inputs, view: view.unwrap_or(self.usual_view) })
    }

    fn read_file(&self, path: &Path, inputs: &mut [Option<Array>], view: &mut Option<String>) -> Result<()> {
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        let file = SafeTensors::deserialize(&bytes).context("it is not a safetensors file")?;
        *view = SafeTensors::read_metadata(&bytes)?
            .1
            .metadata()
            .as_ref()
            .and_then(|keys| keys.get(VIEW).cloned());
        for ((input, &format), place) in self.formula.inputs.iter().zip(self.formats).zip(&mut *inputs) {
            if let Ok(tensor) = file.tensor(&input.name) {
                *place = Some(
                    converted(&tensor, format, input.dims.is_empty())
                        .with_context(|| format!("`{}`", input.name))?,
                );
            }
        }
        let names = file.names().into_iter().sorted().take(8).join(", ");
        ensure!(
            inputs.iter().any(Option::is_some),
            "it has no input of `{}`, but: {names}",
            self.formula.signature()
        );
        Ok(())
    }
}

/// A tensor of another format is taken if no value changes. A scalar is rounded, as a call would round it.
fn converted(tensor: &TensorView, format: Format, is_scalar: bool) -> Result<Array> {
    let stored = DTYPES
        .iter()
        .find(|(_, dtype)| *dtype == tensor.dtype())
        .with_context(|| format!("it is of {}", tensor.dtype()))?
        .0;
    let array = Array::from_bytes(stored, tensor.shape().to_vec(), tensor.data().to_vec())?;
    if stored == format {
        return Ok(array);
    }
    let wanted = Array::from_fn(format, array.shape.clone(), |index| array.to_f64(index));
    let is_kept = |index| {
        wanted.to_f64(index) == array.to_f64(index)
            || wanted.to_f64(index).is_nan() && array.to_f64(index).is_nan()
    };
    ensure!(
        is_scalar && format.is_float() || (0..array.len()).all(is_kept),
        "it is {stored}, with values that {format} lacks: save it as {format}"
    );
    Ok(wanted)
}

/// The words that a [`Reader`] takes for this case.
pub fn words(formula: &Formula, case: &Case, usual_view: View) -> Vec<String> {
    let tensors = formula
        .inputs
        .iter()
        .zip(&case.inputs)
        .map(|(input, array)| format!("{}={}", input.name, notation::write(array, ",")));
    tensors.chain((case.view != usual_view).then(|| format!("{VIEW}={}", case.view))).collect()
}

/// The bytes of a safetensors file.
pub fn safetensors<'a>(
    tensors: impl IntoIterator<Item = (&'a str, &'a Array)>,
    view: Option<View>,
) -> Result<Vec<u8>> {
    let stored = |(name, array): (&'a str, &'a Array)| {
        let dtype =
            DTYPES.iter().find(|(format, _)| *format == array.format).expect("every format is listed").1;
        let tensor = TensorView::new(dtype, array.shape.clone(), &array.bytes)
            .with_context(|| format!("`{name}` cannot be saved"))?;
        Ok((name, tensor))
    };
    let tensors: BTreeMap<_, _> = tensors.into_iter().map(stored).collect::<Result<_>>()?;
    Ok(safetensors::serialize(tensors, view.map(|view| [(VIEW.to_owned(), view.to_string())].into()))?)
}
