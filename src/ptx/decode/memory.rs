//! Loads, stores, atomics and address conversions.

use super::Decoder;
use crate::format::Format;
use crate::ptx::syntax::Argument;
use crate::ptx::{AtomicKind, Condition, Error, IntegerKind, Operand, Operation, Space, Type};

/// Modifiers about caching and ordering, which cannot change what a launch without races computes.
const HINTS: [&str; 19] = [
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys", "nc",
    "ca", "cg", "cs", "lu", "cv", "wb", "wt", "noftz",
];

pub(super) const REDUCTIONS: [(&str, AtomicKind); 10] = [
    ("add", AtomicKind::Add),
    ("min", AtomicKind::Min),
    ("max", AtomicKind::Max),
    ("and", AtomicKind::And),
    ("or", AtomicKind::Or),
    ("xor", AtomicKind::Xor),
    ("inc", AtomicKind::Increment),
    ("dec", AtomicKind::Decrement),
    ("exch", AtomicKind::Exchange),
    ("cas", AtomicKind::CompareAndSwap),
];

impl<'m> Decoder<'_, 'm> {
    /// Takes what all accesses have in common.
    fn space_and_type(&mut self) -> Result<(Space, Type), Error> {
        if self.take("L2::cache_hint") {
            self.arguments = self.arguments.split_last().map_or(&[], |(_policy, rest)| rest);
        }
        self.modifiers
            .retain(|name| !HINTS.contains(name) && !name.starts_with("L1::") && !name.starts_with("L2::"));
        let space = self.take_with(Space::parse).unwrap_or(Space::Generic);
        match self.take_type()? {
            ty if ty.format == Format::Bool => Err(self.unsupported("predicates cannot be in memory")),
            ty => Ok((space, ty)),
        }
    }

    fn vector(&mut self, argument: &Argument<'m>) -> Result<Vec<Argument<'m>>, Error> {
        let count = self.take_one_of(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
        let elements = self.builder.elements(argument)?;
        if elements.len() == count { Ok(elements) } else { Err(self.wrong_count()) }
    }

    pub(super) fn load(&mut self) -> Result<(), Error> {
        let (space, ty) = self.space_and_type()?;
        let [values, address] = self.exactly()?;
        let (base, access) = self.builder.address(address, space, ty)?;
        let results = self
            .vector(values)?
            .iter()
            .map(|value| self.builder.result(value, ty))
            .collect::<Result<_, _>>()?;
        self.builder.emit(Operation::Load(access), vec![base], results);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Result<(), Error> {
        let (space, ty) = self.space_and_type()?;
        let [address, values] = self.exactly()?;
        let (base, access) = self.builder.address(address, space, ty)?;
        let mut sources = vec![base];
        for value in self.vector(values)? {
            sources.push(self.builder.source(&value, ty)?);
        }
        self.builder.emit(Operation::Store(access), sources, vec![]);
        Ok(())
    }

    pub(super) fn atomic(&mut self) -> Result<(), Error> {
        let (space, ty) = self.space_and_type()?;
        let kind = self.require_one_of(&REDUCTIONS)?;
        if ty.format.is_float() && (kind != AtomicKind::Add || ty.format.width() < 16) {
            return Err(self.unsupported("its type is unknown"));
        }
        let (result, address, values) = match (self.written.opcode, self.arguments) {
            ("atom", [result, address, values @ ..]) => (result, address, values),
            ("red", [address, values @ ..]) => (&Argument::Name("_"), address, values),
            _ => return Err(self.wrong_count()),
        };
        if values.len() != 1 + usize::from(kind == AtomicKind::CompareAndSwap) {
            return Err(self.wrong_count());
        }
        let (base, access) = self.builder.address(address, space, ty)?;
        let mut sources = vec![base];
        for value in values {
            sources.push(self.builder.source(value, ty)?);
        }
        let result = self.builder.result(result, ty)?;
        self.builder.emit(Operation::Atomic(kind, access), sources, vec![result]);
        Ok(())
    }

    fn take_space(&mut self) -> Result<Space, Error> {
        self.take_with(Space::parse).ok_or_else(|| self.unsupported("its space is unknown"))
    }

    pub(super) fn convert_address(&mut self) -> Result<(), Error> {
        let kind = if self.take("to") { IntegerKind::Sub } else { IntegerKind::Add };
        let space = self.take_space()?;
        let ty = self.require_one_of(&[("u64", Type::bits(64))])?;
        let mut sources = self.sources(&[ty])?;
        match self.builder.space_of(&self.arguments[1])?.unwrap_or(space).window() {
            0 => self.finish(Operation::Move(ty), sources, ty),
            window => {
                sources.push(Operand::Constant(window));
                self.finish(Operation::Integer(kind, ty), sources, ty)
            }
        }
    }

    pub(super) fn is_in_space(&mut self) -> Result<(), Error> {
        let space = self.take_space()?;
        let ty = Type::bits(64);
        let address = self.sources(&[ty])?[0];
        let window = self.builder.compute(
            Operation::Integer(IntegerKind::Shr, ty),
            vec![address, Operand::Constant(40)],
            64,
        );
        // Kernel parameters lie within global memory, and all that lies above them is global too.
        let greater = space == Space::Global;
        let wanted = if greater { Space::Param } else { space }.window() >> 40;
        let comparison = Condition { ty, less: false, equal: true, greater, unordered: false, ftz: false };
        self.finish(Operation::Compare(comparison), vec![window, Operand::Constant(wanted)], Type::bits(1))
    }
}
