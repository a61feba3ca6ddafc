//! Floating-point arithmetic.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{Accuracy, Clamp, Error, Extremum, FloatKind, FloatOp, Operation, Rounding};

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
        let accuracy = match (kind, rounding) {
            (Add | Sub | Mul | Fma | Div | Rcp | Sqrt, Some(_)) => Accuracy::Rounded,
            (Neg | Abs | CopySign | Min(_) | Max(_), None) => Accuracy::Rounded,
            (Add | Sub | Mul, None) => Accuracy::Bare,
            (Div, None) if self.take("full") => Accuracy::FullRange,
            (_, None) if self.take("approx") => Accuracy::Approximate,
            _ => return Err(self.unsupported("its rounding is missing or does not apply")),
        };
        let rounding = rounding.unwrap_or(Rounding::NearestEven);
        let ftz = self.take("ftz");
        let clamp = if matches!(kind, Add | Sub | Mul | Fma) { self.take_clamp() } else { Clamp::None };
        if !matches!(ty.format, Format::F16 | Format::Bf16 | Format::F32 | Format::F64) {
            return Err(self.unsupported("its type is unknown"));
        }
        let operation = Operation::Float(FloatOp { kind, ty, rounding, accuracy, ftz, clamp });
        self.simple(operation, ty, &vec![ty; arity])
    }

    fn extremum(&mut self) -> Extremum {
        Extremum { keeps_nan: self.take("NaN"), xor_sign: self.take("xorsign") && self.take("abs") }
    }
}
