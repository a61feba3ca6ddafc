//! Straight-line programs over enclosures. `kernels/sweep/program.cuh` runs the same ones on the GPU.

use bytemuck::{NoUninit, Pod, Zeroable};

use super::piece::{self, Piece};
use super::{ordinary, wave};
use crate::format::MAX_ARITY;
use crate::judge::Enclosure;

/// The most steps that a program has.
pub const MAX_STEPS: usize = 64;

/// The outcomes of a comparison, as bits of a [`Operation::Where`]'s `detail`.
pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;
pub const UNORDERED: u32 = 8;

/// What a step does with its operands `a`, `b`, `c` and `d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(u32)]
pub enum Operation {
    /// The argument numbered `detail`.
    Argument,
    Constant,
    /// `c` if `a` compares to `b` as `detail` allows, else `d`.
    Where,
    /// `c`, unless `a` or `b` is zero or infinite, or `a` is 1: functions of two arguments have rules for those.
    Ordinary,
    Negate,
    Abs,
    Sqrt,
    Add,
    Multiply,
    Divide,
    Min,
    /// (-1)^a, or NaN unless `a` is whole.
    Parity,
    /// `a` as a whole number, by the [`Rounding`] that `detail` gives.
    Round,
    /// C's `fmod`, for exact operands.
    Remainder,
    CopySign,
    /// The `length` pieces from `detail`, at `a`.
    Curve,
    /// The sine whose table starts at word `detail`, at `a` with the lag `b`.
    Wave,
    AiryWave,
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    TiesToEven,
    TiesAway,
}

#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(C)]
pub struct Step {
    pub operation: Operation,
    /// Earlier steps of the same program. Those that the operation lacks repeat the first.
    pub operands: [u8; 4],
    pub detail: u32,
    pub length: u32,
    pub constant: Enclosure,
}

/// A run of a [`Library`]'s steps, of which the last gives the result.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Program {
    pub start: u32,
    pub length: u32,
}

/// Programs and their tables, in flat arrays that go to the GPU as they are.
#[derive(Clone, Default)]
pub struct Library {
    pub steps: Vec<Step>,
    pub pieces: Vec<Piece>,
    pub words: Vec<u64>,
}

pub type Arguments = [Enclosure; MAX_ARITY];

impl Library {
    fn steps(&self, program: Program) -> &[Step] {
        &self.steps[program.start as usize..][..program.length as usize]
    }

    pub fn run(&self, program: Program, arguments: &Arguments) -> Enclosure {
        run(self, program, arguments)
    }

