//! Integer arithmetic and bit operations of every width.

use crate::format::Format;
use crate::ptx::{IntegerKind, Part, Type};

/// Result number `result` of an integer operation. Only a carry is ever a second result.
pub fn evaluate(kind: IntegerKind, ty: Type, sources: [u64; 4], result: usize) -> u64 {
    let format = ty.format;
    if ty.packed {
        let half = |shift: u32| {
            evaluate(kind, format.into(), sources.map(|bits| bits >> shift & 0xffff), 0) << shift
        };
        return half(0) | half(16);
    }
    let exact = exact(kind, format, sources) as u128;
    let width = match kind {
        IntegerKind::Mul(Part::Wide) | IntegerKind::Mad(Part::Wide) => 2 * format.width(),
        IntegerKind::Bfind { .. } => 32,
        _ => format.width(),
    };
    (exact >> (width * result as u32)) as u64 & ones(width.into())
}

fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The lowest `count` bits of `bits`, extended.
fn low_bits(bits: u64, count: u64, signed: bool) -> i128 {
    let is_negative = signed && count > 0 && bits >> (count - 1) & 1 == 1;
    i128::from(bits & ones(count)) - if is_negative { 1 << count } else { 0 }
}

#[inline(always)]
pub fn lop3(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let choose = |selector: u32, if_set: u32, if_clear: u32| selector & if_set | !selector & if_clear;
    let entry = |index: u32| u32::from(table >> index & 1).wrapping_neg();
    let by_c = |index: u32| choose(c, entry(index | 1), entry(index));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}

/// The result before it is cut to its width.
fn exact(kind: IntegerKind, format: Format, [a, b, c, d]: [u64; 4]) -> i128 {
    use IntegerKind::*;
    let width = u64::from(format.width());
    let signed = format.sign_bit() != 0;
    let (x, y) = (low_bits(a, width, signed), low_bits(b, width, signed));
    let product = |part| x.wrapping_mul(y) >> if part == Part::High { width } else { 0 };
    let amount = |value: u64, clamp: bool| if clamp { value.min(32) } else { value & 31 };
    // Only the 32-bit forms ignore the upper bits of a field's position and length.
    let extent = |value: u64| if width == 32 { value & 255 } else { value }.min(64);
    match kind {
        Add => x + y,
        Sub => x - y,
        SaturatingAdd => format.saturate(x + y).into(),
        SaturatingSub => format.saturate(x - y).into(),
        AddCarry => i128::from(a) + i128::from(b) + i128::from(c),
        SubCarry => i128::from(a) + i128::from(!b & format.mask()) + i128::from(c),
        Mul(part) => product(part),
        Mad(part) => product(part).wrapping_add(c.into()),
        Mul24(part) => {
            (low_bits(a, 24, signed) * low_bits(b, 24, signed)) >> if part == Part::High { 16 } else { 0 }
        }
        Div => x.checked_div(y).unwrap_or(-1),
        Rem => x.checked_rem(y).unwrap_or(-1),
        Abs => x.abs(),
        Neg => -x,
        Min => x.min(y),
        Max => x.max(y),
        Sad => (x - y).abs() + i128::from(c),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Not => !x,
        LogicalNot => (a == 0).into(),
        Lop3(table) => lop3(table, a as u32, b as u32, c as u32).into(),
        Shl => x << b.min(64),
        Shr => x >> b.min(64),
        FunnelShift { left: true, clamp } => ((b << 32 | a) << amount(c, clamp) >> 32).into(),
        FunnelShift { left: false, clamp } => ((b << 32 | a) >> amount(c, clamp)).into(),
        Popc => a.count_ones().into(),
        Clz => (u64::from(a.leading_zeros()) + width - 64).into(),
        Brev => (a.reverse_bits() >> (64 - width)).into(),
        Bfind { shift_amount } => match (if x < 0 { !x } else { x }).checked_ilog2() {
            None => -1,
            Some(position) if shift_amount => i128::from(width) - 1 - i128::from(position),
            Some(position) => position.into(),
        },
        Bfe => low_bits((x >> extent(b)) as u64, extent(c), signed),
        Bfi => {
            let position = extent(c);
            let field = i128::from(ones(extent(d))) << position;
            y & !field | x << position & field
        }
        Bmsk { clamp } => i128::from(ones(amount(b, clamp))) << amount(a, clamp),
        Szext { clamp } => low_bits(a, amount(b, clamp), signed),
        Prmt(mode) => {
            permute(a as u32, b as u32, mode.map_or(c as u32, |selectors| selectors[c as usize & 3].into()))
                .into()
        }
        NthSetBit => nth_set_bit(a, b, c as i32).map_or(-1, i128::from),
        ByteDistances { summed } => {
            let distances = [0, 8, 16, 24].map(|shift| ((a >> shift) as u8).abs_diff((b >> shift) as u8));
            match summed {
                true => distances.into_iter().map(i128::from).sum::<i128>() + i128::from(c),
                false => u32::from_le_bytes(distances).into(),
            }
        }
        Dot { count, first_byte, signed_bytes } => {
            let size = 32 / u64::from(count);
            let term = |index: u64| {
                let byte = low_bits(b >> (8 * (index + u64::from(first_byte))), 8, signed_bytes);
                low_bits(a >> (size * index), size, signed) * byte
            };
            (0..count.into()).map(term).sum::<i128>() + i128::from(c)
        }
    }
}

/// Each nibble of `selectors` picks a byte, or with its top bit set, that byte's sign.
#[inline(always)]
pub fn permute(low: u32, high: u32, selectors: u32) -> u32 {
    let pick = |selector: u32| {
        let word = std::hint::select_unpredictable(selector & 4 == 0, low, high);
        let on_top = word.wrapping_shl((!selector & 3) << 3) as i32;
        on_top.wrapping_shr(if selector & 8 == 0 { 24 } else { 31 }) as u32 & 0xff
    };
    pick(selectors) | pick(selectors >> 4) << 8 | pick(selectors >> 8) << 16 | pick(selectors >> 12) << 24
}

/// The position of set bit number `count`, upwards from `base` or, if it is negative, downwards.
fn nth_set_bit(mask: u64, base: u64, count: i32) -> Option<u64> {
    let is_set = |&position: &u64| mask >> position & 1 == 1;
    match count {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(count as usize - 1),
        _ => (0..=base).rev().filter(is_set).nth(count.unsigned_abs() as usize - 1),
    }
}
