//! `mma.sync`

use super::form::{WORD, register_type};
use crate::format::Format;
use crate::ptx::decode::Decoder;
use crate::ptx::matrix::{Element, Op, Product};
use crate::ptx::{
    Accuracy, Clamp, Conversion, Error, FloatKind, FloatOp, Operand, Operation, Rounding, Type,
};

impl Decoder<'_, '_> {
    pub(super) fn mma(&mut self) -> Result<(), Error> {
        let shape = self.take_shape()?;
        let accumulator = self.take_accumulator()?;
        let product = self.take_product(accumulator)?;
        let rounding = self.take_double_rounding(product);
        let depth = shape.depth(product.a).unwrap_or(0);
        let exists = match (shape.m, shape.n, product.a) {
            (16, 8, Element::Float(Format::F64)) => matches!(depth, 1 | 2 | 4),
            (16, 8, _) => matches!(depth, 1 | 2),
            (8, 8, Element::Float(Format::F64) | Element::Integer { .. } | Element::Bit { .. }) => depth == 1,
            _ => false,
        };
        if !(exists && self.take_accumulator()? == accumulator && self.take("row") && self.take("col")) {
            return Err(self.no_such_form());
        }
        let (halves, ty) = (shape.m as usize / 8, register_type(product.a.width()));
        let [_, a, b, c] = self.exactly()?;
        let a = self.fragment(a, halves * depth, ty)?;
        let b = self.fragment(b, depth, ty)?;
        let c = self.fragment(c, halves * product.registers_per_half(), ty)?;
        if ty == WORD && !matches!(product.a, Element::Float(Format::E4m3 | Format::E5m2)) {
            let op = Op::Multiply { product, halves: halves as u8, depth: depth as u8 };
            return self.finish_matrix(op, [&a[..], &b, &c].concat(), c.len());
        }
        let sums = match ty {
            WORD => self.multiply_as_f16(product, &a, &b, &c),
            _ => self.multiply(product, rounding, &a, &b, &c),
        };
        self.finish_fragment(&sums, ty)
    }

    /// Only f64 products have a choice of rounding.
    pub(super) fn take_double_rounding(&mut self, product: Product) -> Rounding {
        let named = if product.accumulator == Format::F64 { self.take_rounding("") } else { None };
        named.unwrap_or(Rounding::NearestEven)
    }

    /// Emits one step of the tensor cores, and returns `a * b + c`.
    pub(super) fn multiply(
        &mut self,
        product: Product,
        rounding: Rounding,
        a: &[Operand],
        b: &[Operand],
        c: &[Operand],
    ) -> Vec<Operand> {
        let (halves, depth, sources) = ((a.len() / b.len()) as u8, b.len() as u8, [a, b, c].concat());
        if product.accumulator != Format::F64 {
            return self.step(
                Operation::Matrix(Op::Multiply { product, halves, depth }),
                sources,
                c.len(),
                32,
            );
        }
        let words = sources.into_iter().flat_map(|value| self.halves(value, 64)).collect();
        let op = Op::MultiplyDoubles { rounding, halves, depth };
        let sums = self.step(Operation::Matrix(op), words, 2 * c.len(), 32);
        sums.chunks(2).map(|words| self.builder.compute(Operation::Pack(WORD), words.into(), 64)).collect()
    }

    /// A warp has no fp8 product of its own. The assembler multiplies the lower and then the upper pair of
    /// each register as f16, starting from zero, and adds the accumulator last.
    fn multiply_as_f16(
        &mut self,
        product: Product,
        a: &[Operand],
        b: &[Operand],
        c: &[Operand],
    ) -> Vec<Operand> {
        let pairs = |format| Type { format, packed: true };
        let mut widen = |element: Element, registers: &[Operand]| {
            let from = if element == Element::Float(Format::E4m3) { Format::E4m3 } else { Format::E5m2 };
            let conversion = Operation::Convert(Conversion::plain(pairs(from), pairs(Format::F16)));
            let mut sides = [Vec::new(), Vec::new()];
            for &register in registers {
                for (side, pair) in sides.iter_mut().zip(self.halves(register, 32)) {
                    side.push(self.builder.compute(conversion, vec![pair], 32));
                }
            }
            sides
        };
        let (a, b) = (widen(product.a, a), widen(product.b, b));
        let (f16, rounding) = (Element::Float(Format::F16), Rounding::NearestEven);
        let mut sums = vec![Operand::Constant(0); c.len()];
        for (a, b) in a.iter().zip(&b) {
            sums = self.multiply(Product { a: f16, b: f16, ..product }, rounding, a, b, &sums);
        }
        let ty = Type { format: product.accumulator, packed: product.accumulator == Format::F16 };
        let (kind, accuracy) = (FloatKind::Add, Accuracy::Rounded);
        let add = Operation::Float(FloatOp { kind, ty, rounding, accuracy, ftz: false, clamp: Clamp::None });
        sums.into_iter().zip(c).map(|(sum, &c)| self.builder.compute(add, vec![sum, c], 32)).collect()
    }
}
