//! What all matrix instructions share: shapes, types, and lists of registers.

use crate::format::Format;
use crate::ptx::decode::Decoder;
use crate::ptx::matrix::{Element, Op, Product};
use crate::ptx::syntax::Argument;
use crate::ptx::{Error, IntegerKind, Operand, Operation, Type};

pub const WORD: Type = Type { format: Format::U32, packed: false };

const ELEMENTS: [(&str, Element); 11] = [
    ("f16", Element::Float(Format::F16)),
    ("bf16", Element::Float(Format::Bf16)),
    ("tf32", Element::Float(Format::F32)),
    ("f64", Element::Float(Format::F64)),
    ("e4m3", Element::Float(Format::E4m3)),
    ("e5m2", Element::Float(Format::E5m2)),
    ("s8", Element::Integer { width: 8, signed: true }),
    ("u8", Element::Integer { width: 8, signed: false }),
    ("s4", Element::Integer { width: 4, signed: true }),
    ("u4", Element::Integer { width: 4, signed: false }),
    ("b1", Element::Bit { xor: false }),
];

const ACCUMULATORS: [(&str, Format); 4] =
    [("f16", Format::F16), ("f32", Format::F32), ("f64", Format::F64), ("s32", Format::I32)];

#[derive(Clone, Copy)]
pub struct Shape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

impl Shape {
    fn parse(name: &str) -> Option<Shape> {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        let extent = |digits: &str| digits.parse().ok().filter(|extent| (1..=256).contains(extent));
        Some(Shape { m: extent(m)?, n: extent(n)?, k: extent(k)? })
    }

    /// How many registers a thread has for 8 rows of a factor, if it is a whole number.
    pub fn depth(self, element: Element) -> Option<usize> {
        let bits = 4 * element.width().max(32);
        (self.k * element.width()).is_multiple_of(bits).then_some((self.k * element.width() / bits) as usize)
    }
}

/// The type of the registers that hold elements of this width.
pub fn register_type(width: u32) -> Type {
    Type::bits(width.max(32))
}

impl<'m> Decoder<'_, 'm> {
    pub(in crate::ptx::decode) fn matrix(&mut self) -> Result<(), Error> {
        if self.modifiers.iter().any(|name| name.split("::").next() == Some("sp")) {
            return Err(self.unsupported("sparse products cannot run on the CPU"));
        }
        self.modifiers.retain(|name| !matches!(*name, "sync" | "aligned"));
        let Decoder { builder, written, arguments, modifiers } = self;
        // The steps hand values from thread to thread, so a guard cannot be left to the last of them.
        builder.branch_around(|builder| {
            let mut decoder = Decoder { builder, written, arguments, modifiers: std::mem::take(modifiers) };
            match written.opcode {
                "mma" => decoder.mma(),
                "wmma" => decoder.wmma(),
                "wgmma" => decoder.wgmma(),
                _ => decoder.move_rows(),
            }?;
            *modifiers = decoder.modifiers;
            Ok(())
        })
    }

    pub(super) fn no_such_form(&self) -> Error {
        self.unsupported("its shape and types are not a form that an H100's tensor cores have")
    }

    pub(super) fn take_shape(&mut self) -> Result<Shape, Error> {
        self.take_with(Shape::parse).ok_or_else(|| self.no_such_form())
    }

    pub(super) fn take_element(&mut self) -> Result<Element, Error> {
        self.take_one_of(&ELEMENTS).ok_or_else(|| self.no_such_form())
    }

    pub(super) fn take_accumulator(&mut self) -> Result<Format, Error> {
        self.take_one_of(&ACCUMULATORS).ok_or_else(|| self.no_such_form())
    }

    /// Takes the types of both factors, and their options.
    pub(super) fn take_product(&mut self, accumulator: Format) -> Result<Product, Error> {
        use Format::*;
        let (mut a, b) = (self.take_element()?, self.take_element()?);
        let exists = match (a, b) {
            (Element::Float(F16), Element::Float(F16))
            | (Element::Float(E4m3 | E5m2), Element::Float(E4m3 | E5m2)) => matches!(accumulator, F16 | F32),
            (Element::Float(format), _) => a == b && accumulator == if format == F64 { F64 } else { F32 },
            (_, Element::Float(_)) => false,
            _ => a.width() == b.width() && accumulator == I32,
        };
        if let Element::Bit { xor } = &mut a {
            *xor = self.require_one_of(&[("and", false), ("xor", true)])?;
            self.require_one_of(&[("popc", ())])?;
        }
        let saturates = matches!(a, Element::Integer { .. }) && self.take("satfinite");
        if exists { Ok(Product { a, b, accumulator, saturates }) } else { Err(self.no_such_form()) }
    }

    fn list(&mut self, argument: &Argument<'m>, count: usize) -> Result<Vec<Argument<'m>>, Error> {
        let elements = self.builder.elements(argument)?;
        if elements.len() == count { Ok(elements) } else { Err(self.wrong_count()) }
    }

    pub(super) fn fragment(
        &mut self,
        argument: &Argument<'m>,
        count: usize,
        ty: Type,
    ) -> Result<Vec<Operand>, Error> {
        self.list(argument, count)?.iter().map(|element| self.builder.source(element, ty)).collect()
    }

    /// Copies `values` to the registers of the first argument.
    pub(super) fn finish_fragment(&mut self, values: &[Operand], ty: Type) -> Result<(), Error> {
        for (element, &value) in self.list(&self.arguments[0], values.len())?.iter().zip(values) {
            let result = self.builder.result(element, ty)?;
            self.builder.emit(Operation::Move(ty), vec![value], vec![result]);
        }
        Ok(())
    }

    /// Emits a matrix operation whose results are the `count` registers of the first argument.
    pub(super) fn finish_matrix(&mut self, op: Op, sources: Vec<Operand>, count: usize) -> Result<(), Error> {
        let results = self.list(&self.arguments[0], count)?;
        let results =
            results.iter().map(|result| self.builder.result(result, WORD)).collect::<Result<_, _>>()?;
        self.builder.emit(Operation::Matrix(op), sources, results);
        Ok(())
    }

    /// Emits a step with `count` results of `width` bits.
    pub(super) fn step(
        &mut self,
        operation: Operation,
        sources: Vec<Operand>,
        count: usize,
        width: u32,
    ) -> Vec<Operand> {
        let results = Vec::from_iter((0..count).map(|_| self.builder.temporary(width)));
        self.builder.emit(operation, sources, results.clone());
        results.into_iter().map(Operand::Register).collect()
    }

    /// The lower and upper half of a value of `width` bits.
    pub(super) fn halves(&mut self, value: Operand, width: u32) -> Vec<Operand> {
        self.step(Operation::Unpack(Type::bits(width / 2)), vec![value], 2, width / 2)
    }

    pub(super) fn on_words(&mut self, kind: IntegerKind, a: Operand, b: u32) -> Operand {
        self.builder.compute(Operation::Integer(kind, WORD), vec![a, Operand::Constant(b.into())], 32)
    }

    pub(super) fn lane(&mut self) -> Result<Operand, Error> {
        self.builder.source(&Argument::Name("%laneid"), WORD)
    }
}
