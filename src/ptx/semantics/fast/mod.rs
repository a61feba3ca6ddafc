//! The forms that kernels spend their time in, written without branches so that they vectorize.

mod convert;
mod float;
mod fp8;
mod half;
mod integer;

use super::lanes::{Function, Lane, binary, pairs, ternary, unary};
use crate::format::Format;
use crate::ptx::{Condition, FloatOp, Instruction, Operation};

pub fn function(instruction: &Instruction, result: usize) -> Option<Function> {
    Some(match instruction.operation {
        Operation::Move(ty) if ty.width() == 64 => unary(|a: u64| a),
        Operation::Move(_) => unary(|a: u32| a),
        Operation::Select(ty) if ty.width() == 64 => ternary(select::<u64>),
        Operation::Select(_) => ternary(select::<u32>),
        Operation::Pack(ty) => match (ty.width(), instruction.sources.len()) {
            (32, 2) => binary(|low: u32, high: u32| u64::from(high) << 32 | u64::from(low)),
            (width, 2) => binary(move |low: u32, high: u32| high.wrapping_shl(width) | low),
            _ => return None,
        },
        Operation::Unpack(ty) if ty.width() == 32 => unary(move |whole: u64| (whole >> (32 * result)) as u32),
        Operation::Unpack(ty) if ty.width() * instruction.results.len() as u32 <= 32 => {
            let (shift, mask) = (ty.width() * result as u32, ty.format.mask() as u32);
            unary(move |whole: u32| whole.wrapping_shr(shift) & mask)
        }
        Operation::Compare(comparison) => return compare(comparison),
        Operation::Float(op) if op.ty.format.width() == 16 => return half::function(op),
        Operation::Float(op) if op.ty.packed => {
            pairs(float::function(FloatOp { ty: op.ty.format.into(), ..op })?)
        }
        Operation::Float(op) => return float::function(op),
        Operation::Integer(kind, ty) if !ty.packed => {
            return integer::with_constants(kind, ty.format, &instruction.sources)
                .or_else(|| integer::function(kind, ty.format, result));
        }
        Operation::Convert(conversion) => return convert::function(conversion),
        _ => return None,
    })
}

#[inline(always)]
fn select<T>(a: T, b: T, predicate: u32) -> T {
    std::hint::select_unpredictable(predicate != 0, a, b)
}

fn compare(comparison: Condition) -> Option<Function> {
    Some(match (comparison.ty.format, comparison.ty.packed) {
        (Format::U16 | Format::U32, false) => ordered(comparison, |a: u32| a),
        (Format::I16, false) => ordered(comparison, |a: i32| a << 16),
        (Format::I32, _) => ordered(comparison, |a: i32| a),
        (Format::U64, _) => ordered(comparison, |a: u64| a),
        (Format::I64, _) => ordered(comparison, |a: i64| a),
        (Format::F32, _) if comparison.ftz => ordered(comparison, float::flush::<true>),
        (Format::F32, _) => ordered(comparison, |a: f32| a),
        (Format::F16, false) if !comparison.ftz => ordered(comparison, |a: f32| half::from_f16(a.to_bits())),
        (Format::Bf16, false) if !comparison.ftz => {
            ordered(comparison, |a: f32| half::from_bf16(a.to_bits()))
        }
        (Format::F64, _) if !comparison.ftz => ordered(comparison, |a: f64| a),
        _ => return None,
    })
}

/// Compares after `prepare`. A comparison that holds for NaN is the opposite of one that does not.
fn ordered<T: Lane + PartialOrd>(
    comparison: Condition,
    prepare: impl Fn(T) -> T + Send + Sync + 'static,
) -> Function {
    let Condition { less, equal, greater, unordered, .. } = comparison;
    let [less, equal, greater] = [less, equal, greater].map(|holds| u32::from(holds != unordered));
    let opposite = u32::from(unordered);
    binary(move |a: T, b: T| {
        let (a, b) = (prepare(a), prepare(b));
        let when = |outcome: bool, holds: u32| u32::from(outcome).wrapping_neg() & holds;
        (when(a < b, less) | when(a == b, equal) | when(a > b, greater)) ^ opposite
    })
}