    /// Runs a program a step at a time on the values in each argument's column, and returns the results' part
    /// of `scratch`.
    pub fn run_many<'a>(
        &self,
        program: Program,
        columns: &[Vec<f64>],
        scratch: &'a mut Vec<Enclosure>,
    ) -> &'a [Enclosure] {
        let count = columns[0].len();
        scratch.resize(count * program.length as usize, Enclosure::UNKNOWN);
        run_many(self, program, columns, scratch);
        &scratch[scratch.len() - count..]
    }

    /// `operation` is the step's own. It is passed apart so that a caller's loop can be specialized for it.
    #[inline(always)]
    fn apply(
        &self,
        operation: Operation,
        step: &Step,
        arguments: &Arguments,
        operand: impl Fn(usize) -> Enclosure,
    ) -> Enclosure {
        match operation {
            Operation::Argument => return arguments[step.detail as usize],
            Operation::Constant => return step.constant,
            _ => {}
        }
        let (a, b) = (operand(0), operand(1));
        if a.is_unknown() || b.is_unknown() {
            return Enclosure::UNKNOWN;
        }
        let detail = step.detail as usize;
        match operation {
            Operation::Where => match outcomes(a, b) {
                possible if possible & !step.detail == 0 => operand(2),
                possible if possible & step.detail == 0 => operand(3),
                _ => operand(2).hull(operand(3)),
            },
            Operation::Ordinary if a.is_limit() || b.is_limit() || a.low <= 1.0 && a.high >= 1.0 => {
                Enclosure::UNKNOWN
            }
            Operation::Ordinary => operand(2),
            // Either sign is right, which no enclosure can say.
            Operation::CopySign if b.is_nan() || !b.has_one_sign() => Enclosure::UNKNOWN,
            _ if a.is_nan() || b.is_nan() => Enclosure::NAN,
            Operation::Negate => a.negated(),
            Operation::Abs => a.magnitude(),
            Operation::Sqrt => a.root(),
            Operation::Add => a.plus(b),
            Operation::Multiply => a.times(b),
            Operation::Divide => a.over(b),
            Operation::Min => a.least(b),
            Operation::Parity => parity(a),
            Operation::Round => {
                Enclosure { low: round(step.detail, a.low), high: round(step.detail, a.high) }
            }
            Operation::Remainder if a.is_point() && b.is_point() => {
                Enclosure { low: a.low % b.low, high: a.high % b.low }
            }
            Operation::Remainder => Enclosure::UNKNOWN,
            Operation::CopySign if b.low.is_sign_negative() => a.magnitude().negated(),
            Operation::CopySign => a.magnitude(),
            Operation::Curve => piece::evaluate(&self.pieces[detail..][..step.length as usize], a),
            Operation::Wave => wave::evaluate(&self.words[detail..], a, b),
            Operation::AiryWave => wave::evaluate_airy(&self.words[detail..], a, b),
            Operation::Argument | Operation::Constant => unreachable!("they have no operands"),
        }
    }
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi2",
    "x86_64+avx2+fma+bmi2"
))]
fn run(library: &Library, program: Program, arguments: &Arguments) -> Enclosure {
    let steps = library.steps(program);
    if let [only] = steps {
        return library.apply(only.operation, only, arguments, |_| Enclosure::UNKNOWN);
    }
    let mut values = [Enclosure::zeroed(); MAX_STEPS];
    for (place, step) in steps.iter().enumerate() {
        values[place] =
            library.apply(step.operation, step, arguments, |index| values[step.operands[index] as usize]);
    }
    values[steps.len() - 1]
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi2",
    "x86_64+avx2+fma+bmi2"
))]
fn run_many(library: &Library, program: Program, columns: &[Vec<f64>], values: &mut [Enclosure]) {
    let count = columns[0].len();
    let mut is_ordinary = [false; MAX_STEPS];
    for (place, step) in library.steps(program).iter().enumerate() {
        let (earlier, later) = values.split_at_mut(place * count);
        let (results, detail) = (&mut later[..count], step.detail as usize);
        let operands = step.operands.map(|operand| {
            earlier
                .get(usize::from(operand) * count..)
                .map_or(&[][..], |later| &later[..count.min(later.len())])
        });
        let (pair, is_quick) = (
            [operands[0], operands[1]],
            step.operands.iter().all(|&operand| is_ordinary[usize::from(operand)]),
        );
        macro_rules! specialized {
            ($($name:ident),*) => {
                match step.operation {
                    Operation::Argument => {
                        results.iter_mut().zip(&columns[detail]).for_each(|(result, &x)| *result = Enclosure::point(x));
                    }
                    Operation::Constant => results.fill(step.constant),
                    Operation::Wave if wave::evaluate_binade(&library.words[detail..], operands[0], operands[1], results) => {}
                    Operation::Negate if is_quick => ordinary::each(results, pair, |a, _| a.negated()),
                    Operation::Abs if is_quick => ordinary::each(results, pair, |a, _| ordinary::size(a)),
                    Operation::Sqrt if is_quick => ordinary::each(results, pair, |a, _| ordinary::root(a)),
                    Operation::Multiply if is_quick => ordinary::each(results, pair, ordinary::times),
                    Operation::Divide if is_quick => ordinary::each(results, pair, ordinary::over),
                    Operation::Curve if is_quick && ordinary::curve(&library.pieces[detail..][..step.length as usize], operands[0], results) => {}
                    $(Operation::$name => {
                        for (lane, result) in results.iter_mut().enumerate() {
                            let unused = [Enclosure::UNKNOWN; _];
                            *result = library.apply(Operation::$name, step, &unused, |index| operands[index][lane]);
                        }
                    })*
                }
            };
        }
        specialized!(
            Where, Ordinary, Negate, Abs, Sqrt, Add, Multiply, Divide, Min, Parity, Round, Remainder,
            CopySign, Curve, Wave, AiryWave
        );
        is_ordinary[place] = ordinary::are_ordinary(results);
    }
}

/// The ways in which `a` may compare to `b`.
#[inline(always)]
fn outcomes(a: Enclosure, b: Enclosure) -> u32 {
    if a.is_nan() || b.is_nan() {
        return UNORDERED;
    }
    let may_equal = a.low <= b.high && a.high >= b.low;
    (u32::from(a.low < b.high) * LESS)
        | (u32::from(may_equal) * EQUAL)
        | (u32::from(a.high > b.low) * GREATER)
}

#[inline(always)]
fn round(rounding: u32, x: f64) -> f64 {
    match rounding {
        _ if rounding == Rounding::Down as u32 => x.floor(),
        _ if rounding == Rounding::Up as u32 => x.ceil(),
        _ if rounding == Rounding::TowardZero as u32 => x.trunc(),
        _ if rounding == Rounding::TiesToEven as u32 => x.round_ties_even(),
        _ => x.round(),
    }
}

#[inline(always)]
fn parity(a: Enclosure) -> Enclosure {
    if a.low.ceil() > a.high {
        Enclosure::NAN
    } else if a.is_point() {
        Enclosure::point(if (a.low * 0.5).floor() == a.low * 0.5 { 1.0 } else { -1.0 })
    } else {
        Enclosure::UNKNOWN
    }
}
