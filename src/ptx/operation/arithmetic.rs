//! Types, and the operations that a thread does on its own registers.

use crate::format::Format;

/// An operand's type. PTX's untyped `.b32` is `U32`, and `.pred` is `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub format: Format,
    /// Two values side by side, as in `.f16x2`.
    pub packed: bool,
}

impl From<Format> for Type {
    fn from(format: Format) -> Type {
        Type { format, packed: false }
    }
}

impl Type {
    pub(in crate::ptx) fn parse(name: &str) -> Option<Type> {
        use Format::*;
        let (element, packed) = name.strip_suffix("x2").map_or((name, false), |element| (element, true));
        let format = match element {
            "pred" => Bool,
            "b8" | "u8" => U8,
            "b16" | "u16" => U16,
            "b32" | "u32" => U32,
            "b64" | "u64" => U64,
            "s8" => I8,
            "s16" => I16,
            "s32" => I32,
            "s64" => I64,
            "f16" => F16,
            "bf16" => Bf16,
            "f32" => F32,
            "f64" => F64,
            "e4m3" if packed => E4m3,
            "e5m2" if packed => E5m2,
            _ => return None,
        };
        (!packed || matches!(format, F16 | Bf16 | F32 | E4m3 | E5m2 | U16 | I16))
            .then_some(Type { format, packed })
    }

    /// The unsigned type of `width` bits.
    pub(in crate::ptx) fn bits(width: u32) -> Type {
        Type::from(match width {
            1 => Format::Bool,
            8 => Format::U8,
            16 => Format::U16,
            32 => Format::U32,
            _ => Format::U64,
        })
    }

    pub fn width(self) -> u32 {
        self.format.width() << u32::from(self.packed)
    }

    pub fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    pub(in crate::ptx) fn is_signed_integer(self) -> bool {
        !self.format.is_float() && self.format.sign_bit() != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatOp {
    pub kind: FloatKind,
    pub ty: Type,
    pub rounding: Rounding,
    pub accuracy: Accuracy,
    /// Subnormal sources and results become zero.
    pub ftz: bool,
    pub clamp: Clamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Add,
    Sub,
    Mul,
    /// `a * b + c`, rounded once.
    Fma,
    /// `±(a * b) ± c`, rounded once: an `add` or `sub` into which the assembler merged a `mul`.
    Fused {
        negate_product: bool,
        negate_addend: bool,
        mul_line: u32,
    },
    /// `a * b * 2^exponent`, rounded once: a `mul` by a constant into which the assembler merged another.
    ScaledMul {
        exponent: i8,
        mul_line: u32,
    },
    Div,
    Rcp,
    Sqrt,
    Rsqrt,
    Ex2,
    Lg2,
    Sin,
    Cos,
    Tanh,
    Neg,
    Abs,
    /// The second source with the sign of the first.
    CopySign,
    Min(Extremum),
    Max(Extremum),
}

/// The options of `min` and `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extremum {
    /// `.NaN`: one NaN source gives NaN, not the other source.
    pub keeps_nan: bool,
    /// `.xorsign.abs`: compares sizes, and gives the sign of the product.
    pub xor_sign: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accuracy {
    /// Correctly rounded.
    Rounded,
    /// Correctly rounded, but no rounding mode is written, so the assembler may fuse it.
    Bare,
    /// A `neg` or `abs` that changes only the sign bit, even of a NaN.
    Bitwise,
    /// `.approx`
    Approximate,
    /// The `.full` of `div.full`, which is approximate too.
    FullRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clamp {
    None,
    /// `.sat`: a float goes into [0, 1] and NaN to 0; an integer goes into its type's range.
    Saturate,
    /// `.relu`: a negative result becomes 0.
    Relu,
}

/// A `cvt`. With a packed result and two sources, the first source gives the upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    pub from: Type,
    pub to: Type,
    pub rounding: Rounding,
    /// Rounds to a whole number.
    pub integral: bool,
    pub ftz: bool,
    pub clamp: Clamp,
    /// `.satfinite`: overflow gives the largest finite value.
    pub finite: bool,
    /// The result is an f32 that keeps only 11 significant bits.
    pub tf32: bool,
}

impl Conversion {
    pub(in crate::ptx) fn plain(from: Type, to: Type) -> Conversion {
        let (rounding, clamp) = (Rounding::NearestEven, Clamp::None);
        Conversion { from, to, rounding, integral: false, ftz: false, clamp, finite: false, tf32: false }
    }
}

/// A `setp` or `set`. A packed comparison has a result for each half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub ty: Type,
    /// The outcomes for which it holds: `le` is `less` and `equal`.
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
    pub ftz: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

/// Which part of a product an integer multiplication keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Low,
    High,
    Wide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerKind {
    Add,
    Sub,
    SaturatingAdd,
    SaturatingSub,
    /// `a + b + carry`, then the carry out.
    AddCarry,
    /// `a - b - borrow`, then the carry out. As in the hardware, a carry of 1 means no borrow.
    SubCarry,
    Mul(Part),
    Mad(Part),
    Mul24(Part),
    Div,
    Rem,
    Abs,
    Neg,
    Min,
    Max,
    /// `c + |a - b|`
    Sad,
    And,
    Or,
    Xor,
    Not,
    /// 1 for 0, else 0.
    LogicalNot,
    /// Any function of three bits, by its truth table.
    Lop3(u8),
    Shl,
    Shr,
    FunnelShift {
        left: bool,
        clamp: bool,
    },
    Popc,
    Clz,
    Brev,
    Bfind {
        shift_amount: bool,
    },
    Bfe,
    Bfi,
    Bmsk {
        clamp: bool,
    },
    Szext {
        clamp: bool,
    },
    /// Picks bytes. A named mode is a table of four selectors, of which the third source picks one.
    Prmt(Option<[u16; 4]>),
    /// `fns`
    NthSetBit,
    /// `vabsdiff4`: how far apart each two unsigned bytes are, or the sum of that and the third source.
    ByteDistances {
        summed: bool,
    },
    /// `dp4a` and `dp2a`. The first source holds `count` elements; the second's bytes start at `first_byte`.
    Dot {
        count: u8,
        first_byte: u8,
        signed_bytes: bool,
    },
}
