//! The strides that a kernel is told, and that can therefore differ from a dense tensor's.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::tensor::case::View;
use crate::tensor::formula::{Formula, Tensor};

/// `stride(x)`, `stride(x,heads)`, or `stride(x,out)` for one that several tensors share.
#[derive(Clone, Debug)]
pub struct NamedStride {
    pub text: String,
    pub tensors: Vec<String>,
    pub axis: usize,
}

impl NamedStride {
    /// Each stride that a list of arguments names.
    pub fn all_in(list: &str, formula: &Formula) -> Result<Vec<Self>> {
        let written =
            list.match_indices("stride(").filter_map(|(at, _)| list[at..].split_inclusive(')').next());
        written
            .unique()
            .map(|text| Self::parse(text, formula).with_context(|| format!("in `{text}`")))
            .collect()
    }

    fn parse(text: &str, formula: &Formula) -> Result<Self> {
        let inner = text["stride(".len()..].strip_suffix(')').context("a bracket is not closed")?;
        let tensor = |name: &str| formula.inputs.iter().chain(&formula.outputs).find(|own| own.name == name);
        let (tensors, axes): (Vec<&str>, Vec<&str>) =
            inner.split(',').map(str::trim).partition(|word| tensor(word).is_some());
        let dims = tensors.iter().filter_map(|name| tensor(name)).map(|own| &own.dims).all_equal_value().ok();
        let dims = dims.filter(|dims| !dims.is_empty()).context("name a tensor, or several of one shape")?;
        ensure!(axes.len() <= 1, "`{}` is not a tensor", axes[0]);
        let axis = match axes.first() {
            None => dims.len().saturating_sub(2),
            Some(word) => (0..dims.len())
                .find(|&axis| formula.dims[dims[axis]].name == *word || axis.to_string() == *word)
                .with_context(|| {
                    format!("`{word}` is neither a tensor nor a dimension of `{}`", tensors[0])
                })?,
        };
        Ok(NamedStride { text: text.into(), tensors: tensors.into_iter().map(String::from).collect(), axis })
    }

    /// One for each axis of `tensor`, as an array library has them.
    pub fn of_each_axis(tensor: &Tensor) -> impl Iterator<Item = Self> {
        (0..tensor.dims.len()).map(|axis| NamedStride {
            text: String::new(),
            tensors: vec![tensor.name.clone()],
            axis,
        })
    }
}

/// The strides under a view of the tensor with these `names`. Gaps are multiples of `unit`, and differ from one named stride to the next.
pub fn strides(
    names: &[&String],
    shape: &[usize],
    named: &[NamedStride],
    view: View,
    unit: usize,
) -> Vec<usize> {
    let place_of = |axis| {
        named.iter().position(|own| own.axis == axis && own.tensors.iter().any(|name| names.contains(&name)))
    };
    let mut inner_first = (0..shape.len()).rev().collect_vec();
    let is_named = |axes: &[usize]| axes.iter().all(|&axis| place_of(axis).is_some());
    if view == View::Transposed && shape.len() >= 2 && is_named(&inner_first[..2]) {
        inner_first.swap(0, 1);
    }
    let mut strides = vec![0; shape.len()];
    let mut reach = 1;
    for (depth, axis) in inner_first.into_iter().enumerate() {
        strides[axis] = reach
            + match (view, depth, place_of(axis)) {
                (View::Strided, 0, Some(place)) => 1 + place % 2,
                (View::Padded, 1.., Some(place)) => unit * (1 + place),
                _ => 0,
            };
        reach = strides[axis] * shape[axis];
    }
    strides
}
