//! Loads, stores, atomics and address conversions.

use super::Decoder;
use crate::format::Format;
use crate::ptx::syntax::Argument;
use crate::ptx::{
    Access, AtomicKind, Condition, Error, IntegerKind, MemoryOrder, Operand, Operation, Reach, Space, Type,
};

/// Modifiers about caching, which cannot change what a launch without races computes.
const HINTS: [&str; 11] = ["weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "noftz", "mmio"];
/// The most bytes that one thread accesses at once.
const WIDEST_ACCESS: usize = 32;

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
    pub(super) fn drop_hints(&mut self) {
        if self.take("L2::cache_hint") {
            self.arguments = self.arguments.split_last().map_or(&[], |(_policy, rest)| rest);
        }
        self.modifiers
            .retain(|name| !HINTS.contains(name) && !name.starts_with("L1::") && !name.starts_with("L2::"));
    }

    pub(super) fn take_reach(&mut self) -> Reach {
        // A cluster is one block.
        let reaches = [
            ("cta", Reach::Block),
            ("cluster", Reach::Block),
            ("gpu", Reach::Device),
            ("sys", Reach::Device),
        ];
        self.take_one_of(&reaches).unwrap_or(Reach::Device)
    }

    pub(super) fn take_order(&mut self) -> MemoryOrder {
        let reach = self.take_reach();
        let (relaxed, release) = (MemoryOrder::Relaxed(reach), MemoryOrder::Release(reach));
        let orders = [
            ("volatile", MemoryOrder::Volatile),
            ("relaxed", relaxed),
            ("acquire", relaxed),
            ("release", release),
            ("acq_rel", release),
        ];
        let is_atomic = matches!(self.written.opcode, "atom" | "red");
        self.take_one_of(&orders).unwrap_or(if is_atomic { relaxed } else { MemoryOrder::Plain })
    }

    /// Takes the modifiers that all accesses have in common. Gives the number of elements too.
    fn access(&mut self, address: &Argument) -> Result<(Operand, Access, usize), Error> {
        let order = self.take_order();
        let space = self.take_with(Space::parse).unwrap_or(Space::Generic);
        let (ty, count) = match self.take("b128") {
            true => (Type::bits(64), 2),
            false => (self.take_type()?, self.take_one_of(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)),
        };
        if ty.format == Format::Bool || ty.bytes() * count > WIDEST_ACCESS {
            return Err(self.unsupported("memory cannot be accessed as this type"));
        }
        let (base, access) = self.builder.address_as_written(address, space, ty)?;
        Ok((base, Access { order, ..access }, count))
    }

    fn vector(&mut self, argument: &Argument<'m>, count: usize) -> Result<Vec<Argument<'m>>, Error> {
        let elements = self.builder.elements(argument)?;
        if elements.len() == count { Ok(elements) } else { Err(self.wrong_count()) }
    }

    pub(super) fn load(&mut self) -> Result<(), Error> {
        self.drop_hints();
        let [values, address] = self.exactly()?;
        let (base, access, count) = self.access(address)?;
        let values = self.vector(values, count)?;
        let results = values.iter().map(|value| self.builder.result(value, access.ty));
        let results = results.collect::<Result<_, _>>()?;
        self.builder.emit(Operation::Load(access), vec![base], results);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Result<(), Error> {
        self.drop_hints();
        let [address, values] = self.exactly()?;
        let (base, access, count) = self.access(address)?;
        let mut sources = vec![base];
        for value in self.vector(values, count)? {
            sources.push(self.builder.source(&value, access.ty)?);
        }
        self.builder.emit(Operation::Store(access), sources, vec![]);
        Ok(())
    }

    /// A 128-bit register is a vector of two halves.
    pub(super) fn move_halves(&mut self) -> Result<(), Error> {
        let ([to, from], ty) = (self.exactly()?, Type::bits(64));
        for (to, from) in self.vector(to, 2)?.iter().zip(self.vector(from, 2)?) {
            let (source, result) = (self.builder.source(&from, ty)?, self.builder.result(to, ty)?);
            self.builder.emit(Operation::Move(ty), vec![source], vec![result]);
        }
        Ok(())
    }

    /// Each element of a vector is an atomic of its own.
    pub(super) fn atomic(&mut self) -> Result<(), Error> {
        self.drop_hints();
        let (results, address, values) = match (self.written.opcode, self.arguments) {
            ("atom", [result, address, values @ ..]) => (Some(result), address, values),
            ("red", [address, values @ ..]) => (None, address, values),
            _ => return Err(self.wrong_count()),
        };
        let kind = self.require_one_of(&REDUCTIONS)?;
        let (base, access, count) = self.access(address)?;
        let ty = access.ty;
        let is_known = match kind {
            _ if !ty.format.is_float() => count == 1,
            AtomicKind::Add => ty.format.width() >= 16,
            _ => matches!(kind, AtomicKind::Min | AtomicKind::Max) && ty.format.width() == 16,
        };
        if !is_known {
            return Err(self.unsupported("its type is unknown"));
        }
        if values.len() != 1 + usize::from(kind == AtomicKind::CompareAndSwap) {
            return Err(self.wrong_count());
        }
        let results = results.map(|results| self.vector(results, count)).transpose()?;
        let mut olds = Vec::new();
        for index in 0..count {
            let mut sources = vec![base];
            for value in values {
                let element = self.vector(value, count)?.swap_remove(index);
                sources.push(self.builder.source(&element, ty)?);
            }
            let old = match &results {
                Some(results) if count == 1 => self.builder.result(&results[0], ty)?,
                _ => self.builder.temporary(ty.width()),
            };
            let offset = access.offset.wrapping_add((index * ty.bytes()) as i64);
            self.builder.emit(Operation::Atomic(kind, Access { offset, ..access }), sources, vec![old]);
            olds.push(Operand::Register(old));
        }
        // A result may be the register that a later element's operand is in.
        for (result, old) in results.iter().flatten().zip(olds).filter(|_| count > 1) {
            let result = self.builder.result(result, ty)?;
            self.builder.emit(Operation::Move(ty), vec![old], vec![result]);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Result<(), Error> {
        let orders_threads =
            !self.modifiers.iter().any(|name| name.starts_with("proxy") || *name == "mbarrier_init");
        if orders_threads && !self.take("acquire") {
            let reach = self.take_reach();
            self.builder.emit(Operation::Fence(reach), vec![], vec![]);
        }
        self.modifiers.clear();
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
