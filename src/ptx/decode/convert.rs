//! Moves and conversions.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{Conversion, Error, IntegerKind, Operand, Operation, Rounding, Type};

impl Decoder<'_, '_> {
    pub(super) fn mov(&mut self) -> Result<(), Error> {
        let is_vector = self.take("v2") || self.take("v4");
        let ty = self.take_type()?;
        let [to, from] = self.exactly()?;
        let (to, from) = (self.builder.elements(to)?, self.builder.elements(from)?);
        let part = |count: usize| Type::bits(ty.width() / count as u32);
        let (operation, source_type, result_type) = match (to.len(), from.len()) {
            (1, 1) => (Operation::Move(ty), ty, ty),
            (1, count @ (2 | 4)) if ty.bytes() >= count => (Operation::Pack(part(count)), part(count), ty),
            (count @ (2 | 4), 1) if ty.bytes() >= count => (Operation::Unpack(part(count)), ty, part(count)),
            (count, other) if is_vector && count == other => {
                // Through temporaries, as the two vectors may overlap.
                let mut values = Vec::new();
                for source in &from {
                    let value = self.builder.source(source, ty)?;
                    values.push(self.builder.compute(Operation::Move(ty), vec![value], ty.width()));
                }
                for (result, value) in to.iter().zip(values) {
                    let result = self.builder.result(result, ty)?;
                    self.builder.emit(Operation::Move(ty), vec![value], vec![result]);
                }
                return Ok(());
            }
            _ => return Err(self.wrong_count()),
        };
        let sources =
            from.iter().map(|source| self.builder.source(source, source_type)).collect::<Result<_, _>>()?;
        let results =
            to.iter().map(|result| self.builder.result(result, result_type)).collect::<Result<_, _>>()?;
        self.builder.emit(operation, sources, results);
        Ok(())
    }

    pub(super) fn convert(&mut self) -> Result<(), Error> {
        if self.take("pack") {
            return self.pack_saturated();
        }
        let tf32 = self.take("tf32");
        let to = if tf32 { Format::F32.into() } else { self.take_converted_type()? };
        let from = self.take_converted_type()?;
        let whole = self.take_rounding("i");
        let away = (tf32 && self.take("rna")).then_some(Rounding::NearestAway);
        let rounding = whole.or(away).or_else(|| self.take_rounding("")).unwrap_or(Rounding::NearestEven);
        let (ftz, clamp, finite) = (self.take("ftz"), self.take_clamp(), self.take("satfinite"));
        let is_valid = |ty: Type| {
            ty.format != Format::Bool && (!ty.packed || (ty.format.is_float() && ty.width() <= 32))
        };
        let suits_result = match to.format {
            Format::E2m1 => finite && from.format.is_float(),
            Format::E8m0 => matches!(rounding, Rounding::TowardZero | Rounding::Up) && from.format.is_float(),
            _ => !tf32 || from == to,
        };
        if !is_valid(from) || !is_valid(to) || (from.packed && !to.packed) || !suits_result {
            return Err(self.unsupported("there is no such conversion"));
        }
        let conversion =
            Conversion { from, to, rounding, integral: whole.is_some(), ftz, clamp, finite, tf32 };
        let count = if to.packed && !from.packed { 2 } else { 1 };
        self.simple(Operation::Convert(conversion), to, &vec![from; count])
    }

    /// Some types are known to `cvt` alone.
    fn take_converted_type(&mut self) -> Result<Type, Error> {
        let ty = self.take_with(|name| match name {
            "e2m1x2" => Some(Type { format: Format::E2m1, packed: true }),
            "ue8m0x2" => Some(Type { format: Format::E8m0, packed: true }),
            _ => Type::parse(name),
        });
        ty.ok_or_else(|| self.unsupported("its type is unknown"))
    }

    /// `cvt.pack`: two saturated integers, shifted in below a third source if there is one.
    fn pack_saturated(&mut self) -> Result<(), Error> {
        let narrow = self.take_with(|name| {
            let width = name.strip_prefix(['u', 's'])?.parse().ok()?;
            [2, 4, 8, 16].contains(&width).then_some((width, name.starts_with('s')))
        });
        let Some((width, is_signed)) = narrow.filter(|_| self.take("sat") && self.take("s32")) else {
            return Err(self.unsupported("there is no such conversion"));
        };
        let ty = Type::from(Format::I32);
        let count = if width < 16 && self.take("b32") { 3 } else { 2 };
        let sources = self.sources(&vec![ty; count])?;
        let constant = |value: i32| Operand::Constant((value as u32).into());
        let least = if is_signed { -(1 << (width - 1)) } else { 0 };
        let mut step = |kind, sources| self.builder.compute(Operation::Integer(kind, ty), sources, 32);
        let mut packed = sources.get(2).copied().unwrap_or(constant(0));
        for &source in &sources[..2] {
            let raised = step(IntegerKind::Max, vec![source, constant(least)]);
            let within = step(IntegerKind::Min, vec![raised, constant(least + (1 << width) - 1)]);
            let field = step(IntegerKind::And, vec![within, constant((1 << width) - 1)]);
            let shifted = step(IntegerKind::Shl, vec![packed, constant(width)]);
            packed = step(IntegerKind::Or, vec![shifted, field]);
        }
        self.finish(Operation::Move(ty), vec![packed], ty)
    }
}
