//! What `--args` lists: the buffers and numbers that a kernel takes, in its own order.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::expression::{Division, Expression, dim_names, split_outside_brackets};
use super::strides::NamedStride;
use crate::format::Format;
use crate::tensor::formula::{Formula, Tensor};

const MAX_BYTES: usize = 1 << 14;
const MAX_NESTING: usize = 8;

/// How results come back.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// Only through pointers among the arguments, as from an entry or a launcher.
    Pointers,
    /// As arrays, which know their strides and can be returned.
    Arrays,
}

#[derive(Clone, Debug)]
pub struct Arguments {
    pub(super) items: Vec<Item>,
    pub(super) slots: Vec<Slot>,
    pub(super) strides: Vec<NamedStride>,
    pub input_formats: Vec<Format>,
    pub output_formats: Vec<Format>,
    /// What expressions may name: the dimensions, then the inputs, then the strides.
    names: Vec<String>,
}

/// A parameter, or a field of one.
#[derive(Clone, Debug)]
pub(super) enum Item {
    /// A pointer to the slot with this index.
    Pointer(usize),
    /// The scalar input with this index.
    Scalar(usize),
    Computed(Format, Expression),
    Null,
    Struct(Vec<Item>),
}

/// What a buffer holds.
#[derive(Clone, Debug)]
pub(super) enum Slot {
    Input {
        input: usize,
        may_change: bool,
    },
    Output {
        output: usize,
        start: Start,
    },
    Scratch {
        format: Format,
        len: Expression,
        is_zeroed: bool,
    },
    Numbers(Vec<Item>),
    /// These outputs, interleaved.
    Records(Vec<usize>),
}

/// What an output holds before the launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    Unset,
    Zeros,
    Input(usize),
}

impl Arguments {
    /// Reads a list such as `x,i64:target,out,i32:cols`. Without one, arrays are the inputs in order.
    pub fn parse(
        list: Option<&str>,
        formula: &Formula,
        formats: (Format, Option<Format>),
        passing: Passing,
    ) -> Result<Self> {
        let inputs = formula.inputs.iter().map(|input| &input.name).join(",");
        let list = list.or((passing == Passing::Arrays).then_some(&inputs)).with_context(|| {
            format!("--args is missing: list the parameters in terms of `{}`", formula.signature())
        })?;
        ensure!(list.len() <= MAX_BYTES, "a list of arguments may have at most {MAX_BYTES} characters");
        let (dtype, out_dtype) = formats;
        let of_scalars = if dtype == Format::F64 { dtype } else { Format::F32 };
        let of_input =
            |input: &Tensor| input.format.unwrap_or(if input.dims.is_empty() { of_scalars } else { dtype });
        // --out-dtype is for the main result: a quantizer's codes, and not its scales.
        let of_output = |(place, output): (usize, &Tensor)| {
            out_dtype.filter(|_| place == 0).or(output.format).or(out_dtype).unwrap_or(dtype)
        };
        let strides = NamedStride::all_in(list, formula)?;
        let scalars =
            formula.inputs.iter().filter(|input| input.dims.is_empty()).map(|input| input.name.clone());
        let names =
            dim_names(formula).into_iter().chain(scalars).chain(strides.iter().map(|own| own.text.clone()));
        let mut arguments = Arguments {
            items: Vec::new(),
            slots: Vec::new(),
            names: names.collect(),
            strides,
            input_formats: formula.inputs.iter().map(of_input).collect(),
            output_formats: formula.outputs.iter().enumerate().map(of_output).collect(),
        };
        arguments.items = arguments.list(list, formula, 0)?;
        arguments.place_other_outputs(formula, passing);
        let outputs = || formula.outputs.iter().map(|output| &output.name).join(", ");
        ensure!(arguments.outputs().next().is_some(), "no item receives a result: pass {}", outputs());
        Ok(arguments)
    }

