//! One input of an operator: a size for each dimension, and a tensor for each input.

use std::fmt;

use itertools::Itertools;

use super::array::Array;
use super::formula::{Formula, Role};

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub sizes: Vec<usize>,
    pub inputs: Vec<Array>,
    pub view: View,
}

/// How tensors lie in memory, as far as the kernel is told their strides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, clap::ValueEnum)]
pub enum View {
    #[default]
    Dense,
    /// With a gap after each row
    Padded,
    /// With a gap after each element
    Strided,
    /// Column by column
    Transposed,
    /// Dense, from one element past an aligned address
    Offset,
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Case {
    pub fn elements(&self) -> usize {
        self.inputs.iter().map(Array::len).sum()
    }

    /// A case of these `sizes`, whose position `i` along a dimension has what this one has at `source(dim, i)`.
    pub fn rearranged(
        &self,
        formula: &Formula,
        sizes: &[usize],
        source: impl Fn(usize, usize) -> usize,
    ) -> Case {
        let sources =
            (0..sizes.len()).map(|dim| (0..sizes[dim]).map(|to| source(dim, to)).collect_vec()).collect_vec();
        let inputs = formula.inputs.iter().zip(&self.inputs).map(|(tensor, old)| {
            let places = tensor.dims.iter().fold(vec![0], |outer, &dim| {
                let within = |start: usize| sources[dim].iter().map(move |from| start + from);
                outer.iter().flat_map(|place| within(place * self.sizes[dim])).collect()
            });
            let mut new = Array::zeros(old.format, tensor.shape(sizes));
            for (index, place) in places.into_iter().enumerate() {
                new.set(index, old.get(place));
            }
            // A position follows the value that it points to.
            if let Role::Index(dim) = tensor.role {
                let moved = sources[dim].iter().enumerate().rev().map(|(to, &from)| (from as u64, to as u64));
                let moved: rustc_hash::FxHashMap<u64, u64> = moved.collect();
                for index in 0..new.len() {
                    new.set(index, moved.get(&new.get(index)).copied().unwrap_or(0));
                }
            }
            new
        });
        Case { sizes: sizes.to_vec(), inputs: inputs.collect(), view: self.view }
    }
}

/// Sizes as `rows=2 cols=1025`.
pub fn describe_sizes(formula: &Formula, sizes: &[usize]) -> String {
    formula.dims.iter().zip(sizes).map(|(dim, size)| format!("{}={size}", dim.name)).join(" ")
}
