//! Integer arithmetic, logic and bit operations.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{Error, IntegerKind, Operand, Operation, Part, Type};

const WORD: Type = Type { format: Format::U32, packed: false };

/// The selectors that each named mode of `prmt` stands for.
const PERMUTATIONS: [(&str, [u16; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

impl Decoder<'_, '_> {
    pub(super) fn integer(&mut self) -> Result<(), Error> {
        use IntegerKind::*;
        let ty = self.take_type()?;
        let opcode = self.written.opcode;
        let is_logic = matches!(opcode, "and" | "or" | "xor" | "not");
        if (ty.width() < 16 && !is_logic) || (ty.packed && !matches!(opcode, "add" | "min" | "max")) {
            return Err(self.unsupported("its type is unknown"));
        }
        let (kind, result, sources): (_, _, &[Type]) = match opcode {
            "add" | "sub" | "addc" | "subc" => return self.sum(ty),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => return self.product(ty),
            "lop3" => return self.lookup(),
            "div" => (Div, ty, &[ty, ty]),
            "rem" => (Rem, ty, &[ty, ty]),
            "abs" => (Abs, ty, &[ty]),
            "neg" => (Neg, ty, &[ty]),
            "min" | "max" => return self.integer_extremum(if opcode == "min" { Min } else { Max }, ty),
            "sad" => (Sad, ty, &[ty, ty, ty]),
            "and" => (And, ty, &[ty, ty]),
            "or" => (Or, ty, &[ty, ty]),
            "xor" => (Xor, ty, &[ty, ty]),
            "not" => (Not, ty, &[ty]),
            "cnot" => (LogicalNot, ty, &[ty]),
            "shl" => (Shl, ty, &[ty, WORD]),
            "shr" => (Shr, ty, &[ty, WORD]),
            "popc" => (Popc, WORD, &[ty]),
            "clz" => (Clz, WORD, &[ty]),
            "brev" => (Brev, ty, &[ty]),
            "bfind" => (Bfind { shift_amount: self.take("shiftamt") }, WORD, &[ty]),
            "bfe" => (Bfe, ty, &[ty, WORD, WORD]),
            "bfi" => (Bfi, ty, &[ty, ty, WORD, WORD]),
            _ if ty.width() != 32 => return Err(self.unsupported("its name or type is unknown")),
            "shf" => {
                let left = self.require_one_of(&[("l", true), ("r", false)])?;
                (FunnelShift { left, clamp: self.clamps()? }, ty, &[ty, ty, ty])
            }
            "bmsk" => (Bmsk { clamp: self.clamps()? }, ty, &[ty, ty]),
            "szext" => (Szext { clamp: self.clamps()? }, ty, &[ty, ty]),
            "prmt" => (Prmt(self.take_one_of(&PERMUTATIONS)), ty, &[ty, ty, ty]),
            "fns" => (NthSetBit, ty, &[ty, ty, ty]),
            "vabsdiff4" if ty == WORD && self.take("u32") && self.take("u32") => {
                (ByteDistances { summed: self.take("add") }, ty, &[ty, ty, ty])
            }
            "dp4a" | "dp2a" => {
                let signed_bytes = self.take_type()?.is_signed_integer();
                let (count, first_byte) = match opcode {
                    "dp4a" => (4, 0),
                    _ => (2, self.require_one_of(&[("lo", 0), ("hi", 2)])?),
                };
                (Dot { count, first_byte, signed_bytes }, ty, &[ty, ty, ty])
            }
            _ => return Err(self.unsupported("its name is unknown")),
        };
        self.simple(Operation::Integer(kind, ty), result, sources)
    }

    fn clamps(&mut self) -> Result<bool, Error> {
        self.require_one_of(&[("clamp", true), ("wrap", false)])
    }

    fn integer_extremum(&mut self, kind: IntegerKind, ty: Type) -> Result<(), Error> {
        if !self.take("relu") {
            return self.simple(Operation::Integer(kind, ty), ty, &[ty, ty]);
        }
        let sources = self.sources(&[ty, ty])?;
        let extremum = self.builder.compute(Operation::Integer(kind, ty), sources, ty.width());
        self.finish(Operation::Integer(IntegerKind::Max, ty), vec![extremum, Operand::Constant(0)], ty)
    }

    fn lookup(&mut self) -> Result<(), Error> {
        let mut sources = self.sources(&[WORD; 4])?;
        let table = sources.pop().and_then(Operand::constant);
        let table = table.ok_or_else(|| self.unsupported("its table must be a constant"))?;
        self.finish(Operation::Integer(IntegerKind::Lop3(table as u8), WORD), sources, WORD)
    }

    fn sum(&mut self, ty: Type) -> Result<(), Error> {
        let sources = self.sources(&[ty, ty])?;
        self.finish_sum(self.written.opcode.starts_with("sub"), sources, ty)
    }

    /// Emits the addition that ends an `add`, `sub` or `mad`, with its carries or saturation.
    fn finish_sum(&mut self, subtracts: bool, mut sources: Vec<Operand>, ty: Type) -> Result<(), Error> {
        use IntegerKind::*;
        let (carry_in, carry_out) = (self.written.opcode.ends_with('c'), self.take("cc"));
        if !carry_in && !carry_out {
            let kinds = if self.take("sat") { [SaturatingAdd, SaturatingSub] } else { [Add, Sub] };
            return self.finish(Operation::Integer(kinds[usize::from(subtracts)], ty), sources, ty);
        }
        if ty.packed || ty.width() < 32 {
            return Err(self.unsupported("its type has no carry"));
        }
        let carry = self.builder.carry;
        sources.push(if carry_in { Operand::Register(carry) } else { Operand::Constant(subtracts.into()) });
        let mut results = vec![self.builder.result(&self.arguments[0], ty)?];
        results.extend(carry_out.then_some(carry));
        self.builder.emit(
            Operation::Integer(if subtracts { SubCarry } else { AddCarry }, ty),
            sources,
            results,
        );
        Ok(())
    }

    fn product(&mut self, ty: Type) -> Result<(), Error> {
        let opcode = self.written.opcode;
        let part = self.require_one_of(&[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)])?;
        let is_24_bit = opcode.ends_with("24");
        if part == Part::Wide && (ty.width() == 64 || is_24_bit) {
            return Err(self.unsupported("it has no wide form"));
        }
        let result = if part == Part::Wide { Type::bits(2 * ty.width()) } else { ty };
        let multiply =
            Operation::Integer(if is_24_bit { IntegerKind::Mul24(part) } else { IntegerKind::Mul(part) }, ty);
        if opcode.starts_with("mul") {
            return self.simple(multiply, result, &[ty, ty]);
        }
        let sources = self.sources(&[ty, ty, result])?;
        if opcode == "mad" && self.modifiers.is_empty() {
            return self.finish(Operation::Integer(IntegerKind::Mad(part), ty), sources, result);
        }
        let product = self.builder.compute(multiply, sources[..2].to_vec(), result.width());
        self.finish_sum(false, vec![product, sources[2]], result)
    }
}
