//! Launch signatures: how a kernel wants its buffers, lengths and constants.

use anyhow::{Context, Result, bail, ensure};

use super::Param;
use crate::format::{Case, Format, MAX_ARITY, Value};
use crate::judge::contract::ARGUMENT_NAMES;

const MAX_ITEMS: usize = 1024;
const MAX_NESTING: usize = 8;
const MAX_VECTOR: usize = 1024;

/// Code on the host has no blocks, but its vector loops have tails too.
const HOST_BLOCK: usize = 64;

/// A number passed by value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// The function's argument with this index, the same for a whole launch.
    Argument(usize),
    Length,
    /// The length in vectors of this many elements.
    Vectors(usize),
    /// The elements in a row; see [`Signature::rows`].
    RowLength,
    Rows,
    /// The elements in a row of inputs that have a `Stride` each, whatever the blocks are.
    Width,
    /// The elements from one row to the next, of each input in turn.
    Stride,
    Constant(u64),
}

/// One parameter of the kernel, or one field of a struct.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Scalar(Format, Scalar),
    /// A pointer to the buffer with this index in [`Signature::buffers`].
    Pointer(usize),
    Null,
    /// Fields passed by value, laid out as in C.
    Struct(Vec<Item>),
}

/// What a buffer in global memory holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// The function's argument with this index.
    Input(usize),
    Output,
    /// An argument that the results overwrite.
    InPlace(usize),
    /// Rows that each hold this argument's values, then the next argument's.
    Gated(usize),
    /// A small array of scalars.
    Constants(Vec<Item>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub params: Vec<Item>,
    pub buffers: Vec<Contents>,
    /// The format of each of the function's arguments.
    pub inputs: Vec<Format>,
    /// Whether each argument is passed by value.
    pub by_value: Vec<bool>,
    /// Whether each new value of those costs a compilation, so that a search keeps to a few.
    pub takes_few_values: bool,
    pub block: [u32; 3],
    /// The elements that one block covers.
    pub per_block: usize,
    /// Lengths must be a multiple of this.
    pub multiple_of: usize,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The instructions that a thread may run before it counts as never ending.
    pub fuel: u64,
}

/// The function's arguments, as the items of a list take them.
struct Arguments {
    dtype: Format,
    /// The format of each, and whether it goes by value.
    taken: [Option<(Format, bool)>; MAX_ARITY],
    /// Those that some item asks for by name.
    reserved: [bool; MAX_ARITY],
}

impl Arguments {
    fn new(dtype: Format, words: &[&str]) -> Self {
        let is_named =
            |name| words.iter().any(|word| word.split_once('=').is_some_and(|(_, own)| own == name));
        Arguments { dtype, taken: [None; MAX_ARITY], reserved: ARGUMENT_NAMES.map(is_named) }
    }

    /// The index of the argument with this name, or else of the next.
    fn take(&mut self, name: Option<&str>, format: Format, by_value: bool) -> Result<usize> {
        let index = match name {
            Some(name) => ARGUMENT_NAMES.iter().position(|own| *own == name).context("expected x, y or z")?,
            None => (0..MAX_ARITY)
                .find(|&index| self.taken[index].is_none() && !self.reserved[index])
                .with_context(|| format!("a function has at most {MAX_ARITY} arguments"))?,
        };
        ensure!(self.taken[index].is_none(), "{} is passed twice", ARGUMENT_NAMES[index]);
        self.taken[index] = Some((format, by_value));
        Ok(index)
    }

    fn finish(self) -> Result<Vec<(Format, bool)>> {
        let count = self.taken.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let passed = self.taken.into_iter().zip(ARGUMENT_NAMES).take(count);
        passed.map(|(taken, name)| taken.with_context(|| format!("no item passes {name}"))).collect()
    }
}

impl Signature {
    /// Reads a list such as `in,out,u32:n`, in which buffers hold `dtype` unless they name a format.
    /// The geometry is that of code on the host.
    pub fn parse(list: &str, dtype: Format) -> Result<Self> {
        let spaced = list
            .replace(',', " ")
            .replace('{', " { ")
            .replace('}', " } ")
            .replace('[', " [ ")
            .replace(']', " ] ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        ensure!(words.len() <= MAX_ITEMS, "a list of arguments may have at most {MAX_ITEMS} items");
        let mut signature = Signature {
            params: Vec::new(),
            buffers: Vec::new(),
            inputs: Vec::new(),
            by_value: Vec::new(),
            takes_few_values: false,
            block: [HOST_BLOCK as u32, 1, 1],
            per_block: HOST_BLOCK,
            multiple_of: 1,
            shared_bytes: 0,
            fuel: 0,
        };
        let mut arguments = Arguments::new(dtype, &words);
        signature.params = signature.items(&mut words.into_iter(), &mut arguments, None, 0)?;
        (signature.inputs, signature.by_value) = arguments.finish()?.into_iter().unzip();
        let outputs = signature.buffers.iter().filter(|contents| contents.is_output()).count();
        ensure!(outputs == 1, "`{list}` needs exactly one `out` or `inout`, and has {outputs}");
        Ok(signature)
    }

    fn items<'a>(
        &mut self,
        words: &mut impl Iterator<Item = &'a str>,
        arguments: &mut Arguments,
        closer: Option<&str>,
        depth: usize,
    ) -> Result<Vec<Item>> {
        ensure!(depth <= MAX_NESTING, "structs may nest at most {MAX_NESTING} deep");
        let mut items = Vec::new();
        loop {
            items.push(match words.next() {
                word if word == closer => return Ok(items),
                None => bail!("a bracket is not closed"),
                Some("{") => Item::Struct(self.items(words, arguments, Some("}"), depth + 1)?),
                Some("[") => {
                    let fields = self.items(words, arguments, Some("]"), depth + 1)?;
                    ensure!(
                        fields.iter().all(|field| matches!(field, Item::Scalar(..))),
                        "an array holds only numbers"
                    );
                    self.buffer(Contents::Constants(fields))
                }
                Some(word) => {
                    self.item(word, arguments).with_context(|| format!("in the argument `{word}`"))?
                }
            });
        }
    }

