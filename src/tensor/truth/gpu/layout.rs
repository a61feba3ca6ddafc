//! What the host and the kernels agree on: buffers, parameters and the shape of a matrix product.

use super::emit::{Double, Register, address, define};
use crate::format::Format;
use crate::tensor::formula::{Dims, MAX_DIMS, NodeId, Op};
use crate::tensor::truth::plan::Plan;

/// A buffer on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Input(usize),
    Output(usize),
    /// A node's estimates, dense along its dimensions.
    Stored(NodeId),
    /// A quick product's factor, as tensor cores take it; and each row's largest size and sum of squares.
    Packed(NodeId, usize),
    Norms(NodeId, usize),
    /// A quick product's values, and the sums of some of its terms' sizes.
    Values(NodeId),
    Sizes(NodeId),
    /// How many elements need a look, and then a [`Tally`] for each warp.
    Tallies,
    /// The index and the estimate of each element that needs a look.
    Looks,
}

/// Every kernel's parameters are the sizes, then the room in [`Slot::Looks`], then the buffers that it uses.
pub const FIRST_BUFFER: usize = MAX_DIMS + 1;

/// The buckets of the histogram that the GPU counts in: those up to the default bound.
pub const BUCKETS: usize = 4;

/// What one warp has judged, as places among f64s.
pub struct Tally;

impl Tally {
    /// After the buckets.
    pub const UNPROMISED: usize = BUCKETS;
    pub const VACUOUS: usize = BUCKETS + 1;
    pub const ERROR_SUM: usize = BUCKETS + 2;
    /// The largest error, followed by its element's index and estimate.
    pub const WORST: usize = BUCKETS + 3;
    pub const LEN: usize = Tally::WORST + 5;
}

/// The type that PTX loads a format as, for those that the GPU's screen reads.
pub fn loaded_as(format: Format) -> Option<&'static str> {
    Some(match format {
        Format::F16 | Format::Bf16 => "b16",
        Format::F32 => "f32",
        Format::F64 => "f64",
        Format::I8 => "s8",
        Format::U8 | Format::Bool => "u8",
        Format::I32 => "s32",
        Format::I64 => "s64",
        _ => return None,
    })
}

/// A product of two inputs that tensor cores can take.
#[derive(Clone, Copy)]
pub struct Product {
    pub id: NodeId,
    pub factors: [NodeId; 2],
    pub inputs: [usize; 2],
    pub batch: Dims,
    /// The dimensions of the first factor alone, and of the second.
    pub own: [Dims; 2],
    pub over: Dims,
}

impl Product {
    pub fn of(plan: &Plan, id: NodeId) -> Option<Product> {
        let graph = &plan.formula.graph;
        let factors = graph.factors(id)?;
        let input = |factor: NodeId| match graph.nodes[factor].op {
            Op::Input(input)
                if matches!(plan.input_formats[input], Format::F16 | Format::Bf16 | Format::F32) =>
            {
                Some(input)
            }
            _ => None,
        };
        let [a, b] = factors.map(|factor| graph.dims(factor) & graph.dims(id));
        let (inputs, over) = ([input(factors[0])?, input(factors[1])?], graph.dims(factors[0]) - a);
        Some(Product { id, factors, inputs, batch: a & b, own: [a - b, b - a], over })
    }
}

/// A place along each dimension.
pub type Position = [Register; MAX_DIMS];

/// The parameters of the entry that is being written.
pub struct Params<'a> {
    pub plan: &'a Plan,
    pub slots: &'a [Slot],
    pub sizes: Position,
}

impl<'a> Params<'a> {
    pub fn new(plan: &'a Plan, slots: &'a [Slot]) -> Self {
        Params { plan, slots, sizes: std::array::from_fn(Params::word) }
    }

    pub fn word(index: usize) -> Register {
        define!(Word, "cvt.u32.u64", "{}", define!(Wide, "ld.param.u64", "[w{index}]"))
    }

    pub fn buffer(&self, slot: Slot) -> Register {
        let index = self.slots.iter().position(|known| *known == slot).expect("the module has the buffer");
        define!(Wide, "ld.param.u64", "[w{}]", FIRST_BUFFER + index)
    }

    pub fn count(&self, dims: Dims) -> Register {
        dims.iter().fold(define!(Word, "mov.u32", "1"), |count, dim| {
            define!(Word, "mul.lo.u32", "{count}, {}", self.sizes[dim])
        })
    }

    pub fn origin(&self) -> Position {
        [define!(Word, "mov.u32", "0"); MAX_DIMS]
    }

    /// Sets the places along `order` to those of element `index` of a dense tensor with these axes.
    pub fn locate(
        &self,
        position: &mut Position,
        mut index: Register,
        mut order: impl DoubleEndedIterator<Item = usize>,
    ) {
        let Some(outermost) = order.next() else { return };
        for dim in order.rev() {
            position[dim] = define!(Word, "rem.u32", "{index}, {}", self.sizes[dim]);
            index = define!(Word, "div.u32", "{index}, {}", self.sizes[dim]);
        }
        position[outermost] = index;
    }

    /// The inverse of [`Params::locate`].
    pub fn index(&self, position: &Position, order: impl Iterator<Item = usize>) -> Register {
        let step = |index, dim: usize| {
            define!(Word, "mad.lo.u32", "{index}, {}, {}", self.sizes[dim], position[dim])
        };
        order.fold(define!(Word, "mov.u32", "0"), step)
    }

    pub fn input(&self, input: usize, position: &Position) -> Double {
        let index = self.index(position, self.plan.formula.inputs[input].dims.iter().copied());
        self.element(Slot::Input(input), self.plan.input_formats[input], index)
    }

    pub fn element(&self, slot: Slot, format: Format, index: Register) -> Double {
        let (from, ty) =
            (address(self.buffer(slot), index, format.bytes()), loaded_as(format).unwrap_or_default());
        let load = format!("ld.global.nc.{ty}");
        let float = match format {
            Format::F64 => return Double::load(from, 0),
            Format::I8 | Format::U8 | Format::Bool | Format::I32 => {
                return Double(define!(Double, "cvt.rn.f64.s32", "{}", define!(Word, load, "[{from}]")));
            }
            Format::I64 => {
                return Double(define!(Double, "cvt.rn.f64.s64", "{}", define!(Wide, load, "[{from}]")));
            }
            Format::F16 => define!(Float, "cvt.f32.f16", "{}", define!(Half, load, "[{from}]")),
            Format::Bf16 => define!(
                Float,
                "mov.b32",
                "{{{}, {}}}",
                define!(Half, "mov.b16", "0"),
                define!(Half, load, "[{from}]")
            ),
            _ => define!(Float, load, "[{from}]"),
        };
        Double(define!(Double, "cvt.f64.f32", "{float}"))
    }
}
