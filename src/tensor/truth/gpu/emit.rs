//! Numbers whose arithmetic writes PTX.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::tensor::truth::number::{EXPONENT_MASK, EXPONENT_SHIFT, Number};

pub const WARP: usize = 32;
pub const BLOCK: usize = 256;

#[derive(Clone, Copy)]
pub enum Class {
    Flag,
    Half,
    Word,
    Float,
    Wide,
    Double,
}

/// The type and the prefix of each class's registers.
const CLASSES: [(&str, &str); 6] =
    [("pred", "p"), ("b16", "h"), ("b32", "r"), ("f32", "f"), ("b64", "a"), ("f64", "d")];

#[derive(Default)]
struct Writer {
    body: String,
    registers: [usize; CLASSES.len()],
    labels: usize,
}

thread_local! {
    /// The entry that is being written. Operators such as `+` have no other way to reach it.
    static WRITER: RefCell<Writer> = RefCell::default();
}

#[derive(Clone, Copy)]
pub struct Register(Class, usize);

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}{}", CLASSES[self.0 as usize].1, self.1)
    }
}

impl Register {
    pub fn new(class: Class) -> Register {
        WRITER.with_borrow_mut(|writer| {
            writer.registers[class as usize] += 1;
            Register(class, writer.registers[class as usize] - 1)
        })
    }

    pub fn set(self, value: impl Display) {
        emit!("mov.{} {self}, {value}", CLASSES[self.0 as usize].0);
    }
}

pub fn write_line(text: &str) {
    WRITER.with_borrow_mut(|writer| writeln!(writer.body, "{text}").expect("a string takes any text"));
}

/// Writes one instruction.
macro_rules! emit {
    ($($text:tt)*) => { $crate::tensor::truth::gpu::emit::write_line(&format!("  {};", format_args!($($text)*))) };
}

/// Writes an instruction whose result is a new register of a class, and gives that register.
macro_rules! define {
    ($class:ident, $opcode:expr, $($operands:tt)*) => {{
        use $crate::tensor::truth::gpu::emit::{Class, Register};
        let (operands, result) = (format!($($operands)*), Register::new(Class::$class));
        $crate::tensor::truth::gpu::emit::emit!("{} {result}, {operands}", $opcode);
        result
    }};
}

pub(super) use {define, emit};

/// An entry with `params` 64-bit parameters, `w0` and on, and the instructions that `body` writes.
pub fn entry(name: &str, params: usize, body: impl FnOnce()) -> String {
    body();
    let Writer { body, registers, .. } = WRITER.take();
    let params = itertools::join((0..params).map(|index| format!(".param .u64 w{index}")), ", ");
    let declared = CLASSES
        .iter()
        .zip(registers)
        .map(|((ty, prefix), count)| format!("  .reg .{ty} %{prefix}<{}>;\n", count + 1));
    format!(
        ".visible .entry {name}({params}) .maxntid {BLOCK}, 1, 1 {{\n{}{body}  ret;\n}}\n",
        declared.collect::<String>()
    )
}

/// Repeats `body` while a counter, which starts at `first` and grows by `step`, is under `end`.
pub fn repeat(first: impl Display, end: Register, step: impl Display, body: impl FnOnce(Register)) {
    let label = WRITER.with_borrow_mut(|writer| {
        writer.labels += 1;
        writer.labels
    });
    let counter = define!(Word, "mov.u32", "{first}");
    write_line(&format!("again{label}:"));
    emit!("@{} bra done{label}", define!(Flag, "setp.ge.u32", "{counter}, {end}"));
    body(counter);
    emit!("add.u32 {counter}, {counter}, {step}");
    emit!("bra again{label}");
    write_line(&format!("done{label}:"));
}

/// The thread's number in a grid of one dimension.
pub fn thread() -> Register {
    let [block, own] = ["%ctaid.x", "%tid.x"].map(|special| define!(Word, "mov.u32", "{special}"));
    define!(Word, "mad.lo.u32", "{block}, {BLOCK}, {own}")
}

/// The address of element `index`, of `bytes` each.
pub fn address(base: Register, index: Register, bytes: usize) -> Register {
    define!(Wide, "mad.wide.u32", "{index}, {bytes}, {base}")
}

#[derive(Clone, Copy)]
pub struct Flag(pub Register);

#[derive(Clone, Copy)]
pub struct Double(pub Register);

impl Double {
    pub fn of_word(word: Register) -> Double {
        Double(define!(Double, "cvt.rn.f64.u32", "{word}"))
    }

    pub fn load(address: Register, index: usize) -> Double {
        Double(define!(Double, "ld.global.nc.f64", "[{address}+{}]", 8 * index))
    }