    fn item(&mut self, word: &str, arguments: &mut Arguments) -> Result<Item> {
        let (word, name) = word.split_once('=').map_or((word, None), |(word, name)| (word, Some(name)));
        let (named, what) = match word.split_once(':') {
            Some((format, what)) => (Some(format.parse::<Format>()?), what),
            None => (None, word),
        };
        let format = named.unwrap_or(arguments.dtype);
        ensure!(
            name.is_none() || ["in", "inout", "arg"].contains(&what),
            "only in, inout and arg take a name"
        );
        let contents = match (what, named) {
            ("null", None) => return Ok(Item::Null),
            ("out", None) => Contents::Output,
            ("in", _) => Contents::Input(arguments.take(name, format, false)?),
            ("inout", None) => Contents::InPlace(arguments.take(name, format, false)?),
            ("gated", _) => {
                let first = arguments.take(None, format, false)?;
                ensure!(arguments.take(None, format, false)? == first + 1, "it takes two arguments in a row");
                Contents::Gated(first)
            }
            (_, None) => {
                bail!("expected in, out, inout, gated, null, TYPE:n, TYPE:arg, TYPE:CONSTANT or a preset")
            }
            ("arg", _) => {
                return Ok(Item::Scalar(format, Scalar::Argument(arguments.take(name, format, true)?)));
            }
            ("n", _) => return Ok(Item::Scalar(format, Scalar::Length)),
            ("d", _) => return Ok(Item::Scalar(format, Scalar::RowLength)),
            ("width", _) => return Ok(Item::Scalar(format, Scalar::Width)),
            ("stride", _) => return Ok(Item::Scalar(format, Scalar::Stride)),
            ("rows", _) => return Ok(Item::Scalar(format, Scalar::Rows)),
            (vectors, _) if vectors.starts_with("n/") => {
                let width =
                    vectors["n/".len()..].parse().ok().filter(|width| (1..=MAX_VECTOR).contains(width));
                let width = width.with_context(|| format!("a vector has from 1 to {MAX_VECTOR} elements"))?;
                self.multiple_of = self.multiple_of.max(width);
                return Ok(Item::Scalar(format, Scalar::Vectors(width)));
            }
            (constant, _) => return Ok(Item::Scalar(format, Scalar::Constant(format.parse(constant)?))),
        };
        Ok(self.buffer(contents))
    }

    fn buffer(&mut self, contents: Contents) -> Item {
        self.buffers.push(contents);
        Item::Pointer(self.buffers.len() - 1)
    }

    /// The index of the buffer that receives the results.
    pub fn output_buffer(&self) -> usize {
        self.buffers.iter().position(Contents::is_output).expect("parsing found one output")
    }

    /// Whether each block takes a row of any length, rather than `per_block` elements.
    pub fn is_by_rows(&self) -> bool {
        self.buffers.iter().any(|contents| matches!(contents, Contents::Gated(_)))
            || self.params.iter().any(Item::is_about_rows)
    }

    /// The rows of a launch and their length: one row for each block if `len` divides evenly, else one row.
    pub fn rows(&self, len: usize) -> (usize, usize) {
        if len.is_multiple_of(self.per_block) { (len / self.per_block, self.per_block) } else { (1, len) }
    }

    /// The blocks that a launch of `len` elements needs.
    pub fn grid(&self, len: usize) -> u32 {
        (if self.is_by_rows() { self.rows(len).0 } else { len.div_ceil(self.per_block) }) as u32
    }

    /// The parameters of a launch of `len` elements, given the arguments that go by value.
    pub fn params(&self, len: usize, scalars: &Case) -> Vec<Param> {
        self.values(&self.params, len, scalars)
    }

    /// The bytes of a [`Contents::Constants`] buffer.
    pub fn constants(&self, fields: &[Item], len: usize, scalars: &Case) -> Vec<u8> {
        Param::Struct(self.values(fields, len, scalars)).encode(&|_| 0)
    }

    fn values(&self, items: &[Item], len: usize, scalars: &Case) -> Vec<Param> {
        let value = |item: &Item| match *item {
            Item::Null => Param::Null,
            Item::Pointer(buffer) => Param::pointer(buffer),
            Item::Struct(ref fields) => Param::Struct(self.values(fields, len, scalars)),
            Item::Scalar(format, scalar) => {
                let bits = match scalar {
                    Scalar::Argument(index) => scalars[index],
                    Scalar::Constant(bits) => bits,
                    Scalar::Length | Scalar::Width | Scalar::Stride => format.nearest(len as f64),
                    Scalar::Vectors(width) => format.nearest((len / width) as f64),
                    Scalar::RowLength => format.nearest(self.rows(len).1 as f64),
                    Scalar::Rows => format.nearest(self.rows(len).0 as f64),
                };
                Param::Scalar(Value { format, bits })
            }
        };
        items.iter().map(value).collect()
    }

    pub fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }
}

impl Contents {
    fn is_output(&self) -> bool {
        matches!(self, Contents::Output | Contents::InPlace(_))
    }
}

impl Item {
    fn is_about_rows(&self) -> bool {
        match self {
            Item::Struct(fields) => fields.iter().any(Item::is_about_rows),
            other => matches!(other, Item::Scalar(_, Scalar::RowLength | Scalar::Rows)),
        }
    }
}
