//! From a case to the buffers and parameters of its launch, and back to tensors.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::arguments::{Arguments, Item, Slot, Start};
use super::expression::{Expression, values_of};
use super::records::Records;
use super::strides::strides;
use crate::device::{Buffer, Launch, Param, Role};
use crate::format::{Format, Value};
use crate::tensor::array::Array;
use crate::tensor::case::{Case, View};
use crate::tensor::formula::{Formula, MAX_ELEMENTS, Tensor};

/// Rows that are a multiple of 16 elements long stay aligned across a gap of this many.
const MAX_GAP_UNIT: usize = 16;

impl Arguments {
    /// The views that differ from the dense one, and that the kernel can tell from it.
    pub fn strided_views(&self, formula: &Formula) -> Vec<View> {
        let sizes = vec![2; formula.dims.len()];
        let all = |view| {
            let tensors = formula.inputs.iter().chain(&formula.outputs);
            tensors.map(|tensor| self.strides_of(tensor, &sizes, view, formula)).collect_vec()
        };
        let shared_strides_agree = |view: &View| {
            self.strides.iter().all(|named| {
                let tensors = formula
                    .inputs
                    .iter()
                    .chain(&formula.outputs)
                    .filter(|own| named.tensors.contains(&own.name));
                tensors.map(|tensor| self.strides_of(tensor, &sizes, *view, formula)[named.axis]).all_equal()
            })
        };
        let views = [View::Padded, View::Strided, View::Transposed].into_iter();
        views.filter(|&view| all(view) != all(View::Dense)).filter(shared_strides_agree).collect()
    }

    fn strides_of(&self, tensor: &Tensor, sizes: &[usize], view: View, formula: &Formula) -> Vec<usize> {
        // A tensor that is overwritten has two names.
        let overwrites = |slot: &Slot| match *slot {
            Slot::Output { output, start: Start::Input(input) } => {
                Some([&formula.inputs[input].name, &formula.outputs[output].name])
            }
            _ => None,
        };
        let names = self.slots.iter().filter_map(overwrites).find(|names| names.contains(&&tensor.name));
        let shape = tensor.shape(sizes);
        let unit = shape.last().map_or(1, |width| (1 << width.trailing_zeros()).min(MAX_GAP_UNIT));
        strides(&names.unwrap_or([&tensor.name; 2]), &shape, &self.strides, view, unit)
    }

    /// The value of each name that an expression may use.
    fn values(
        &self,
        formula: &Formula,
        sizes: &[usize],
        view: View,
        scalar: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let scalars = formula.inputs.iter().positions(|input| input.dims.is_empty()).map(scalar);
        let strides = self.strides.iter().filter_map(|named| {
            let tensor =
                formula.inputs.iter().chain(&formula.outputs).find(|own| own.name == named.tensors[0])?;
            Some(self.strides_of(tensor, sizes, view, formula)[named.axis] as f64)
        });
        values_of(sizes).into_iter().chain(scalars).chain(strides).collect()
    }

    /// Refuses sizes for which a number does not fit its type, or a scratch buffer has no length.
    pub fn check_sizes(&self, formula: &Formula, sizes: &[usize]) -> Result<()> {
        let values = self.values(formula, sizes, View::Padded, |_| 1.0);
        for item in self.numbers() {
            if let Item::Computed(format, expression) = item {
                let value = expression.at(&values);
                let fits = format.is_float() || format.to_f64(format.nearest(value)) == value;
                ensure!(fits, "`{expression}` is {value}, which is no {format}");
            }
        }
        self.slots.iter().try_for_each(|slot| match slot {
            Slot::Scratch { len, .. } => scratch_len(len, &values).map(drop),
            Slot::Records(outputs) => self.records_at(outputs, formula, sizes).check(),
            _ => Ok(()),
        })
    }