    fn list(&mut self, text: &str, formula: &Formula, depth: usize) -> Result<Vec<Item>> {
        ensure!(depth <= MAX_NESTING, "structs may nest at most {MAX_NESTING} deep");
        let mut items = Vec::new();
        for word in split_outside_brackets(text, ',') {
            items.push(if let Some(fields) = enclosed(word, "{", '}') {
                Item::Struct(self.list(fields, formula, depth + 1)?)
            } else if let Some(numbers) = enclosed(word, "[", ']') {
                let numbers = self.list(numbers, formula, depth + 1)?;
                let is_number = |item: &Item| matches!(item, Item::Scalar(_) | Item::Computed(..));
                ensure!(numbers.iter().all(is_number), "an array holds only numbers");
                self.slot(Slot::Numbers(numbers))
            } else if let Some(fields) = enclosed(word, "records(", ')') {
                self.records(fields, formula).with_context(|| format!("in the argument `{word}`"))?
            } else {
                self.item(word, formula).with_context(|| format!("in the argument `{word}`"))?
            });
        }
        Ok(items)
    }

    fn item(&mut self, word: &str, formula: &Formula) -> Result<Item> {
        let unmarked = word.strip_prefix("inout:");
        let word = unmarked.unwrap_or(word);
        let (format, what) = match word.split_once(':') {
            Some((format, what)) => (Some(format.trim().parse::<Format>()?), what.trim()),
            None => (None, word),
        };
        let (name, start) =
            what.split_once('=').map_or((what, None), |(name, start)| (name.trim(), Some(start.trim())));
        let (input, output) = (place(&formula.inputs, name), place(&formula.outputs, name));
        ensure!(unmarked.is_none() || input.is_some(), "`inout:` goes before an input");
        match (input, output, start) {
            (None, None, None) if what == "null" => Ok(Item::Null),
            (None, None, None) if what == "inout" => {
                self.input(0, format, formula)?;
                self.output(0, format, Start::Input(0), formula)
            }
            (Some(input), _, None) => {
                self.input(input, format, formula)?;
                Ok(match formula.inputs[input].dims.is_empty() {
                    true => Item::Scalar(input),
                    false => self.slot(Slot::Input { input, may_change: unmarked.is_some() }),
                })
            }
            (_, Some(output), None) => self.output(output, format, Start::Unset, formula),
            (_, Some(output), Some("0")) => self.output(output, format, Start::Zeros, formula),
            (_, Some(output), Some(other)) => {
                let input =
                    place(&formula.inputs, other).context("an output can start as 0, or as an input")?;
                self.input(input, format, formula)?;
                self.output(output, format, Start::Input(input), formula)
            }
            (Some(_), None, Some(other)) if place(&formula.outputs, other).is_some() => {
                bail!("write `{other}={name}` for an output that overwrites an input")
            }
            _ => self.number_or_scratch(what, format, formula),
        }
    }

    fn records(&mut self, fields: &str, formula: &Formula) -> Result<Item> {
        let (first, words) = (self.slots.len(), split_outside_brackets(fields, ','));
        words.iter().try_for_each(|word| self.item(word, formula).map(drop))?;
        let outputs = self.slots.drain(first..).filter_map(|slot| match slot {
            Slot::Output { output, start: Start::Unset } => Some(output),
            _ => None,
        });
        let outputs = outputs.collect_vec();
        ensure!(outputs.len() == words.len(), "records hold only outputs");
        Ok(self.slot(Slot::Records(outputs)))
    }

    fn number_or_scratch(&mut self, what: &str, format: Option<Format>, formula: &Formula) -> Result<Item> {
        let unzeroed = what.strip_suffix("=0");
        if let Some(len) = enclosed(unzeroed.unwrap_or(what), "scratch[", ']') {
            let len = Expression::parse(len, &dim_names(formula), Division::Whole)?;
            return Ok(self.slot(Slot::Scratch {
                format: format.unwrap_or(Format::F32),
                len,
                is_zeroed: unzeroed.is_some(),
            }));
        }
        let format = format.with_context(|| {
            format!(
                "expected a name from `{}`, TYPE:EXPRESSION, scratch[LENGTH] or null",
                formula.signature()
            )
        })?;
        let what =
            if format == Format::Bool { &what.replace("true", "1").replace("false", "0") } else { what };
        let division = if format.is_float() { Division::Exact } else { Division::Whole };
        Ok(Item::Computed(format, Expression::parse(what, &self.names, division)?))
    }

