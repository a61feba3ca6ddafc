//! Moves and conversions.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{Conversion, Error, Operation, Rounding, Type};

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
        let tf32 = self.take("tf32");
        let to = if tf32 { Format::F32.into() } else { self.take_type()? };
        let from = self.take_type()?;
        let whole = self.take_rounding("i");
        let away = (tf32 && self.take("rna")).then_some(Rounding::NearestAway);
        let rounding = whole.or(away).or_else(|| self.take_rounding("")).unwrap_or(Rounding::NearestEven);
        let (ftz, clamp, finite) = (self.take("ftz"), self.take_clamp(), self.take("satfinite"));
        let is_valid = |ty: Type| ty.format != Format::Bool && (!ty.packed || ty.format.is_float());
        if !is_valid(from) || !is_valid(to) || (from.packed && !to.packed) || (tf32 && from != to) {
            return Err(self.unsupported("there is no such conversion"));
        }
        let conversion =
            Conversion { from, to, rounding, integral: whole.is_some(), ftz, clamp, finite, tf32 };
        let count = if to.packed && !from.packed { 2 } else { 1 };
        self.simple(Operation::Convert(conversion), to, &vec![from; count])
    }
}
