//! Floating-point arithmetic.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{
    Accuracy, Clamp, Conversion, Error, Extremum, FloatKind, FloatOp, Operation, Rounding, Type,
};

impl Decoder<'_, '_> {
    pub(super) fn float(&mut self) -> Result<(), Error> {
        use FloatKind::*;
        let (kind, arity) = match self.written.opcode {
            "add" => (Add, 2),
            "sub" => (Sub, 2),
            "mul" => (Mul, 2),
            "fma" | "mad" => (Fma, 3),
            "div" => (Div, 2),
            "rcp" => (Rcp, 1),
            "sqrt" => (Sqrt, 1),
            "rsqrt" => (Rsqrt, 1),
            "ex2" => (Ex2, 1),
            "lg2" => (Lg2, 1),
            "sin" => (Sin, 1),
            "cos" => (Cos, 1),
            "tanh" => (Tanh, 1),
            "neg" => (Neg, 1),
            "abs" => (Abs, 1),
            "copysign" => (CopySign, 2),
            "min" => (Min(self.extremum()), 2),
            "max" => (Max(self.extremum()), 2),
            _ => return Err(self.unsupported("its name is unknown")),
        };
        let ty = self.take_type()?;
        let rounding = self.take_rounding("");
        let is_single_pair = ty == Type { format: Format::F32, packed: true };
        let accuracy = match (kind, rounding) {
            // The assembler fuses these even if they name their rounding.
            (Add | Sub | Mul, _) if is_single_pair => Accuracy::Bare,
            (Add | Sub | Mul | Fma | Div | Rcp | Sqrt, Some(_)) => Accuracy::Rounded,
            (Neg | Abs | CopySign | Min(_) | Max(_), None) => Accuracy::Rounded,
            (Add | Sub | Mul, None) => Accuracy::Bare,
            (Div, None) if self.take("full") => Accuracy::FullRange,
            (_, None) if self.take("approx") => Accuracy::Approximate,
            _ => return Err(self.unsupported("its rounding is missing or does not apply")),
        };
        let rounding = rounding.unwrap_or(Rounding::NearestEven);
        let ftz = self.take("ftz");
        let is_arithmetic = matches!(kind, Add | Sub | Mul | Fma);
        let clamp = if is_arithmetic { self.take_clamp() } else { Clamp::None };
        if !matches!(ty.format, Format::F16 | Format::Bf16 | Format::F32 | Format::F64)
            || (is_single_pair && !is_arithmetic)
        {
            return Err(self.unsupported("its type is unknown"));
        }
        let op = FloatOp { kind, ty, rounding, accuracy, ftz, clamp };
        if ty == Format::F32.into() {
            if matches!(kind, Min(_) | Max(_)) && self.arguments.len() == 4 {
                return self.extremum_of_three(op);
            }
            if matches!(kind, Add | Sub | Fma)
                && let Some(narrow) = self.take_one_of(&[("f16", Format::F16), ("bf16", Format::Bf16)])
            {
                return self.mixed_precision(op, narrow.into(), arity);
            }
        }
        self.simple(Operation::Float(op), ty, &vec![ty; arity])
    }

    fn extremum_of_three(&mut self, op: FloatOp) -> Result<(), Error> {
        let mut sources = self.sources(&[op.ty; 3])?;
        if self.take("abs") {
            let abs = Operation::Float(FloatOp { kind: FloatKind::Abs, ..op });
            sources = sources.into_iter().map(|source| self.builder.compute(abs, vec![source], 32)).collect();
        }
        let of_two = self.builder.compute(Operation::Float(op), sources[..2].to_vec(), 32);
        self.finish(Operation::Float(op), vec![of_two, sources[2]], op.ty)
    }

    /// An f32 operation whose sources are all of a `narrow` type, but for the last. It is never fused.
    fn mixed_precision(&mut self, op: FloatOp, narrow: Type, arity: usize) -> Result<(), Error> {
        let mut sources = self.sources(&[narrow, narrow, op.ty][3 - arity..])?;
        for source in &mut sources[..arity - 1] {
            *source =
                self.builder.compute(Operation::Convert(Conversion::plain(narrow, op.ty)), vec![*source], 32);
        }
        self.finish(Operation::Float(FloatOp { accuracy: Accuracy::Rounded, ..op }), sources, op.ty)
    }

    fn extremum(&mut self) -> Extremum {
        Extremum { keeps_nan: self.take("NaN"), xor_sign: self.take("xorsign") && self.take("abs") }
    }
}