    fn input(&mut self, input: usize, format: Option<Format>, formula: &Formula) -> Result<()> {
        let Tensor { name, dims, .. } = &formula.inputs[input];
        ensure!(dims.is_empty() || self.slot_of_input(input).is_none(), "`{name}` is passed twice");
        self.input_formats[input] = format.unwrap_or(self.input_formats[input]);
        Ok(())
    }

    fn output(
        &mut self,
        output: usize,
        format: Option<Format>,
        start: Start,
        formula: &Formula,
    ) -> Result<Item> {
        let Tensor { name, dims, .. } = &formula.outputs[output];
        ensure!(!self.outputs().contains(&output), "`{name}` is passed twice");
        self.output_formats[output] = format.unwrap_or(self.output_formats[output]);
        if let Start::Input(input) = start {
            let is_alike = formula.inputs[input].dims == *dims
                && self.input_formats[input] == self.output_formats[output];
            ensure!(is_alike, "`{name}` differs from `{}` in shape or format", formula.inputs[input].name);
        }
        Ok(self.slot(Slot::Output { output, start }))
    }

    fn slot(&mut self, slot: Slot) -> Item {
        self.slots.push(slot);
        Item::Pointer(self.slots.len() - 1)
    }

    /// An output that no item names is returned, or else overwrites an `inout:` input like it, or else is not made.
    fn place_other_outputs(&mut self, formula: &Formula, passing: Passing) {
        for output in
            (0..formula.outputs.len()).filter(|output| !self.outputs().contains(output)).collect_vec()
        {
            let is_alike = |input: usize| {
                formula.inputs[input].dims == formula.outputs[output].dims
                    && self.input_formats[input] == self.output_formats[output]
            };
            let overwritten = self.slots.iter().enumerate().find_map(|(place, slot)| match *slot {
                Slot::Input { input, may_change: true } if is_alike(input) => Some((place, input)),
                _ => None,
            });
            match (passing, overwritten) {
                (Passing::Arrays, _) => self.slots.push(Slot::Output { output, start: Start::Unset }),
                (_, Some((place, input))) => {
                    self.slots[place] = Slot::Output { output, start: Start::Input(input) }
                }
                (_, None) => {}
            }
        }
        if passing == Passing::Arrays {
            let only_read = self.slots.iter().filter_map(|slot| match slot {
                Slot::Input { input, .. } => Some(&formula.inputs[*input]),
                _ => None,
            });
            self.strides.extend(only_read.flat_map(NamedStride::of_each_axis));
        }
    }

    fn slot_of_input(&self, wanted: usize) -> Option<usize> {
        self.slots.iter().position(
            |slot| matches!(*slot, Slot::Input { input, .. } | Slot::Output { start: Start::Input(input), .. } if input == wanted),
        )
    }

    /// The outputs that the kernel makes.
    pub fn outputs(&self) -> impl Iterator<Item = usize> {
        self.slots
            .iter()
            .flat_map(|slot| match slot {
                Slot::Output { output, .. } => std::slice::from_ref(output),
                Slot::Records(outputs) => outputs,
                _ => &[],
            })
            .copied()
    }

    /// Whether the kernel is told an input, or a dimension, of this name.
    pub fn tells(&self, name: &str, formula: &Formula) -> bool {
        let mentions = |item: &Item| match item {
            Item::Scalar(input) => formula.inputs[*input].name == name,
            Item::Computed(_, expression) => expression.names().iter().any(|&used| self.names[used] == name),
            _ => false,
        };
        place(&formula.inputs, name).is_some_and(|input| self.slot_of_input(input).is_some())
            || self.numbers().into_iter().any(mentions)
    }

    /// Every item that is a number, however deep it lies.
    pub(super) fn numbers(&self) -> Vec<&Item> {
        fn leaves(item: &Item) -> Vec<&Item> {
            if let Item::Struct(fields) = item {
                fields.iter().flat_map(leaves).collect()
            } else {
                vec![item]
            }
        }
        let in_arrays =
            self.slots.iter().flat_map(|slot| if let Slot::Numbers(items) = slot { &items[..] } else { &[] });
        self.items.iter().chain(in_arrays).flat_map(leaves).collect()
    }
}

fn place(tensors: &[Tensor], name: &str) -> Option<usize> {
    tensors.iter().position(|tensor| tensor.name == name)
}

fn enclosed<'a>(text: &'a str, open: &str, close: char) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}
