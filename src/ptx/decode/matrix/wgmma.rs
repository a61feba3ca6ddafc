//! `wgmma.mma_async`

use super::form::WORD;
use crate::format::Format;
use crate::ptx::decode::Decoder;
use crate::ptx::matrix::{Element, Op, Warpgroup};
use crate::ptx::syntax::Argument;
use crate::ptx::{Error, Type};

impl Decoder<'_, '_> {
    pub(super) fn wgmma(&mut self) -> Result<(), Error> {
        let shape = self.take_shape()?;
        let accumulator = self.take_accumulator()?;
        let product = self.take_product(accumulator)?;
        let has_type = matches!(product.a.width(), 8 | 16 | 32) || product.a == Element::Bit { xor: false };
        if !(has_type && shape.m == 64 && shape.n.is_multiple_of(8) && shape.depth(product.a) == Some(2)) {
            return Err(self.no_such_form());
        }
        let [d, a, b, accumulates, options @ ..] = self.arguments else { return Err(self.wrong_count()) };
        let a_in_registers = matches!(a, Argument::List(_));
        let (scales, transposes) = match product.a {
            Element::Float(Format::F16 | Format::Bf16) => (2, if a_in_registers { 1 } else { 2 }),
            Element::Float(_) => (2, 0),
            _ => (0, 0),
        };
        if options.len() != scales + transposes {
            return Err(self.wrong_count());
        }
        let (mut negated, mut transposed) = (false, [false; 2]);
        for scale in &options[..scales] {
            negated ^= self.switch(scale, [1, -1])?;
        }
        for (transposed, option) in transposed[2 - transposes..].iter_mut().zip(&options[scales..]) {
            *transposed = self.switch(option, [0, 1])?;
        }

        let mut sources = vec![self.builder.source(accumulates, Type::bits(1))?];
        for matrix in [b, a].into_iter().take(if a_in_registers { 1 } else { 2 }) {
            let descriptor = self.builder.source(matrix, Type::bits(64))?;
            sources.extend(self.halves(descriptor, 64));
        }
        if a_in_registers {
            sources.extend(self.fragment(a, 4, WORD)?);
        }
        let tiles = (shape.n / 8) as u8;
        let count = 2 * usize::from(tiles) * product.registers_per_half();
        sources.extend(self.fragment(d, count, WORD)?);
        let group = Warpgroup { product, tiles, a_in_registers, negated, transposed };
        self.finish_matrix(Op::Warpgroup(group), sources, count)
    }

    /// Whether a constant is the second of the two values that it may have.
    fn switch(&mut self, argument: &Argument, [off, on]: [i32; 2]) -> Result<bool, Error> {
        let value = self.builder.source(argument, WORD)?.constant().map(|bits| bits as i32);
        let value = value.filter(|value| [off, on].contains(value));
        value
            .map(|value| value == on)
            .ok_or_else(|| self.unsupported(&format!("an option must be {off} or {on}")))
    }
}