    /// Stores numbers side by side, if `when` holds.
    pub fn store(when: Flag, address: Register, values: &[Double]) {
        for (index, value) in values.iter().enumerate() {
            emit!("@{} st.global.f64 [{address}+{}], {}", when.0, 8 * index, value.0);
        }
    }

    /// A copy that a loop may change.
    pub fn variable(self) -> Double {
        Double(define!(Double, "mov.f64", "{}", self.0))
    }

    /// Gives each of `variables` its new value.
    pub fn update(variables: &[Double], values: &[Double]) {
        variables.iter().zip(values).for_each(|(variable, value)| variable.0.set(value.0));
    }

    /// Merges the `parts` of all the lanes of a warp. If `merge` is symmetric, every lane gets the same.
    pub fn across_warp<const N: usize>(
        mut parts: [Double; N],
        merge: impl Fn([Double; N], [Double; N]) -> [Double; N],
    ) -> [Double; N] {
        for distance in [16, 8, 4, 2, 1] {
            let others = parts.map(|part| {
                let own = [Class::Word; 2].map(Register::new);
                emit!("mov.b64 {{{}, {}}}, {}", own[0], own[1], part.0);
                let [low, high] =
                    own.map(|word| define!(Word, "shfl.sync.bfly.b32", "{word}, {distance}, 31, -1"));
                Double(define!(Double, "mov.b64", "{{{low}, {high}}}"))
            });
            parts = merge(parts, others);
        }
        parts
    }

    fn through(self, opcode: &str) -> Double {
        Double(define!(Double, opcode, "{}", self.0))
    }

    fn compared(self, test: &str, other: Double) -> Flag {
        Flag(define!(Flag, format_args!("setp.{test}.f64"), "{}, {}", self.0, other.0))
    }

    fn bits(self) -> Register {
        define!(Wide, "mov.b64", "{}", self.0)
    }
}

impl From<f64> for Double {
    fn from(value: f64) -> Double {
        Double(define!(Double, "mov.f64", "0d{:016X}", value.to_bits()))
    }
}

impl From<bool> for Flag {
    fn from(value: bool) -> Flag {
        Flag(define!(Flag, "setp.ne.u32", "{}, 0", define!(Word, "mov.u32", "{}", u8::from(value))))
    }
}

macro_rules! operators {
    ($($trait:ident, $method:ident, $opcode:literal, $class:ident;)*) => {$(
        impl<T: Into<$class>> $trait<T> for $class {
            type Output = $class;

            fn $method(self, other: T) -> $class {
                $class(define!($class, $opcode, "{}, {}", self.0, other.into().0))
            }
        }
    )*};
}

// An explicit rounding keeps the assembler from fusing.
operators! {
    Add, add, "add.rn.f64", Double;
    Sub, sub, "sub.rn.f64", Double;
    Mul, mul, "mul.rn.f64", Double;
    Div, div, "div.rn.f64", Double;
    BitAnd, bitand, "and.pred", Flag;
    BitOr, bitor, "or.pred", Flag;
}

impl Neg for Double {
    type Output = Double;

    fn neg(self) -> Double {
        self.through("neg.f64")
    }
}

impl Not for Flag {
    type Output = Flag;

    fn not(self) -> Flag {
        Flag(define!(Flag, "not.pred", "{}", self.0))
    }
}

impl Number for Double {
    type Flag = Flag;

    fn size(self) -> Double {
        self.through("abs.f64")
    }

    fn root(self) -> Double {
        self.through("sqrt.rn.f64")
    }

    fn rounded_down(self) -> Double {
        self.through("cvt.rmi.f64.f64")
    }

    fn rounded_to_even(self) -> Double {
        self.through("cvt.rni.f64.f64")
    }

    fn binade(self) -> Double {
        Double(define!(
            Double,
            "mov.b64",
            "{}",
            define!(Wide, "and.b64", "{}, {EXPONENT_MASK:#x}", self.bits())
        ))
    }

    fn power_of_two(self) -> Double {
        Double(define!(
            Double,
            "mov.b64",
            "{}",
            define!(Wide, "shl.b64", "{}, 52", (self + EXPONENT_SHIFT).bits())
        ))
    }

    fn exponent(self) -> Double {
        Double(define!(Double, "cvt.rn.f64.u64", "{}", define!(Wide, "shr.u64", "{}, 52", self.bits())))
            - 1023.0
    }

    fn below(self, other: impl Into<Double>) -> Flag {
        self.compared("lt", other.into())
    }

    fn at_most(self, other: impl Into<Double>) -> Flag {
        self.compared("le", other.into())
    }

    fn equals(self, other: impl Into<Double>) -> Flag {
        self.compared("eq", other.into())
    }

    fn choose(flag: Flag, then: impl Into<Double>, otherwise: impl Into<Double>) -> Double {
        Double(define!(Double, "selp.f64", "{}, {}, {}", then.into().0, otherwise.into().0, flag.0))
    }
}
