//! Integer operations on 32-bit and 64-bit lanes.

use super::super::integer::{evaluate, lop3, permute};
use super::super::lanes::{Function, binary, ternary, unary};
use crate::format::Format;
use crate::ptx::{IntegerKind, Operand, Part};

#[inline(always)]
fn unsigned_product(a: u32, b: u32) -> u64 {
    u64::from(a).wrapping_mul(b.into())
}

#[inline(always)]
fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a).wrapping_mul(b.into())
}

/// Operations that only move bits, once their last operands are known.
pub fn with_constants(kind: IntegerKind, format: Format, sources: &[Operand]) -> Option<Function> {
    match (kind, sources) {
        (IntegerKind::Bfi, &[_, _, Operand::Constant(position @ 0..64), Operand::Constant(length)]) => {
            let field = evaluate(kind, format.into(), [format.mask(), 0, position, length], 0);
            let position = position as u32;
            Some(match format.width() {
                64 => binary(move |a: u64, b: u64| a.wrapping_shl(position) & field | b & !field),
                _ => {
                    binary(move |a: u32, b: u32| a.wrapping_shl(position) & field as u32 | b & !field as u32)
                }
            })
        }
        (IntegerKind::Bfe, &[_, Operand::Constant(position @ 0..32), Operand::Constant(length @ 1..=32)])
            if format == Format::I32 =>
        {
            let (position, unused) = (position as u32, 32 - length as u32);
            Some(unary(move |a: i32| a.wrapping_shr(position).wrapping_shl(unused).wrapping_shr(unused)))
        }
        _ => None,
    }
}

pub fn function(kind: IntegerKind, format: Format, result: usize) -> Option<Function> {
    use Format::{I16, I32, I64, U16, U32, U64};
    use IntegerKind::*;
    use Part::{High, Low, Wide};
    let mask = format.mask() as u32;
    Some(match (kind, format) {
        (And, U64 | I64) => binary(|a: u64, b: u64| a & b),
        (Or, U64 | I64) => binary(|a: u64, b: u64| a | b),
        (Xor, U64 | I64) => binary(|a: u64, b: u64| a ^ b),
        (Not, U64 | I64) => unary(|a: u64| !a),
        (Add, U64 | I64) => binary(u64::wrapping_add),
        (Sub, U64 | I64) => binary(u64::wrapping_sub),
        (Neg, U64 | I64) => unary(u64::wrapping_neg),
        (Mul(Low), U64 | I64) => binary(u64::wrapping_mul),
        (Shl, U64 | I64) => binary(u64::unbounded_shl),
        (Shr, U64) => binary(u64::unbounded_shr),
        (Shr, I64) => binary(|a: i64, b: u32| a.wrapping_shr(b.min(63))),
        (Mul(High), U64) => binary(|a: u64, b: u64| (u128::from(a).wrapping_mul(b.into()) >> 64) as u64),
        (Mad(Low), U64 | I64) => ternary(|a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c)),
        (Clz, U64) => unary(u64::leading_zeros),
        (Div, U64) => binary(|a: u64, b: u64| a.checked_div(b).unwrap_or(u64::MAX)),
        (Rem, U64) => binary(|a: u64, b: u64| a.checked_rem(b).unwrap_or(u64::MAX)),
        (Div, U32) => binary(|a: u32, b: u32| a.checked_div(b).unwrap_or(u32::MAX)),
        (Rem, U32) => binary(|a: u32, b: u32| a.checked_rem(b).unwrap_or(u32::MAX)),
        (And, _) => binary(|a: u32, b: u32| a & b),
        (Or, _) => binary(|a: u32, b: u32| a | b),
        (Xor, _) => binary(|a: u32, b: u32| a ^ b),
        (Not, _) => unary(move |a: u32| a ^ mask),
        (Add, _) => binary(move |a: u32, b: u32| a.wrapping_add(b) & mask),
        (Sub, _) => binary(move |a: u32, b: u32| a.wrapping_sub(b) & mask),
        (Neg, _) => unary(move |a: u32| a.wrapping_neg() & mask),
        (Mul(Low), _) => binary(move |a: u32, b: u32| a.wrapping_mul(b) & mask),
        (Shl, _) => binary(move |a: u32, b: u32| a.unbounded_shl(b) & mask),
        (Shr, U16 | U32) => binary(u32::unbounded_shr),
        (Shr, I32) => binary(|a: i32, b: u32| a.wrapping_shr(b.min(31))),
        (Mul(High), U32) => binary(|a, b| (unsigned_product(a, b) >> 32) as u32),
        (Mul(High), I32) => binary(|a, b| (signed_product(a, b) >> 32) as i32),
        (Mul(Wide), U32) => binary(unsigned_product),
        (Mul(Wide), I32) => binary(signed_product),
        (Mad(Low), U32 | I32) => ternary(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        (Mad(Wide), U32) => ternary(|a, b, c: u64| unsigned_product(a, b).wrapping_add(c)),
        (Mad(Wide), I32) => ternary(|a, b, c: i64| signed_product(a, b).wrapping_add(c)),
        (Min, U32) => binary(u32::min),
        (Max, U32) => binary(u32::max),
        (Min, I32) => binary(i32::min),
        (Max, I32) => binary(i32::max),
        (Abs, I32) => unary(i32::wrapping_abs),
        (Clz, U32) => unary(u32::leading_zeros),
        (Lop3(table), _) => ternary(move |a, b, c| lop3(table, a, b, c)),
        (AddCarry | SubCarry, U32 | I32) => {
            let invert = if kind == SubCarry { u32::MAX } else { 0 };
            ternary(move |a: u32, b: u32, carry: u32| {
                let partial = a.wrapping_add(b ^ invert);
                let sum = partial.wrapping_add(carry);
                if result == 0 { sum } else { u32::from((partial < a) | (sum < partial)) }
            })
        }
        (AddCarry, U64 | I64) if result == 0 => {
            ternary(|a: u64, b: u64, carry: u32| a.wrapping_add(b).wrapping_add(carry.into()))
        }
        (AddCarry, U64 | I64) => {
            ternary(|a: u64, b: u64, carry: u32| u32::from((b > !a) | ((b == !a) & (carry != 0))))
        }
        (FunnelShift { left, clamp }, _) => ternary(move |low: u32, high: u32, amount: u32| {
            let amount = if clamp { amount.min(32) } else { amount & 31 };
            let right = if left { 32u32.wrapping_sub(amount) } else { amount };
            low.unbounded_shr(right) | high.unbounded_shl(32u32.wrapping_sub(right))
        }),
        (Shr, I16) => binary(move |a: i32, b: u32| (a << 16 >> 16).wrapping_shr(b.min(31)) as u32 & mask),
        (Mul(Wide), U16) => binary(u32::wrapping_mul),
        (Mul(Wide), I16) => binary(|a: i32, b: i32| (a << 16 >> 16).wrapping_mul(b << 16 >> 16)),
        (Div, I32) => binary(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_div(b) }),
        (Rem, I32) => binary(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_rem(b) }),
        (Min, I64) => binary(i64::min),
        (Max, I64) => binary(i64::max),
        (Popc, U32) => unary(u32::count_ones),
        (Prmt(None), _) => ternary(permute),
        (Bfe, U32) => ternary(|a: u32, position: u32, length: u32| {
            a.unbounded_shr(position & 255) & !u32::MAX.unbounded_shl(length & 255)
        }),
        _ => return None,
    })
}
