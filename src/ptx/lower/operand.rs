//! Resolves an instruction's arguments to registers, constants, addresses and labels.

use super::{Builder, Label, Symbol};
use crate::format::Format;
use crate::ptx::syntax::Argument;
use crate::ptx::{
    Access, Conversion, Error, Guard, IntegerKind, MemoryOrder, Operand, Operation, Register, Space, Type,
};

impl Builder<'_> {
    fn find(&mut self, name: &str) -> Result<Option<Symbol>, Error> {
        let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        for depth in (0..self.frame.scopes.len()).rev() {
            let scope = &self.frame.scopes[depth];
            if let Some(symbol) = scope.symbols.get(name) {
                return Ok(Some(symbol.clone()));
            }
            if let Some(variable) = scope.numbered.get(prefix)
                && name[prefix.len()..].parse().is_ok_and(|number: u32| Some(number) < variable.numbered)
            {
                let symbol = self.create(&variable.clone())?;
                self.frame.scopes[depth].symbols.insert(name.to_owned(), symbol.clone());
                return Ok(Some(symbol));
            }
        }
        self.module
            .variables
            .get(name)
            .map(|variable| self.place_static(variable).map(Symbol::Memory))
            .transpose()
    }

    pub(super) fn symbol(&mut self, name: &str) -> Result<Symbol, Error> {
        self.find(name)?.ok_or_else(|| self.undeclared(name))
    }

    fn undeclared(&self, name: &str) -> Error {
        self.error(format!("`{name:.80}` is not declared, or not supported"))
    }

    fn mismatch(&self, wanted: &str) -> Error {
        self.error(format!("expected {wanted} in `{:.200}`", self.origin.text))
    }

    fn register(&mut self, argument: &Argument) -> Result<Register, Error> {
        let register = match *argument {
            Argument::Name(name) => match self.symbol(name)? {
                Symbol::Register(register) => Some(register),
                _ => None,
            },
            Argument::Component(name, component) => {
                let position = ["xyzw", "rgba"].iter().find_map(|names| names.find(component));
                match (self.symbol(name)?, position) {
                    (Symbol::Vector(registers), Some(position)) => registers.get(position).copied(),
                    _ => None,
                }
            }
            _ => None,
        };
        register.ok_or_else(|| self.mismatch("a register"))
    }

    pub(super) fn guard(&mut self, argument: &Argument) -> Result<Guard, Error> {
        let (predicate, negated) = match argument {
            Argument::Not(name) => (self.register(&Argument::Name(name))?, true),
            _ => (self.register(argument)?, false),
        };
        match self.code.widths[predicate.index()] {
            1 => Ok(Guard { predicate, negated }),
            _ => Err(self.mismatch("a predicate")),
        }
    }

    /// A source of type `ty`. A wider register is cut down to it.
    pub fn source(&mut self, argument: &Argument, ty: impl Into<Type>) -> Result<Operand, Error> {
        let ty = ty.into();
        let operand = match argument {
            Argument::Literal(literal) => {
                let format = if ty.packed { Type::bits(ty.width()).format } else { ty.format };
                Operand::Constant(
                    literal.bits(format).ok_or_else(|| self.mismatch("a constant of another type"))?,
                )
            }
            Argument::Not(_) => {
                let predicate = Operand::Register(self.guard(argument)?.predicate);
                self.compute(Operation::Integer(IntegerKind::Not, Type::bits(1)), vec![predicate], 1)
            }
            Argument::List(elements) if elements.len() == 1 => return self.source(&elements[0], ty),
            _ => self.named_source(argument)?,
        };
        match operand {
            Operand::Constant(bits) => Ok(Operand::Constant(bits & Type::bits(ty.width()).format.mask())),
            Operand::Register(register) => match self.code.widths[register.index()] {
                width if width == ty.width() => Ok(operand),
                width if width > ty.width() && ty.width() > 1 => Ok(self.resize(operand, width, ty.width())),
                _ => Err(self.mismatch(&format!("a {}-bit register", ty.width()))),
            },
        }
    }

    fn resize(&mut self, operand: Operand, from: u32, to: u32) -> Operand {
        self.compute(
            Operation::Convert(Conversion::plain(Type::bits(from), Type::bits(to))),
            vec![operand],
            to,
        )
    }

    fn named_source(&mut self, argument: &Argument) -> Result<Operand, Error> {
        let (name, component, bytes, elements) = match *argument {
            Argument::Name(name) => (name, "", 0, 0),
            Argument::Component(name, component) => (name, component, 0, 0),
            Argument::Offset(name, bytes) => (name, "", bytes, 0),
            Argument::Element(name, index) => (name, "", 0, index),
            _ => return Err(self.mismatch("a register or a constant")),
        };
        match self.find(name)? {
            Some(Symbol::Memory(place)) => {
                let offset = elements.wrapping_mul(place.element_size as i64).wrapping_add(bytes);
                Ok(Operand::Constant(place.address.wrapping_add_signed(offset)))
            }
            None => self.special(name, component).ok_or_else(|| self.undeclared(name)),
            _ => self.register(argument).map(Operand::Register),
        }
    }

    /// A special register. Those that differ from run to run, such as `%clock` and `%smid`, are left out.
    fn special(&mut self, name: &str, component: &str) -> Option<Operand> {
        use IntegerKind::{And, Not, Shl, Shr};
        use Operand::Constant;
        let thread = Operand::Register(Register::THREAD_IN_BLOCK);
        let mut word = |kind, sources| self.compute(Operation::Integer(kind, Type::bits(32)), sources, 32);
        let mut lane_mask = |pattern: u32, inverted| {
            let lane = word(And, vec![thread, Constant(31)]);
            let mask = word(Shl, vec![Constant(pattern.into()), lane]);
            if inverted { word(Not, vec![mask]) } else { mask }
        };
        let axis = ["x", "y", "z"].iter().position(|&axis| axis == component);
        let along = |registers: [Register; 3]| axis.map(|axis| Operand::Register(registers[axis]));
        Some(match (name, component) {
            ("%tid", _) => along(Register::THREAD)?,
            ("%ntid", _) => along(Register::BLOCK_SIZE)?,
            // A cluster is one block.
            ("%ctaid" | "%clusterid", _) => along(Register::BLOCK)?,
            ("%nctaid" | "%nclusterid", _) => along(Register::GRID_SIZE)?,
            ("%cluster_ctaid", "x" | "y" | "z") | ("%cluster_ctarank", "") => Constant(0),
            ("%cluster_nctaid", "x" | "y" | "z") | ("%cluster_nctarank", "") => Constant(1),
            ("%dynamic_smem_size", "") => Operand::Register(Register::DYNAMIC_SHARED_BYTES),
            ("%globaltimer", "") => self.read_timer(),
            ("%nwarpid", "") => Constant(64),
            ("WARP_SZ", "") => Constant(32),
            ("%lanemask_eq", "") => lane_mask(1, false),
            ("%lanemask_ge", "") => lane_mask(!0, false),
            ("%lanemask_lt", "") => lane_mask(!0, true),
            ("%lanemask_gt", "") => lane_mask(!1, false),
            ("%lanemask_le", "") => lane_mask(!1, true),
            ("%laneid", "") => word(And, vec![thread, Constant(31)]),
            ("%warpid", "") => word(Shr, vec![thread, Constant(5)]),
            _ => return None,
        })
    }

    /// Code that waits for a barrier reads it to decide how long to sleep, so it only has to rise.
    fn read_timer(&mut self) -> Operand {
        const NANOSECONDS: u64 = 32;
        let (timer, add) =
            (Operand::Register(Register::TIMER), Operation::Integer(IntegerKind::Add, Type::bits(32)));
        self.emit_guarded(None, add, vec![timer, Operand::Constant(NANOSECONDS)], vec![Register::TIMER]);
        self.resize(timer, 32, 64)
    }

    /// Where a result of type `ty` goes. A wider register receives it extended.
    pub fn result(&mut self, argument: &Argument, ty: impl Into<Type>) -> Result<Register, Error> {
        let ty = ty.into();
        let register = match argument {
            Argument::Name("_") => return Ok(self.temporary(ty.width())),
            Argument::List(elements) if elements.len() == 1 => return self.result(&elements[0], ty),
            _ => self.register(argument)?,
        };
        match self.code.widths[register.index()] {
            width if width == ty.width() => Ok(register),
            width if width > ty.width() && ty.width() > 1 => {
                let from = if ty.is_signed_integer() && !ty.packed { ty } else { Type::bits(ty.width()) };
                let narrow = self.temporary(ty.width());
                self.widenings.push((
                    Operation::Convert(Conversion::plain(from, Type::bits(width))),
                    narrow,
                    register,
                ));
                Ok(narrow)
            }
            _ => Err(self.mismatch(&format!("a {}-bit register", ty.width()))),
        }
    }

    /// The elements of `{a, b}`, `p|q` or a vector register. Anything else is its own only element.
    pub fn elements<'a>(&mut self, argument: &Argument<'a>) -> Result<Vec<Argument<'a>>, Error> {
        if let Argument::Name(name) = *argument
            && let Some(Symbol::Vector(registers)) = self.find(name)?
        {
            let components = &["x", "y", "z", "w"][..registers.len()];
            return Ok(components.iter().map(|component| Argument::Component(name, component)).collect());
        }
        Ok(if let Argument::List(elements) = argument { elements.clone() } else { vec![argument.clone()] })
    }

    /// The space of the variable that `argument` names, if it names one.
    pub fn space_of(&mut self, argument: &Argument) -> Result<Option<Space>, Error> {
        let (Argument::Name(name) | Argument::Offset(name, _) | Argument::Element(name, _)) = argument else {
            return Ok(None);
        };
        Ok(if let Some(Symbol::Memory(place)) = self.find(name)? { Some(place.space) } else { None })
    }

    /// The 64-bit base of an address, and how memory is accessed there.
    pub fn address(
        &mut self,
        argument: &Argument,
        space: Space,
        ty: Type,
    ) -> Result<(Operand, Access), Error> {
        let (base, access) = self.address_as_written(argument, space, ty)?;
        if !access.wraps {
            return Ok((base, access));
        }
        let sources = vec![base, Operand::Constant((access.offset as u32).into())];
        let sum = self.compute(Operation::Integer(IntegerKind::Add, Type::bits(32)), sources, 32);
        Ok((self.resize(sum, 32, 64), Access { offset: 0, wraps: false, ..access }))
    }

    /// The same with a base of 32 or 64 bits, which takes no further instructions.
    pub fn address_as_written(
        &mut self,
        argument: &Argument,
        space: Space,
        ty: Type,
    ) -> Result<(Operand, Access), Error> {
        let access = |space, offset, wraps| Access { space, ty, offset, wraps, order: MemoryOrder::Plain };
        let (base, offset) = match *argument {
            Argument::Address(Some(name), offset) => (Argument::Name(name), offset),
            Argument::Address(None, offset) => {
                return Ok((Operand::Constant(0), access(space, offset, false)));
            }
            Argument::Element(..) => (argument.clone(), 0),
            _ => return Err(self.mismatch("an address")),
        };
        if let Some(space) = self.space_of(&base)? {
            return Ok((self.source(&base, Format::U64)?, access(space, offset, false)));
        }
        let space = if space == Space::Param && self.frame.end.is_some() { Space::Local } else { space };
        let register = self.register(&base)?;
        if self.code.widths[register.index()] == 64 {
            return Ok((Operand::Register(register), access(space, offset, false)));
        }
        Ok((self.source(&base, Format::U32)?, access(space, offset, true)))
    }

    pub fn label(&mut self, argument: &Argument) -> Result<Label, Error> {
        if let Argument::Name(name) = argument
            && let Symbol::Label(label) = self.symbol(name)?
        {
            return Ok(label);
        }
        Err(self.mismatch("a label"))
    }

    pub fn targets(&mut self, argument: &Argument) -> Result<Vec<Label>, Error> {
        if let Argument::Name(name) = argument
            && let Symbol::Targets(labels) = self.symbol(name)?
        {
            return Ok(labels);
        }
        Err(self.mismatch("a table of labels"))
    }
}