    /// The parameters and buffers for a case whose sizes were [checked](Arguments::check_sizes).
    pub fn stage(&self, formula: &Formula, case: &Case) -> Result<Launch> {
        let values = self.values(formula, &case.sizes, case.view, |input| case.inputs[input].to_f64(0));
        let params = |items: &[Item]| items.iter().map(|item| param(item, case, &values)).collect_vec();
        let tensor = |tensor: &Tensor, format: Format, role| {
            let strides = self.strides_of(tensor, &case.sizes, case.view, formula);
            let buffer = Buffer::strided(&tensor.name, format, &tensor.shape(&case.sizes), &strides, role);
            Buffer { misalignment: if case.view == View::Offset { format.bytes() } else { 0 }, ..buffer }
        };
        let filled = |mut buffer: Buffer, bits: &dyn Fn(usize) -> u64| {
            buffer.set_all(bits);
            buffer
        };
        let input = |input: usize, role| {
            let array = &case.inputs[input];
            filled(tensor(&formula.inputs[input], array.format, role), &|index| array.get(index))
        };
        let output =
            |output: usize, role| tensor(&formula.outputs[output], self.output_formats[output], role);
        let buffers = self.slots.iter().map(|slot| {
            Ok(match *slot {
                Slot::Input { input: own, may_change } => {
                    input(own, if may_change { Role::InOut } else { Role::Input })
                }
                Slot::Output { start: Start::Input(own), .. } => input(own, Role::InOut),
                Slot::Output { output: own, start: Start::Unset } => output(own, Role::Output),
                Slot::Output { output: own, start: Start::Zeros } => filled(output(own, Role::InOut), &|_| 0),
                Slot::Scratch { format, ref len, is_zeroed } => {
                    let role = if is_zeroed { Role::InOut } else { Role::Scratch };
                    Buffer::new("scratch", format, &[scratch_len(len, &values)?], role)
                }
                Slot::Records(ref outputs) => Buffer::new(
                    "records",
                    Format::U8,
                    &self.records_at(outputs, formula, &case.sizes).shape(),
                    Role::Output,
                ),
                Slot::Numbers(ref items) => {
                    let bytes = Param::Struct(params(items)).encode(&|_| 0);
                    let buffer = Buffer::new("numbers", Format::U8, &[bytes.len()], Role::Input);
                    Buffer { bytes, ..buffer }
                }
            })
        });
        Ok(Launch {
            params: params(&self.items),
            buffers: buffers.collect::<Result<_>>()?,
            ..Launch::default()
        })
    }

    fn records_at(&self, outputs: &[usize], formula: &Formula, sizes: &[usize]) -> Records {
        Records::new(
            outputs
                .iter()
                .map(|&own| (self.output_formats[own], formula.outputs[own].shape(sizes)))
                .collect(),
        )
    }

    /// Parameters of the right types, for a check against an entry's.
    pub fn example_params(&self, formula: &Formula) -> Vec<Param> {
        let sizes = vec![1; formula.dims.len()];
        let inputs = self.input_formats.iter().map(|&format| Array::zeros(format, Vec::new())).collect();
        let values = self.values(formula, &sizes, View::Dense, |_| 0.0);
        let case = Case { sizes, inputs, view: View::Dense };
        self.items.iter().map(|item| param(item, &case, &values)).collect()
    }

    /// The output that a launch's buffer holds, if any.
    pub fn output_in(&self, buffer: usize) -> Option<usize> {
        if let Slot::Output { output, .. } = self.slots[buffer] { Some(output) } else { None }
    }

    /// The outputs that a launch made, in the formula's order.
    pub fn results(&self, formula: &Formula, sizes: &[usize], launch: &Launch) -> Vec<Array> {
        let arrays = self.slots.iter().zip(&launch.buffers).flat_map(|(slot, buffer)| match slot {
            Slot::Output { .. } => vec![dense(buffer)],
            Slot::Records(outputs) => self.records_at(outputs, formula, sizes).split(&buffer.bytes),
            _ => Vec::new(),
        });
        self.outputs().zip(arrays).sorted_by_key(|(output, _)| *output).map(|(_, array)| array).collect()
    }
}

fn dense(buffer: &Buffer) -> Array {
    let mut array = Array::zeros(buffer.format, buffer.shape.clone());
    if buffer.span() == buffer.elements() && buffer.strides.iter().rev().is_sorted() {
        array.bytes.copy_from_slice(&buffer.bytes);
    } else {
        (0..array.len()).for_each(|index| array.set(index, buffer.get(index)));
    }
    array
}

fn param(item: &Item, case: &Case, values: &[f64]) -> Param {
    match item {
        Item::Pointer(slot) => Param::pointer(*slot),
        Item::Scalar(input) => {
            Param::Scalar(Value { format: case.inputs[*input].format, bits: case.inputs[*input].get(0) })
        }
        Item::Computed(format, expression) => Param::Scalar(Value::nearest(*format, expression.at(values))),
        Item::Null => Param::Null,
        Item::Struct(fields) => {
            Param::Struct(fields.iter().map(|field| param(field, case, values)).collect())
        }
    }
}

fn scratch_len(len: &Expression, values: &[f64]) -> Result<usize> {
    let count = len.count_at(values).filter(|&count| count <= MAX_ELEMENTS);
    count.with_context(|| format!("`{len}` is {}, not a length of at most {MAX_ELEMENTS}", len.at(values)))
}
